-- One row per function. Of records with one key the first wins, as in iree-profile.
CREATE VIEW iree_functions AS
FROM iree_executable_functions
QUALIFY row_number() OVER (
    PARTITION BY source_id, executable_id, function_ordinal ORDER BY row_index) = 1;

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
