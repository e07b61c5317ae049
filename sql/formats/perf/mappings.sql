-- From an address in a process to an offset in a file. spaces.sql explains spaces and steps.

-- One row per mapping, as a range of addresses and what to add to one for its offset in the file.
--
-- The kernel's mappings are at step 0 of space 0, which every space inherits. Old recordings have
-- the kernel start at 0, but their file_offset is its true start.
CREATE MACRO _perf_recorded_ranges(steps) AS TABLE
SELECT source_id, record_index, file_id, is_generated, coalesce(space, 0) AS space,
       coalesce(step, 0) AS step,
       if(is_generated OR _perf_is_kernel_image(path), 0, file_offset::HUGEINT - start_address)
           AS shift,
       least(start_address::HUGEINT + size_bytes, _perf_u64_max())::UBIGINT AS end_address,
       if(_perf_is_kernel_image(path) AND file_offset < end_address,
          greatest(start_address, file_offset), start_address) AS start_address,
       NOT (is_generated OR _perf_is_data_mapping(misc) OR _perf_is_jit_dump(path)
            OR NOT starts_with(path, '/')) AS is_file_code
FROM _perf_mapped_files LEFT JOIN query_table(steps) USING (source_id, record_index);

-- The recorded ranges, corrected: anonymous memory to which a loader moved a file's code, to put it
-- on huge pages, is still that file's. Such memory fills a gap in a file's code, or touches the
-- program's, which unlike a library is never unmapped and has no other neighbours.
CREATE MACRO _perf_ranges(steps) AS TABLE
WITH recorded AS MATERIALIZED (FROM _perf_recorded_ranges(steps)),
code AS NOT MATERIALIZED (FROM recorded WHERE is_file_code),
anonymous AS NOT MATERIALIZED (FROM recorded WHERE is_generated),
programs AS (FROM code QUALIFY step = min(step) OVER (PARTITION BY source_id, space)),
moved AS (
    SELECT own.source_id, own.record_index, program.file_id, program.shift
    FROM anonymous AS own JOIN programs AS program USING (source_id, space)
    WHERE own.start_address <= program.end_address AND own.end_address >= program.start_address
        AND own.start_address + program.shift >= 0
    UNION ALL
    SELECT own.source_id, own.record_index, below.file_id, below.shift
    FROM anonymous AS own
        JOIN code AS below ON below.source_id = own.source_id AND below.space = own.space
            AND below.end_address = own.start_address
        SEMI JOIN code AS above ON above.source_id = own.source_id AND above.space = own.space
            AND above.start_address = own.end_address
            AND above.file_id = below.file_id AND above.shift = below.shift
)
SELECT recorded.* REPLACE (
    coalesce(moved.file_id, recorded.file_id) AS file_id,
    coalesce(moved.shift, recorded.shift) AS shift,
    is_generated AND moved.file_id IS NULL AS is_generated)
FROM recorded LEFT JOIN (SELECT DISTINCT ON (source_id, record_index) * FROM moved) AS moved
    USING (source_id, record_index);

-- The ends of all ranges cut a recording's addresses into *pieces*, numbered upwards.
CREATE MACRO _perf_pieces(ranges) AS TABLE
SELECT source_id, address, row_number() OVER (PARTITION BY source_id ORDER BY address) AS piece
FROM (
    SELECT DISTINCT source_id, unnest([start_address, end_address]) AS address
    FROM query_table(ranges));

-- Each range as the nodes of a segment tree over the pieces, at most two of each level. A piece is
-- in the node `piece >> level` of every level, so finding its ranges takes a few lookups, however
-- many there are, and however they overlap.
--
--     piece      2   3   4   5   6   7   8
--     a range        |-------------------|
--     nodes          3   1------------        3 at level 0, and 1 at level 2
CREATE MACRO _perf_range_nodes(ranges, pieces) AS TABLE
WITH levels AS (
    SELECT own.source_id, space, step, record_index, bottom.piece AS bottom, top.piece AS top,
           unnest(range(_perf_doublings(top.piece - bottom.piece))) AS level
    FROM query_table(ranges) AS own
        JOIN query_table(pieces) AS bottom
            ON bottom.source_id = own.source_id AND bottom.address = start_address
        JOIN query_table(pieces) AS top
            ON top.source_id = own.source_id AND top.address = end_address
),
-- The nodes from `low` up to `high` are within the range. Only the outer two may lack a sibling.
whole AS (SELECT *, ((bottom - 1) >> level) + 1 AS low, top >> level AS high FROM levels)
SELECT source_id, space AS ancestor, level, node, step, max(record_index) AS record_index
FROM (
    SELECT *, unnest([if(low % 2 = 1, low, NULL), if(high % 2 = 1, high - 1, NULL)]) AS node
    FROM whole
    WHERE low < high)
