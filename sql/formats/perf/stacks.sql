-- The steps that fill perf_sample_stacks, perf_address_tallies and perf_stack_locations, in that
-- order. Each takes the records from `first` to `last`.
--
-- Samples have one stack if they have the same addresses after the same step. A stack is named by
-- the record_index of its first sample, whose call chain alone is then looked up.

-- The processes that told of their generated code in a dump, on the recording's clock. In those,
-- what is at an address depends on the time.
CREATE VIEW _perf_dumping_processes AS
SELECT DISTINCT source_id, pid, true AS has_dump
FROM perf_mappings SEMI JOIN (FROM perf_events WHERE _perf_uses_clockid(flags)) USING (source_id)
WHERE _perf_is_jit_dump(path);

-- The rows of perf_sample_stacks.
CREATE MACRO _perf_stack_each_sample(first, last) AS TABLE
WITH slice AS NOT MATERIALIZED (
    FROM perf_event_samples WHERE record_index BETWEEN first AND last
),
chains AS (
    SELECT source_id, record_index, hash(ips) AS chain
    FROM perf_whole_callchains
    WHERE record_index BETWEEN first AND last
),
last_namings AS MATERIALIZED (
    SELECT source_id, tid, max(moment) AS last_naming FROM perf_thread_names GROUP BY ALL
),
samples AS MATERIALIZED (
    SELECT source_id, record_index, event_index, period, time_ns, pid, tid, space, step,
           if(has_dump, coalesce(time_ns, 0), 0) AS code_time_ns,
           hash(step, ip, cpu_mode, chain, code_time_ns) AS stack,
           -- Most samples come after the last naming, and so need only one lookup between them.
           least(moment, coalesce(greatest(own.last_naming, main.last_naming), 0)) AS moment
    FROM _perf_placed_samples('slice', '_perf_steps')
        LEFT JOIN chains USING (source_id, record_index)
        LEFT JOIN _perf_dumping_processes USING (source_id, pid)
        LEFT JOIN last_namings AS own USING (source_id, tid)
        LEFT JOIN (SELECT * RENAME tid AS pid FROM last_namings) AS main USING (source_id, pid)
),
stacks AS (SELECT source_id, stack, min(record_index) AS stack_id FROM samples GROUP BY ALL),
threads AS MATERIALIZED (SELECT source_id, pid, tid, moment FROM samples GROUP BY ALL)
-- Every sample has a match. These are outer joins so that DuckDB leaves them in this order.
SELECT * EXCLUDE (stack, moment, event)
FROM samples
    LEFT JOIN _perf_name_threads('threads') USING (source_id, pid, tid, moment)
    LEFT JOIN stacks USING (source_id, stack)
    LEFT JOIN _perf_event_metrics USING (source_id, event_index);

-- One row per stack and event, with its totals, and the ip of its samples.
CREATE MACRO _perf_stack_totals(first, last) AS TABLE
SELECT totals.*, coalesce(ip, _perf_u64_max())::UBIGINT AS ip, cpu_mode
FROM (
    SELECT source_id, stack_id AS record_index, space, step, code_time_ns, event_index,
           count(*) AS samples, sum(period) AS period
    FROM perf_sample_stacks
    WHERE record_index BETWEEN first AND last
    GROUP BY ALL) AS totals
    JOIN (FROM perf_samples WHERE record_index BETWEEN first AND last)
        USING (source_id, record_index);

-- How many entries at the start of a call chain only repeat the sample's ip: a marker and the ip,
-- or a little past it if the ip is precise. The user's part alone does not have the kernel's ip.
CREATE MACRO _perf_leaf_entries(cpu_mode, first_entry) AS CASE
    WHEN _perf_is_kernel(cpu_mode) AND first_entry = _perf_context_user() THEN 0
    WHEN perf_is_context_marker(first_entry) THEN 2
    ELSE 1 END;

