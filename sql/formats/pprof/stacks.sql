-- How many nanoseconds a unit of time has; NULL for any other unit.
CREATE MACRO _pprof_nanoseconds(unit) AS CASE regexp_replace(lower(unit), '(second)s$', '\1')
    WHEN 'nanosecond' THEN 1 WHEN 'ns' THEN 1
    WHEN 'microsecond' THEN 1_000 WHEN 'us' THEN 1_000
    WHEN 'millisecond' THEN 1_000_000 WHEN 'ms' THEN 1_000_000
    WHEN 'second' THEN 1_000_000_000 WHEN 's' THEN 1_000_000_000
END;

-- Times are all in ns, so that profiles from different tools add up.
CREATE VIEW _pprof_metrics AS
SELECT source_id, type_index + 1 AS position, coalesce(type, '[unknown]') AS metric,
       if(_pprof_nanoseconds(recorded.unit) IS NULL, coalesce(recorded.unit, 'count'), 'ns')
           AS unit,
       coalesce(_pprof_nanoseconds(recorded.unit), 1) AS scale,
       min(position) FILTER (type IN ('samples', 'sample')) OVER (PARTITION BY source_id)
           AS samples_position
FROM pprof_sample_types AS recorded;

-- profile.proto gives no label a meaning. These are the spellings of the common profilers.
CREATE VIEW _pprof_threads AS
WITH labels AS (
    SELECT source_id, sample_index, str, coalesce(num, try_cast(str AS BIGINT)) AS number, CASE
        WHEN key IN ('thread', 'thread_name', 'thread name', 'thread.name', 'thread_comm')
            THEN 'thread'
        WHEN key IN ('tid', 'thread_id', 'thread id', 'thread.id') THEN 'tid'
        WHEN key IN ('process', 'process_name', 'comm') THEN 'process'
        WHEN key IN ('pid', 'process_id', 'process.pid') THEN 'pid'
        WHEN key IN ('timestamp_ns', 'end_timestamp_ns') THEN 'time_ns'
    END AS meaning
    FROM pprof_labels
)
SELECT source_id, sample_index,
       min(str) FILTER (meaning = 'thread') AS thread,
       min(str) FILTER (meaning = 'process') AS process,
       min(number) FILTER (meaning = 'tid') AS tid,
       min(number) FILTER (meaning = 'pid') AS pid,
       min(number) FILTER (meaning = 'time_ns' AND number >= 0) AS time_ns
FROM labels
WHERE meaning IS NOT NULL
GROUP BY ALL;

CREATE VIEW _pprof_stack_samples AS
SELECT source_id, sample_index AS stack_id, time_ns, pid, tid, thread, process, metric, unit,
       sample_values[position]::HUGEINT * scale AS value,
       nullif(greatest(sample_values[samples_position], 0), 0) AS samples
FROM pprof_samples
JOIN _pprof_metrics USING (source_id)
LEFT JOIN _pprof_threads USING (source_id, sample_index)
WHERE value <> 0;

-- The locations with a function that drop_frames names, which goes with all that it calls.
--   first_kept: The line_index after the outermost such function's.
--   is_emptied: Whether no line is left.
CREATE VIEW _pprof_cuts AS
SELECT source_id, location_id, max(line_index) FILTER (is_dropped) + 1 AS first_kept,
       first_kept > max(line_index) AS is_emptied
FROM pprof_lines JOIN pprof_functions USING (source_id, function_id)
WHERE source_id IN (SELECT source_id FROM pprof_profiles WHERE drop_frames IS NOT NULL)
GROUP BY source_id, location_id
HAVING first_kept IS NOT NULL;

-- As in pprof's Prune, a stack is cut at the outermost such location that lies below another kind.
-- The id 0, which is reserved, stands in for a sample that has no location.
CREATE VIEW _pprof_stacks AS
WITH cuts AS (
    SELECT source_id, list(location_id) AS cut_ids,
           list(location_id) FILTER (is_emptied) AS emptied_ids
    FROM _pprof_cuts
    GROUP BY source_id
),
marked AS (
    SELECT source_id, sample_index, location_ids AS ids, emptied_ids,
           if(cut_ids IS NULL, NULL,
              list_transform(location_ids, lambda id: list_contains(cut_ids, id))) AS is_cut,
           len(is_cut) - list_position(list_reverse(is_cut), false) AS below_user,
           below_user + 1 - list_position(list_reverse(is_cut[:below_user]), true) AS cut
    FROM pprof_samples LEFT JOIN cuts USING (source_id)
)
SELECT source_id, sample_index AS stack_id, CASE
           WHEN len(ids) = 0 THEN [0::UBIGINT]
           WHEN cut IS NULL THEN ids
           ELSE ids[cut + (list_contains(emptied_ids, ids[cut]) IS TRUE)::INTEGER:]
       END AS location_ids,
       location_ids[1] AS leaf_id
FROM marked;

CREATE VIEW _pprof_frames AS
WITH lines AS (
    SELECT source_id, location_id, function_id, line,
           line_index::BIGINT - if(is_emptied IS false, first_kept, 0) AS inline_depth,
           line_index < max(line_index) OVER (PARTITION BY source_id, location_id) AS is_inlined
    FROM pprof_lines LEFT JOIN _pprof_cuts USING (source_id, location_id)
    QUALIFY inline_depth >= 0
),
locations AS (
    SELECT source_id, location_id, mapping_id, address FROM pprof_locations
    UNION ALL
    SELECT source_id, 0, NULL, NULL FROM pprof_profiles
)
SELECT source_id, location_id, coalesce(lines.inline_depth, 0) AS inline_depth,
       demangled AS symbol, coalesce(system_name, name) AS mangled_name,
       parse_filename(mapping.filename) AS "binary", address, function.filename AS file,
       try_cast(line AS UINTEGER) AS line, coalesce(is_inlined, false) AS is_inlined,
       coalesce(lines.inline_depth, 0) = 0 AS takes_self_cost
FROM locations
LEFT JOIN pprof_mappings AS mapping USING (source_id, mapping_id)
LEFT JOIN lines USING (source_id, location_id)
LEFT JOIN pprof_functions AS function USING (source_id, function_id);
