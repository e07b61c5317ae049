-- The rows of a shared table whose key some selected source has in the table `users`. Without
-- --select, which is when even an unknown source counts as selected, all rows are in use. `users`
-- is then not read, as no condition on source_id could reach it.
CREATE MACRO _in_use(shared, users, key) AS TABLE
FROM query_table(shared) WHERE _is_selected(NULL::UINTEGER) IS TRUE
UNION ALL
FROM query_table(shared)
WHERE _is_selected(NULL::UINTEGER) IS NOT TRUE AND key IN (SELECT key FROM query_table(users));

-- The rows of _kernel_sums, from a table with the columns of dispatches.
CREATE MACRO _sum_kernels(dispatches) AS TABLE
SELECT source_id, kernel, count(*) AS dispatches, count(duration_ns) AS timed,
       sum(duration_ns) AS total_ns, min(start_ns) AS first_ns, max(end_ns) AS last_ns,
       bool_or(has_counters) AS has_counters
FROM query_table(dispatches)
WHERE first_source_id = source_id
GROUP BY ALL;
