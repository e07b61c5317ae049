-- One row per operator over all runs, the costliest first, with the GPU work that it launched
-- itself. Work that no operator launched, such as a graph's, is under the name of its API call, or
-- under `(no operator)` if that was not traced. With by_shape, each shape of its inputs has a row.
--   name: The operator or API function.
--   input_shapes: With by_shape, the shapes of its inputs, if the profiler recorded them.
--   calls: The calls that launched work themselves. Of a trace without GPU work, all calls.
--   device_time_ns: The time of that work. Where the kernels of one call overlap, that counts once.
--   percent: Its part in the time of all work, 0 to 100.
--   summed_ns: The sum of each kernel's and copy's time, as in PyTorch's own table.
--   kernels: How many kernels they launched.
--   copies: How many copies and fills.
--   host_calls: All of its calls.
--   host_time_ns: How long those took on the host.
--   self_host_time_ns: The part outside the operators and API calls within them.
CREATE MACRO operator_times(by_shape := false) AS TABLE
WITH own AS NOT MATERIALIZED (
    SELECT span.*, run_id, has_work, _span_id(source_id, span_index) AS span_id,
           try(start_ns + duration_ns) AS end_ns
    FROM _operator_spans AS span
    JOIN _operator_sources USING (source_id) JOIN sources USING (source_id)
    WHERE end_ns IS NOT NULL
),
calls AS NOT MATERIALIZED (FROM own WHERE kind IN ('operator', 'api')),
origins AS (
    SELECT _span_id(source_id, span_index) AS span_id,
           _span_id(origin_source_id, origin_index) AS origin_id
    FROM _operator_launches
),
work AS (FROM own LEFT JOIN origins USING (span_id) WHERE kind IN ('kernel', 'copy')),
placed AS MATERIALIZED (FROM _in_nesting_order('calls')),
callers AS MATERIALIZED (FROM _innermost_operators('placed')),
nested AS (SELECT operator_id AS span_id, sum(duration_ns) AS nested_ns FROM callers GROUP BY 1),
totals AS (
    SELECT coalesce(name, '(no operator)') AS name,
           if(by_shape, input_shapes, NULL) AS input_shapes,
           count(*) FILTER (launcher_id IS NOT NULL OR NOT has_work) AS calls,
           coalesce(sum(device_time_ns), 0) AS device_time_ns,
           coalesce(sum(summed_ns), 0) AS summed_ns,
           coalesce(sum(kernels), 0) AS kernels, coalesce(sum(copies), 0) AS copies,
           count(span_id) AS host_calls, sum(duration_ns) AS host_time_ns,
           sum(duration_ns - coalesce(nested_ns, 0)) AS self_ns
    FROM calls LEFT JOIN nested USING (span_id)
    FULL JOIN _launchers('work', 'callers') ON launcher_id = span_id
    WHERE kind = 'operator' OR launcher_id IS NOT NULL
    GROUP BY 1, 2
)
SELECT name, input_shapes, calls, device_time_ns,
       100 * device_time_ns / nullif(sum(device_time_ns) OVER (), 0) AS percent, summed_ns,
       kernels, copies, host_calls, host_time_ns,
       if(self_ns < 0, 0, self_ns) AS self_host_time_ns
FROM totals
ORDER BY device_time_ns DESC, self_ns DESC, name, input_shapes;
