-- A GPU's call sites carry its architecture. Names are long, so they are joined on last.
-- Empty without: llvm_value_entries.
CREATE VIEW _llvm_call_targets AS
WITH calls AS (
    SELECT source_id, value_kind, name_ref, func_hash, target AS own_target, site, value,
           sum(count) AS count
    FROM llvm_value_entries
    JOIN _llvm_counted USING (source_id, segment)
    JOIN llvm_layout_functions USING (layout_id, record)
    WHERE NOT _llvm_is_size(value_kind)
    GROUP BY ALL
),
names AS (FROM llvm_names)
SELECT source_id, _llvm_kind_name(value_kind) AS kind, caller.name AS caller,
       func_hash AS caller_hash,
       if(own_target = 'host', site::VARCHAR, _llvm_for_target(site, own_target)) AS site,
       callee.name AS target, count,
       caller.demangled AS caller_demangled, callee.demangled AS target_demangled
FROM calls
JOIN names AS caller USING (name_ref)
LEFT JOIN names AS callee ON callee.name_ref = value;

-- Counters are no times, and in most IR profiles counter 0 is some edge, not the entry. A GPU
-- counts lanes, and the second pass of context-sensitive PGO counts the same work again: each has
-- its own metrics, so that none is added to another. GPU architectures share theirs, so where there
-- are several, symbols tell them apart.
CREATE VIEW _llvm_hotspots AS
WITH segments AS (
    SELECT *, target <> 'host' AS is_device,
           count(DISTINCT target) FILTER (target <> 'host') OVER () AS architectures
    FROM _llvm_counted
),
records AS (
    SELECT source_id, segment, record, sum(count) AS total,
           sum(count) FILTER (counter = 0) AS counter_0
    FROM llvm_nonzero_counters
    GROUP BY ALL
),
functions AS (
    SELECT source_id, total, counter_0,
           if(is_device AND architectures > 1, _llvm_for_target(demangled, target), demangled)
               AS symbol,
           llvm_has_flag(flags, 'byte_coverage') AS is_coverage,
           llvm_has_flag(flags, 'entry_first') OR NOT llvm_has_flag(flags, 'ir') AS has_entries,
           concat(
               if(is_device, 'device_', ''),
               if(llvm_has_flag(flags, 'context_sensitive')
                  AND _llvm_is_context_sensitive(func_hash), 'cs_', '')) AS prefix,
           if(is_device, 'lanes', 'executions') AS unit
    FROM records
    JOIN segments USING (source_id, segment)
    JOIN _llvm_named_functions USING (layout_id, record)
    WHERE mark IS NULL AND NOT (alias_of IS NOT NULL AND _llvm_dedups('aliases'))
),
costs AS (
    SELECT source_id, symbol,
           prefix || if(is_coverage, 'covered_counters', 'counter_sum') AS metric,
           if(is_coverage, 'counters', unit) AS unit, total AS value
    FROM functions
    UNION ALL
    SELECT source_id, symbol, prefix || 'function_entries', unit, counter_0
    FROM functions
    WHERE has_entries AND NOT is_coverage AND counter_0 > 0
)
SELECT source_id, symbol, metric, unit, sum(value) AS value FROM costs GROUP BY ALL;

CREATE VIEW _llvm_coverage_units AS
SELECT DISTINCT source_id, 'counters' AS unit FROM llvm_segments;

CREATE VIEW _llvm_diagnostics AS
WITH by_layout AS (
    SELECT layout_id, mismatch, count(*) AS records FROM _llvm_layout_mismatches GROUP BY ALL
)
SELECT source_id, if(mismatch = 'hash', 'info', 'warning') AS severity,
       mismatch || '_mismatch' AS code, NULL::UBIGINT AS byte_offset,
       format('in a merge, {} of its records would have {}; see llvm_mismatches',
              sum(records), _llvm_mismatch_effect(mismatch)) AS message
FROM by_layout JOIN llvm_segments USING (layout_id)
GROUP BY source_id, mismatch
UNION ALL
FROM _llvm_drain_findings;
