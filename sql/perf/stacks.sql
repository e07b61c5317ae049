-- One row per naming of a thread: by a COMM, or by a FORK, which passes on the parent's name.
CREATE VIEW _perf_thread_names AS
WITH RECURSIVE namings AS (
    SELECT source_id, tid, parent_tid, comm,
           _perf_moment(is_timed, time_ns, record_index) AS moment,
           row_number() OVER (PARTITION BY source_id ORDER BY moment, record_index) AS step
    FROM perf_process_records JOIN perf_recordings USING (source_id)
    WHERE record_type <> 'EXIT'
),
forks AS MATERIALIZED (
    SELECT child.source_id, child.step, parent.step AS parent
    FROM namings AS child ASOF JOIN namings AS parent
        ON child.source_id = parent.source_id AND child.parent_tid = parent.tid
            AND child.step > parent.step
),
named AS (
    SELECT source_id, step, comm FROM namings WHERE comm IS NOT NULL
    UNION ALL
    SELECT forks.source_id, forks.step, comm
    FROM forks JOIN named ON forks.source_id = named.source_id AND parent = named.step
)
SELECT source_id, tid, moment, arg_max(named.comm, step) AS comm
FROM namings LEFT JOIN named USING (source_id, step)
GROUP BY ALL;

-- One row per recording, event, thread name and call stack.
--   comm: The thread's name at the time; as in perf, `swapper` if idle and `:TID` if unknown.
--   frames: The functions, demangled and root first; the ip's alone if there is no call chain.
--           Code without a symbol has its file's name in brackets. Inlined calls are not frames.
--   samples: Samples with that stack.
--   period: The sum of their periods.
--   unit: What a period counts: ns for a clock, otherwise events.
CREATE VIEW perf_stacks AS
WITH steps AS MATERIALIZED (FROM _perf_steps),
chains AS (
    SELECT source_id, record_index,
           nullif(list_filter(ips, lambda ip: NOT perf_is_context_marker(ip)), []) AS chain
    FROM perf_sample_callchains
),
stacks AS MATERIALIZED (
    SELECT row_number() OVER () AS stack, *
    FROM (
        SELECT source_id, event, space, step, coalesce(chain, [ip]) AS addresses,
               coalesce(comm, if(tid = 0, 'swapper', concat(':', tid))) AS comm,
               count(*) AS samples, sum(period) AS period
        FROM _perf_placed_samples('perf_samples', 'steps')
            ASOF LEFT JOIN _perf_thread_names USING (source_id, tid, moment)
            LEFT JOIN chains USING (source_id, record_index)
        GROUP BY ALL)
),
entries AS MATERIALIZED (
    SELECT stack, source_id, space, step,
           unnest(addresses) AS address, unnest(range(len(addresses))) AS depth
    FROM stacks
),
-- A caller's entry is a return address, which lies past the function if the call is its last.
places AS (
    SELECT source_id, space, step, address AS ip, file_id, is_caller,
           file_offset - (is_caller AND file_offset > 0)::UTINYINT AS file_offset
    FROM _perf_locate('entries', 'steps'), (VALUES (false), (true)) AS _(is_caller)
),
labels AS (
    SELECT source_id, space, step, ip AS address, is_caller, _perf_label(demangled, path) AS label
    FROM _perf_symbolize('places') JOIN perf_files USING (source_id, file_id)
),
-- Sorting a list is far quicker than an aggregate with ORDER BY.
named AS (
    SELECT stack, list_transform(
        list_reverse_sort(list({depth: depth, label: coalesce(label, '[unknown]')})),
        lambda it: it.label) AS frames
    FROM (SELECT *, depth > 0 AS is_caller FROM entries)
        LEFT JOIN labels USING (source_id, space, step, address, is_caller)
    GROUP BY stack
)
SELECT source_id, event, comm, frames, sum(samples) AS samples, sum(period) AS period, unit
FROM stacks JOIN named USING (stack) JOIN _perf_event_units USING (source_id, event)
GROUP BY ALL;
