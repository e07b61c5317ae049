-- The AutoFDO algorithm, a step to a macro. Every sample weighs 1, and no code is disassembled.
-- A step takes the rows of earlier ones by the name of a table, as _fdo_line_profile shows.

-- AutoFDO leaves out a function whose total is no more than this.
CREATE MACRO _fdo_negligible_total() AS 10;

-- What was seen in the `chosen` rows of _fdo_inputs, by kind: an ip, a range or a branch. The
-- distance is to a range's end or a branch's target.
CREATE MACRO _fdo_observations(chosen, use_branches, every_branch) AS TABLE
WITH observed AS (
    SELECT 'ip' AS kind, source_id, event_index, file_id, file_offset, 0 AS distance,
           samples AS count
    FROM _sampled_code
    UNION ALL
    SELECT 'range', source_id, event_index, to_file_id, to_offset,
           end_offset::HUGEINT - to_offset, ranges
    FROM _taken_branches
    WHERE use_branches AND ranges > 0
    UNION ALL
    SELECT 'branch', source_id, event_index, to_file_id, from_offset,
           to_offset::HUGEINT - from_offset, branches
    FROM _taken_branches
    WHERE use_branches AND branches > 0 AND from_file_id = to_file_id AND (is_sound OR every_branch)
)
SELECT kind, binary_id, try(observed.file_offset - base_offset) AS file_offset, distance,
       sum(count) AS count
FROM observed JOIN query_table(chosen) USING (source_id, event_index, file_id)
GROUP BY ALL;

-- GCC looks up a function and all of its clones under the name up to the first dot.
CREATE MACRO _fdo_function_name(symbol, mode) AS
    if(mode = 'gcc', regexp_extract(symbol, '^.[^.]*'), _perf_canonical_name(symbol));

-- A section of -fbasic-block-sections.
CREATE MACRO _fdo_is_block_section(symbol) AS regexp_matches(symbol, '\.__part\.\d+$');

-- Whether a jump to a symbol stays within a function, and so is no call. In LLVM's profiles by
-- lines, one to a cold part is a call, as it is for AutoFDO.
CREATE MACRO _fdo_is_fragment(symbol, mode) AS _fdo_is_block_section(symbol) OR CASE mode
    WHEN 'gcc' THEN regexp_matches(symbol, '\.(cold|part)\b')
    WHEN 'probes' THEN regexp_matches(symbol, '\.cold$')
    ELSE false
END;

-- One row per symbol of the chosen binaries: a *part* of a function, which may have a cold one too.
-- A line's counts add up over `body`s. The block sections of a function are all one.
CREATE MACRO _fdo_function_parts(chosen, mode) AS TABLE
SELECT binary_id, address AS part, address + size_bytes AS part_end,
       _fdo_function_name(name, mode) AS function, NOT _fdo_is_fragment(name, mode) AS is_entry,
       if(bool_or(_fdo_is_block_section(name)) OVER (PARTITION BY binary_id, function), 0, part)
           AS body
FROM perf_symbols
WHERE binary_id IN (SELECT binary_id FROM query_table(chosen)) AND is_function AND NOT is_alias;

-- The observations that lie in a part, with link-time addresses for both of their ends.
CREATE MACRO _fdo_counts_in_parts(observations, parts) AS TABLE
WITH segments AS MATERIALIZED (FROM _fdo_segments),
linked AS (
    SELECT kind, seen.binary_id, count, (file_offset + near.shift)::UBIGINT AS address,
           file_offset + distance + if(kind = 'branch', far.shift, near.shift) AS far_address
    FROM query_table(observations) AS seen
        JOIN segments AS near ON near.binary_id = seen.binary_id
            AND file_offset >= near.first_offset AND file_offset < near.next_offset
        JOIN segments AS far ON far.binary_id = seen.binary_id
            AND file_offset + distance >= far.first_offset
            AND file_offset + distance < far.next_offset
    WHERE file_offset + near.shift < _fdo_u64_max()
)
SELECT linked.*, part, part_end, function,
       bool_or(kind = 'range') OVER (PARTITION BY linked.binary_id, part) AS has_ranges
FROM linked ASOF JOIN query_table(parts) AS symbol
    ON linked.binary_id = symbol.binary_id AND address >= part
WHERE address < part_end;

