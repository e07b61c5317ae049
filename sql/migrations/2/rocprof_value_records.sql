-- A value now refers to its dispatch record, and the record's execution is no part of its pass.
WITH numbered AS (
    SELECT source_id, dispatch_id,
           row_number() OVER (PARTITION BY source_id ORDER BY dispatch_id) - 1 AS row_index
    FROM old.rocprof_dispatch_records
),
records AS (
    SELECT *, row_number() OVER (PARTITION BY source_id, dispatch_id ORDER BY row_index)
        AS execution
    FROM numbered
),
first_passes AS (
    SELECT source_id, min(pass) AS first_pass FROM old.rocprof_value_records GROUP BY source_id
),
readings AS (
    SELECT *, coalesce(pass - first_pass, 0) + 1 AS execution
    FROM old.rocprof_value_records JOIN first_passes USING (source_id)
)
-- The passes of a wide file are its columns', and all belong to the first execution.
SELECT source_id, coalesce(own.row_index, first.row_index) AS row_index,
       dispatch_id % 1_000_000_000_000 AS dispatch_id,
       if(own.row_index IS NULL, pass, pass + 1 - execution) AS pass,
       counter, value, instances, "values"
FROM readings
LEFT JOIN records AS own USING (source_id, dispatch_id, execution)
LEFT JOIN (SELECT * EXCLUDE (execution) FROM records WHERE execution = 1) AS first
    USING (source_id, dispatch_id)
ORDER BY source_id, 2;
