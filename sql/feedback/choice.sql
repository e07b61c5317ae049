-- What a profile could be made of: a row per recording, event and mapped file.
CREATE VIEW _fdo_inputs AS
WITH counts AS (
    SELECT source_id, event_index, event, file_id, sum(samples) AS samples, sum(ranges) AS ranges
    FROM (
        SELECT source_id, event_index, event, file_id, samples, 0 AS ranges FROM _sampled_code
        UNION ALL
        SELECT source_id, event_index, event, to_file_id, 0, ranges FROM _taken_branches
        WHERE ranges > 0)
    GROUP BY ALL
)
SELECT counts.*, path, binary_id, base_offset, was_given
FROM counts
    LEFT JOIN _mapped_files USING (source_id, file_id)
    LEFT JOIN perf_file_binaries USING (source_id, file_id);

-- The same for each file and event over all recordings, the busiest first.
CREATE MACRO _fdo_candidates(inputs) AS TABLE
SELECT path, event, binary_id, identity, binary_path, debug_path, was_given, is_flow_sensitive,
       has_pseudo_probes, sum(samples) AS samples, sum(ranges) AS ranges
FROM query_table(inputs) LEFT JOIN (FROM perf_binaries WHERE list_path IS NULL) USING (binary_id)
GROUP BY ALL
ORDER BY samples DESC, ranges DESC, path, event;

-- A hybrid processor samples cpu_core/cycles/ and cpu_atom/cycles/, each on its own cores.
CREATE MACRO _fdo_without_pmu(event) AS regexp_replace(event, '^\w+/([^/]*)/', '\1:');
CREATE MACRO _fdo_without_modifiers(event) AS
    regexp_replace(_fdo_without_pmu(event), '(:[ukhpPGHIS]*)+$', '');

-- Whether an event tells where a program ran, rather than where it missed a cache, say.
CREATE MACRO _fdo_follows_execution(event) AS regexp_matches(
    _fdo_without_modifiers(event), '^((cpu-|ref-)?cycles|(cpu|task)-clock|instructions)$');

-- The `inputs` of some binaries, and whether each `is_used`. Two events of one recording saw the
-- same execution, so only one counts. Ranges are alike whatever event took them, and so add up
-- across recordings, which plain samples do only within one event. The two are of different scales.
CREATE MACRO _fdo_choose_events(inputs, binary_ids, only_event) AS TABLE
WITH wanted AS (
    SELECT *, bool_or(ranges > 0) OVER () AS use_branches,
           bool_or(ranges > 0) OVER (PARTITION BY source_id, event_index) AS has_ranges
    FROM query_table(inputs)
    WHERE list_contains(binary_ids, binary_id) AND (only_event IS NULL OR event = only_event)
),
by_recording AS (
    SELECT *, has_ranges = use_branches AND _fdo_without_pmu(event) = first(_fdo_without_pmu(event))
               OVER (PARTITION BY source_id
                     ORDER BY has_ranges DESC, _fdo_follows_execution(event) DESC, event_index)
               AS is_first
    FROM wanted
),
main AS (
    SELECT _fdo_without_modifiers(event) AS name FROM by_recording WHERE is_first
    GROUP BY name
    ORDER BY _fdo_follows_execution(name) DESC, sum(samples) DESC, name
    LIMIT 1
)
SELECT *, is_first AND (use_branches OR _fdo_without_modifiers(event) = (FROM main)) AS is_used
FROM by_recording;

-- How to get from offsets in some binaries to link-time addresses: by adding `shift`.
CREATE VIEW _fdo_segments AS
SELECT binary_id, file_offset AS first_offset, address::HUGEINT - file_offset AS shift,
       lead(file_offset, 1, _fdo_u64_max())
           OVER (PARTITION BY binary_id ORDER BY file_offset) AS next_offset
FROM perf_segments;