-- One row per stack of `totals` and address in it. The leaf has position 0.
--
-- An entry that follows no context marker is a return address, which may be on another line or in
-- another function than the call, so the byte before it stands for the call.
CREATE MACRO _perf_stack_entries(totals, first, last) AS TABLE
WITH stacks AS MATERIALIZED (
    SELECT DISTINCT * EXCLUDE (event_index, samples, period) FROM query_table(totals)
),
entries AS (
    SELECT stacks.*, _perf_leaf_entries(cpu_mode, ips[1]) AS leaf_entries,
           unnest(ips[2:]) AS entry, unnest(ips) AS previous,
           generate_subscripts(ips, 1) AS position
    FROM stacks JOIN (FROM perf_whole_callchains WHERE record_index BETWEEN first AND last)
        USING (source_id, record_index)
)
SELECT source_id, record_index AS stack_id, space, step, code_time_ns, ip AS address,
       0 AS position, true AS is_leaf
FROM stacks
UNION ALL
SELECT source_id, record_index, space, step, code_time_ns,
       entry - (entry > 0 AND NOT perf_is_context_marker(previous))::UBIGINT, position, false
FROM entries
WHERE position >= leaf_entries AND NOT perf_is_context_marker(entry);

-- A location's id is its number within a slice of records, after that slice's first record_index.
CREATE MACRO _perf_location_id(first, number) AS (first::UBIGINT << 32) + number::UBIGINT;
CREATE MACRO _perf_low_half(word) AS word & 4294967295;

-- The rows of perf_address_tallies.
CREATE MACRO _perf_tally_addresses(first, last) AS TABLE
WITH steps AS MATERIALIZED (FROM _perf_steps),
totals AS MATERIALIZED (FROM _perf_stack_totals(first, last)),
addresses AS MATERIALIZED (
    SELECT source_id, space, step, ip AS address, code_time_ns, event_index, samples, period
    FROM totals
    UNION ALL BY NAME
    SELECT DISTINCT source_id, space, step, address, code_time_ns, 0 AS samples, 0 AS period
    FROM _perf_stack_entries('totals', first, last)
    WHERE NOT is_leaf
),
places AS (
    SELECT own.source_id, event_index, file_id, file_offset,
           if(is_generated, nullif(code_time_ns, 0), NULL) AS time_ns,
           sum(samples) AS samples, least(sum(period), _perf_u64_max()) AS period,
           list(own.step) AS steps, list(own.address) AS addresses,
           list(code_time_ns) AS code_times_ns
    FROM addresses AS own LEFT JOIN _perf_locate_calls('addresses', 'steps') AS place
        ON own.source_id = place.source_id AND own.step = place.step
            AND own.address = place.address AND NOT (is_stale AND samples > 0)
    GROUP BY ALL
)
SELECT *, _perf_location_id(first, dense_rank() OVER (
    PARTITION BY source_id ORDER BY file_id, file_offset, time_ns, samples > 0)) AS location_id
FROM places;

-- The rows of perf_stack_locations.
CREATE MACRO _perf_locate_stacks(first, last) AS TABLE
WITH totals AS (FROM _perf_stack_totals(first, last)),
locations AS MATERIALIZED (
    SELECT DISTINCT source_id, _perf_low_half(location_id) AS number, samples > 0 AS is_leaf,
           unnest(steps) AS step, unnest(addresses) AS address,
           unnest(code_times_ns) AS code_time_ns
    FROM perf_address_tallies
    WHERE location_id >> 32 = first
),
-- Sorting a list of integers is far quicker than an aggregate with ORDER BY.
stacks AS (
    SELECT source_id, stack_id, list_sort(list((position::UBIGINT << 32) + number)) AS entries
    FROM _perf_stack_entries('totals', first, last)
        JOIN locations USING (source_id, step, address, code_time_ns, is_leaf)
    GROUP BY ALL
)
SELECT source_id, stack_id,
       list_transform(entries, lambda entry: _perf_location_id(first, _perf_low_half(entry)))
           AS location_ids,
       location_ids[1] AS leaf_id
FROM stacks;
