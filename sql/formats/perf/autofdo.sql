-- The AutoFDO algorithm, a step to a macro. Every sample weighs 1, and no code is disassembled.
-- A step takes the rows of earlier ones by the name of a table, as _perf_sample_profile shows.

-- AutoFDO leaves out a function whose total is no more than this.
CREATE MACRO _perf_negligible_total() AS 10;

-- What the selected recordings saw in some binaries, by kind: an ip, a range or a branch. The
-- distance is to a range's end or a branch's target.
CREATE MACRO _perf_observations(binary_ids, use_branches, only_event) AS TABLE
WITH observed AS (
    SELECT 'ip' AS kind, source_id, event, file_id, file_offset, 0 AS distance, samples AS count
    FROM perf_address_tallies JOIN perf_events USING (source_id, event_index)
    WHERE samples > 0
    UNION ALL
    SELECT 'range', source_id, event, file_id, begin_offset, end_offset - begin_offset, count
    FROM perf_range_counts
    WHERE use_branches
    UNION ALL
    SELECT 'branch', source_id, event, file_id, from_offset, to_offset::HUGEINT - from_offset, count
    FROM perf_branch_counts
    WHERE use_branches
)
SELECT kind, binary_id, try(observed.file_offset - base_offset) AS file_offset, distance,
       sum(count) AS count
FROM observed JOIN perf_file_binaries USING (source_id, file_id)
WHERE list_contains(binary_ids, binary_id) AND (only_event IS NULL OR event = only_event)
GROUP BY ALL;

-- One row per symbol of some binaries: a *part* of a function, which may have a cold one too.
CREATE MACRO _perf_function_parts(binary_ids) AS TABLE
SELECT binary_id, address AS part, address + size_bytes AS part_end,
       _perf_canonical_name(name) AS function
FROM perf_symbols
WHERE list_contains(binary_ids, binary_id) AND is_function AND NOT is_alias;

-- The observations that lie in a part, with link-time addresses for both of their ends.
CREATE MACRO _perf_counts_in_parts(observations, parts) AS TABLE
WITH segments AS MATERIALIZED (
    SELECT binary_id, file_offset AS first_offset, address::HUGEINT - file_offset AS shift,
           lead(file_offset, 1, _perf_u64_max())
               OVER (PARTITION BY binary_id ORDER BY file_offset) AS next_offset
    FROM perf_segments
),
linked AS (
    SELECT kind, seen.binary_id, count, (file_offset + near.shift)::UBIGINT AS address,
           file_offset + distance + if(kind = 'branch', far.shift, near.shift) AS far_address
    FROM query_table(observations) AS seen
        JOIN segments AS near ON near.binary_id = seen.binary_id
            AND file_offset >= near.first_offset AND file_offset < near.next_offset
        JOIN segments AS far ON far.binary_id = seen.binary_id
            AND file_offset + distance >= far.first_offset
            AND file_offset + distance < far.next_offset
    WHERE file_offset + near.shift < _perf_u64_max()
)
SELECT linked.*, part, part_end, function,
       bool_or(kind = 'range') OVER (PARTITION BY linked.binary_id, part) AS has_ranges
FROM linked ASOF JOIN query_table(parts) AS symbol
    ON linked.binary_id = symbol.binary_id AND address >= part
WHERE address < part_end;

-- The parts of the functions that ran enough to be in the profile.
CREATE MACRO _perf_kept_parts(counts, parts) AS TABLE
FROM query_table(parts) SEMI JOIN (
    SELECT function FROM query_table(counts)
    WHERE kind = if(has_ranges, 'range', 'ip')
    GROUP BY function
    HAVING sum(count * (far_address - address + 1)) > _perf_negligible_total()) USING (function);

-- The spans of the selected recordings' units only, so that other recordings cannot add lines with
-- count 0.
CREATE MACRO _perf_selected_spans(binary_ids) AS TABLE
SELECT binary_id, start_address, end_address FROM perf_address_spans
WHERE list_contains(binary_ids, binary_id) AND unit_id IN (SELECT share_id FROM shared_sets);

-- For each span in a kept part: how often its hottest byte ran, and all of its bytes together.
-- Without `use_branches`, each sample's ip is a range.
CREATE MACRO _perf_span_counts(counts, kept, spans, use_branches) AS TABLE
-- Sweep over the addresses. Between two edges, every byte has one count, one span and one part.
WITH edges AS (
    SELECT binary_id, unnest([address, least(far_address + 1, part_end)::UBIGINT]) AS address,
           unnest([count, -count]) AS change, NULL AS span, NULL AS span_end, NULL AS part,
           NULL AS part_end
    FROM query_table(counts)
    WHERE kind = if(use_branches, 'range', 'ip')
    UNION ALL
    SELECT binary_id, start_address, 0, start_address, end_address, NULL, NULL
    FROM query_table(spans)
    UNION ALL
    SELECT binary_id, part, 0, NULL, NULL, part, part_end FROM query_table(kept)
),
pieces AS (
    SELECT binary_id, address, sum(sum(change)) OVER so_far AS count,
           max(max(span)) OVER so_far AS span, max(max(span_end)) OVER so_far AS last_span_end,
           max(max(part)) OVER so_far AS part, max(max(part_end)) OVER so_far AS last_part_end,
           least(lead(address) OVER so_far, last_span_end, last_part_end)::HUGEINT - address
               AS bytes
    FROM edges
    GROUP BY binary_id, address
    WINDOW so_far AS (PARTITION BY binary_id ORDER BY address ROWS UNBOUNDED PRECEDING)
)
SELECT binary_id, part, span AS start_address, max(count) AS count, sum(count * bytes) AS total
FROM pieces
WHERE bytes > 0
GROUP BY ALL;