WHERE node IS NOT NULL
GROUP BY ALL;

-- For the distinct (source_id, space, step, address) of `wanted`: the file_id and file_offset of
-- those that are mapped. The latest mapping that covers an address hides the others.
--
-- Until an exec returns, a call chain still ends in the program that called it. So an address that
-- the new space lacks is looked up in the one that it replaced, and is then marked is_stale.
CREATE MACRO _perf_locate_calls(wanted, steps) AS TABLE
WITH ranges AS MATERIALIZED (FROM _perf_ranges(steps)),
pieces AS MATERIALIZED (FROM _perf_pieces('ranges')),
nodes AS MATERIALIZED (FROM _perf_range_nodes('ranges', 'pieces')),
places AS MATERIALIZED (
    FROM (
        SELECT DISTINCT source_id, space::BIGINT AS space, step::BIGINT AS step, address
        FROM query_table(wanted))
        ASOF JOIN pieces USING (source_id, address)
),
beginnings AS NOT MATERIALIZED (
    SELECT source_id, space, record_index AS beginning, replaced_space
    FROM query_table(steps)
    WHERE step = space
),
spaces AS (
    SELECT source_id, step, piece, unnest([space, replaced_space]) AS space
    FROM (SELECT DISTINCT source_id, space, step, piece FROM places)
        LEFT JOIN beginnings USING (source_id, space)
),
-- A space has its own mappings, the kernel's, and those that each ancestor had when it forked.
lineage AS (
    SELECT source_id, step, piece, unnest(
        list_concat([{ancestor: space, until: step + 1}, {ancestor: 0, until: 1}], ancestors),
        recursive := true)
    FROM spaces LEFT JOIN _perf_ancestors(steps) USING (source_id, space)
    WHERE space IS NOT NULL
),
lookups AS (
    FROM (
        SELECT *, piece >> level AS node
        FROM lineage JOIN (SELECT DISTINCT source_id, ancestor, level FROM nodes)
            USING (source_id, ancestor))
    -- Most nodes have no range, or none so early, and need not be sorted for the ASOF join.
    JOIN (SELECT source_id, ancestor, level, node, min(step) AS earliest FROM nodes GROUP BY ALL)
        USING (source_id, ancestor, level, node)
    WHERE until > earliest
),
latest AS (
    SELECT own.source_id, own.step, piece,
           arg_max(record_index, (nodes.step, record_index)) AS record_index
    FROM lookups AS own ASOF JOIN nodes
        ON own.source_id = nodes.source_id AND own.ancestor = nodes.ancestor
            AND own.level = nodes.level AND own.node = nodes.node AND until > nodes.step
    GROUP BY ALL
)
SELECT source_id, place.space, place.step, address, is_generated,
       mapping.space NOT IN (0, place.space) AND replaced_space IS NOT NULL AS is_stale,
       if(is_generated AND mapping.space <> place.space AND NOT is_stale, beginning, file_id)
           AS file_id,
       ((address + shift) & _perf_u64_max())::UBIGINT AS file_offset
FROM places AS place
    LEFT JOIN beginnings USING (source_id, space)
    JOIN latest USING (source_id, step, piece)
    JOIN ranges AS mapping USING (source_id, record_index);

-- _perf_locate_calls for addresses at which code was running, which cannot be in a replaced space.
CREATE MACRO _perf_locate(wanted, steps) AS TABLE
SELECT source_id, space, step, address, file_id, file_offset
FROM _perf_locate_calls(wanted, steps)
WHERE NOT is_stale;

-- One row per sample, with the file that was mapped at its ip in its process at its time.
--   path: That file; NULL if there was none.
--   file_offset: Where in it.
CREATE VIEW perf_sample_files AS
WITH samples AS (SELECT *, ip AS address FROM _perf_placed_samples('perf_samples', '_perf_steps'))
SELECT source_id, record_index, event, cpu_mode, pid, tid, time_ns, ip, period,
       file_id, path, file_offset
FROM samples
    LEFT JOIN _perf_locate('samples', '_perf_steps') USING (source_id, space, step, address)
    LEFT JOIN perf_files USING (source_id, file_id);