-- The parts of the functions that ran enough to be in the profile.
CREATE MACRO _fdo_kept_parts(counts, parts) AS TABLE
FROM query_table(parts) SEMI JOIN (
    SELECT function FROM query_table(counts)
    WHERE kind = if(has_ranges, 'range', 'ip')
    GROUP BY function
    HAVING sum(count * (far_address - address + 1)) > _fdo_negligible_total()) USING (function);

-- The spans of the selected recordings' units only, so that other recordings cannot add lines with
-- count 0.
CREATE MACRO _fdo_selected_spans(chosen) AS TABLE
SELECT binary_id, start_address, end_address FROM perf_address_spans
WHERE binary_id IN (SELECT binary_id FROM query_table(chosen))
    AND unit_id IN (SELECT share_id FROM shared_sets);

-- For each span in a kept part: how often its hottest byte ran, and all of its bytes together.
-- Without `use_branches`, each sample's ip is a range.
CREATE MACRO _fdo_span_counts(counts, kept, spans, use_branches) AS TABLE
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
CREATE MACRO _fdo_kept_calls(counts, kept) AS TABLE
SELECT call.*, callee.function AS target
FROM query_table(counts) AS call
    SEMI JOIN query_table(kept) USING (binary_id, part)
    JOIN query_table(kept) AS callee
        ON callee.binary_id = call.binary_id AND callee.part = far_address
WHERE kind = 'branch' AND has_ranges AND callee.is_entry;

-- The counts of spans and of calls with their inline stacks, as _fdo_fold takes them.
CREATE MACRO _fdo_stacked_counts(span_counts, calls, kept, spans, mode) AS TABLE
WITH in_spans AS (
    FROM query_table(span_counts)
    UNION ALL BY NAME
    SELECT call.binary_id, part, start_address, count, target, (address, far_address) AS rank
    FROM query_table(calls) AS call ASOF JOIN query_table(spans) AS span
        ON call.binary_id = span.binary_id AND address >= start_address
    WHERE address < end_address
)
SELECT function, (binary_id, body) AS part, target, count, total, rank, mode AS mode,
       functions, start_lines, lines, discriminators
FROM in_spans JOIN query_table(kept) USING (binary_id, part)
    JOIN perf_address_spans USING (binary_id, start_address);

-- The rows of _fdo_fold with their functions' head counts, under each name that a function has.
CREATE MACRO _fdo_named_profile(folded, calls, kept, mode) AS TABLE
WITH names AS (
    SELECT DISTINCT function, _fdo_function_name(name, mode) AS name
    FROM query_table(kept) AS own
        JOIN perf_symbols AS symbol ON symbol.binary_id = own.binary_id AND address = part
    WHERE is_function AND function IN (
        SELECT function FROM query_table(folded)
        WHERE len(path) = 0 AND total > _fdo_negligible_total())
),
heads AS (SELECT target AS function, sum(count) AS head FROM query_table(calls) GROUP BY ALL)
SELECT name AS function, path, total, items, coalesce(head, 0) AS head,
       []::UBIGINT[] AS checksums, 0 AS attributes
FROM query_table(folded) JOIN names USING (function) LEFT JOIN heads USING (function);

-- The sample profile by lines, as rows for SampleProfile.add_rows.
CREATE MACRO _fdo_line_profile(chosen, use_branches, mode, call_counts) AS TABLE
WITH observations AS MATERIALIZED (FROM _fdo_observations(chosen, use_branches, false)),
parts AS MATERIALIZED (FROM _fdo_function_parts(chosen, mode)),
counts AS MATERIALIZED (FROM _fdo_counts_in_parts('observations', 'parts')),
kept AS MATERIALIZED (FROM _fdo_kept_parts('counts', 'parts')),
spans AS MATERIALIZED (FROM _fdo_selected_spans(chosen)),
span_counts AS (FROM _fdo_span_counts('counts', 'kept', 'spans', use_branches)),
calls AS MATERIALIZED (FROM _fdo_kept_calls('counts', 'kept')),
stacked AS (FROM _fdo_stacked_counts('span_counts', 'calls', 'kept', 'spans', mode)),
folded AS MATERIALIZED (FROM _fdo_fold('stacked', call_counts))
FROM _fdo_named_profile('folded', 'calls', 'kept', mode);
