-- Per source, how many chunks it has of each known content. A condition on source_id would not
-- reach the scan through a PIVOT.
CREATE VIEW _iree_chunk_counts AS
SELECT source_id,
       count(*) FILTER (content = 'devices') AS device_chunks,
       count(*) FILTER (content = 'queues') AS queue_chunks,
       count(*) FILTER (content = 'executables') AS executable_chunks,
       count(*) FILTER (content = 'executable-code-objects') AS executable_code_object_chunks,
       count(*) FILTER (content = 'executable-code-object-loads')
           AS executable_code_object_load_chunks,
       count(*) FILTER (content = 'executable-functions') AS executable_function_chunks,
       count(*) FILTER (content = 'command-buffers') AS command_buffer_chunks,
       count(*) FILTER (content = 'command-operations') AS command_operation_chunks,
       count(*) FILTER (content = 'clock-correlations') AS clock_correlation_chunks,
       count(*) FILTER (content = 'dispatch-events') AS dispatch_event_chunks,
       count(*) FILTER (content = 'queue-events') AS queue_event_chunks,
       count(*) FILTER (content = 'queue-device-events') AS queue_device_event_chunks,
       count(*) FILTER (content = 'host-execution-events') AS host_execution_event_chunks,
       count(*) FILTER (content = 'command-region-events') AS command_region_event_chunks,
       count(*) FILTER (content = 'memory-events') AS memory_event_chunks,
       count(*) FILTER (content = 'event-relationships') AS event_relationship_chunks,
       count(*) FILTER (content = 'counter-sets') AS counter_set_chunks,
       count(*) FILTER (content = 'counters') AS counter_chunks,
       count(*) FILTER (content = 'counter-samples') AS counter_sample_chunks,
       count(*) FILTER (content = 'device-metric-sources') AS device_metric_source_chunks,
       count(*) FILTER (content = 'device-metric-descriptors') AS device_metric_descriptor_chunks,
       count(*) FILTER (content = 'device-metric-samples') AS device_metric_sample_chunks,
       count(*) FILTER (content = 'executable-traces') AS executable_trace_chunks
FROM _iree_chunks
GROUP BY source_id;

-- Per source, the spans of host time in the table named.
CREATE MACRO _iree_host_spans(events, start_ns, end_ns) AS TABLE
SELECT source_id, count(*) AS spans, count(*) - count(duration_ns) AS invalid,
       sum(duration_ns) AS total_ns
FROM (SELECT source_id, _iree_host_span(start_ns, end_ns) AS duration_ns FROM query_table(events))
GROUP BY source_id;

-- One row per source, with counts of all that it holds: iree-profile's summary.
--   file_records: File records of any type.
--   session_begin_records: Those that begin a session.
--   chunk_records: Those that are chunks.
--   session_end_records: Those that end a session.
--   non_ok_session_end_records: Those that end one with an error.
--   unknown_records: Those of an unknown type.
--   unknown_chunks: Chunks of an unknown content.
--   first_non_ok_session_id: The first session to end with an error; NULL if none did.
--   first_non_ok_stream_id: The stream_id of its end.
--   first_non_ok_event_id: The event_id of its end.
--   first_non_ok_status_code: Its error.
--   first_non_ok_status: The name of that error.
--   *_chunks: Chunks of this content, empty ones too.
--   *_records: Records of this kind, repeated ones too.
--   *_data_bytes: The size of their data, which is not kept.
--   device_metric_values: Values in all sensor readings.
--   invalid_host_execution_event_records: Host executions without a valid span.
--   invalid_command_region_event_records: Regions without a valid span.
--   invalid_device_metric_sample_records: Sensor readings without a valid span.
--   total_host_execution_duration_ns: The sum of the valid host executions, which may nest.
--   total_command_region_duration_ns: The sum of the valid regions.
CREATE VIEW iree_summary AS
WITH framing AS (
    SELECT source_id, count(*) AS file_records,
           count(*) FILTER (_iree_is_session_begin(record_type)) AS session_begin_records,
           count(*) FILTER (_iree_is_chunk(record_type)) AS chunk_records,
           count(*) FILTER (_iree_is_session_end(record_type)) AS session_end_records,
           count(*) FILTER (_iree_is_session_end(record_type) AND session_status_code <> 0)
               AS non_ok_session_end_records,
           file_records - session_begin_records - chunk_records - session_end_records
               AS unknown_records
    FROM iree_file_records
    GROUP BY source_id
),
chunks AS (
    SELECT _iree_chunk_counts.*,
           chunk_records - list_sum([*COLUMNS('_chunks$')])::BIGINT AS unknown_chunks
    FROM _iree_chunk_counts JOIN framing USING (source_id)
),
code AS (
    SELECT source_id, count(*) AS executable_code_object_records,
           sum(data_length) AS executable_code_object_data_bytes
    FROM iree_executable_code_objects
    GROUP BY source_id
),
traces AS (
    SELECT source_id, count(*) AS executable_trace_records,
           sum(data_length) AS executable_trace_data_bytes
    FROM iree_executable_traces
    GROUP BY source_id
),
executions(source_id, host_execution_event_records, invalid_host_execution_event_records,
           total_host_execution_duration_ns) AS (
    FROM _iree_host_spans('iree_host_execution_events', start_host_time_ns, end_host_time_ns)
),
regions(source_id, command_region_event_records, invalid_command_region_event_records,
        total_command_region_duration_ns) AS (
    FROM _iree_host_spans('iree_command_region_events', start_host_time_ns, end_host_time_ns)
),
readings AS (
    SELECT source_id, spans AS device_metric_sample_records,
           invalid AS invalid_device_metric_sample_records
    FROM _iree_host_spans('iree_device_metric_samples', host_time_begin_ns, host_time_end_ns)
),
failed AS (
    SELECT source_id,
           session_id AS first_non_ok_session_id, stream_id AS first_non_ok_stream_id,
           event_id AS first_non_ok_event_id, session_status_code AS first_non_ok_status_code,
           iree_status_name(session_status_code) AS first_non_ok_status
    FROM iree_file_records
    WHERE _iree_is_session_end(record_type) AND session_status_code <> 0
    QUALIFY row_number() OVER (PARTITION BY source_id ORDER BY source_record_index) = 1
)
SELECT source_id, coalesce(COLUMNS('_(records|chunks|bytes|ns|values)$'), 0),
       failed.* EXCLUDE (source_id)
