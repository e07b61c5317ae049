-- A query now finds reused ids.
FROM old.reader_diagnostics WHERE code <> 'reused_dispatch_ids';
