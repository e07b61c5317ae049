-- `llvm-profdata merge`. Records with one name and hash are one function. The first fixes its
-- shape, and a later one adds the parts that fit it. That is settled once per layout, not per run.
--
-- The steps are macros over the names of earlier steps' rows, so that an export can compute each
-- once. The views at the end chain them.

-- What cannot be merged, given the flags that only some segments have. These change what a counter
-- means, which no hash would notice.
CREATE MACRO _llvm_mixture(flags) AS CASE
    WHEN llvm_has_flag(flags, 'ir') THEN 'front-end and IR profiles'
    WHEN llvm_has_flag(flags, 'byte_coverage') THEN 'one-byte coverage and counting profiles'
    WHEN llvm_has_flag(flags, 'entries_only') THEN 'function entry coverage and block coverage'
    WHEN llvm_has_flag(flags, 'entry_first') THEN 'profiles with and without entry counters first'
    WHEN llvm_has_flag(flags, 'loop_entries') THEN 'profiles with and without loop entry counters'
END;

-- The segments to merge, or an error. Targets may share a profile only if they share no function.
CREATE VIEW _llvm_mergeable AS
WITH segments AS (
    FROM _llvm_counted SEMI JOIN (FROM llvm_segments WHERE num_functions > 0) USING (layout_id)
),
overall AS (
    SELECT _llvm_mixture(bit_or(flags) - bit_and(flags)) AS mixture,
           list_sort(list(DISTINCT target)) AS targets
    FROM segments
),
shared AS (
    SELECT list_sort(list(DISTINCT target)) AS sharers
    FROM llvm_layout_functions
    JOIN (SELECT DISTINCT layout_id, target FROM segments, overall WHERE len(targets) > 1)
        USING (layout_id)
    GROUP BY name_ref, func_hash
    HAVING len(sharers) > 1
)
SELECT source_id, segment, layout_id, flags, weight, target
FROM segments, overall, (SELECT min(sharers) AS sharers FROM shared)
WHERE CASE
    WHEN sharers IS NOT NULL THEN error(format(
        '{} have functions in common, and a merge would add up their counts. The compiler takes a '
        || 'profile for each target: choose one with --select target={}',
        array_to_string(sharers, ' and '), array_to_string(targets, ' or --select target=')))
    WHEN mixture IS NOT NULL THEN error(
        mixture || ' cannot be merged. Label the sources, and keep to one kind with --select; '
        || 'llvm_segments has the flags of each')
    ELSE true
END;

-- Two 32-bit numbers as one.
CREATE MACRO _llvm_paired(high, low) AS high * (1::BIGINT << 32) + low;

CREATE MACRO _llvm_merge_order(source_id, segment) AS _llvm_paired(source_id, segment);

-- What each record of each layout adds to its function.
CREATE MACRO _llvm_plan(segments) AS TABLE
WITH layouts AS (
    SELECT layout_id, min(_llvm_merge_order(source_id, segment)) AS first_segment,
           count(*) AS segments, sum(weight) AS weight, llvm_has_flag(min(flags), 'ir') AS is_ir
    FROM query_table(segments)
    GROUP BY layout_id
),
shapes AS (
    SELECT *, row_number() OVER function = 1 AS is_first,
           first_value({
               'counters': num_counters, 'bitmap': num_bitmap_bytes, 'marked': mark IS NOT NULL,
               'calls': num_indirect_call_sites, 'sizes': num_memop_size_sites,
               'vtables': num_vtable_sites
           }) OVER function AS shape
    FROM llvm_layout_functions JOIN layouts USING (layout_id)
    WINDOW function AS (PARTITION BY name_ref, func_hash, is_ir ORDER BY first_segment, record)
),
compared AS (
    SELECT * EXCLUDE (shape),
           num_counters = shape.counters AND (mark IS NOT NULL) = shape.marked AS counters_fit,
           num_bitmap_bytes = shape.bitmap AS bitmap_fits,
           num_indirect_call_sites = shape.calls AS calls_fit,
           num_memop_size_sites = shape.sizes AS sizes_fit,
           num_vtable_sites = shape.vtables AS vtables_fit,
           shape.counters AS first_num_counters
    FROM shapes
)
SELECT *, counters_fit AND (mark IS NULL OR is_first) AS is_added,
       -- An alias shares its counters, but its value sites are its own.
       is_added AND NOT (alias_of IS NOT NULL AND _llvm_dedups('aliases')) AS adds_counters,
       is_added AND bitmap_fits AS adds_bitmap,
       -- A marked record is taken once. All segments of its layout have the same numbers.
       if(mark IS NULL, 1, weight) AS divisor