FROM iree_file_headers
LEFT JOIN framing USING (source_id)
JOIN _iree_losses(NULL) USING (source_id)
LEFT JOIN chunks USING (source_id)
LEFT JOIN code USING (source_id)
LEFT JOIN traces USING (source_id)
LEFT JOIN executions USING (source_id)
LEFT JOIN regions USING (source_id)
LEFT JOIN readings USING (source_id)
LEFT JOIN _iree_row_counts('iree_executables') AS _(source_id, executable_records) USING (source_id)
LEFT JOIN _iree_row_counts('iree_executable_code_object_loads')
    AS _(source_id, executable_code_object_load_records) USING (source_id)
LEFT JOIN _iree_row_counts('iree_executable_functions') AS _(source_id, executable_function_records)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_command_buffers') AS _(source_id, command_buffer_records)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_command_operations') AS _(source_id, command_operation_records)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_dispatch_events') AS _(source_id, dispatch_event_records)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_queue_events') AS _(source_id, queue_event_records)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_queue_device_events') AS _(source_id, queue_device_event_records)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_memory_events') AS _(source_id, memory_event_records)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_event_relationships') AS _(source_id, event_relationship_records)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_counter_sets') AS _(source_id, counter_set_records)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_counters') AS _(source_id, counter_records) USING (source_id)
LEFT JOIN _iree_row_counts('iree_counter_samples') AS _(source_id, counter_sample_records)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_device_metric_sources')
    AS _(source_id, device_metric_source_records) USING (source_id)
LEFT JOIN _iree_row_counts('iree_device_metric_descriptors')
    AS _(source_id, device_metric_descriptor_records) USING (source_id)
LEFT JOIN _iree_row_counts('iree_device_metric_values') AS _(source_id, device_metric_values)
    USING (source_id)
LEFT JOIN failed USING (source_id)
ORDER BY source_id;

