-- The lines that one build's runs covered, and another's do not. Lines move between builds, so they
-- are matched through their functions. The groups are:

CREATE MACRO _llvm_head_group() AS 0;

CREATE MACRO _llvm_base_group() AS 1;

-- The base's counters, laid on the head's source. That is exact where the hash is the same.
CREATE MACRO _llvm_moved_group() AS 2;

-- The table sides has links, for the head and the base.
CREATE MACRO _llvm_compared_links(sides) AS TABLE
FROM query_table(sides)
UNION ALL BY NAME
SELECT DISTINCT _llvm_moved_group() AS group_id, source_id, segment, layout_id, head.mapping_id
FROM query_table(sides) AS base,
     (SELECT DISTINCT mapping_id FROM query_table(sides)
      WHERE group_id = _llvm_head_group()) AS head
WHERE base.group_id = _llvm_base_group();

-- In a function whose hash has changed, a line that was there before is as far from the first line
-- as it was, or from the last. It is taken to be lost unless the base missed either of those.
CREATE MACRO _llvm_lost_lines(members, files, functions, lines) AS TABLE
WITH scopes AS (FROM _llvm_group_files(members, files)),
counts AS (FROM query_table(lines) JOIN scopes USING (group_id, scope)),
missed AS (SELECT path, line FROM counts WHERE group_id = _llvm_head_group() AND count = 0),
placed AS (
    SELECT *, parse_filename(path) AS file_name
    FROM query_table(functions) JOIN scopes ON scope = file_key
    LEFT JOIN (SELECT name_ref, demangled FROM llvm_names) USING (name_ref)
    WHERE is_first
),
head AS (FROM placed WHERE group_id = _llvm_head_group()),
base AS (FROM placed WHERE group_id = _llvm_base_group() AND NOT is_unused),
missed_in AS (
    SELECT * FROM (SELECT *, unnest(range(line_start, line_end + 1)) AS line FROM head)
    SEMI JOIN missed USING (path, line)
),
moved AS (
    SELECT path, line, count AS base_count FROM counts
    WHERE group_id = _llvm_moved_group() AND count > 0
),
counterparts AS (
    SELECT head.path, head.line, base.group_id, base.scope, base.line_start, base.line_end,
           unnest([head.line - head.line_start + base.line_start,
                   head.line - head.line_end + base.line_end]) AS base_line
    FROM (FROM missed_in ANTI JOIN base USING (name_ref, func_hash)) AS head
    JOIN base USING (name_ref, file_name)
),
changed AS (
    SELECT path, counterparts.line, min(count) AS base_count
    FROM counterparts
    JOIN (SELECT * RENAME (line AS base_line) FROM query_table(lines))
        USING (group_id, scope, base_line)
    WHERE base_line BETWEEN line_start AND line_end
    GROUP BY ALL
    HAVING base_count > 0
)
SELECT path AS file, line::UINTEGER AS line,
       arg_max(coalesce(demangled, name), (line_start, column_start, name)) AS function,
       any_value(coalesce(moved.base_count, changed.base_count)) AS base_count,
       any_value(moved.base_count IS NOT NULL) AS is_exact
FROM missed LEFT JOIN moved USING (path, line) LEFT JOIN changed USING (path, line)
LEFT JOIN missed_in USING (path, line)
WHERE coalesce(moved.base_count, changed.base_count) IS NOT NULL
GROUP BY path, line;
