-- Coverage by run. These have many rows, so keep to some runs with --select.

CREATE VIEW _llvm_run_links AS SELECT * RENAME (run_id AS group_id) FROM _llvm_links;

-- One row per run and region of a function, whether or not it ran. Each instantiation of a
-- template has its own.
--   name: The function, as the compiler has it.
--   demangled: The function, for people to read; NULL if no code was made of it.
--   file: The source file that the region is in.
--   kind: code; expansion, the use of a macro; skipped, by the preprocessor or as a comment; or
--     gap, the space between two statements.
--   is_in_macro: Whether it is in the text of a macro that the function uses.
--   line_start: Its first line.
--   column_start: Its first column, from 1.
--   line_end: Its last line.
--   column_end: The column after its last.
--   count: How often it ran.
CREATE VIEW llvm_region_coverage AS
WITH members AS (FROM _llvm_members('_llvm_run_links')),
files AS (FROM _llvm_source_files('members')),
functions AS (FROM _llvm_source_functions('members', 'files'))
SELECT group_id AS run_id, name, demangled, path AS file, _llvm_region_kinds()[kind + 1] AS kind,
       file_id <> 0 AS is_in_macro,
       _llvm_line_of(start) AS line_start, _llvm_column_of(start) AS column_start,
       _llvm_line_of(stop) AS line_end, _llvm_column_of(stop) AS column_end,
       coalesce(count, 0) AS count
FROM _llvm_source_regions('files', 'functions')
JOIN _llvm_group_files('members', 'files') ON scope = file_key
JOIN (SELECT function_key, name, name_ref FROM functions WHERE is_first) USING (function_key)
LEFT JOIN (SELECT name_ref, demangled FROM llvm_names) USING (name_ref)
LEFT JOIN _llvm_expression_counts('members', 'functions') USING (group_id, function_key, expression)
WHERE kind < _llvm_kind('branch');

-- One row per run and condition of a function, unless that is a constant.
--   name: The function, as the compiler has it.
--   demangled: The function, for people to read.
--   file: The source file that the condition is in.
--   line_start: Its first line.
--   column_start: Its first column, from 1.
--   line_end: Its last line.
--   column_end: The column after its last.
--   macro_line: If it is in a macro, the function's line that uses that; otherwise NULL.
--   true_count: How often it was true; NULL if it cannot be.
--   false_count: How often it was false; NULL if it cannot be.
CREATE VIEW llvm_branch_coverage AS
WITH members AS (FROM _llvm_members('_llvm_run_links')),
files AS (FROM _llvm_source_files('members')),
functions AS (FROM _llvm_source_functions('members', 'files')),
regions AS (FROM _llvm_source_regions('files', 'functions')),
counts AS (FROM _llvm_expression_counts('members', 'functions'))
SELECT group_id AS run_id, name, demangled, path AS file,
       _llvm_line_of(start) AS line_start, _llvm_column_of(start) AS column_start,
       _llvm_line_of(stop) AS line_end, _llvm_column_of(stop) AS column_end,
       _llvm_line_of(expanded_at[1]) AS macro_line,
       if(expression = 0, NULL, true_count) AS true_count,
       if(false_expression = 0, NULL, false_count) AS false_count
FROM _llvm_branch_counts('members', 'functions', 'regions', 'counts')
JOIN (SELECT DISTINCT file_key, path FROM files) USING (file_key)
JOIN (SELECT function_key, name, name_ref FROM functions WHERE is_first) USING (function_key)
LEFT JOIN (SELECT name_ref, demangled FROM llvm_names) USING (name_ref);

-- One row per run and line of code, whether or not it ran.
--   file: The source file.
--   line: The line, from 1.
--   count: How often it ran, as llvm-cov shows for that run alone.
CREATE VIEW llvm_line_coverage AS
WITH members AS (FROM _llvm_members('_llvm_run_links')),
files AS (FROM _llvm_source_files('members')),
functions AS (FROM _llvm_source_functions('members', 'files')),
scoped AS (SELECT *, file_key AS scope FROM _llvm_source_regions('files', 'functions')),
counts AS (FROM _llvm_expression_counts('members', 'functions')),
areas AS (FROM _llvm_areas('scoped')),
line_areas AS (FROM _llvm_line_areas('areas')),
area_counts AS (FROM _llvm_area_counts('scoped', 'areas', 'counts')),
scopes AS (FROM _llvm_group_files('members', 'files'))
SELECT group_id AS run_id, path AS file, line, count
FROM _llvm_all_lines('scopes', 'line_areas', 'area_counts') JOIN scopes USING (group_id, scope);