-- One row per source and device, with its clock and dispatches: iree-profile's device_summary.
--   device_records: Records that describe it.
--   queue_records: Records that describe its queues.
--   queues: Queues that it declares.
--   clock_samples: Its clock records.
--   invalid_clock_alignment_samples: Those whose ticks are not on the clock of its events.
--   min_clock_uncertainty_ns: The shortest that a reading of its clock took.
--   max_clock_uncertainty_ns: The longest.
--   ns_per_tick: The length of a tick; NULL without a tick rate.
--   tick_frequency_hz: Ticks in a second.
--   dispatches: Its device dispatches.
--   valid_dispatches: Those with a valid span. The statistics are over these.
--   invalid_dispatches: The others.
--   min_dispatch_ticks: The shortest.
--   avg_dispatch_ticks: The mean.
--   max_dispatch_ticks: The longest.
--   total_dispatch_ticks: The sum.
--   earliest_dispatch_start_tick: When the first began.
--   latest_dispatch_end_tick: When the last ended.
--   dispatch_ticks_covered_by_clock_samples: Whether all lie between its first and last clock
--     records.
--   dispatch_time_available: Whether it has valid dispatches and a tick rate.
--   *_dispatch_ns: The statistic of this name, in nanoseconds.
--   device_metric_samples: Its sensor readings.
--   device_metric_values: The values in them.
--   invalid_device_metric_samples: Readings without a valid span.
CREATE VIEW iree_device_summary AS
WITH records AS (
    SELECT 'device' AS kind, * FROM _iree_placed('iree_devices')
    UNION ALL BY NAME SELECT 'queue' AS kind, * FROM _iree_placed('iree_queues')
    UNION ALL BY NAME SELECT 'clock' AS kind, * FROM _iree_placed('iree_clock_correlations')
    UNION ALL BY NAME SELECT 'dispatch' AS kind, * FROM _iree_placed('iree_dispatch_events')
    UNION ALL BY NAME SELECT 'reading' AS kind, * FROM _iree_placed('iree_device_metric_samples')
    -- Even an empty chunk of dispatches shows that its device exists.
    UNION ALL BY NAME
    SELECT source_id, physical_device_ordinal
    FROM _iree_placed('_iree_chunks')
    WHERE content = 'dispatch-events'
),
spans AS (
    SELECT *, _iree_tick_span(start_tick, end_tick) AS ticks,
           _iree_host_span(host_time_begin_ns, host_time_end_ns) AS reading_ns,
           if(kind = 'clock' AND _iree_has_host_time_bracket(flags), reading_ns, NULL)
               AS uncertainty_ns
    FROM records
),
devices AS (
    SELECT source_id, physical_device_ordinal,
           count(*) FILTER (kind = 'device') AS device_records,
           count(*) FILTER (kind = 'queue') AS queue_records,
           arg_max(queue_count, row_index) AS queues,
           count(*) FILTER (kind = 'clock') AS clock_samples,
           count(*) FILTER (kind = 'clock' AND _iree_is_tick_unaligned(flags))
               AS invalid_clock_alignment_samples,
           min(uncertainty_ns) AS min_clock_uncertainty_ns,
           max(uncertainty_ns) AS max_clock_uncertainty_ns,
           count(*) FILTER (kind = 'reading') AS device_metric_samples,
           coalesce(sum(value_count), 0) AS device_metric_values,
           count(*) FILTER (kind = 'reading' AND reading_ns IS NULL)
               AS invalid_device_metric_samples,
           count(*) FILTER (kind = 'dispatch') AS dispatches,
           count(ticks) AS valid_dispatches,
           dispatches - valid_dispatches AS invalid_dispatches,
           min(ticks) AS min_dispatch_ticks,
           avg(ticks) AS avg_dispatch_ticks,
           max(ticks) AS max_dispatch_ticks,
           coalesce(sum(ticks), 0) AS total_dispatch_ticks,
           min(start_tick) FILTER (ticks IS NOT NULL) AS earliest_dispatch_start_tick,
           max(end_tick) FILTER (ticks IS NOT NULL) AS latest_dispatch_end_tick
    FROM spans
    GROUP BY source_id, physical_device_ordinal
)
SELECT devices.*,
       (clock_samples > 1 AND _iree_has_device_tick(common_flags) AND is_aligned
        AND first.device_tick <= earliest_dispatch_start_tick
        AND latest_dispatch_end_tick <= last.device_tick) IS TRUE
           AS dispatch_ticks_covered_by_clock_samples,
       coalesce(rate.clock_fit_available, false) AS clock_fit_available,
       rate_ns / rate_ticks AS ns_per_tick,
       1e9 / ns_per_tick AS tick_frequency_hz,
       rate_ns IS NOT NULL AND valid_dispatches > 0 AS dispatch_time_available,
       _iree_ticks_to_ns(min_dispatch_ticks, rate_ns, rate_ticks) AS min_dispatch_ns,
       avg_dispatch_ticks * ns_per_tick AS avg_dispatch_ns,
       _iree_ticks_to_ns(max_dispatch_ticks, rate_ns, rate_ticks) AS max_dispatch_ns,
       _iree_ticks_to_ns(total_dispatch_ticks, rate_ns, rate_ticks) AS total_dispatch_ns
FROM devices
LEFT JOIN _iree_clock_ends USING (source_id, physical_device_ordinal)
LEFT JOIN iree_tick_rates AS rate USING (source_id, physical_device_ordinal)
ORDER BY source_id, physical_device_ordinal;
