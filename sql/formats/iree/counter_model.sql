-- IREE's part of dispatches, counter_values and counter_definitions.

-- Event ids restart per queue, and may again in a later session. So the k-th sample of a set that
-- names an event belongs to the k-th event of that name.
-- Empty without: iree_counter_samples.
CREATE VIEW _iree_dispatch_samples AS
SELECT source_id, row_index, physical_device_ordinal AS device, queue_ordinal AS queue, stream_id,
       dispatch_event_id AS event_id, logical_device, executable_id, function_ordinal,
       row_number() OVER (
           PARTITION BY source_id, device, queue, stream_id, event_id, counter_set_id
           ORDER BY row_index) AS occurrence
FROM _iree_placed('iree_counter_samples')
WHERE iree_scope_name(scope) = 'dispatch' AND dispatch_event_id IS NOT NULL;

-- Saved metrics refer to dispatch_id, so its numbering must never change: device events, sampled
-- dispatches and host events, each in file order, from 1.
--
-- A capture may have counters and no dispatch events, so samples stand in for events that it lacks.
-- A condition on source_id would not reach the scans through an ANTI JOIN or a materialized CTE.
CREATE VIEW _iree_kernel_runs AS
WITH events AS NOT MATERIALIZED (
    SELECT source_id, row_index, physical_device_ordinal AS device, queue_ordinal AS queue,
           stream_id, event_id, key AS kernel, duration_ns, submission_id,
           workgroup_count, workgroup_size,
           start_driver_host_cpu_time_ns AS start_ns, end_driver_host_cpu_time_ns AS end_ns,
           row_number() OVER (
               PARTITION BY source_id, device, queue, stream_id, event_id
               ORDER BY row_index) AS occurrence
    FROM iree_dispatches
),
sampled AS (
    SELECT sample.source_id, sample.device, sample.queue, sample.stream_id, sample.event_id,
           sample.occurrence, min(sample.row_index) AS row_index,
           min(_iree_function_key(name, sample.device, executable_id, function_ordinal)) AS kernel
    FROM _iree_dispatch_samples AS sample
    LEFT JOIN _iree_function_names
        USING (source_id, logical_device, executable_id, function_ordinal)
    LEFT JOIN events AS event
        ON sample.source_id = event.source_id
        AND sample.event_id = event.event_id
        AND sample.occurrence = event.occurrence
        AND (sample.device, sample.queue, sample.stream_id)
            IS NOT DISTINCT FROM (event.device, event.queue, event.stream_id)
    WHERE event.source_id IS NULL
    GROUP BY ALL
),
stacked AS (
    SELECT 1 AS kind, 'device' AS executor, * FROM events
    UNION ALL BY NAME
    SELECT 2 AS kind, 'device' AS executor, * FROM sampled
    UNION ALL BY NAME
    SELECT 3 AS kind, 'host' AS executor, source_id, row_index, event_id, key AS kernel,
           physical_device_ordinal AS device, queue_ordinal AS queue, duration_ns,
           submission_id, workgroup_count, workgroup_size,
           if(duration_ns IS NULL, NULL, start_host_time_ns) AS start_ns,
           if(duration_ns IS NULL, NULL, end_host_time_ns) AS end_ns
    FROM iree_host_dispatches
)
SELECT *, row_number() OVER (PARTITION BY source_id ORDER BY kind, row_index) AS dispatch_id
FROM stacked;

CREATE MACRO _iree_volume(extents) AS nullif(try(extents[1]::UBIGINT * extents[2] * extents[3]), 0);

CREATE VIEW _iree_model_dispatches AS
SELECT source_id, dispatch_id, event_id AS recorded_id, kernel, executor, device, queue,
       start_ns, end_ns, duration_ns, source_id AS first_source_id,
       try(_iree_volume(workgroup_count) * coalesce(_iree_volume(run.workgroup_size), 1))
           AS grid_size,
       _iree_volume(run.workgroup_size) AS workgroup_size,
       coalesce(has_counters, false) AS has_counters
FROM _iree_kernel_runs AS run
LEFT JOIN (SELECT source_id, true AS has_counters FROM iree_counter_sets GROUP BY source_id)
    USING (source_id);

CREATE VIEW _iree_kernel_sums AS FROM _sum_kernels('_iree_model_dispatches');

-- Empty without: iree_counter_samples.
CREATE VIEW _iree_model_counter_values AS
SELECT source_id, dispatch_id, 1 AS pass, counter, value, instances, "values"
FROM iree_counter_values
JOIN (
    SELECT sample.source_id, sample.row_index, dispatch_id
    FROM _iree_dispatch_samples AS sample JOIN _iree_kernel_runs AS run
        ON sample.source_id = run.source_id
        AND sample.event_id = run.event_id
        AND sample.occurrence = run.occurrence
        AND (sample.device, sample.queue, sample.stream_id)
            IS NOT DISTINCT FROM (run.device, run.queue, run.stream_id)
) USING (source_id, row_index)
WHERE instances > 0;

CREATE VIEW _iree_model_counter_definitions AS
SELECT DISTINCT source_id, counter, nullif(block, '') AS block, description
FROM iree_counter_definitions;
