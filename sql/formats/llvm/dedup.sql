-- Two variables steer every view below, as --dedup and --weight do an export:
--
--     SET VARIABLE llvm_dedup = 'none';
--     SET VARIABLE llvm_weights = MAP {'suite=production': 10};

CREATE MACRO _llvm_asked_rules() AS
    regexp_extract_all(coalesce(getvariable('llvm_dedup')::VARCHAR, ''), '\w+');

-- Whether a dedup rule is on. All are, unless the variable llvm_dedup says none, or asks for bounds
-- without drains.
CREATE MACRO _llvm_dedups(rule) AS CASE
    WHEN _llvm_asked_rules() = ['none'] THEN false
    WHEN list_has_all(['bounds', 'drains', 'aliases'], _llvm_asked_rules())
        THEN rule <> 'drains' OR list_contains(_llvm_asked_rules(), 'drains')
            OR NOT list_contains(_llvm_asked_rules(), 'bounds')
    ELSE error('llvm_dedup is none, or any of bounds, drains and aliases')
END;

CREATE VIEW _llvm_label_weights AS
WITH given AS (
    SELECT unnest(map_entries(getvariable('llvm_weights')::MAP(VARCHAR, UINTEGER)), max_depth := 2)
)
SELECT source_id, list_reduce(list(given.value::UBIGINT), lambda a, b: a * b) AS weight
FROM labels JOIN given ON given.key = labels.key || '=' || labels.value
GROUP BY source_id;

-- The segments that may repeat one another. A source that repeats a whole other is not among them,
-- or it might be kept in place of its original.
CREATE VIEW _llvm_drains AS
SELECT *, llvm_bounds.source_id IS NOT NULL AS has_bounds
FROM llvm_segments
LEFT JOIN llvm_bounds USING (source_id, segment)
JOIN counted_sources USING (source_id)
WHERE has_bounds OR drain_number IS NOT NULL;

-- A counter set is its three bounds within one load of a module in one process; windows take NULLs
-- to be equal. Counters only grow, so the last drain has all that the earlier ones had, provided
-- that it has the same functions.
-- Empty without: llvm_bounds.
CREATE VIEW _llvm_drains_by_bounds AS
WITH drains AS (
    SELECT *, if(process IS NULL, run_id, NULL) AS run, split_part(device_arch, ':', 1) AS arch
    FROM _llvm_drains
    WHERE has_bounds
),
contents AS (
    SELECT layout_id, list_sort(list((name_ref, func_hash, num_counters))) AS functions
    FROM llvm_layout_functions SEMI JOIN drains USING (layout_id)
    GROUP BY layout_id
)
SELECT source_id, segment,
       first_value(source_id) OVER copies AS kept_source_id,
       row_number() OVER copies > 1 AS is_repeat,
       count(DISTINCT functions) OVER counter_set > 1 AS is_overlapping
FROM drains LEFT JOIN contents USING (layout_id)
WINDOW
    counter_set AS (
        PARTITION BY run, process, module_load, arch, data_begin, counters_begin, names_begin),
    copies AS (
        PARTITION BY run, process, module_load, arch, data_begin, counters_begin, names_begin,
            functions
        ORDER BY drain_order DESC, source_id DESC, segment DESC);

-- Unloading a module of k translation units writes it k times, to files numbered in a row. So each
-- whole group of k equal files in a row is one drain. Known bounds are better evidence, and the two
-- rules must not each drop the file that the other keeps.
CREATE VIEW _llvm_drains_by_name AS
WITH numbered AS (
    SELECT source_id, segment, drain_number, name_chunks AS copies,
           (run_id, device_arch, drain_digest) AS content,
           drain_number::BIGINT
               - row_number() OVER (PARTITION BY content ORDER BY drain_number) AS streak
    FROM _llvm_drains
    WHERE NOT has_bounds AND NOT is_sweep AND name_chunks > 1
),
grouped AS (
    SELECT *,
           (drain_number - min(drain_number) OVER (PARTITION BY content, streak)) // copies AS drain
    FROM numbered
)
SELECT source_id, segment, arg_min(source_id, drain_number) OVER files AS kept_source_id
FROM grouped
WINDOW files AS (PARTITION BY content, streak, drain)
QUALIFY count(*) OVER files = copies AND kept_source_id <> source_id;

