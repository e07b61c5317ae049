-- From the host to the device: how long launches took to arrive, and what each range launched.

-- One row per call or range that launched work, with the first of that work. The table named has
-- the columns of _spans.
CREATE MACRO _launched_work(spans) AS TABLE
SELECT origin_id, any_value(is_call) AS is_call, count(*) FILTER (kind = 'kernel') AS kernels,
       count(*) - kernels AS copies, sum(duration_ns) AS device_time_ns,
       min(start_ns) AS first_start_ns,
       arg_min(span_id, start_ns::HUGEINT * (1::HUGEINT << 64) + span_id) AS first_id
FROM query_table(spans) JOIN _launches USING (span_id)
WHERE kind IN ('kernel', 'copy')
GROUP BY origin_id;

-- The rows of launch_latency, from a table of _launched_work.
CREATE MACRO _launch_latency(work) AS TABLE
WITH spans AS NOT MATERIALIZED (FROM _spans),
timed AS (
    SELECT name AS call, first_id, kernels + copies AS launched, duration_ns,
           first_start_ns - start_ns AS latency_ns
    FROM query_table(work) JOIN spans ON span_id = origin_id
    WHERE is_call AND first_start_ns IS NOT NULL AND executor IS NULL AND end_ns IS NOT NULL
),
calls AS (
    SELECT timed.*, name AS first_name FROM timed JOIN spans ON span_id = first_id
    WHERE kind IN ('kernel', 'copy')
)
SELECT call, first_name AS name, count(*) AS calls, sum(launched) AS launched,
       avg(duration_ns) AS mean_call_ns, avg(latency_ns) AS mean_latency_ns,
       median(latency_ns) AS median_latency_ns, min(latency_ns) AS min_latency_ns,
       max(latency_ns) AS max_latency_ns
FROM calls
GROUP BY call, first_name
ORDER BY sum(latency_ns) DESC, call, name;

-- One row per API function and work that it launched, over all runs. A call that launched many, as
-- for a graph, counts once, under the first that ran.
--   call: The function.
--   name: The kernel or copy.
--   calls: How many calls.
--   launched: How many kernels and copies they launched.
--   mean_call_ns: How long a call took on the host.
--   mean_latency_ns: From the start of a call to the start of its work, which includes waiting
--     behind earlier work.
--   median_latency_ns: The median of that.
--   min_latency_ns: The least, which is nearest to the cost of launching on an idle device.
--   max_latency_ns: The most.
CREATE VIEW launch_latency AS
WITH work AS (FROM _launched_work('_spans')) FROM _launch_latency('work');

-- One row per name of range on the host, over all runs, with the work that was launched while one
-- was open, whenever that work ran.
--   calls: How many ranges.
--   host_time_ns: How long they were open.
--   kernels: The kernels launched within them.
--   copies: The copies and fills.
--   device_time_ns: The time of those. Work in nested ranges of one name counts once.
--   self_device_time_ns: The part that was launched in no range further inside.
CREATE VIEW range_times AS
WITH spans AS NOT MATERIALIZED (FROM _spans),
work AS MATERIALIZED (FROM _launched_work('spans')),
hosted AS MATERIALIZED (
    SELECT run_id, rank, pid, tid, span_id, kind, start_ns, end_ns,
           if(kind = 'range', name, NULL) AS name
    FROM spans
    WHERE executor IS NULL AND end_ns IS NOT NULL
        AND (kind = 'range' OR span_id IN (SELECT origin_id FROM work))
),
ranges AS MATERIALIZED (
    SELECT span_id AS outer_id, name, end_ns - start_ns AS duration_ns,
           row_number() OVER (ORDER BY start_ns, end_ns DESC, span_id DESC) AS depth
    FROM hosted
    WHERE kind = 'range'
),
members AS (FROM _also_in_process('hosted')),
placed AS MATERIALIZED (FROM _in_nesting_order('members')),
pairs AS (
    SELECT span_id AS origin_id, outer_id
    FROM (SELECT *, _inner_places(outer_place, last_place) AS place
          FROM _reaches('placed', is_original AND kind = 'range'))
    JOIN placed USING (place)
    WHERE end_ns <= outer_end_ns
    UNION ALL
    SELECT outer_id, outer_id FROM ranges WHERE duration_ns > 0
),
enclosing AS (
    SELECT origin_id, name,
           max(depth) = max(max(depth)) OVER (PARTITION BY origin_id) AS is_innermost
    FROM pairs JOIN ranges USING (outer_id)
    GROUP BY origin_id, name
),
launched AS (
    SELECT name, sum(kernels) AS kernels, sum(copies) AS copies,
           sum(device_time_ns) AS device_time_ns,
           sum(device_time_ns) FILTER (is_innermost) AS self_device_time_ns
    FROM enclosing JOIN work USING (origin_id)
    GROUP BY name
)
SELECT name, calls, host_time_ns, coalesce(kernels, 0) AS kernels, coalesce(copies, 0) AS copies,
       coalesce(device_time_ns, 0) AS device_time_ns,
       coalesce(self_device_time_ns, 0) AS self_device_time_ns
FROM (SELECT name, count(*) AS calls, sum(duration_ns) AS host_time_ns FROM ranges GROUP BY 1)
LEFT JOIN launched USING (name)
ORDER BY device_time_ns DESC, host_time_ns DESC, name;
