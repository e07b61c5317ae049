-- One row per source with command buffers: whether they have a mask of queues, or the ordinal of a
-- queue family, which AMD's fork put in its place at some time during format 1.7. Both are false if
-- the values could be either. A mask is not 0, and neither kind names a queue that is not there.
CREATE VIEW _iree_queue_fields AS
WITH fits AS (
    SELECT source_id, any_value(version_minor) AS version_minor,
           bool_and(could_be_bytes) IS FALSE OR max(queue_affinity) > _iree_uint32_max()
               AS is_not_family,
           bool_and(queue_affinity NOT IN (0, _iree_uint32_max())
               AND (queue_affinity >> queues = 0) IS NOT FALSE) AS could_be_mask,
           bool_and(queue_affinity < queues) IS NOT FALSE AS could_be_family
    FROM iree_command_buffers
    JOIN iree_file_headers USING (source_id)
    LEFT JOIN _iree_constant_units USING (source_id)
    LEFT JOIN (
        SELECT source_id, least(sum(queue_count), 64)::UBIGINT AS queues
        FROM iree_devices
        GROUP BY source_id
    ) USING (source_id)
    GROUP BY source_id
)
SELECT source_id,
       NOT _iree_is_fork(version_minor) OR is_not_family OR (could_be_mask AND NOT could_be_family)
           AS is_mask,
       NOT (is_mask OR could_be_mask) AS is_family
FROM fits;

-- The view of this name, kept to the command buffer with this id.
--   queue_affinity: Bits for the queues that it may run on; NULL unless the field is known to be
--     that.
--   queue_family_ordinal: The family of queues that it may run on, which AMD's fork may record
--     instead; NULL unless the field is known to be that.
CREATE MACRO iree_command_buffer_definitions(id := -1) AS TABLE
SELECT source_id, command_buffer_id, physical_device_ordinal, mode, command_categories,
       if(is_mask, buffer.queue_affinity, NULL) AS queue_affinity,
       if(is_family, nullif(buffer.queue_affinity, _iree_uint32_max()), NULL)::UINTEGER
           AS queue_family_ordinal,
       logical_device
FROM _iree_placed('iree_command_buffers') AS buffer JOIN _iree_queue_fields USING (source_id)
WHERE _iree_has_id(command_buffer_id, id)
QUALIFY row_number() OVER (
    PARTITION BY source_id, logical_device, command_buffer_id ORDER BY row_index) = 1
ORDER BY source_id, row_index;

-- One row per command buffer: iree-profile's command_buffer. Of records with one key the first
-- wins.
CREATE VIEW iree_command_buffer_definitions AS FROM iree_command_buffer_definitions();

-- The view of this name, kept to the operations whose op or key matches pattern, and to the command
-- buffer with this id.
--   op: What it does, such as dispatch, copy or barrier.
--   key: The function's name, or where it is, for a dispatch that names one. Otherwise op.
--   block_structure: Whether it has block ordinals.
CREATE MACRO iree_commands(pattern := '*', id := -1) AS TABLE
SELECT source_id, command_buffer_id, command_index, iree_command_name(type) AS op,
       if(op = 'dispatch' AND executable_id IS NOT NULL AND function_ordinal IS NOT NULL,
          _iree_function_key(name, physical_device_ordinal, executable_id, function_ordinal),
          op) AS key,
       _iree_has_block_structure(operation.flags) AS block_structure,
       operation.* EXCLUDE (
           source_id, source_record_index, row_index, type, command_buffer_id, command_index)
FROM _iree_owned('iree_command_operations') AS operation
LEFT JOIN iree_command_buffer_definitions USING (source_id, logical_device, command_buffer_id)
LEFT JOIN _iree_function_names USING (source_id, logical_device, executable_id, function_ordinal)
WHERE _iree_has_id(command_buffer_id, id)
    AND (_iree_matches(op, pattern) OR _iree_matches(key, pattern))
ORDER BY source_id, operation.row_index;

-- One row per operation recorded in a command buffer, by name: iree-profile's command_operation.
CREATE VIEW iree_commands AS FROM iree_commands();

-- The device dispatches that match pattern, per submission and, if it is given, command buffer.
--   dispatches: Its dispatches that pass the filters.
--   valid: Those with a valid span. The times are over these.
--   invalid: The others.
--   span_ticks: From the earliest start to the latest end; NULL if none is valid.
--   total_dispatch_ticks: The sum of their durations.
--   total_dispatch_time_ns_available: Whether any is valid and the device has a tick rate.
--   span_ns: span_ticks in nanoseconds.
--   total_dispatch_ns: total_dispatch_ticks in nanoseconds.
CREATE MACRO _iree_dispatch_spans(pattern, command_buffer) AS TABLE
WITH spans AS (
    SELECT source_id, command_buffer AS executed_buffer_id, submission_id,
           physical_device_ordinal, queue_ordinal, stream_id,
           min(row_index) AS first_row,
           count(*) AS dispatches,
           count(duration_ticks) AS valid,
           dispatches - valid AS invalid,
           max(end_tick) FILTER (duration_ticks IS NOT NULL)
               - min(start_tick) FILTER (duration_ticks IS NOT NULL) AS span_ticks,
           coalesce(sum(duration_ticks), 0) AS total_dispatch_ticks
    FROM _iree_named_dispatches
    WHERE _iree_matches(key, pattern)
    GROUP BY source_id, logical_device, executed_buffer_id, submission_id,
             physical_device_ordinal, queue_ordinal, stream_id
)
SELECT spans.*,
       coalesce(rate.clock_fit_available, false) AS clock_fit_available,
       rate_ns IS NOT NULL AND valid > 0 AS total_dispatch_time_ns_available,
       span_ticks * (rate_ns / rate_ticks) AS span_ns,
       _iree_ticks_to_ns(total_dispatch_ticks, rate_ns, rate_ticks) AS total_dispatch_ns
