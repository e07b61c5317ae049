-- IREE's part of spans and memory_usage.

-- Rows of several tables are spans, so each table takes every fourth index.
CREATE MACRO _iree_span_index(table_number, number) AS 4 * number + table_number;

-- The offset from IREE's host clock to the driver's CPU clock, onto which a device's ticks are
-- mapped. It is 0 if the two are one clock, as they often are: then the driver's reading lies
-- between the two host readings that bracket it.
CREATE VIEW _iree_clock_offsets AS
SELECT source_id,
       arg_min(if(host_cpu_timestamp_ns BETWEEN host_time_begin_ns AND host_time_end_ns, 0,
                  host_cpu_timestamp_ns - (host_time_begin_ns::HUGEINT + host_time_end_ns) // 2),
               row_index) AS offset_ns
FROM iree_clock_correlations
WHERE _iree_has_host_cpu_timestamp(flags) AND _iree_has_host_time_bracket(flags)
GROUP BY source_id;

CREATE MACRO _iree_shifted(host_time_ns, offset_ns) AS
    try_cast(host_time_ns + coalesce(offset_ns, 0) AS BIGINT);

-- What ran on queues. An operation that moves no data, such as execute, is a range around its work.
CREATE VIEW _iree_queue_spans AS
WITH operations AS (
    SELECT source_id, _iree_span_index(1, row_index) AS span_index, 'device' AS executor, op,
           physical_device_ordinal, queue_ordinal, submission_id, payload_length,
           _iree_tick_to_time_ns(start_tick, fit) AS start_ns,
           _iree_ticks_to_ns(_iree_tick_span(start_tick, end_tick), rate_ns, rate_ticks)
               AS duration_ns
    FROM _iree_queue_work('iree_queue_device_events', '*', -1)
    LEFT JOIN iree_tick_rates USING (source_id, physical_device_ordinal)
    LEFT JOIN iree_clock_fits AS fit USING (source_id, physical_device_ordinal)
    UNION ALL
    SELECT source_id, _iree_span_index(2, row_index), 'host', op,
           physical_device_ordinal, queue_ordinal, submission_id, payload_length,
           start_host_time_ns, _iree_host_span(start_host_time_ns, end_host_time_ns)
    FROM _iree_queue_work('iree_host_execution_events', '*', -1)
    WHERE op <> 'dispatch'
),
spans AS (
    SELECT source_id, _iree_span_index(0, dispatch_id) AS span_index, 'kernel' AS kind,
           'dispatch' AS category, kernel AS name, start_ns, duration_ns, executor, device, queue,
           submission_id, dispatch_id
    FROM _iree_kernel_events
    UNION ALL BY NAME
    SELECT source_id, span_index,
           if(op IN ('copy', 'fill', 'update', 'read', 'write'), 'copy', 'range') AS kind,
           'queue_operation' AS category, op AS name, start_ns,
           try_cast(duration_ns AS BIGINT) AS duration_ns, executor,
           physical_device_ordinal AS device, queue_ordinal AS queue, submission_id,
           if(kind = 'copy', payload_length, NULL) AS size_bytes, op = 'fill' AS is_fill
    FROM operations
)
SELECT spans.* REPLACE (
           _iree_shifted(start_ns, if(executor = 'host', offset_ns, 0)) AS start_ns)
FROM spans LEFT JOIN _iree_clock_offsets USING (source_id)
WHERE duration_ns IS NOT NULL;

-- A submission is the call, and lasts until its waits were met.
CREATE VIEW _iree_submission_spans AS
SELECT source_id, _iree_span_index(3, row_index) AS span_index, 'api' AS kind,
       'queue_submission' AS category, 'queue_' || op AS name,
       _iree_shifted(host_time_ns, offset_ns) AS start_ns,
       coalesce(_iree_host_span(host_time_ns, ready_host_time_ns), 0) AS duration_ns,
       physical_device_ordinal, queue_ordinal, submission_id
FROM _iree_queue_work('iree_queue_events', '*', -1) LEFT JOIN _iree_clock_offsets USING (source_id)
WHERE host_time_ns >= 0;

CREATE VIEW _iree_spans AS
FROM _iree_queue_spans UNION ALL BY NAME FROM _iree_submission_spans;

-- How far before its submission a device's work may seem to start, by the error of the clock fit.
CREATE MACRO _iree_clock_error_ns(executor) AS if(executor = 'host', 0, 1_000_000);

-- Ids may restart in a later session, so the submission is the last before the work with that id,
-- or else the first after it: the one for which this is least.
CREATE MACRO _iree_remoteness(lead_ns, executor) AS coalesce(
    abs(lead_ns) + if(lead_ns > _iree_clock_error_ns(executor), 1::HUGEINT << 64, 0),
    1::HUGEINT << 65);

CREATE VIEW _iree_launches AS
SELECT work.source_id, work.span_index, work.source_id AS origin_source_id, true AS is_call,
       arg_min(call.span_index,
               _iree_remoteness(call.start_ns::HUGEINT - work.start_ns, executor) << 32
                   | call.span_index) AS origin_index
FROM _iree_queue_spans AS work JOIN _iree_submission_spans AS call
    ON work.source_id = call.source_id AND work.submission_id = call.submission_id
    AND device IS NOT DISTINCT FROM physical_device_ordinal
    AND queue IS NOT DISTINCT FROM queue_ordinal
GROUP BY work.source_id, work.span_index;

CREATE VIEW _iree_memory_usage AS
SELECT source_id, physical_device_ordinal AS device, kind AS pool,
       _iree_shifted(host_time_ns, offset_ns) AS time_ns, position AS sequence,
       current_bytes AS used_bytes
FROM _iree_device_balances('*', -1) LEFT JOIN _iree_clock_offsets USING (source_id)
WHERE step <> 0 AND time_ns IS NOT NULL;
