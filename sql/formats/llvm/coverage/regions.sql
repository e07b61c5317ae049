-- From counters to the counts of regions and branches.
--
-- As in merge.sql, the steps are macros over the names of earlier steps' rows. They begin with
-- links: rows of (group_id, source_id, segment, layout_id, mapping_id). A group is what is added
-- up, such as one run or all of them. Groups with the same binaries are of one program, and all
-- that does not depend on counts is worked out once for it.

-- CounterMappingRegion::RegionKind. An MC/DC branch is a branch too.
CREATE MACRO _llvm_region_kinds() AS
    ['code', 'expansion', 'skipped', 'gap', 'branch', 'mcdc_decision', 'mcdc_branch'];

CREATE MACRO _llvm_kind(name) AS (list_position(_llvm_region_kinds(), name) - 1)::UTINYINT;

CREATE MACRO _llvm_is_branch(kind) AS
    kind = _llvm_kind('branch') OR kind = _llvm_kind('mcdc_branch');

-- How LLVM encodes a counter as an expression.
CREATE MACRO _llvm_counter_expression(counter) AS (4 * counter::BIGINT + 1)::UINTEGER;

-- A line and a column as one number, which sorts as they do.
CREATE MACRO _llvm_place(line, "column") AS _llvm_paired(line, "column");

CREATE MACRO _llvm_line_of(place) AS (place >> 32)::UINTEGER;

CREATE MACRO _llvm_low_half(pair) AS (pair & (1::BIGINT << 32) - 1)::UINTEGER;

CREATE MACRO _llvm_column_of(place) AS _llvm_low_half(place);

-- Threads that race and calls that return twice can leave a difference below 0.
CREATE MACRO _llvm_as_count(total) AS least(greatest(total, 0), _llvm_max_u64())::UBIGINT;

CREATE MACRO _llvm_members(links) AS TABLE
WITH programs AS (
    SELECT group_id, list_sort(list(DISTINCT (mapping_id, layout_id))) AS parts
    FROM query_table(links)
    GROUP BY group_id
)
SELECT * FROM query_table(links)
JOIN (SELECT group_id, dense_rank() OVER (ORDER BY parts)::UINTEGER AS program FROM programs)
    USING (group_id);

-- A file_key stands for one path in one program.
CREATE MACRO _llvm_source_files(members) AS TABLE
SELECT program, mapping_id, file, path,
       dense_rank() OVER (ORDER BY program, path)::UINTEGER AS file_key
FROM llvm_mapping_files
JOIN (SELECT DISTINCT program, mapping_id FROM query_table(members)) USING (mapping_id);

-- A function_key stands for one function in one program. Of several binaries that have it, one
-- gives the regions, and all give counts. As in llvm-cov, a function is left out if the profiles
-- have its name only with other hashes: such is the record of a unit that did not use it.
CREATE MACRO _llvm_source_functions(members, files) AS TABLE
WITH hashes AS (
    SELECT DISTINCT program, name_ref, func_hash
    FROM llvm_layout_functions
    JOIN (SELECT DISTINCT program, layout_id FROM query_table(members)) USING (layout_id)
),
functions AS (FROM llvm_mapping_functions JOIN query_table(files) USING (mapping_id, file)),
fitting AS (
    FROM functions SEMI JOIN hashes USING (program, name_ref, func_hash)
    UNION ALL
    FROM functions ANTI JOIN hashes USING (program, name_ref)
),
copies AS (
    SELECT * EXCLUDE (path, file),
           min((is_unused, mapping_id, function))
               OVER (PARTITION BY file_key, name_ref, func_hash) AS first
    FROM fitting
)
SELECT * EXCLUDE (first), first = (is_unused, mapping_id, function) AS is_first,
       dense_rank() OVER (ORDER BY program, first[2], first[3])::UINTEGER AS function_key
FROM copies;

CREATE MACRO _llvm_function_terms(functions) AS TABLE
SELECT function_key, llvm_mapping_terms.expression, counter, factor
FROM llvm_mapping_terms
JOIN (FROM query_table(functions) WHERE is_first) USING (mapping_id, function);

