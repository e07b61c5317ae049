-- Format 1 took the passes of a rocprofiler-compute file, which each have a guid, for other
-- dispatches. Values that were saved for those go to the one dispatch that they are.
WITH dispatches AS (
    SELECT DISTINCT source_id, dispatch_id, dispatch_id % 1_000_000_000_000 AS recorded_id,
           min(dispatch_id) OVER (
               PARTITION BY source_id, recorded_id, _rocprof_process(guid, process_id), agent_id,
                   kernel_name, grid_size) AS first_id
    FROM old.rocprof_dispatch_records
),
ids AS (
    SELECT source_id, dispatch_id, _rocprof_unique_id(
        recorded_id, dense_rank() OVER (PARTITION BY source_id, recorded_id ORDER BY first_id) - 1
    ) AS unique_id
    FROM dispatches
)
SELECT saved.* REPLACE (coalesce(unique_id, dispatch_id) AS dispatch_id)
FROM old.derived_values AS saved LEFT JOIN ids USING (source_id, dispatch_id)
ORDER BY source_id, saved.dispatch_id;
