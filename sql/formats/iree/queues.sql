-- One row per queue: iree-profile's queue. Records that repeat one count once.
CREATE VIEW iree_queue_definitions AS
SELECT source_id, physical_device_ordinal, queue_ordinal, stream_id
FROM _iree_placed('iree_queues')
GROUP BY ALL
ORDER BY source_id, min(row_index);

-- The events of the table named whose type matches pattern, in the submission with this id.
--   op: What it does, such as execute, alloca or dispatch.
CREATE MACRO _iree_queue_work(events, pattern, id) AS TABLE
SELECT source_id, iree_queue_operation_name(type) AS op, * EXCLUDE (source_id, type, logical_device)
FROM _iree_placed(events)
WHERE _iree_matches(op, pattern) AND _iree_has_id(submission_id, id);

-- The view of this name, kept to the ops that match pattern and the submission with this id.
--   dependency_strategy: How its waits were met: inline, device_barrier, software_defer or none.
CREATE MACRO iree_queue_operations(pattern := '*', id := -1) AS TABLE
SELECT * REPLACE (iree_dependency_strategy_name(dependency_strategy) AS dependency_strategy)
FROM _iree_queue_work('iree_queue_events', pattern, id)
ORDER BY source_id, row_index;

-- One row per operation submitted to a queue, by name: iree-profile's queue_event.
CREATE VIEW iree_queue_operations AS FROM iree_queue_operations();

-- The view of this name, kept to the ops that match pattern and the submission with this id.
--   duration_ticks: How long it took; NULL if its ticks are not a valid span.
--   valid: Whether its ticks are a valid span.
--   duration_ns: duration_ticks in nanoseconds; NULL too if the device has no tick rate.
CREATE MACRO iree_queue_device_operations(pattern := '*', id := -1) AS TABLE
SELECT event.*, _iree_tick_span(start_tick, end_tick) AS duration_ticks,
       duration_ticks IS NOT NULL AS valid,
       coalesce(rate.clock_fit_available, false) AS clock_fit_available,
       _iree_ticks_to_ns(duration_ticks, rate_ns, rate_ticks) AS duration_ns
FROM _iree_queue_work('iree_queue_device_events', pattern, id) AS event
LEFT JOIN iree_tick_rates AS rate USING (source_id, physical_device_ordinal)
ORDER BY source_id, row_index;

-- One row per queue operation timed on a device, by name: iree-profile's queue_device_event.
CREATE VIEW iree_queue_device_operations AS FROM iree_queue_device_operations();

-- The view of this name, kept to the ops that match pattern and the submission with this id.
--   duration_ns: How long it took; NULL if its times are not a valid span.
--   valid: Whether its times are a valid span.
CREATE MACRO iree_queue_host_operations(pattern := '*', id := -1) AS TABLE
SELECT *, _iree_host_span(start_host_time_ns, end_host_time_ns) AS duration_ns,
       duration_ns IS NOT NULL AS valid
FROM _iree_queue_work('iree_host_execution_events', pattern, id)
ORDER BY source_id, row_index;

-- One row per piece of work run on the host, by name: iree-profile's host_execution_event.
CREATE VIEW iree_queue_host_operations AS FROM iree_queue_host_operations();

-- The view of this name, over the functions that match pattern, for the submission with this id.
CREATE MACRO iree_queue_submissions(pattern := '*', id := -1) AS TABLE
SELECT * EXCLUDE (first_row, executed_buffer_id)
FROM _iree_dispatch_spans(pattern, NULL)
WHERE _iree_has_id(submission_id, id)
ORDER BY source_id, first_row;

-- One row per submission that has device dispatches: iree-profile's queue_submission.
CREATE VIEW iree_queue_submissions AS FROM iree_queue_submissions();

-- The view of this name. The pattern is tried on the op of an event and the function of a dispatch.
--   queues: Distinct queues.
--   queue_events: Rows in iree_queue_operations.
--   queue_device_events: Rows in iree_queue_device_operations.
--   host_execution_events: Rows in iree_queue_host_operations.
--   submissions: Rows in iree_queue_submissions.
--   host_command_executions: Runs of a command buffer on the CPU.
CREATE MACRO iree_queue_summary(pattern := '*', id := -1) AS TABLE
WITH submitted AS (FROM _iree_queue_work('iree_queue_events', pattern, id)),
on_device AS (FROM _iree_queue_work('iree_queue_device_events', pattern, id)),
on_host AS (FROM _iree_queue_work('iree_host_execution_events', pattern, id)),
spans AS (FROM iree_queue_submissions(pattern, id)),
runs AS (FROM iree_command_host_executions(pattern) WHERE _iree_has_id(submission_id, id))
SELECT source_id, coalesce(COLUMNS(* EXCLUDE (source_id)), 0)
FROM (SELECT source_id FROM iree_file_headers)
LEFT JOIN _iree_row_counts('iree_queue_definitions') AS _(source_id, queues) USING (source_id)
LEFT JOIN _iree_row_counts('submitted') AS _(source_id, queue_events) USING (source_id)
LEFT JOIN _iree_row_counts('on_device') AS _(source_id, queue_device_events) USING (source_id)
LEFT JOIN _iree_row_counts('on_host') AS _(source_id, host_execution_events) USING (source_id)
JOIN _iree_losses(['queue-events', 'queue-device-events', 'host-execution-events'])
    USING (source_id)
LEFT JOIN _iree_row_counts('spans') AS _(source_id, submissions) USING (source_id)
JOIN _iree_dispatch_counts(pattern, id, submission_id) USING (source_id)
LEFT JOIN _iree_row_counts('runs') AS _(source_id, host_command_executions) USING (source_id)
ORDER BY source_id;

-- One row per source: iree-profile's queue_summary.
CREATE VIEW iree_queue_summary AS FROM iree_queue_summary();
