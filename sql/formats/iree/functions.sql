-- One row per source with functions: whether their constants are given in bytes, as AMD's fork has
-- done since before it left format 1.6. A constant has four, and is one of the parameters.
CREATE VIEW _iree_constant_units AS
SELECT source_id, bool_and(constant_count % 4 = 0) AS could_be_bytes,
       could_be_bytes AND bool_or(_iree_is_fork(version_minor) OR (
           constant_count > 0 AND constant_count // 4 + binding_count::BIGINT = parameter_count))
           AS is_in_bytes
FROM iree_executable_functions JOIN iree_file_headers USING (source_id)
GROUP BY source_id;

-- One row per function. Of a logical device's records with one key the first wins, as in
-- iree-profile.
--   constant_count: Push constants, of four bytes each.
CREATE VIEW iree_functions AS
SELECT function.* REPLACE (
    if(is_in_bytes, constant_count // 4, constant_count)::UINTEGER AS constant_count)
FROM _iree_owned('iree_executable_functions') AS function
JOIN _iree_constant_units USING (source_id)
QUALIFY row_number() OVER (
    PARTITION BY source_id, logical_device, executable_id, function_ordinal ORDER BY row_index) = 1;

-- What a function's ids mean to each logical device: its own function or, failing that, the one
-- that all of the file's records agree on.
-- Groups that hold text cannot spill, and a history has millions. So the record is chosen first,
-- and names are compared by their hashes.
CREATE VIEW _iree_function_names AS
WITH chosen AS (
    SELECT source_id, coalesce(viewer, 0) AS logical_device, executable_id, function_ordinal,
           coalesce(
               min(row_index)
                   FILTER (viewer IS NULL OR (is_known AND viewer = function.logical_device)),
               if(min(hash(name)) = max(hash(name)), min(row_index), NULL)) AS row_index
    FROM _iree_owned('iree_executable_functions') AS function
    LEFT JOIN _iree_logical_devices USING (source_id)
    GROUP BY source_id, viewer, executable_id, function_ordinal
)
SELECT chosen.* EXCLUDE (row_index), name
FROM chosen LEFT JOIN iree_executable_functions USING (source_id, row_index);

-- What reports call a function: its name or, if it has none or no record, where it is.
CREATE MACRO _iree_function_key(name, device, executable, function) AS CASE
    WHEN executable IS NULL OR function IS NULL THEN 'unattributed'
    WHEN name <> '' THEN name
    ELSE concat('device' || device || '/', 'executable', executable, '#', function)
END;

CREATE MACRO _iree_glob_is_refused(pattern) AS len(regexp_extract_all(pattern, '[*?]')) > 16;

-- Whether text passes iree-profile's --filter: an empty glob matches everything, and one with over
-- 16 wildcards nothing.
CREATE MACRO _iree_matches(text, pattern) AS CASE
    WHEN pattern IN ('', '*') THEN true
    WHEN _iree_glob_is_refused(pattern) THEN false
    ELSE matches_glob(text, pattern)
END;

-- Whether an id passes iree-profile's --id: a negative one is no filter, and 0 stands for absent.
CREATE MACRO _iree_has_id(candidate, id) AS id < 0 OR coalesce(candidate, 0) = id;