-- The counters, and the expressions with those terms, that are not 0 in each group.
CREATE MACRO _llvm_evaluate(members, functions, terms) AS TABLE
WITH segments AS (
    SELECT *, dense_rank() OVER (ORDER BY group_id, layout_id, mappings)::UINTEGER AS cohort
    FROM (SELECT group_id, program, layout_id, _llvm_segment_key(source_id, segment) AS key,
                 list_sort(list(mapping_id)) AS mappings
          FROM query_table(members) GROUP BY ALL)
),
cohorts AS (
    SELECT *, dense_rank() OVER (ORDER BY program, layout_id, mappings)::UINTEGER AS module
    FROM (SELECT DISTINCT cohort, group_id, program, layout_id, mappings FROM segments)
),
records AS (
    SELECT DISTINCT module, record, function_key
    FROM (SELECT DISTINCT module, program, layout_id, unnest(mappings) AS mapping_id FROM cohorts)
    JOIN llvm_layout_functions USING (layout_id)
    JOIN query_table(functions) USING (program, mapping_id, name_ref, func_hash)
    WHERE alias_of IS NULL OR NOT _llvm_dedups('aliases')
),
counters AS (
    SELECT group_id, function_key, counter, sum(count) AS count
    FROM _llvm_cohort_counters('segments')
    JOIN cohorts USING (cohort) JOIN records USING (module, record)
    GROUP BY ALL
)
SELECT group_id, function_key, _llvm_counter_expression(counter) AS expression,
       _llvm_as_count(count) AS count
FROM counters
UNION ALL
SELECT group_id, function_key, expression, _llvm_as_count(sum(factor * count))
FROM query_table(terms) JOIN counters USING (function_key, counter)
GROUP BY ALL
HAVING sum(factor * count) > 0;

CREATE MACRO _llvm_expression_counts(members, functions) AS TABLE
WITH all_terms AS (FROM _llvm_function_terms(functions))
FROM _llvm_evaluate(members, functions, 'all_terms');

-- The sources of whole groups, in batches of about `size` counters.
CREATE MACRO _llvm_source_batches(members, size) AS TABLE
WITH groups AS (
    SELECT list(source_id) AS source_ids, sum(sum(counters)) OVER (ORDER BY group_id) AS so_far
    FROM (SELECT DISTINCT group_id, source_id FROM query_table(members))
    JOIN (SELECT source_id, count(*) AS counters FROM llvm_nonzero_counters GROUP BY ALL)
        USING (source_id)
    GROUP BY group_id
)
SELECT flatten(list(source_ids)) AS source_ids FROM groups GROUP BY so_far // size;

-- Two groups of each expression are enough to tell the lines that only one group ran.
CREATE MACRO _llvm_first_and_last_groups(counts) AS TABLE
SELECT unnest(list_distinct([min(group_id), max(group_id)])) AS group_id, function_key, expression,
       min(count) AS count
FROM query_table(counts)
GROUP BY function_key, expression;

CREATE MACRO _llvm_source_regions(files, functions) AS TABLE
SELECT function_key, files.file_key, kind, file_id, expanded_file_id, regions.expression,
       false_expression, _llvm_place(regions.line_start, regions.column_start) AS start,
       _llvm_place(regions.line_end, column_end) AS stop
FROM llvm_mapping_regions AS regions
JOIN (FROM query_table(functions) WHERE is_first) USING (mapping_id, function)
JOIN query_table(files) AS files USING (program, mapping_id, file);

-- Each branch in each group. expanded_at has the places of the macros that it is in, outermost
-- first. A condition that is constant has no expressions, and is left out.
CREATE MACRO _llvm_branch_counts(members, functions, regions, counts) AS TABLE
WITH RECURSIVE expansions AS MATERIALIZED (
    FROM query_table(regions) WHERE kind = _llvm_kind('expansion')
),
macros(function_key, file_id, expanded_at) AS (
    SELECT function_key, expanded_file_id, [start] FROM expansions WHERE file_id = 0
    UNION ALL
    SELECT function_key, expanded_file_id, expanded_at || [start]
    FROM macros JOIN expansions USING (function_key, file_id)
),
branches AS (
    SELECT group_id, regions.*, functions.file_key AS function_file_key
    FROM query_table(regions) AS regions
    JOIN (FROM query_table(functions) WHERE is_first) AS functions USING (function_key)
    JOIN (SELECT DISTINCT group_id, program FROM query_table(members)) USING (program)
    WHERE _llvm_is_branch(kind) AND (regions.expression <> 0 OR false_expression <> 0)
)
SELECT branches.*, expanded_at, coalesce(if_true.count, 0) AS true_count,
       coalesce(if_false.count, 0) AS false_count
FROM branches
LEFT JOIN macros USING (function_key, file_id)
LEFT JOIN query_table(counts) AS if_true USING (group_id, function_key, expression)
LEFT JOIN (SELECT * RENAME (expression AS false_expression) FROM query_table(counts)) AS if_false
    USING (group_id, function_key, false_expression);
