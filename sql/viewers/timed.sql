-- What happens in time, kept in tables because several queries read each.

CREATE OR REPLACE TEMP TABLE _viewer_dispatches AS
SELECT source_id, dispatch_id, kernel, executor, device, queue, start_ns, end_ns,
       coalesce(end_ns >= start_ns, false) AS is_timed, first_source_id
FROM dispatches;

-- Values over time have no model yet.
CREATE OR REPLACE TEMP TABLE _viewer_balances AS
SELECT source_id, physical_device_ordinal AS device, kind, host_time_ns AS time_ns, row_index,
       current_bytes::DOUBLE AS bytes
FROM iree_memory_balances SEMI JOIN counted_sources USING (source_id)
WHERE host_time_ns IS NOT NULL;

-- One row per source that has either: when its first event is, and how long until its last.
CREATE OR REPLACE TEMP TABLE _viewer_time_spans AS
SELECT source_id, min(start_ns) AS origin_ns, max(end_ns)::HUGEINT - origin_ns AS span_ns
FROM (
    SELECT source_id, start_ns, end_ns FROM _viewer_dispatches WHERE is_timed
    UNION ALL
    SELECT source_id, time_ns, time_ns FROM _viewer_balances
)
GROUP BY source_id;

CREATE OR REPLACE TEMP MACRO _viewer_device_name(device) AS
    concat('device ', coalesce(device::VARCHAR, '?'));

CREATE OR REPLACE TEMP MACRO _viewer_queue_name(executor, queue) AS
    concat('queue ', coalesce(queue::VARCHAR, '?'), if(executor = 'host', ' (host)', ''));
