-- IREE's part of dispatches, counter_values and counter_definitions.

-- Saved metrics refer to dispatch_id, so its numbering must never change: device events, sampled
-- dispatches and host events, each in file order, from 1.

-- The counter samples of dispatches, in the sources of the table named, each with its dispatch_id.
--   stands_in: Whether the capture lacks its dispatch's event, as one with only counters does.
--
-- Event ids restart per queue, and may again in a later session. So the k-th sample of a set that
-- names an event belongs to the k-th event of that name.
CREATE MACRO _iree_dispatch_samples(files) AS TABLE
WITH events AS (
    SELECT source_id, row_index, physical_device_ordinal AS device, queue_ordinal AS queue,
           stream_id, event_id,
           row_number() OVER (
               PARTITION BY source_id, device, queue, stream_id, event_id
               ORDER BY row_index) AS occurrence
    FROM _iree_placed('iree_dispatch_events') SEMI JOIN query_table(files) USING (source_id)
),
samples AS (
    SELECT source_id, row_index, physical_device_ordinal AS device, queue_ordinal AS queue,
           stream_id, dispatch_event_id AS event_id, logical_device, executable_id,
           function_ordinal,
           row_number() OVER (
               PARTITION BY source_id, device, queue, stream_id, event_id, counter_set_id
               ORDER BY row_index) AS occurrence
    FROM _iree_placed('iree_counter_samples') SEMI JOIN query_table(files) USING (source_id)
    WHERE iree_scope_name(scope) = 'dispatch' AND dispatch_event_id IS NOT NULL
),
paired AS (
    SELECT sample.*, event.row_index AS event_row, event_row IS NULL AS stands_in
    FROM samples AS sample LEFT JOIN events AS event
        ON sample.source_id = event.source_id
        AND sample.event_id = event.event_id
        AND sample.occurrence = event.occurrence
        AND sample.device IS NOT DISTINCT FROM event.device
        AND sample.queue IS NOT DISTINCT FROM event.queue
        AND sample.stream_id IS NOT DISTINCT FROM event.stream_id
),
grouped AS (
    SELECT *, min(row_index) OVER (
        PARTITION BY source_id, stands_in, device, queue, stream_id, event_id, occurrence
    ) AS first_row
    FROM paired
)
SELECT source_id, row_index, device, queue, event_id, logical_device, executable_id,
       function_ordinal, stands_in,
       coalesce(event_row::BIGINT + 1, coalesce(device_events, 0) + stand_in) AS dispatch_id
FROM (
    SELECT *, dense_rank() OVER (PARTITION BY source_id, stands_in ORDER BY first_row) AS stand_in
    FROM grouped
) LEFT JOIN _iree_row_counts('iree_dispatch_events') AS _(source_id, device_events)
    USING (source_id);

-- Empty without: iree_counter_samples.
CREATE VIEW _iree_sampled_runs AS
SELECT source_id, dispatch_id, 'device' AS executor, event_id, device, queue,
       min(_iree_function_key(name, device, executable_id, function_ordinal)) AS kernel
FROM _iree_dispatch_samples('iree_file_headers')
LEFT JOIN _iree_function_names USING (source_id, logical_device, executable_id, function_ordinal)
WHERE stands_in
GROUP BY ALL;

-- Empty without: iree_host_execution_events.
CREATE VIEW _iree_host_runs AS
WITH earlier AS (
    SELECT source_id, max(dispatch_id) AS last_id
    FROM (
        SELECT source_id, row_index::BIGINT + 1 AS dispatch_id FROM iree_dispatch_events
        UNION ALL
        SELECT source_id, dispatch_id FROM _iree_dispatch_samples('iree_host_execution_events')
        WHERE stands_in)
    GROUP BY source_id
)
SELECT source_id, 'host' AS executor, event_id, key AS kernel,
       coalesce(last_id, 0) + row_number() OVER (PARTITION BY source_id ORDER BY row_index)
           AS dispatch_id,
       physical_device_ordinal AS device, queue_ordinal AS queue, duration_ns, submission_id,
       workgroup_count, workgroup_size,
       if(duration_ns IS NULL, NULL, start_host_time_ns) AS start_ns,
       if(duration_ns IS NULL, NULL, end_host_time_ns) AS end_ns
FROM iree_host_dispatches LEFT JOIN earlier USING (source_id);

-- The kernel runs that have an event. Those of a device are numbered without a sort.
CREATE VIEW _iree_kernel_events AS
SELECT source_id, row_index::BIGINT + 1 AS dispatch_id, 'device' AS executor, event_id,
       key AS kernel, physical_device_ordinal AS device, queue_ordinal AS queue, duration_ns,
       submission_id, workgroup_count, workgroup_size,
       start_driver_host_cpu_time_ns AS start_ns, end_driver_host_cpu_time_ns AS end_ns
FROM iree_dispatches
UNION ALL BY NAME
FROM _iree_host_runs;

CREATE VIEW _iree_kernel_runs AS FROM _iree_kernel_events UNION ALL BY NAME FROM _iree_sampled_runs;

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

-- A join with dispatches should hash those, and not these rows, of which there are many to each.
-- DuckDB estimates a few rows for an inner join on so many keys, and a row per sample for an outer
-- one. The cross join changes no row: it multiplies that estimate by 400.
-- Empty without: iree_counter_samples.
CREATE VIEW _iree_model_counter_values AS
SELECT source_id, dispatch_id, 1 AS pass, counter, instances,
       _iree_counter_sum(sample."values", first_value, instances) AS value,
       sample."values"[first_value:first_value + instances - 1] AS "values"
FROM _iree_placed('iree_counter_samples') AS sample
LEFT JOIN (
    SELECT source_id, row_index, dispatch_id FROM _iree_dispatch_samples('iree_file_headers')
) USING (source_id, row_index)
LEFT JOIN _iree_sampled_counters
    USING (source_id, logical_device, counter_set_id, sample_value_count)
CROSS JOIN (SELECT 1 FROM range(2000) WHERE range = 0) AS many
WHERE coalesce(dispatch_id > 0 AND instances > 0, false);

CREATE VIEW _iree_model_counter_definitions AS
SELECT DISTINCT source_id, counter, nullif(block, '') AS block, description
FROM iree_counter_definitions;
