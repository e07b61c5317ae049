-- The view of this name, kept to the executable with this id.
--   code_object_hash_present: Whether the driver gave a hash.
CREATE MACRO iree_executable_definitions(id := -1) AS TABLE
SELECT source_id, executable_id, flags, function_count,
       code_object_hash IS NOT NULL AS code_object_hash_present, code_object_hash, logical_device
FROM _iree_owned('iree_executables')
WHERE _iree_has_id(executable_id, id)
QUALIFY row_number() OVER (
    PARTITION BY source_id, logical_device, executable_id ORDER BY row_index) = 1
ORDER BY source_id, row_index;

-- One row per executable: iree-profile's executable. Of records with one key the first wins.
CREATE VIEW iree_executable_definitions AS FROM iree_executable_definitions();

-- iree_functions, with where the tool lists each: under its executable, in file order.
CREATE VIEW _iree_listed_functions AS
SELECT *, [executable_row, row_index] AS position
FROM iree_functions
LEFT JOIN (
    SELECT source_id, logical_device, executable_id, min(row_index) AS executable_row
    FROM _iree_owned('iree_executables')
    GROUP BY ALL
) USING (source_id, logical_device, executable_id);

-- The view of this name, kept to the functions that match pattern and the executable with this id.
--   key: The function's name or, if it has none, its executable and ordinal.
--   function_hash_present: Whether the driver gave a hash.
CREATE MACRO iree_function_definitions(pattern := '*', id := -1) AS TABLE
SELECT source_id, executable_id, function_ordinal, flags,
       _iree_function_key(name, NULL, executable_id, function_ordinal) AS key,
       constant_count, binding_count, parameter_count, workgroup_size,
       function_hash IS NOT NULL AS function_hash_present, function_hash, logical_device
FROM _iree_listed_functions
WHERE _iree_has_id(executable_id, id) AND _iree_matches(key, pattern)
ORDER BY source_id, position;

-- One row per function: iree-profile's executable_function.
CREATE VIEW iree_function_definitions AS FROM iree_function_definitions();

-- The dispatch groups of the table named, as `iree-profile executable` gives them. A function
-- without a name has no device in its key here, and so must match pattern in both forms.
--   key: The function's name or, if it has none, its executable and ordinal.
--   dispatches: Its dispatches on this device.
CREATE MACRO _iree_by_executable(groups, pattern, id) AS TABLE
WITH renamed AS (
    SELECT times.* EXCLUDE (last_workgroup_count, last_workgroup_size)
               REPLACE (_iree_function_key(name, NULL, executable_id, function_ordinal) AS key)
               RENAME (count AS dispatches),
           position
    FROM query_table(groups) AS times
    LEFT JOIN _iree_function_names
        USING (source_id, logical_device, executable_id, function_ordinal)
    LEFT JOIN (SELECT * EXCLUDE (name) FROM _iree_listed_functions)
        USING (source_id, logical_device, executable_id, function_ordinal)
)
SELECT * EXCLUDE (position, first_row_index)
FROM renamed
WHERE _iree_has_id(executable_id, id) AND _iree_matches(key, pattern)
ORDER BY source_id, position, first_row_index;

-- The view of this name, with the filters of iree_function_definitions(pattern, id).
--   key: The function's name or, if it has none, its executable and ordinal.
CREATE MACRO iree_function_times(pattern := '*', id := -1) AS TABLE
WITH groups AS (FROM iree_dispatch_groups(pattern))
FROM _iree_by_executable('groups', pattern, id);

-- One row per function and device that ran it: iree-profile's executable_function_dispatch_group.
CREATE VIEW iree_function_times AS FROM iree_function_times();

-- The view of this name, with the filters of iree_function_definitions(pattern, id).
--   key: The function's name or, if it has none, its executable and ordinal.
CREATE MACRO iree_function_host_times(pattern := '*', id := -1) AS TABLE
WITH groups AS (FROM iree_host_dispatch_groups(pattern))
FROM _iree_by_executable('groups', pattern, id);

-- One row per function and device that ran it on the CPU: iree-profile's
-- executable_function_host_dispatch_group.
CREATE VIEW iree_function_host_times AS FROM iree_function_host_times();

-- The view of this name. Its dispatches are of functions that match pattern, in this executable.
--   executables: Distinct executables, before any filter.
--   functions: Distinct functions, before any filter.
CREATE MACRO iree_executable_summary(pattern := '*', id := -1) AS TABLE
SELECT source_id, coalesce(COLUMNS(* EXCLUDE (source_id)), 0)
FROM (SELECT source_id FROM iree_file_headers)
LEFT JOIN _iree_row_counts('iree_executable_definitions') AS _(source_id, executables)
    USING (source_id)
LEFT JOIN _iree_row_counts('iree_functions') AS _(source_id, functions) USING (source_id)
JOIN _iree_dispatch_counts(pattern, id, executable_id) USING (source_id)
ORDER BY source_id;

-- One row per source: iree-profile's executable_summary.
CREATE VIEW iree_executable_summary AS FROM iree_executable_summary();
