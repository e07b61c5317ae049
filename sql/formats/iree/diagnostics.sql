-- Events that the producer lost, per kind. The chunks themselves are whole.
CREATE VIEW _iree_lost_events AS
SELECT source_id, 'warning' AS severity,
       if(dropped_record_count > 0, 'dropped_events', 'truncated_chunk') AS code,
       min(byte_offset) AS byte_offset,
       format(
           'the producer dropped {} {}, in {} truncated chunk{}',
           if(code = 'dropped_events', sum(dropped_record_count)::VARCHAR, 'an unknown number of'),
           split_part(content_type, '.', -1), count(*), if(count(*) = 1, '', 's')) AS message
FROM _iree_chunks
WHERE truncated OR dropped_record_count > 0
GROUP BY source_id, content_type, code;

-- Counter data that iree-profile fails on, and that the counter join leaves out.
CREATE VIEW _iree_unusable_samples AS
WITH samples AS (
    SELECT source_id, coalesce(owner, logical_device) AS logical_device, counter_set_id,
           sample_value_count, count(*) AS samples
    FROM _iree_placed('iree_counter_samples')
    LEFT JOIN _iree_set_owners USING (source_id, logical_device, counter_set_id)
    GROUP BY ALL
),
problems AS (
    SELECT source_id, counter_set_id, samples, CASE
        WHEN owner.source_id IS NULL THEN 'that set has no record'
        WHEN samples.sample_value_count <> owner.sample_value_count THEN format(
            'they have {} values, and the set says {}',
            samples.sample_value_count, owner.sample_value_count)
        WHEN filled.source_id IS NULL THEN 'that set has no counters'
    END AS problem
    FROM samples
    LEFT JOIN _iree_counter_sets AS owner USING (source_id, logical_device, counter_set_id)
    LEFT JOIN (
        SELECT DISTINCT source_id, logical_device, counter_set_id FROM iree_counter_definitions
    ) AS filled USING (source_id, logical_device, counter_set_id)
    UNION ALL
    SELECT source_id, counter_set_id, samples,
           format('for counter {} only, whose values lie beyond those of the set', counter)
    FROM samples
    JOIN iree_counter_definitions AS counter USING (source_id, logical_device, counter_set_id)
    WHERE sample_value_offset::BIGINT + counter.sample_value_count > set_value_count
)
SELECT source_id, 'error' AS severity, 'unusable_samples' AS code, NULL::UBIGINT AS byte_offset,
       format('{} samples of counter set {} are left out: {}',
              samples, coalesce(counter_set_id, 0), problem) AS message
FROM problems
WHERE problem IS NOT NULL;

-- Every reference from one kind of record to another, with a NULL where a kind has none.
CREATE VIEW _iree_references AS
WITH referrers AS (
    SELECT 'dispatch-events' AS content, * FROM iree_dispatch_events
    UNION ALL BY NAME SELECT 'host-execution-events' AS content, * FROM iree_host_execution_events
    UNION ALL BY NAME SELECT 'queue-events' AS content, * FROM iree_queue_events
    UNION ALL BY NAME SELECT 'queue-device-events' AS content, * FROM iree_queue_device_events
    UNION ALL BY NAME SELECT 'command-region-events' AS content, * FROM iree_command_region_events
    UNION ALL BY NAME SELECT 'command-operations' AS content, * FROM iree_command_operations
    UNION ALL BY NAME SELECT 'executable-functions' AS content, * FROM iree_executable_functions
    UNION ALL BY NAME SELECT 'executable-traces' AS content, * FROM iree_executable_traces
    -- Samples need no queue or command buffer records, and counter captures may have none.
    UNION ALL BY NAME
    SELECT 'counter-samples' AS content, source_id, executable_id, function_ordinal
    FROM iree_counter_samples
    UNION ALL BY NAME
    SELECT 'counters' AS content, source_id, counter_set_id FROM iree_counters
    UNION ALL BY NAME
    SELECT 'device-metric-samples' AS content, source_id, metric_source_id, metric_id
    FROM iree_device_metric_values AS value
    JOIN (SELECT *, row_index AS sample_row_index FROM iree_device_metric_samples)
        USING (source_id, sample_row_index)
)
SELECT source_id, content, physical_device_ordinal, queue_ordinal, stream_id, executable_id,
       function_ordinal, command_buffer_id, counter_set_id, metric_source_id, metric_id,
       count(*) AS records
FROM referrers
GROUP BY ALL;