FROM compared;

CREATE MACRO _llvm_merge_functions(plan) AS TABLE
WITH totals AS (
    SELECT name_ref, func_hash, max(if(counters_fit, mark, NULL)) AS mark,
           sum(if(adds_counters, segments, 0)) AS records,
           sum(if(adds_counters, weight, 0)) AS weight
    FROM query_table(plan)
    GROUP BY ALL
)
SELECT name_ref, func_hash, num_counters, num_bitmap_bytes,
       num_indirect_call_sites, num_memop_size_sites, num_vtable_sites,
       totals.mark, records, totals.weight, layout_id
FROM query_table(plan) JOIN totals USING (name_ref, func_hash)
WHERE is_first;

-- 128-bit arithmetic is slow, and seldom needed.
CREATE MACRO _llvm_scaled(count, weight, divisor) AS
    if(weight = 1 AND divisor = 1, count, count * weight // divisor);

-- As most files have one segment, these keys are dense, and DuckDB joins on them by array lookup.
CREATE MACRO _llvm_segment_key(source_id, segment) AS _llvm_paired(segment, source_id);

-- The many counters, added up by a small key. The table named has each segment's key and cohort.
CREATE MACRO _llvm_cohort_counters(members) AS TABLE
SELECT cohort, record, counter, sum(count) AS count
FROM (SELECT *, _llvm_segment_key(source_id, segment) AS key FROM llvm_nonzero_counters)
JOIN query_table(members) USING (key)
GROUP BY ALL;

-- The counters that are not 0. They are weighted only once they are few.
CREATE MACRO _llvm_merge_counters(segments, plan, functions) AS TABLE
WITH members AS (
    SELECT *, dense_rank() OVER (ORDER BY layout_id, weight)::UINTEGER AS cohort,
           _llvm_segment_key(source_id, segment) AS key
    FROM query_table(segments)
),
totals AS (
    SELECT name_ref, func_hash, counter, sum(_llvm_scaled(count, cohorts.weight, divisor)) AS total
    FROM _llvm_cohort_counters('members')
    JOIN (SELECT DISTINCT cohort, layout_id, weight FROM members) AS cohorts USING (cohort)
    JOIN query_table(plan) USING (layout_id, record)
    WHERE adds_counters
    GROUP BY ALL
)
SELECT name_ref, func_hash, counter, CASE
           WHEN mark IS NOT NULL THEN if(counter = 0, mark, total)
           WHEN weight = 1 THEN total  -- LLVM keeps a lone record as it is.
           ELSE least(total, _llvm_max_count())
       END::UBIGINT AS count,
       count < total AS is_saturated
FROM totals JOIN query_table(functions) USING (name_ref, func_hash);

-- The bitmap bytes that are not 0.
CREATE MACRO _llvm_merge_bitmaps(segments, plan) AS TABLE
SELECT name_ref, func_hash, byte, bit_or(bits) AS bits
FROM llvm_nonzero_bitmap_bytes
JOIN query_table(segments) USING (source_id, segment)
JOIN query_table(plan) USING (layout_id, record)
WHERE adds_bitmap
GROUP BY ALL;

-- Targets outside their segment all have the value 0. Pooled, they could outweigh the target that
-- the compiler should promote, so as in LLVM they are paired off: here, busiest with busiest.
CREATE MACRO _llvm_merge_values(segments, plan) AS TABLE
WITH entries AS (
    SELECT *, 1 AS rank FROM llvm_value_entries WHERE value <> 0 OR _llvm_is_size(value_kind)
    UNION ALL
    SELECT *, row_number() OVER (
        PARTITION BY source_id, segment, record, value_kind, site ORDER BY count DESC)
    FROM llvm_value_entries WHERE value = 0 AND NOT _llvm_is_size(value_kind)
),
by_layout AS (
    SELECT layout_id, weight, record, value_kind, site, value, rank, sum(count) AS count,
           min(_llvm_merge_order(source_id, segment)) AS first_seen,
           arg_min(count, _llvm_merge_order(source_id, segment)) AS first_count
    FROM entries JOIN query_table(segments) USING (source_id, segment)
    GROUP BY ALL
),
totals AS (
    SELECT name_ref, func_hash, value_kind, site, value,
           sum(_llvm_scaled(count, by_layout.weight, divisor)) AS total,
           -- LLVM does not weigh a value in the record that brings it to a known function.
           arg_min(
               if(is_first AND first_seen = first_segment, 0,
                  first_count::HUGEINT * (by_layout.weight - 1)),
               (first_seen, record)) AS unweighted
    FROM by_layout JOIN query_table(plan) USING (layout_id, record)
    WHERE adds_bitmap AND _llvm_of_kind([calls_fit, sizes_fit, vtables_fit], value_kind)
    GROUP BY name_ref, func_hash, value_kind, site, value, rank
)
SELECT name_ref, func_hash, value_kind, site, value,
       least(total - unweighted, _llvm_max_u64())::UBIGINT AS count,
       unweighted > 0 AS misses_weight
FROM totals;

CREATE MACRO _llvm_uniform_percent() AS 90;

-- A GPU counter is uniform if whole waves made that much of its count, and no input disagrees.
CREATE MACRO _llvm_merge_uniformity(segments, plan) AS TABLE
SELECT name_ref, func_hash, counter,
       coalesce(bool_and(is_uniform), true) AND coalesce(
           100 * sum(uniform_count::HUGEINT * segments.weight) >= _llvm_uniform_percent()
               * sum(count::HUGEINT * segments.weight) FILTER (uniform_count IS NOT NULL),
           true) AS is_uniform
FROM llvm_uniformity
LEFT JOIN llvm_nonzero_counters USING (source_id, segment, record, counter)
JOIN query_table(segments) AS segments USING (source_id, segment)
JOIN query_table(plan) USING (layout_id, record)
WHERE adds_counters
GROUP BY ALL;

CREATE MACRO _llvm_merge_traces(segments) AS TABLE
SELECT source_id, trace, any_value(coalesce(entries.weight, segments.weight)) AS weight,
       list(name_ref ORDER BY timestamp, segment, name_ref) AS name_refs
FROM llvm_trace_entries AS entries JOIN query_table(segments) AS segments USING (source_id, segment)
GROUP BY ALL;

CREATE MACRO _llvm_find_mismatches(plan) AS TABLE
WITH hashes AS (
    SELECT name_ref, is_ir, is_ir AND _llvm_is_context_sensitive(func_hash) AS is_cs,
           arg_min(func_hash, (first_segment, record)) AS first_func_hash
    FROM query_table(plan)
    GROUP BY ALL
)
SELECT layout_id, record, name_ref, func_hash, CASE
           WHEN NOT counters_fit THEN if(num_counters = first_num_counters, 'mark', 'counters')
           WHEN is_added AND NOT bitmap_fits THEN 'bitmap'
           WHEN is_added AND NOT (calls_fit AND sizes_fit AND vtables_fit) THEN 'value_sites'
           WHEN func_hash <> first_func_hash THEN 'hash'
       END AS mismatch,
       first_func_hash, num_counters, first_num_counters, segments
FROM (SELECT *, is_ir AND _llvm_is_context_sensitive(func_hash) AS is_cs FROM query_table(plan))
JOIN hashes USING (name_ref, is_ir, is_cs)
WHERE mismatch IS NOT NULL;

CREATE MACRO _llvm_mismatch_effect(mismatch) AS CASE mismatch
    WHEN 'counters' THEN 'another number of counters than the first of that name and hash: left out'
    WHEN 'mark' THEN 'a hot or warm mark where the first has counts, or the reverse: left out'
    WHEN 'bitmap' THEN 'another size of bitmap than the first: only the counters are added'
    WHEN 'value_sites' THEN 'another number of value sites than the first: those are left out'
    WHEN 'hash' THEN 'another hash than the first of that name: kept as a separate function'
END;

-- One row per function of the merged profile: a name and a hash.
--   mark: 2^64-1 if it is marked as hot, 2^64-2 as warm; otherwise NULL.
--   records: Records whose counters were added up.
--   weight: The sum of their weights.
CREATE VIEW llvm_merged_functions AS
WITH plan AS (FROM _llvm_plan('_llvm_mergeable'))
SELECT name, demangled, functions.* EXCLUDE (layout_id)
FROM _llvm_merge_functions('plan') AS functions JOIN llvm_layout_names USING (layout_id, name_ref);

-- One row per counter of the merged profile, zeros included.
--   count: The weighted sum, which stops at 2^64-3.
--   is_saturated: Whether the true sum is larger.
--   is_uniform: For a GPU counter, whether whole waves made 90% of it; otherwise NULL.
CREATE VIEW llvm_merged_counters AS
WITH segments AS (FROM _llvm_mergeable),
plan AS (FROM _llvm_plan('segments')),
functions AS (FROM _llvm_merge_functions('plan'))
SELECT name, demangled, func_hash, counter, coalesce(count, 0) AS count,
       coalesce(is_saturated, false) AS is_saturated, is_uniform
FROM (SELECT *, unnest(range(num_counters))::UINTEGER AS counter FROM functions)
JOIN llvm_layout_names USING (layout_id, name_ref)
LEFT JOIN _llvm_merge_counters('segments', 'plan', 'functions') USING (name_ref, func_hash, counter)
LEFT JOIN _llvm_merge_uniformity('segments', 'plan') USING (name_ref, func_hash, counter);

-- One row per value of each site of the merged profile. Targets outside the profile stay apart.
--   kind: indirect_call, memop_size or vtable.
--   target: The function called, or the vtable; NULL for a size, or outside the profile.
--   target_demangled: The target, for people to read.
--   memop_size_bytes: The size's bucket; see llvm_values.
--   count: The sum, weighted as by LLVM, which stops at 2^64-1.
--   share: Fraction of the site's count, 0 to 1; NULL if that is 0.
CREATE VIEW llvm_merged_values AS
WITH segments AS (FROM _llvm_mergeable),
plan AS (FROM _llvm_plan('segments'))
SELECT caller.name, caller.demangled, func_hash, _llvm_kind_name(value_kind) AS kind, site,
       callee.name AS target, callee.demangled AS target_demangled,
       _llvm_size_bytes(value_kind, value) AS memop_size_bytes, count,
       count / nullif(sum(count) OVER (
           PARTITION BY caller.name_ref, func_hash, value_kind, site), 0) AS share
FROM _llvm_merge_values('segments', 'plan')
JOIN llvm_names AS caller USING (name_ref)
LEFT JOIN llvm_names AS callee ON callee.name_ref = _llvm_target_ref(value_kind, value);

CREATE VIEW _llvm_layout_mismatches AS
WITH plan AS (FROM _llvm_plan('_llvm_counted'))
FROM _llvm_find_mismatches('plan');

-- One row per function record that disagrees with the first of its name in a merge.
--   mismatch: What differs: hash, counters, mark, bitmap or value_sites.
--   effect: What a merge does about it.
--   first_func_hash: The hash of the first record of this name.
--   first_num_counters: The counters of the first record of this name and hash.
CREATE VIEW llvm_mismatches AS
SELECT source_id, segment, record, name, demangled, mismatch,
       _llvm_mismatch_effect(mismatch) AS effect,
       func_hash, first_func_hash, num_counters, first_num_counters
FROM _llvm_layout_mismatches
JOIN llvm_layout_names USING (layout_id, name_ref)
JOIN _llvm_counted USING (layout_id);
