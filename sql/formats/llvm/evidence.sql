-- What tells that one profile is a merge of others, or another with more runs added to it.
-- Counters are classed by their place in their function, which a merge keeps.
CREATE VIEW _llvm_evidence AS
WITH classes AS (
    SELECT source_id, counter % 16 AS class, least(sum(count), 1::HUGEINT << 63)::UBIGINT AS total
    FROM llvm_nonzero_counters
    GROUP BY ALL
),
totals AS (
    SELECT source_id, map(list(class), list(total)) AS by_class FROM classes GROUP BY source_id
),
layouts AS (
    SELECT layout_id, min(xor(name_ref, func_hash), 16) AS functions
    FROM llvm_layout_functions
    GROUP BY layout_id
),
files AS (
    SELECT source_id, list_sort(list_distinct(flatten(list(functions))))[:64] AS functions,
           bool_or(encoding <> 'raw') AS is_merge
    FROM llvm_segments JOIN layouts USING (layout_id)
    GROUP BY source_id
)
SELECT source_id, functions, is_merge,
       list_transform(range(16), lambda class: coalesce(by_class[class], 0)) AS totals
FROM files LEFT JOIN totals USING (source_id);
