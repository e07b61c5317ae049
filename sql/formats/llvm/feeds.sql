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
WITH segments AS MATERIALIZED (
    SELECT source_id, segment, layout_id, target <> 'host' AS is_device,
           if(is_device AND count(DISTINCT target) FILTER (target <> 'host') OVER () > 1,
              target, NULL) AS architecture,
           llvm_has_flag(flags, 'byte_coverage') AS is_coverage,
           llvm_has_flag(flags, 'context_sensitive') AS has_second_pass,
           llvm_has_flag(flags, 'entry_first') OR NOT llvm_has_flag(flags, 'ir') AS has_entries
    FROM _llvm_counted
),
-- A fleet has a row per run and function, so names are numbers until the end.
functions AS MATERIALIZED (
    SELECT layout_id, record, demangled, _llvm_is_context_sensitive(func_hash) AS is_marked,
           dense_rank() OVER (ORDER BY demangled)::UINTEGER AS symbol_id
    FROM _llvm_named_functions SEMI JOIN segments USING (layout_id)
    WHERE mark IS NULL AND NOT (alias_of IS NOT NULL AND _llvm_dedups('aliases'))
),
-- Outer joins keep their order. DuckDB would hash every function of every segment instead.
totals AS (
    SELECT source_id, symbol_id, architecture, is_device, is_coverage,
           (has_second_pass AND is_marked) IS TRUE AS is_second_pass,
           sum(count) FILTER (symbol_id > 0) AS total,
           sum(count) FILTER (symbol_id > 0 AND counter = 0 AND has_entries AND NOT is_coverage)
               AS entries
    FROM llvm_nonzero_counters
    LEFT JOIN segments USING (source_id, segment) LEFT JOIN functions USING (layout_id, record)
    GROUP BY ALL
),
costs AS (
    SELECT *, unnest([total, entries]) AS value, unnest([false, true]) AS is_entries FROM totals
)
SELECT source_id,
       if(architecture IS NULL, demangled, _llvm_for_target(demangled, architecture)) AS symbol,
       concat(if(is_device, 'device_', ''), if(is_second_pass, 'cs_', ''), CASE
           WHEN is_entries THEN 'function_entries'
           WHEN is_coverage THEN 'covered_counters'
           ELSE 'counter_sum'
       END) AS metric,
       CASE WHEN is_coverage THEN 'counters' WHEN is_device THEN 'lanes' ELSE 'executions' END
           AS unit,
       value
FROM costs LEFT JOIN (SELECT DISTINCT symbol_id, demangled FROM functions) USING (symbol_id)
WHERE value IS NOT NULL;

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
