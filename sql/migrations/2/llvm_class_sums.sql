-- What formats/llvm/class_sums.py computes for a new source.
WITH counters AS (
    SELECT source_id, segment, alias_of, xor(name_ref, func_hash) AS function,
           ((function >> 16) + counter) % 16 AS class,
           count::HUGEINT * (function % (1 << 16) + 1) AS weighted
    FROM old.llvm_nonzero_counters
    JOIN old.llvm_segments USING (source_id, segment)
    JOIN old.llvm_layout_functions USING (layout_id, record)
)
SELECT source_id, segment, class, _llvm_class_total(sum(weighted)) AS total,
       _llvm_class_total(sum(weighted) FILTER (alias_of IS NOT NULL)) AS of_aliases,
       min(function) AS lowest_function
FROM counters
GROUP BY ALL
ORDER BY ALL;
