-- `llvm-profdata overlap`, between two merges. Each table named has the rows of one of merge.sql's
-- steps for both, with is_head.

-- Each function of either merge, and what a compiler that builds the head's source makes of the
-- base's counts for it: it takes them only if name, hash and shape are the same. The second pass of
-- context-sensitive PGO counts the same work again, and is left out, as are hot and warm marks.
CREATE MACRO _llvm_paired_functions(functions, is_context_sensitive) AS TABLE
WITH shapes AS (
    SELECT is_head, name_ref, func_hash,
           (num_counters, num_indirect_call_sites, num_memop_size_sites, num_vtable_sites) AS shape
    FROM query_table(functions)
    WHERE mark IS NULL AND NOT (is_context_sensitive AND _llvm_is_context_sensitive(func_hash))
)
SELECT is_head, name_ref, func_hash, CASE
    WHEN count(*) OVER (PARTITION BY name_ref, func_hash, shape) = 2 THEN 'same'
    WHEN count(DISTINCT is_head) OVER (PARTITION BY name_ref) = 2 THEN 'changed'
    WHEN is_head THEN 'added'
    ELSE 'removed'
END AS status
FROM shapes;

-- A counter's overlap is the lesser of its two shares of their sides' totals.
CREATE MACRO _llvm_function_overlap(paired, counters) AS TABLE
WITH shares AS (
    SELECT *, count / sum(count) OVER (PARTITION BY is_head) AS share
    FROM query_table(counters) JOIN query_table(paired) USING (is_head, name_ref, func_hash)
),
by_counter AS (
    SELECT name_ref, status, if(status = 'same' AND count(*) = 2, min(share), 0) AS overlap,
           sum(if(is_head, 0, count)) AS base_count, sum(if(is_head, count, 0)) AS head_count,
           sum(if(is_head, 0, share)) AS base_share, sum(if(is_head, share, 0)) AS head_share
    FROM shares
    GROUP BY name_ref, func_hash, counter, status
)
SELECT name_ref, status, sum(COLUMNS('_count|_share|overlap')) FROM by_counter GROUP BY ALL;

-- The same for the values of each kind. Targets outside the profile are one.
CREATE MACRO _llvm_value_overlap(paired, merged_values) AS TABLE
WITH shares AS (
    SELECT is_head, name_ref, func_hash, status, value_kind, site, value,
           sum(count) / nullif(sum(sum(count)) OVER (PARTITION BY is_head, value_kind), 0) AS share
    FROM query_table(merged_values) JOIN query_table(paired) USING (is_head, name_ref, func_hash)
    GROUP BY is_head, name_ref, func_hash, status, value_kind, site, value
),
by_value AS (
    SELECT value_kind, if(status = 'same' AND count(share) = 2, min(share), 0) AS overlap
    FROM shares
    GROUP BY name_ref, func_hash, status, value_kind, site, value
)
SELECT _llvm_kind_name(value_kind) AS kind, sum(overlap) AS overlap FROM by_value GROUP BY ALL;

-- To the places that llvm-profdata prints, so that a sum of shares can be exactly 100.
CREATE MACRO _llvm_as_percent(share) AS round(100 * share, 3);

-- What the two sides do not have in common is half the differences of all shares.
CREATE MACRO _llvm_blamed_functions(by_function) AS TABLE
SELECT demangled AS function, status,
       _llvm_as_percent(if(status = 'same', 0, base_share)) AS discarded_percent,
       _llvm_as_percent((base_share + head_share) / 2 - overlap) AS lost_overlap_percent,
       _llvm_as_percent(base_share) AS base_percent, _llvm_as_percent(head_share) AS head_percent,
       base_count, head_count, name
FROM query_table(by_function) JOIN llvm_names USING (name_ref);

CREATE MACRO _llvm_share_of(wanted, status, share) AS
    _llvm_as_percent(sum(if(list_contains(wanted, status), share, 0)));

CREATE MACRO _llvm_overlap(by_function, paired, merged_values) AS TABLE
FROM (SELECT _llvm_as_percent(sum(overlap)) AS overlap_percent,
             _llvm_share_of(['changed', 'removed'], status, base_share) AS discarded_percent,
             _llvm_share_of(['changed'], status, base_share) AS base_changed_percent,
             _llvm_share_of(['changed'], status, head_share) AS head_changed_percent,
             _llvm_share_of(['added'], status, head_share) AS head_added_percent,
             sum(base_count) AS base_count, sum(head_count) AS head_count
      FROM query_table(by_function)),
     (SELECT count(*) FILTER (is_head AND status = 'same') AS same_functions,
             count(DISTINCT name_ref) FILTER (status = 'changed') AS changed_functions,
             count(*) FILTER (status = 'removed') AS removed_functions,
             count(*) FILTER (status = 'added') AS added_functions
      FROM query_table(paired)),
     (SELECT _llvm_as_percent(min(overlap) FILTER (kind = 'indirect_call')) AS call_overlap_percent,
             _llvm_as_percent(min(overlap) FILTER (kind = 'memop_size')) AS size_overlap_percent,
             _llvm_as_percent(min(overlap) FILTER (kind = 'vtable')) AS vtable_overlap_percent
      FROM _llvm_value_overlap(paired, merged_values));
