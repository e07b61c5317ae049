-- iree_tick_rates, and a rougher rate for devices whose clock records have no CPU time: by the
-- midpoints of the host times around the first and last. As in the tool, only statistics use it.
CREATE VIEW _iree_lenient_tick_rates AS
WITH bracketed AS (
    SELECT source_id, physical_device_ordinal,
           last.host_time_begin_ns::HUGEINT - first.host_time_begin_ns
               + _iree_host_span(last.host_time_begin_ns, last.host_time_end_ns) // 2
               - _iree_host_span(first.host_time_begin_ns, first.host_time_end_ns) // 2 AS rate_ns,
           last.device_tick::HUGEINT - first.device_tick AS rate_ticks
    FROM _iree_clock_ends
    LEFT JOIN iree_tick_rates AS exact USING (source_id, physical_device_ordinal)
    WHERE _iree_has_device_tick(common_flags) AND _iree_has_host_time_bracket(common_flags)
        AND NOT _iree_has_host_cpu_timestamp(common_flags)
        AND is_aligned AND exact.source_id IS NULL
)
SELECT source_id, physical_device_ordinal, rate_ns, rate_ticks FROM iree_tick_rates
UNION ALL
FROM bracketed WHERE rate_ns > 0 AND rate_ticks > 0;

-- Each kind of statistics row: the events that it is over, and what it groups them by.
CREATE VIEW _iree_statistics_row_types AS
FROM (VALUES
    (1, 'dispatch_function', 'dispatch', 'function'),
    (2, 'dispatch_command_buffer', 'dispatch', 'command_buffer'),
    (3, 'dispatch_command_operation', 'dispatch', 'command'),
    (4, 'queue_device_operation', 'queue_device', 'type'),
    (5, 'queue_host_operation', 'queue', 'type'),
    (6, 'host_execution_function', 'host_execution', 'function'),
    (7, 'host_execution_command_buffer', 'host_execution', 'command_buffer'),
    (8, 'host_execution_command_operation', 'host_execution', 'command'),
    (9, 'host_execution_queue_operation', 'host_execution', 'type'),
    (10, 'memory_lifecycle', 'memory', 'type')
) AS _(row_type_value, row_type, family, grain);

-- Five kinds of event in one shape, summed at the finest grain that any row type needs.
CREATE VIEW _iree_event_totals AS
WITH events AS (
    SELECT 'dispatch' AS family, 1 AS time_domain_value, *, start_tick::HUGEINT AS start_time,
           _iree_tick_span(start_tick, end_tick)::UBIGINT AS duration
    FROM _iree_placed('iree_dispatch_events')
    UNION ALL BY NAME
    SELECT 'queue_device' AS family, 1 AS time_domain_value, *, start_tick::HUGEINT AS start_time,
           _iree_tick_span(start_tick, end_tick)::UBIGINT AS duration
    FROM _iree_placed('iree_queue_device_events')
    UNION ALL BY NAME
    SELECT 'queue' AS family, 2 AS time_domain_value, *, host_time_ns::HUGEINT AS start_time,
           _iree_host_span(host_time_ns, ready_host_time_ns)::UBIGINT AS duration
    FROM _iree_placed('iree_queue_events')
    UNION ALL BY NAME
    SELECT 'host_execution' AS family, 2 AS time_domain_value, *,
           start_host_time_ns::HUGEINT AS start_time,
           _iree_host_span(start_host_time_ns, end_host_time_ns)::UBIGINT AS duration
    FROM _iree_placed('iree_host_execution_events')
    UNION ALL BY NAME
    SELECT 'memory' AS family, 0 AS time_domain_value, *, length AS payload_length
    FROM _iree_placed('iree_memory_events')
)
SELECT source_id, family, time_domain_value, physical_device_ordinal, queue_ordinal, type,
       logical_device, executable_id, function_ordinal, command_buffer_id, command_index,
       min([source_record_index, row_index]) AS first_event,
       count(*) AS samples, count(duration) AS timed_samples,
       sum(coalesce(operation_count, 0)) AS operations,
       sum(coalesce(payload_length, 0)) AS bytes,
       sum(coalesce(tile_count, 0)) AS tiles,
       sum(if(tile_count > 0, greatest(tile_duration_sum_ns, 0), 0)) AS tile_ns,
       min(start_time) FILTER (duration IS NOT NULL) AS earliest,
       max(start_time + duration) AS latest,
       sum(duration) AS total, min(duration) AS shortest, max(duration) AS longest
FROM events
GROUP BY ALL;

