-- What tells that one profile is a merge of others, or another with more runs added to it.
--
-- Each counter falls in one of a few classes, and adds its count times a weight to that class's
-- total. Class and weight follow from its function's name and hash and its place in that function,
-- which every merge keeps. So a merge's totals are the sums of its inputs', whatever it does to the
-- order of records or to those that never ran, and other counts all but never give the same totals.

CREATE MACRO _llvm_classes() AS 16;

CREATE MACRO _llvm_largest_weight() AS 65536;

CREATE MACRO _llvm_class_total(total) AS least(coalesce(total, 0), _llvm_max_u64())::UBIGINT;

-- Profiles that differ in these flags are of different builds. Text keeps all four.
CREATE MACRO _llvm_build_flags(flags) AS flags & (
    _llvm_flag('ir') | _llvm_flag('byte_coverage') | _llvm_flag('entry_first')
    | _llvm_flag('loop_entries'));

CREATE VIEW _llvm_class_sums AS
WITH functions AS MATERIALIZED (
    SELECT layout_id, record, alias_of IS NOT NULL AS is_alias,
           xor(name_ref, func_hash) AS function, function % _llvm_largest_weight() + 1 AS weight,
           (function // _llvm_largest_weight() % _llvm_classes())::UINTEGER AS first_class
    FROM llvm_layout_functions
),
segments AS (SELECT _llvm_segment_key(source_id, segment) AS key, layout_id FROM llvm_segments)
SELECT source_id, (first_class + counter) & (_llvm_classes() - 1) AS class, is_alias,
       sum(coalesce(try(count * weight), _llvm_max_u64())) AS total,
       min(function) AS lowest_function
FROM (SELECT *, _llvm_segment_key(source_id, segment) AS key FROM llvm_nonzero_counters)
JOIN segments USING (key)
JOIN functions USING (layout_id, record)
GROUP BY ALL;

-- The functions given are each layout's lowest, which all runs of a binary share, and the lowest
-- that ran in each class, which a sparse merge has too.
CREATE VIEW _llvm_evidence AS
WITH layouts AS (
    SELECT layout_id, min(xor(name_ref, func_hash)) AS function
    FROM llvm_layout_functions
    GROUP BY layout_id
),
files AS (
    SELECT source_id, bool_or(encoding <> 'raw') AS is_merge, list(function) AS of_layouts,
           _llvm_build_flags(arg_min(flags, segment)) AS build
    FROM llvm_segments JOIN layouts USING (layout_id)
    GROUP BY source_id
),
classes AS (
    SELECT source_id, class, _llvm_class_total(sum(total)) AS total,
           _llvm_class_total(sum(total) FILTER (is_alias)) AS of_aliases,
           min(lowest_function) AS function
    FROM files CROSS JOIN range(_llvm_classes()) AS _(class)
    LEFT JOIN _llvm_class_sums USING (source_id, class)
    GROUP BY ALL
),
by_source AS (
    SELECT source_id, list(total ORDER BY class) AS totals,
           list(of_aliases ORDER BY class) AS repeated_totals, list(function) AS of_classes
    FROM classes
    GROUP BY source_id
)
SELECT source_id, is_merge, totals, repeated_totals,
       list_sort([xor(function, build) FOR function IN list_distinct(of_layouts || of_classes)])
           AS functions
FROM files JOIN by_source USING (source_id);
