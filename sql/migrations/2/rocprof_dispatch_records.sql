-- Format 1 added 10^12 to a dispatch id, and 1000 to an agent's, for each time that it was reused.
-- In this order, rocprof_identities gives each dispatch the number that it had. Only JSON and rocpd
-- files have symbols. They gave the launch's own LDS size, and are the only ones with such agents.
WITH records AS (
    SELECT *, source_id IN (SELECT source_id FROM old.rocprof_kernel_symbols) AS has_symbols
    FROM old.rocprof_dispatch_records
)
SELECT * REPLACE (
           dispatch_id % 1_000_000_000_000 AS dispatch_id,
           if(has_symbols, agent_id % 1000, agent_id) AS agent_id,
           if(has_symbols, NULL, lds_block_size) AS lds_block_size),
       if(has_symbols, records.lds_block_size, NULL) AS group_segment_size,
       row_number() OVER (PARTITION BY source_id ORDER BY records.dispatch_id, execution) - 1
           AS row_index
FROM records
ORDER BY source_id, row_index;