-- The branches from a kept part to the start of one.
CREATE MACRO _perf_kept_calls(counts, kept) AS TABLE
SELECT call.*, callee.function AS target
FROM query_table(counts) AS call
    SEMI JOIN query_table(kept) USING (binary_id, part)
    JOIN query_table(kept) AS callee
        ON callee.binary_id = call.binary_id AND callee.part = far_address
WHERE kind = 'branch' AND has_ranges;

-- The counts of spans and of calls with their inline stacks, as _perf_fold takes them.
CREATE MACRO _perf_stacked_counts(span_counts, calls, kept, spans, mode) AS TABLE
WITH in_spans AS (
    FROM query_table(span_counts)
    UNION ALL BY NAME
    SELECT call.binary_id, part, start_address, count, target, (address, far_address) AS rank
    FROM query_table(calls) AS call ASOF JOIN query_table(spans) AS span
        ON call.binary_id = span.binary_id AND address >= start_address
    WHERE address < end_address
)
SELECT function, (binary_id, part) AS part, target, count, total, rank, mode AS mode,
       functions, start_lines, lines, discriminators
FROM in_spans JOIN query_table(kept) USING (binary_id, part)
    JOIN perf_address_spans USING (binary_id, start_address);

-- The rows of _perf_fold with their functions' head counts, under each name that a function has.
CREATE MACRO _perf_named_profile(folded, calls, kept) AS TABLE
WITH names AS (
    SELECT DISTINCT function, _perf_canonical_name(name) AS name
    FROM query_table(kept) AS own
        JOIN perf_symbols AS symbol ON symbol.binary_id = own.binary_id AND address = part
    WHERE is_function AND function IN (
        SELECT function FROM query_table(folded)
        WHERE len(path) = 0 AND total > _perf_negligible_total())
),
heads AS (SELECT target AS function, sum(count) AS head FROM query_table(calls) GROUP BY ALL)
SELECT name AS function, path, total, items, coalesce(head, 0) AS head
FROM query_table(folded) JOIN names USING (function) LEFT JOIN heads USING (function);

-- The sample profile of some binaries over the selected recordings.
CREATE MACRO _perf_sample_profile(binary_ids, use_branches, only_event, mode, call_counts) AS TABLE
WITH observations AS MATERIALIZED (FROM _perf_observations(binary_ids, use_branches, only_event)),
parts AS MATERIALIZED (FROM _perf_function_parts(binary_ids)),
counts AS MATERIALIZED (FROM _perf_counts_in_parts('observations', 'parts')),
kept AS MATERIALIZED (FROM _perf_kept_parts('counts', 'parts')),
spans AS MATERIALIZED (FROM _perf_selected_spans(binary_ids)),
span_counts AS (FROM _perf_span_counts('counts', 'kept', 'spans', use_branches)),
calls AS MATERIALIZED (FROM _perf_kept_calls('counts', 'kept')),
stacked AS (FROM _perf_stacked_counts('span_counts', 'calls', 'kept', 'spans', mode)),
folded AS MATERIALIZED (FROM _perf_fold('stacked', call_counts))
FROM _perf_named_profile('folded', 'calls', 'kept');

-- What a sample profile could be made of: a row per event and mapped file, the busiest first.
-- Recordings with and without ranges are kept apart.
CREATE VIEW _perf_profile_inputs AS
WITH counts AS (
    SELECT source_id, event_index, file_id, sum(samples) AS samples, sum(ranges) AS ranges
    FROM (
        SELECT source_id, event_index, file_id, samples, 0 AS ranges FROM perf_address_tallies
        UNION ALL
        SELECT source_id, event_index, to_file_id, 0, count FROM _perf_judged_branches
        WHERE has_range)
    GROUP BY ALL
)
SELECT path, event, binary_id, identity, was_given, is_flow_sensitive,
       debug_path IS NOT NULL AS has_dwarf, sum(samples) AS samples, sum(ranges) AS ranges,
       list(source_id) AS source_ids
FROM counts
    JOIN perf_events USING (source_id, event_index)
    LEFT JOIN perf_files USING (source_id, file_id)
    LEFT JOIN perf_file_binaries USING (source_id, file_id)
    LEFT JOIN (FROM perf_binaries WHERE list_path IS NULL) USING (binary_id)
WHERE counts.samples + counts.ranges > 0
GROUP BY path, event, binary_id, identity, was_given, is_flow_sensitive, has_dwarf,
         counts.ranges > 0
ORDER BY samples DESC, path, event;