FROM spans LEFT JOIN iree_tick_rates AS rate USING (source_id, physical_device_ordinal);

-- The view of this name, over the functions that match pattern, in the command buffer of this id.
--   command_buffer_id: The command buffer.
CREATE MACRO iree_command_executions(pattern := '*', id := -1) AS TABLE
SELECT * EXCLUDE (first_row) RENAME (executed_buffer_id AS command_buffer_id)
FROM _iree_dispatch_spans(pattern, command_buffer_id)
WHERE executed_buffer_id IS NOT NULL AND _iree_has_id(executed_buffer_id, id)
ORDER BY source_id, first_row;

-- One row per run of a command buffer on a device: iree-profile's command_execution.
CREATE VIEW iree_command_executions AS FROM iree_command_executions();

-- The view of this name, over the functions that match pattern, in the command buffer of this id.
--   dispatches: Its dispatches that pass the filters.
--   valid: Those with a valid span. The times and tiles are over these.
--   invalid: The others.
--   span_ns: From the earliest start to the latest end; NULL if none is valid.
--   total_dispatch_ns: The sum of their durations.
--   total_tile_count: Tiles run.
--   total_tile_duration_sum_ns: Time in tiles, over all workers.
CREATE MACRO iree_command_host_executions(pattern := '*', id := -1) AS TABLE
SELECT source_id, command_buffer_id, submission_id,
       physical_device_ordinal, queue_ordinal, stream_id,
       count(*) AS dispatches,
       count(duration_ns) AS valid,
       dispatches - valid AS invalid,
       max(end_host_time_ns) FILTER (duration_ns IS NOT NULL)
           - min(start_host_time_ns) FILTER (duration_ns IS NOT NULL) AS span_ns,
       coalesce(sum(duration_ns), 0) AS total_dispatch_ns,
       sum(if(duration_ns IS NULL, 0, tile_count)) AS total_tile_count,
       sum(if(duration_ns IS NULL, 0, tile_duration_sum_ns)) AS total_tile_duration_sum_ns
FROM iree_host_dispatches
WHERE command_buffer_id IS NOT NULL AND _iree_has_id(command_buffer_id, id)
    AND _iree_matches(key, pattern)
GROUP BY source_id, logical_device, command_buffer_id, submission_id,
         physical_device_ordinal, queue_ordinal, stream_id
ORDER BY source_id, min(row_index);

-- One row per run of a command buffer on the CPU: iree-profile's command_host_execution.
CREATE VIEW iree_command_host_executions AS FROM iree_command_host_executions();

-- The view of this name, with the filters of iree_commands(pattern, id).
--   command_buffers: Distinct command buffers, before any filter.
--   executions: Rows in iree_command_executions.
--   host_executions: Rows in iree_command_host_executions.
--   command_operations: Recorded operations, before any filter.
--   matched_command_operations: Those that pass the filters.
CREATE MACRO iree_command_summary(pattern := '*', id := -1) AS TABLE
WITH on_device AS (FROM iree_command_executions(pattern, id)),
on_host AS (FROM iree_command_host_executions(pattern, id)),
matched AS (FROM iree_commands(pattern, id))
SELECT source_id, coalesce(COLUMNS(* EXCLUDE (source_id)), 0)
FROM (SELECT source_id FROM iree_file_headers)
LEFT JOIN _iree_row_counts('iree_command_buffer_definitions') AS _(source_id, command_buffers)
    USING (source_id)
LEFT JOIN _iree_row_counts('on_device') AS _(source_id, executions) USING (source_id)
LEFT JOIN _iree_row_counts('on_host') AS _(source_id, host_executions) USING (source_id)
LEFT JOIN _iree_row_counts('iree_command_operations') AS _(source_id, command_operations)
    USING (source_id)
LEFT JOIN _iree_row_counts('matched') AS _(source_id, matched_command_operations) USING (source_id)
JOIN _iree_dispatch_counts(pattern, id, command_buffer_id) USING (source_id)
ORDER BY source_id;

-- One row per source: iree-profile's command_summary.
CREATE VIEW iree_command_summary AS FROM iree_command_summary();