-- One row per source, row type, device, queue and whatever else the row type names:
-- iree-profile's statistics_row. An event counts in several row types, so sum within one only.
--   row_type: Which events it is over, and by what: dispatch_function, memory_lifecycle and so on.
--   row_type_value: The row type as a number.
--   time_domain: The clock of its times: device_tick, iree_host_time_ns or none.
--   time_domain_value: The clock as a number.
--   duration_unit: The unit of its times and plain durations: device_tick, ns or none.
--   event_type: The type of its events, for the row types that go by it.
--   event_name: The name of that type.
--   function_name: The function's name, for the row types that go by function or operation.
--   sample_count: Events.
--   invalid_sample_count: Those without a valid span, as every memory event is.
--   operation_count: Operations, over all events.
--   payload_bytes: Bytes moved or allocated, over all events.
--   tile_count: Tiles, over all events.
--   tile_duration_sum_ns: Time in those tiles.
--   first_start_time: The earliest start of a valid span. A queue event's span is its wait until it
--     was ready.
--   last_end_time: The latest end.
--   total_duration: The sum of the valid spans; NULL if there are none.
--   minimum_duration: The shortest.
--   maximum_duration: The longest.
--   *_duration_ns: The same in nanoseconds; NULL for ticks of an unknown rate.
--   has_timing: Whether any span is valid.
--   has_payload_bytes: Whether payload_bytes is above 0.
--   has_operation_count: Whether operation_count is above 0.
--   has_tile_totals: Whether tile_count is above 0.
--   flags: These four, as the bits 1, 2, 4 and 8.
CREATE VIEW iree_statistics AS
WITH groups AS (
    SELECT source_id, row_type, row_type_value, time_domain_value,
           logical_device, physical_device_ordinal, queue_ordinal,
           if(grain = 'type', type, NULL) AS event_type,
           if(grain IN ('function', 'command'), executable_id, NULL) AS executable_id,
           if(grain IN ('function', 'command'), function_ordinal, NULL) AS function_ordinal,
           if(grain = 'function', NULL, command_buffer_id) AS command_buffer_id,
           if(grain = 'command', command_index, NULL) AS command_index,
           min(first_event) AS first_event,
           sum(samples)::BIGINT AS sample_count,
           sum(samples - timed_samples)::BIGINT AS invalid_sample_count,
           sum(operations) AS operation_count, sum(bytes) AS payload_bytes,
           sum(tiles) AS tile_count, sum(tile_ns) AS tile_duration_sum_ns,
           min(earliest) AS first_start_time, max(latest) AS last_end_time,
           sum(total) AS total_duration,
           min(shortest) AS minimum_duration, max(longest) AS maximum_duration
    FROM _iree_event_totals JOIN _iree_statistics_row_types USING (family)
    WHERE CASE grain
        WHEN 'function' THEN executable_id IS NOT NULL AND function_ordinal IS NOT NULL
        WHEN 'command_buffer' THEN command_buffer_id IS NOT NULL
        WHEN 'command' THEN command_buffer_id IS NOT NULL AND command_index IS NOT NULL
        ELSE true
    END
    GROUP BY ALL
)
SELECT groups.* EXCLUDE (first_event, logical_device),
       if(time_domain_value = 1,
          _iree_ticks_to_ns(COLUMNS('^\w+_duration$'), rate_ns, rate_ticks),
          COLUMNS('^\w+_duration$')) AS '\0_ns',
       if(row_type = 'memory_lifecycle',
          iree_memory_event_name(event_type), iree_queue_operation_name(event_type)) AS event_name,
       nullif(name, '') AS function_name,
       ['none', 'device_tick', 'iree_host_time_ns'][time_domain_value + 1] AS time_domain,
       ['none', 'device_tick', 'ns'][time_domain_value + 1] AS duration_unit,
       total_duration IS NOT NULL AS has_timing,
       payload_bytes > 0 AS has_payload_bytes,
       operation_count > 0 AS has_operation_count,
       tile_count > 0 AS has_tile_totals,
       has_timing::INT + 2 * has_payload_bytes::INT + 4 * has_operation_count::INT
           + 8 * has_tile_totals::INT AS flags
FROM groups
LEFT JOIN _iree_function_names USING (source_id, logical_device, executable_id, function_ordinal)
LEFT JOIN _iree_lenient_tick_rates USING (source_id, physical_device_ordinal)
-- As the tool meets them: an event makes the row of its type before its other rows.
ORDER BY source_id, first_event, event_type IS NULL, row_type_value;

-- One row per source: iree-profile's statistics_summary.
--   row_count: Rows in iree_statistics.
--   dropped_record_count: Events that the producer says it lost, on any chunk.
CREATE VIEW iree_statistics_summary AS
SELECT source_id, coalesce(COLUMNS(* EXCLUDE (source_id)), 0)
FROM (SELECT source_id FROM iree_file_headers)
LEFT JOIN _iree_row_counts('iree_statistics') AS _(source_id, row_count) USING (source_id)
LEFT JOIN (
    SELECT source_id, sum(dropped_record_count) AS dropped_record_count
    FROM _iree_chunks
    GROUP BY source_id
) USING (source_id)
ORDER BY source_id;
