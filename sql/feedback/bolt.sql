-- BOLT's profile, as perf2bolt makes it. `chosen` has the rows of _fdo_choose_events that are used,
-- all of one build. `functions` and `instructions` have the columns of feedback/bolt.py.

-- The taken branches with an end in the binary, by link-time address. Another end is NULL.
CREATE MACRO _fdo_bolt_branches(chosen) AS TABLE
WITH files AS MATERIALIZED (
    SELECT source_id, event_index, file_id, first_offset + base_offset::HUGEINT AS low,
           next_offset + base_offset::HUGEINT AS high, shift - base_offset AS shift
    FROM query_table(chosen) JOIN _fdo_segments USING (binary_id)
)
SELECT try_cast(from_offset + origin.shift AS UBIGINT) AS from_address,
       try_cast(to_offset + target.shift AS UBIGINT) AS to_address,
       try_cast(if(ranges > 0, end_offset + target.shift, NULL) AS UBIGINT) AS end_address,
       sum(branches) AS branches, sum(mispredicted) AS mispredicted, sum(ranges) AS ranges
FROM _taken_branches AS taken
    LEFT JOIN files AS origin
        ON taken.source_id = origin.source_id AND taken.event_index = origin.event_index
            AND from_file_id = origin.file_id
            AND from_offset >= origin.low AND from_offset < origin.high
    LEFT JOIN files AS target
        ON taken.source_id = target.source_id AND taken.event_index = target.event_index
            AND to_file_id = target.file_id AND to_offset >= target.low AND to_offset < target.high
WHERE origin.shift IS NOT NULL OR target.shift IS NOT NULL
GROUP BY ALL;

-- The same with the start of the function at each end; NULL if there is none.
CREATE MACRO _fdo_bolt_placed_branches(chosen, functions) AS TABLE
SELECT taken.*, if(from_address < origin.stop, origin.start, NULL) AS from_start,
       if(to_address < target.stop, target.start, NULL) AS to_start
FROM _fdo_bolt_branches(chosen) AS taken
    ASOF LEFT JOIN query_table(functions) AS origin ON from_address >= origin.start
    ASOF LEFT JOIN query_table(functions) AS target ON to_address >= target.start;

-- How often control fell from a basic block into the next. A range counts if nothing in it has to
-- jump. One that starts at a return is taken from the call on, whose block may end with it.
CREATE MACRO _fdo_bolt_fall_throughs(placed, instructions) AS TABLE
WITH sound AS (
    SELECT if(first.follows_call AND first.address = to_address AND branches > 0
              AND from_start IS DISTINCT FROM to_start, to_address - 1, to_address) AS low,
           end_address AS high, ranges
    FROM query_table(placed)
        ASOF JOIN query_table(instructions) AS first ON to_address >= first.address
        ASOF JOIN query_table(instructions) AS last ON end_address >= last.address
    WHERE first.start = to_start AND first.stretch = last.stretch AND end_address < last.stop
)
SELECT falls_from AS from_address, address AS to_address, start AS from_start, start AS to_start,
       sum(change) OVER (ORDER BY address) AS branches, 0 AS mispredicted
FROM (
    SELECT unnest([low + 1, high + 1]) AS address, unnest([ranges, -ranges]) AS change FROM sound
    UNION ALL BY NAME
    SELECT address, 0 AS change, start, falls_from FROM query_table(instructions)
    WHERE falls_from IS NOT NULL)
QUALIFY falls_from IS NOT NULL;

CREATE MACRO _fdo_bolt_location(name, start, address) AS
    if(name IS NULL, '0 [unknown] 0',
       printf('1 %s %x', regexp_replace(name, '([ \\])', '\\\1', 'g'), address - start));

-- A line per edge: from, to, mispredictions and count. BOLT has no use for returns.
CREATE MACRO _fdo_bolt_edges(placed, functions, instructions) AS TABLE
WITH edges AS (
    SELECT from_start, if(from_start IS NULL, NULL, from_address) AS from_address,
           to_start, if(to_start IS NULL, NULL, to_address) AS to_address, branches, mispredicted
    FROM query_table(placed) ANTI JOIN (FROM query_table(instructions) WHERE is_return)
        ON from_address = address
    WHERE from_start IS NOT NULL OR to_start IS NOT NULL
    UNION ALL BY NAME
    FROM _fdo_bolt_fall_throughs(placed, instructions)
)
SELECT concat_ws(' ', _fdo_bolt_location(origin.name, from_start, from_address),
                 _fdo_bolt_location(target.name, to_start, to_address), mispredicted, count) AS line
FROM (
    SELECT from_start, from_address, to_start, to_address, sum(mispredicted) AS mispredicted,
           sum(branches) AS count
    FROM edges
    GROUP BY ALL)
    LEFT JOIN query_table(functions) AS origin ON from_start = origin.start
    LEFT JOIN query_table(functions) AS target ON to_start = target.start
WHERE count > 0
ORDER BY from_address, to_address;

-- A line per address at which samples fell.
CREATE MACRO _fdo_bolt_samples(chosen, functions) AS TABLE
WITH sampled AS (
    SELECT try_cast(file_offset + shift AS UBIGINT) AS address, sum(count) AS count
    FROM _fdo_observations(chosen, false, false) JOIN _fdo_segments USING (binary_id)
    WHERE file_offset >= first_offset AND file_offset < next_offset
    GROUP BY ALL
)
SELECT concat_ws(' ', _fdo_bolt_location(name, start, address), count) AS line
FROM sampled ASOF JOIN query_table(functions) ON address >= start
WHERE address < stop
ORDER BY address;
