-- What tells that one profile is a merge of others, or another with more runs added to it.
-- formats/llvm/class_sums.py explains the classes.

CREATE MACRO _llvm_classes() AS 16;

CREATE MACRO _llvm_class_total(total) AS least(coalesce(total, 0), _llvm_max_u64())::UBIGINT;

-- Profiles that differ in these flags are of different builds. Text keeps all four.
CREATE MACRO _llvm_build_flags(flags) AS flags & (
    _llvm_flag('ir') | _llvm_flag('byte_coverage') | _llvm_flag('entry_first')
    | _llvm_flag('loop_entries'));

-- Where Linux loads a position-independent executable, on x86-64 and on arm64, less the start of
-- each range, where it does so when addresses are not randomized.
CREATE MACRO _llvm_is_random(address) AS
    address BETWEEN '0x555600000000'::UBIGINT AND '0x655600000000'::UBIGINT
    OR address BETWEEN '0xaaaac0000000'::UBIGINT AND '0xcaab00000000'::UBIGINT;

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
           _llvm_class_total(sum(of_aliases)) AS of_aliases,
           min(lowest_function) AS function
    FROM files CROSS JOIN range(_llvm_classes()) AS _(class)
    LEFT JOIN llvm_class_sums USING (source_id, class)
    GROUP BY ALL
),
by_source AS (
    SELECT source_id, list(total ORDER BY class) AS totals,
           list(of_aliases ORDER BY class) AS repeated_totals, list(function) AS of_classes
    FROM classes
    GROUP BY source_id
),
-- Continuous mode has no flag, but it writes no values.
live AS (
    SELECT source_id, min(names_delta) AS live_address
    FROM llvm_segments ANTI JOIN (SELECT DISTINCT source_id FROM llvm_value_entries)
        USING (source_id)
    WHERE _llvm_is_random(names_delta) AND NOT is_device
    GROUP BY source_id
)
SELECT source_id, is_merge, totals, repeated_totals, live_address,
       list_sort([xor(function, build) FOR function IN list_distinct(of_layouts || of_classes)])
           AS functions
FROM files JOIN by_source USING (source_id) LEFT JOIN live USING (source_id);
