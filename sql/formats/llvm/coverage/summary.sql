-- `llvm-cov report` and `llvm-cov export -format=lcov`, of one group.

-- For each function, what it has and what of that ran. The table lines has a scope for each.
CREATE MACRO _llvm_function_summaries(functions, regions, counts, lines, branches) AS TABLE
WITH by_region AS (
    SELECT function_key, count(*) AS regions, count(count) AS covered_regions
    FROM (FROM query_table(regions) WHERE kind = _llvm_kind('code'))
    LEFT JOIN query_table(counts) USING (function_key, expression)
    GROUP BY ALL
),
by_line AS (
    SELECT scope AS function_key, count(*) AS lines, count_if(count > 0) AS covered_lines
    FROM query_table(lines)
    GROUP BY ALL
),
by_branch AS (
    SELECT function_key, count_if(expression <> 0) + count_if(false_expression <> 0) AS branches,
           count_if(true_count > 0) + count_if(false_count > 0) AS covered_branches
    FROM query_table(branches)
    WHERE file_id = 0 OR expanded_at IS NOT NULL
    GROUP BY ALL
)
SELECT function_key, file_key, name, line_start, column_start,
       coalesce(COLUMNS('^(count|(covered_)?(regions|lines|branches))$'), 0)
FROM (FROM query_table(functions) WHERE is_first)
LEFT JOIN query_table(counts) USING (function_key, expression)
LEFT JOIN by_region USING (function_key)
LEFT JOIN by_line USING (function_key)
LEFT JOIN by_branch USING (function_key);

-- The instantiations that start at one place are one function, as well covered as the best of them.
CREATE MACRO _llvm_file_summaries(files, regions, summaries) AS TABLE
WITH definitions AS (
    SELECT file_key, 1 AS functions, (max(count) > 0)::INTEGER AS covered_functions,
           count(*) AS instantiations, count_if(count > 0) AS covered_instantiations,
           max(COLUMNS('regions|lines|branches'))
    FROM query_table(summaries)
    GROUP BY file_key, line_start, column_start
)
SELECT file_key, path,
       coalesce(sum(COLUMNS('functions|instantiations|regions|lines|branches')), 0)::BIGINT
FROM (SELECT DISTINCT file_key, path FROM query_table(files))
SEMI JOIN query_table(regions) USING (file_key)
LEFT JOIN definitions USING (file_key)
GROUP BY file_key, path;

CREATE MACRO _llvm_percent(part, whole) AS 100 * part / nullif(whole, 0);

-- A line end in a name would start a record of its own.
CREATE MACRO _llvm_one_line(text) AS replace(replace(text, chr(10), '\n'), chr(13), '\r');

-- lcov has a branch in a macro twice: at the macro's text, and where the function uses the macro.
-- Branches that meet at one place are added up.
CREATE MACRO _llvm_lcov_branches(branches) AS TABLE
WITH placed AS (
    SELECT file_key, start, NULL::BIGINT[] AS inner_places, true_count, false_count
    FROM query_table(branches)
    UNION ALL
    SELECT function_file_key, expanded_at[1], nullif(expanded_at[2:], []), true_count, false_count
    FROM query_table(branches) WHERE expanded_at IS NOT NULL
)
SELECT file_key, _llvm_line_of(start) AS line,
       sum(true_count) AS true_count, sum(false_count) AS false_count,
       sum(true_count) + sum(false_count) > 0 AS is_reached,
       row_number() OVER (
           PARTITION BY file_key, line ORDER BY start, inner_places NULLS FIRST) - 1 AS block
FROM placed
GROUP BY file_key, start, inner_places;

CREATE MACRO _llvm_lcov_branch(line, block, branch, taken) AS
    concat('BRDA:', line, ',', block, ',', branch, ',', coalesce(taken::VARCHAR, '-'), e'\n');

-- The text of a tracefile, in pieces that are to be sorted by file_key, part and place.
CREATE MACRO _llvm_lcov(files, summaries, line_counts, branch_counts) AS TABLE
WITH functions AS (
    SELECT file_key, min(function_key) AS place, min(line_start) AS line, sum(count) AS count,
           _llvm_one_line(if(starts_with(name, path), name[length(path) + 2:], name)) AS shown
    FROM query_table(summaries)
    JOIN (SELECT file_key, path FROM query_table(files)) USING (file_key)
    GROUP BY file_key, shown
),
records(file_key, part, place, text) AS (
    SELECT file_key, 1, 0::BIGINT, format(e'SF:{}\n', _llvm_one_line(path)) FROM query_table(files)
    UNION ALL
    SELECT file_key, 2, place, concat('FN:', line, ',', shown, e'\n') FROM functions
    UNION ALL
    SELECT file_key, 3, place, concat('FNDA:', count, ',', shown, e'\n') FROM functions
    UNION ALL
    SELECT file_key, 4, 0, format(e'FNF:{}\nFNH:{}\n', functions, covered_functions)
    FROM query_table(files)
    UNION ALL
    SELECT scope, 5, line, concat('DA:', line, ',', count, e'\n') FROM query_table(line_counts)
    UNION ALL
    SELECT file_key, 6, _llvm_paired(line, block),
           _llvm_lcov_branch(line, block, 2 * block, if(is_reached, true_count, NULL))
           || _llvm_lcov_branch(line, block, 2 * block + 1, if(is_reached, false_count, NULL))
    FROM _llvm_lcov_branches(branch_counts)
    UNION ALL
    SELECT file_key, 7, 0, format(e'BRF:{}\nBRH:{}\nLF:{}\nLH:{}\nend_of_record\n',
                                  branches, covered_branches, lines, covered_lines)
    FROM query_table(files)
)
FROM records SEMI JOIN query_table(files) USING (file_key);
