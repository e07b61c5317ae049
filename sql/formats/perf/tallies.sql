-- One row per branch-stack entry, as stored.
--   position: Its place in the stack; 0 is the newest.
--   is_mispredicted: Whether the processor mispredicted it.
--   cycles: Cycles since the branch before; 0 if not recorded.
--   flags: All its bit fields, as in perf_branch_entry.
--   counters: Packed event counts; NULL if not recorded.
CREATE VIEW perf_branches AS
WITH numbered AS (
    SELECT source_id, record_index, batch, unnest(range(len(entries)))::USMALLINT AS position,
           unnest(entries) AS entry, unnest(cycles) AS cycles, unnest(counters) AS counters
    FROM perf_branch_stacks
)
SELECT source_id, record_index, position, from_ip, to_ip,
       _perf_is_mispredicted(flags) AS is_mispredicted, coalesce(cycles, 0) AS cycles,
       _perf_with_cycles(flags, coalesce(cycles, 0)) AS flags, counters
FROM numbered JOIN perf_branch_entries USING (source_id, batch, entry);

-- The steps that fill perf_branch_tallies. Each takes the records from `first` to `last`, and
-- `steps`, the name of a table like _perf_steps. Addresses are added up before they are looked up,
-- since few are distinct.

-- How often each process had each row of perf_branch_entries. A *group* is the stacks of a batch
-- that have one event and one step. The reader has counted those of a group that fills its batch.
CREATE MACRO _perf_counted_entries(first, last, steps) AS TABLE
WITH slice AS (FROM perf_samples WHERE record_index BETWEEN first AND last),
stacks AS MATERIALIZED (
    SELECT source_id, record_index, event_index, space, step, batch
    FROM perf_branch_stacks
        JOIN _perf_placed_samples('slice', steps) USING (source_id, record_index)
    WHERE record_index BETWEEN first AND last
),
groups AS MATERIALIZED (
    SELECT * EXCLUDE (stacks), row_number() OVER () << 32 AS group_key
    FROM (SELECT * EXCLUDE (record_index), count(*) AS stacks FROM stacks GROUP BY ALL)
        LEFT JOIN (FROM perf_branch_batches WHERE batch BETWEEN first AND last)
            USING (source_id, batch, stacks)
),
-- The entries of the other groups are many, so they are counted under a single number.
keys AS (
    SELECT key, count(*) AS count
    FROM (
        SELECT group_key + unnest(entries) AS key
        FROM perf_branch_stacks
            JOIN (FROM stacks NATURAL JOIN (FROM groups WHERE counts IS NULL))
                USING (source_id, record_index)
        WHERE record_index BETWEEN first AND last)
    GROUP BY key
    UNION ALL
    SELECT group_key + unnest(range(len(counts))), unnest(counts) FROM groups
)
SELECT groups.* EXCLUDE (group_key, counts), (key - group_key)::UINTEGER AS entry, count
FROM keys JOIN groups ON group_key = key >> 32 << 32;

-- How often each process took each branch.
CREATE MACRO _perf_counted_branches(first, last, steps) AS TABLE
-- Materialized, or the planner might pair every group with every entry of its batch.
WITH entries AS MATERIALIZED (FROM _perf_counted_entries(first, last, steps))
SELECT source_id, event_index, space, step, from_ip, to_ip, next_from_ip, is_repeat,
       sum(count) AS count, sum(if(_perf_is_mispredicted(flags), count, 0)) AS mispredicted
FROM entries JOIN perf_branch_entries USING (source_id, batch, entry)
WHERE NOT is_padding AND NOT _perf_is_wrong_path(flags)
GROUP BY ALL;

-- The rows of perf_branch_tallies.
CREATE MACRO _perf_tally_branches(first, last) AS TABLE
WITH steps AS MATERIALIZED (FROM _perf_steps),
branches AS MATERIALIZED (FROM _perf_counted_branches(first, last, 'steps')),
ends AS (
    SELECT source_id, space, step, unnest([from_ip, to_ip, next_from_ip]) AS address FROM branches
),
places AS MATERIALIZED (FROM _perf_locate('ends', 'steps'))
SELECT source_id, event_index,
       origin.file_id AS from_file_id, origin.file_offset AS from_offset,
       target.file_id AS to_file_id, target.file_offset AS to_offset,
       if(next_from_ip IS NULL, NULL, coalesce(next.file_offset, 0)) AS next_from_offset,
       is_repeat, sum(count) AS count, sum(mispredicted) AS mispredicted
FROM branches
    LEFT JOIN (SELECT * RENAME address AS from_ip FROM places) AS origin
        USING (source_id, space, step, from_ip)
    LEFT JOIN (SELECT * RENAME address AS to_ip FROM places) AS target
        USING (source_id, space, step, to_ip)
    LEFT JOIN (SELECT * RENAME address AS next_from_ip FROM places) AS next
        USING (source_id, space, step, next_from_ip)
GROUP BY ALL;

-- AutoFDO's limits, in bytes. Some processors repeat the newest entry, which makes up a long range.
CREATE MACRO _perf_longest_range(is_repeat) AS if(is_repeat, 4096, 1048576);

-- The tallied branches, judged as AutoFDO does. There are ranges only if the event records every
-- branch. An entry is unsound if it should have a range, and that runs backwards or is too long.
CREATE VIEW _perf_judged_branches AS
SELECT tally.*, event, _perf_samples_any_branch(branch_sample_type) AS has_every_branch,
       _perf_samples_call_stack(branch_sample_type) AS is_call_stack,
       has_every_branch AND next_from_offset IS NOT NULL
           AND next_from_offset::HUGEINT - to_offset BETWEEN 0 AND _perf_longest_range(is_repeat)
           AS has_range,
       has_range OR next_from_offset IS NULL OR NOT has_every_branch AS is_sound
FROM perf_branch_tallies AS tally JOIN perf_events USING (source_id, event_index);

-- One row per recording, event and range of code that ran from one taken branch to the next.
--   file_id: The file that holds it; see perf_files.
--   begin_offset: The first branch's target.
--   end_offset: The second branch, whose first byte is part of the range.
--   count: How often the range was seen.
CREATE VIEW perf_range_counts AS
SELECT source_id, event, to_file_id AS file_id,
       to_offset AS begin_offset, next_from_offset AS end_offset, sum(count) AS count
FROM _perf_judged_branches
WHERE has_range
GROUP BY ALL;

-- One row per recording, event and branch within one file. As in AutoFDO, an entry whose range is
-- not sound is left out.
--   file_id: The file; see perf_files.
--   from_offset: Where in it the branch is.
--   to_offset: Where in it the target is.
--   count: How often the branch was seen.
CREATE VIEW perf_branch_counts AS
SELECT source_id, event, to_file_id AS file_id, from_offset, to_offset, sum(count) AS count
FROM _perf_judged_branches
WHERE from_file_id = to_file_id AND NOT is_call_stack AND is_sound
GROUP BY ALL;
