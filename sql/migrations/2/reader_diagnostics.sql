-- Records that share counters no longer count twice.
SELECT * REPLACE (
    if(code = 'aliased_records', 'info', severity) AS severity,
    if(code = 'aliased_records', replace(
        message, 'LLVM counts those twice; --dedup aliases counts them once',
        'Those count once; --dedup none counts them again, as LLVM does'), message) AS message)
FROM old.reader_diagnostics
-- A query now finds reused ids.
WHERE code <> 'reused_dispatch_ids';
