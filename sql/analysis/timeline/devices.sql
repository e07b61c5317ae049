-- When devices were busy, and why they were not.

CREATE VIEW _device_work AS
FROM _spans WHERE kind IN ('kernel', 'copy') AND device IS NOT NULL AND end_ns IS NOT NULL;

-- How the time of some work divides. The table named has the columns of _device_work, and a `part`
-- by which to group it further.
--   span_ns: From the start of its first kernel or copy to the end of its last.
--   busy_ns: The time in which any of them ran.
--   idle_ns: The rest of span_ns.
--   compute_ns: The time in which a kernel or fill ran, leaving out kernels that communicate.
--   exposed_copy_ns: The time in which only copies ran.
--   exposed_communication_ns: The time in which a kernel communicated, and none computed.
--   busy_percent: busy_ns as a part of span_ns, 0 to 100.
--   kernels: How many kernels ran.
--   copies: How many copies and fills.
CREATE MACRO _timelines(work) AS TABLE
WITH reached AS (
    SELECT run_id, rank, part, device, kind = 'kernel' AS is_kernel, start_ns, end_ns,
           activity <> 'copy' AS is_code, activity = 'compute' AS is_compute,
           max(end_ns) OVER earlier AS reach_ns,
           max(if(is_code, end_ns, NULL)) OVER earlier AS code_reach_ns,
           max(if(is_compute, end_ns, NULL)) OVER earlier AS compute_reach_ns
    FROM query_table(work)
    WINDOW earlier AS (
        PARTITION BY run_id, rank, part, device ORDER BY start_ns
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
unions AS (
    SELECT run_id, rank, part, device, max(end_ns) - min(start_ns) AS span_ns,
           sum(_new_time(start_ns, end_ns, reach_ns))::BIGINT AS busy_ns,
           sum(if(is_code, _new_time(start_ns, end_ns, code_reach_ns), 0))::BIGINT AS code_ns,
           sum(if(is_compute, _new_time(start_ns, end_ns, compute_reach_ns), 0))::BIGINT
               AS compute_ns,
           count(*) FILTER (is_kernel) AS kernels, count(*) - kernels AS copies
    FROM reached
    GROUP BY run_id, rank, part, device
)
SELECT run_id, rank, part, device, span_ns, busy_ns, span_ns - busy_ns AS idle_ns, compute_ns,
       busy_ns - code_ns AS exposed_copy_ns, code_ns - compute_ns AS exposed_communication_ns,
       100 * busy_ns / nullif(span_ns, 0) AS busy_percent, kernels, copies
FROM unions;

-- One row per run and device: how its time divides, over all of its queues. compute_ns and the two
-- exposed times add up to busy_ns.
CREATE VIEW gpu_timeline AS
WITH work AS (SELECT *, 0 AS part FROM _device_work)
SELECT * EXCLUDE (part) FROM _timelines('work') ORDER BY run_id, rank, device;

-- The times of all runs on one line. A join on these alone sorts, where one on run_id too would
-- try every pair within a run.
CREATE MACRO _time_in_run(run_id, time_ns) AS (run_id::HUGEINT << 65) + time_ns;

-- The longest stretches in which nothing ran on a device, at most `most` of them, and what the
-- host did meanwhile: on the thread that launched the next work, or on any if that is not known.
--   start_ns: When the device fell idle.
--   idle_ns: For how long.
--   host_wait_ns: How much of that passed before the call that launched the next work began. 0
--     means that the work was queued already; NULL that its launch was not traced.
--   host_call: The API call or operator that took up most of the gap.
--   host_call_ns: How much of it.
--   host_range: The innermost range that was open for most of the gap.
--   previous: The kernel or copy that ended last before it.
--   next: The one that ended it.
CREATE MACRO idle_gaps(most := 10) AS TABLE
-- One CTE stands for _device_work and _host_spans, so that _spans is planned once.
WITH spans AS NOT MATERIALIZED (FROM _spans WHERE end_ns IS NOT NULL),
gaps AS MATERIALIZED (
    SELECT run_id, rank, device, span_id AS next_id, start_ns AS until_ns,
           max(end_ns) OVER earlier AS from_ns, arg_max(span_id, end_ns) OVER earlier AS previous_id
    FROM spans
    WHERE kind IN ('kernel', 'copy') AND device IS NOT NULL
    WINDOW earlier AS (
        PARTITION BY run_id, rank, device ORDER BY start_ns, span_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    QUALIFY until_ns > from_ns
    ORDER BY until_ns - from_ns DESC, next_id
    LIMIT most
),
origins AS MATERIALIZED (
    SELECT _span_id(source_id, span_index) AS next_id, any_value(is_call) AS is_call,
           any_value(_span_id(origin_source_id, origin_index)) AS origin_id
    FROM _launch_records
    WHERE next_id IN (SELECT next_id FROM gaps)
    GROUP BY next_id
),
involved AS MATERIALIZED (
    SELECT span_id, name, executor, pid, tid, start_ns
    FROM spans
    WHERE span_id IN (
        SELECT unnest([previous_id, next_id]) FROM gaps UNION ALL SELECT origin_id FROM origins)
),
launched AS MATERIALIZED (
    SELECT gaps.*, origin.pid, origin.tid, if(is_call, origin.start_ns, NULL) AS launch_ns
    FROM gaps LEFT JOIN origins USING (next_id)
    LEFT JOIN involved AS origin ON origin.span_id = origin_id AND executor IS NULL
),
overlaps_ AS MATERIALIZED (
    SELECT next_id, kind, name, duration_ns, span_id, until_ns - from_ns AS idle_ns,
           least(end_ns, until_ns) - greatest(start_ns, from_ns) AS overlap_ns,
           host.rank IS NOT DISTINCT FROM gap.rank AND coalesce(host.pid = gap.pid, true)
               AND coalesce(host.tid = gap.tid, true) AS is_of_launcher
    FROM launched AS gap JOIN (FROM spans WHERE executor IS NULL) AS host
        ON _time_in_run(host.run_id, start_ns) < _time_in_run(gap.run_id, until_ns)
        AND _time_in_run(host.run_id, end_ns) > _time_in_run(gap.run_id, from_ns)
),
meanwhile AS (
    SELECT next_id,
           arg_max(name, (overlap_ns, duration_ns, span_id)) FILTER (kind <> 'range') AS host_call,
           max(overlap_ns) FILTER (kind <> 'range') AS host_call_ns,
           arg_min(name, (duration_ns, span_id))
               FILTER (kind = 'range' AND overlap_ns > idle_ns / 2) AS host_range
    FROM overlaps_
    WHERE is_of_launcher AND overlap_ns > 0
    GROUP BY next_id
)
SELECT gap.run_id, gap.rank, gap.device, from_ns AS start_ns, until_ns - from_ns AS idle_ns,
       if(launch_ns IS NULL, NULL, least(greatest(launch_ns, from_ns), until_ns) - from_ns)
           AS host_wait_ns,
       host_call, host_call_ns, host_range, previous.name AS previous, next.name AS next
FROM launched AS gap LEFT JOIN meanwhile USING (next_id)
JOIN involved AS previous ON previous.span_id = previous_id
JOIN involved AS next ON next.span_id = next_id
ORDER BY idle_ns DESC, next_id;