CREATE VIEW _llvm_drain_reasons AS
WITH reasons AS (
    SELECT source_id, segment, if(is_repeat, kept_source_id, NULL) AS repeats_source_id, CASE
        WHEN is_repeat THEN 'same_bounds'
        WHEN is_overlapping THEN 'overlapping_bounds'
        ELSE 'last_drain'
    END AS reason
    FROM _llvm_drains_by_bounds
    UNION ALL
    SELECT source_id, segment, kept_source_id, 'same_drain' FROM _llvm_drains_by_name
)
SELECT *, CASE reason
           WHEN 'same_bounds' THEN NOT _llvm_dedups('bounds')
           WHEN 'same_drain' THEN NOT _llvm_dedups('drains')
           ELSE true
       END AS is_counted
FROM reasons;

-- One row per segment: whether merges, call targets and hotspots count it, and why.
--   is_counted: Whether it counts, under the rules in the variable llvm_dedup.
--   reason: only_copy, or last_drain of its bounds; same_bounds as a later drain; same_drain as the
--     file before, by name and content; overlapping_bounds, shared with other functions;
--     same_capture as other sources, of which it is a merge or a copy.
--   repeats_source_id: For same_bounds, same_drain and same_capture, a source that stands for it.
--   weight: What a merge multiplies its counts by: the product of its labels' llvm_weights.
--   target: host, or the GPU's architecture without its features, as --select target= takes it.
CREATE VIEW llvm_dedup AS
SELECT source_id, segment, device_arch,
       coalesce(drains.is_counted, original_id IS NULL) AS is_counted,
       coalesce(drains.reason, if(original_id IS NULL, 'only_copy', 'same_capture')) AS reason,
       coalesce(drains.repeats_source_id, original_id) AS repeats_source_id,
       coalesce(weight, 1) AS weight, layout_id, flags, target
FROM _llvm_targeted_segments
LEFT JOIN _repeated_sources USING (source_id)
LEFT JOIN _llvm_drain_reasons AS drains USING (source_id, segment)
LEFT JOIN _llvm_label_weights USING (source_id);

CREATE VIEW _llvm_counted AS
SELECT source_id, segment, layout_id, flags, weight, target FROM llvm_dedup WHERE is_counted;

CREATE VIEW _llvm_drain_findings AS
WITH drains AS (
    SELECT *, reason = 'same_drain' AND NOT list_contains(_llvm_asked_rules(), 'drains') AS is_guess
    FROM _llvm_drain_reasons
    WHERE reason <> 'last_drain'
)
SELECT source_id, if(is_counted OR is_guess, 'warning', 'info') AS severity, reason AS code,
       NULL::UBIGINT AS byte_offset,
       CASE
           WHEN reason = 'overlapping_bounds' THEN
               'another drain has the same bounds but other functions. Both are counted, so the '
               || 'functions that they share may count too much'
           WHEN is_counted THEN format(
               'it {} the drain in source {}. Both are counted, as by LLVM; --dedup {} counts one',
               if(is_guess, 'seems to repeat', 'repeats'), repeats_source_id,
               if(is_guess, 'drains', 'bounds'))
           WHEN is_guess THEN format(
               'it seems to repeat the drain in source {}, and is not counted. As no log confirms '
               || 'that, an export needs --dedup: drains to leave it out, or none to count it',
               repeats_source_id)
           ELSE format('it repeats the drain in source {}, and is not counted', repeats_source_id)
       END AS message
FROM drains;

CREATE VIEW _llvm_drain_warnings AS FROM _llvm_drain_findings WHERE severity = 'warning';
