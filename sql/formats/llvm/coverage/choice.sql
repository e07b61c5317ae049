-- Which profiles, binaries and files a question about coverage is asked of.

-- The segments that a coverage mapping may explain, with those that they have. One without functions
-- is of a program that used none, such as a Rust library's with no unit tests. Only an id ties it.
CREATE VIEW _llvm_front_end_segments AS
SELECT layout_id, coalesce(binary_ids, []) AS binary_ids, names_size, source_id, segment, path,
       coalesce(mapping_ids, []) AS mapping_ids, num_functions
FROM llvm_segments
JOIN sources USING (source_id)
LEFT JOIN (SELECT source_id, segment, list(mapping_id) AS mapping_ids
           FROM llvm_segment_mappings GROUP BY ALL) USING (source_id, segment)
WHERE NOT llvm_has_flag(flags, 'ir') AND (num_functions > 0 OR binary_ids <> [])
ORDER BY source_id, segment;

-- The counted segments whose binaries are known.
CREATE VIEW _llvm_links AS
SELECT run_id, source_id, segment, layout_id, mapping_id
FROM llvm_segment_mappings
JOIN llvm_segments USING (source_id, segment)
JOIN counted_sources USING (source_id)
ANTI JOIN (FROM _llvm_drain_reasons WHERE NOT is_counted) USING (source_id, segment);

-- The functions that two of the linked binaries have on different lines of one file.
CREATE MACRO _llvm_moved_functions(links) AS TABLE
WITH mappings AS (
    SELECT mapping_id, binary_path || coalesce(' (' || left(build_id, 8) || ')', '') AS shown
    FROM llvm_mappings SEMI JOIN query_table(links) USING (mapping_id)
    QUALIFY count(*) OVER () > 1
)
SELECT name, path, [arg_min(shown, (line_start, line_end)), arg_max(shown, (line_start, line_end))]
FROM llvm_mapping_functions
JOIN mappings USING (mapping_id)
JOIN llvm_mapping_files USING (mapping_id, file)
WHERE NOT is_unused
GROUP BY name, path
HAVING min((line_start, line_end)) <> max((line_start, line_end));

CREATE MACRO _llvm_wanted_files(files, globs) AS TABLE
FROM query_table(files)
WHERE len(globs::VARCHAR[]) = 0 OR EXISTS (
    FROM unnest(globs::VARCHAR[]) AS _(pattern)
    WHERE matches_glob(path, pattern)
        OR matches_glob(path, '*/' || regexp_replace(pattern, '^\./', '')));
