-- The rows of a shared table whose key some selected source has in the table `users`. Without
-- --select, which is when even an unknown source counts as selected, all rows are in use. `users`
-- is then not read, as no condition on source_id could reach it.
CREATE MACRO _in_use(shared, users, key) AS TABLE
FROM query_table(shared) WHERE _is_selected(NULL::UINTEGER) IS TRUE
UNION ALL
FROM query_table(shared)
WHERE _is_selected(NULL::UINTEGER) IS NOT TRUE AND key IN (SELECT key FROM query_table(users));
