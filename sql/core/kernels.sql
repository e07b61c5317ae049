-- The rows of _kernel_sums, from a table with the columns of dispatches.
CREATE MACRO _sum_kernels(dispatches) AS TABLE
SELECT source_id, kernel, count(*) AS dispatches, count(duration_ns) AS timed,
       sum(duration_ns) AS total_ns, min(start_ns) AS first_ns, max(end_ns) AS last_ns,
       bool_or(has_counters) AS has_counters
FROM query_table(dispatches)
WHERE first_source_id = source_id
GROUP BY ALL;