CREATE VIEW _iree_dangling_references AS
WITH referrers AS MATERIALIZED (FROM _iree_references),
-- Left joins, as a condition on source_id does not pass through an ANTI JOIN.
dangling AS (
    SELECT referrers.*, 'queue' AS kind,
           concat_ws('/', physical_device_ordinal, queue_ordinal) AS id
    FROM referrers
    LEFT JOIN iree_queues AS target
        USING (source_id, physical_device_ordinal, queue_ordinal, stream_id)
    WHERE target.source_id IS NULL AND queue_ordinal IS NOT NULL
    UNION ALL
    SELECT referrers.*, 'executable', executable_id::VARCHAR
    FROM referrers LEFT JOIN iree_executables AS target USING (source_id, executable_id)
    WHERE target.source_id IS NULL
    UNION ALL
    SELECT referrers.*, 'function', executable_id || '#' || function_ordinal
    FROM referrers
    LEFT JOIN iree_executable_functions AS target USING (source_id, executable_id, function_ordinal)
    WHERE target.source_id IS NULL
    UNION ALL
    SELECT referrers.*, 'command buffer', command_buffer_id::VARCHAR
    FROM referrers LEFT JOIN iree_command_buffers AS target USING (source_id, command_buffer_id)
    WHERE target.source_id IS NULL
    UNION ALL
    SELECT referrers.*, 'counter set', counter_set_id::VARCHAR
    FROM referrers LEFT JOIN iree_counter_sets AS target USING (source_id, counter_set_id)
    WHERE target.source_id IS NULL
    UNION ALL
    SELECT referrers.*, 'metric', metric_source_id || '#' || metric_id
    FROM referrers
    LEFT JOIN iree_device_metric_descriptors AS target
        USING (source_id, metric_source_id, metric_id)
    WHERE target.source_id IS NULL
)
-- A capture has no command buffer records at all on local-sync, or unless its modes ask for them.
SELECT source_id,
       if(kind = 'command buffer' AND recorded.source_id IS NULL, 'info', 'warning') AS severity,
       'dangling_reference' AS code, NULL::UBIGINT AS byte_offset,
       format('{} {} refer to a missing {} record, such as {}',
              sum(records), content, kind, min(id)) AS message
FROM dangling
LEFT JOIN (SELECT DISTINCT source_id FROM iree_command_buffers) AS recorded USING (source_id)
WHERE id IS NOT NULL
GROUP BY source_id, content, kind, severity;

-- Of all that a producer may drop, only this leaves a kernel's time or counters too low.
CREATE VIEW _iree_lost_costs AS
SELECT source_id, 'warning' AS severity, 'incomplete_costs' AS code,
       min(byte_offset) AS byte_offset,
       format('its costs are too low, for want of some {}',
              string_agg(DISTINCT content, ' and ' ORDER BY content)) AS message
FROM _iree_chunks
WHERE (truncated OR dropped_record_count > 0)
    AND content IN ('dispatch-events', 'host-execution-events', 'counter-samples')
GROUP BY source_id;

CREATE VIEW _iree_unknown_devices AS
SELECT source_id, 'warning' AS severity, 'unknown_device' AS code, NULL::UBIGINT AS byte_offset,
       format('its devices number things alike, and nothing tells which wrote {} of its chunks',
              count(DISTINCT source_record_index)) AS message
FROM iree_record_devices
WHERE NOT is_known
GROUP BY source_id;

CREATE VIEW _iree_renumbered_devices AS
SELECT DISTINCT source_id, 'info' AS severity, 'renumbered_device' AS code,
       NULL::UBIGINT AS byte_offset,
       format('the views show device {} of logical device {} as device {}',
              recorded_ordinal, logical_device, ordinal) AS message
FROM iree_record_devices
WHERE ordinal <> recorded_ordinal;

CREATE VIEW _iree_conflicting_names AS
SELECT source_id, 'warning' AS severity, 'conflicting_names' AS code, NULL::UBIGINT AS byte_offset,
       format('one device has several names for function {}#{}, and the first, {}, is used',
              executable_id, function_ordinal, arg_min(name, row_index)) AS message
FROM _iree_owned('iree_executable_functions')
WHERE executable_id IS NOT NULL AND function_ordinal IS NOT NULL
GROUP BY source_id, logical_device, executable_id, function_ordinal
HAVING min(name) <> max(name)
QUALIFY row_number() OVER (PARTITION BY source_id ORDER BY min(row_index)) = 1;

-- What an ingest's summary repeats.
CREATE VIEW _iree_warnings AS FROM _iree_lost_events UNION ALL FROM _iree_unknown_devices;

CREATE VIEW _iree_diagnostics AS
FROM _iree_warnings
UNION ALL FROM _iree_lost_costs
UNION ALL FROM _iree_renumbered_devices
UNION ALL FROM _iree_conflicting_names
UNION ALL FROM _iree_unusable_samples
UNION ALL FROM _iree_dangling_references;
