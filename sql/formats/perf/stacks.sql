-- One row per naming of a thread: by a COMM, or by a FORK, which passes on the parent's name.
CREATE VIEW _perf_thread_names AS
WITH namings AS NOT MATERIALIZED (
    SELECT source_id, tid, parent_tid, comm,
           _perf_moment(is_timed, time_ns, record_index) AS moment,
           row_number() OVER (PARTITION BY source_id ORDER BY moment, record_index) AS step
    FROM perf_process_records JOIN perf_recordings USING (source_id)
    -- Not `record_type <> 'EXIT'`, which would become the scan's one filter; see _perf_steps.
    WHERE record_type = 'FORK' OR comm IS NOT NULL
),
-- Each step points to its parent's naming or, if it has none, to itself. A round makes it point
-- twice as far. As in _perf_ancestors, this takes the place of a recursive CTE.
recordings AS (
    SELECT child.source_id, list_sort(list({
        step: child.step, origin: coalesce(parent.step, child.step),
        tid: child.tid, moment: child.moment, comm: child.comm})) AS namings
    FROM namings AS child ASOF LEFT JOIN namings AS parent
        ON child.source_id = parent.source_id AND child.parent_tid = parent.tid
            AND child.step > parent.step
    GROUP BY child.source_id
),
named AS (
    SELECT source_id, unnest(namings) AS own, unnest(list_select(namings, list_reduce(
        range(_perf_doublings(len(namings))),
        lambda origins, _: list_select(origins, origins),
        list_transform(namings, lambda naming: naming.origin)))) AS origin
    FROM recordings
)
SELECT source_id, own.tid, own.moment, arg_max(origin.comm, own.step) AS comm
FROM named
GROUP BY ALL;

-- One row per recording, event, thread name and call stack.
--   comm: The thread's name at the time; as in perf, `swapper` if idle and `:TID` if unknown.
--   frames: The functions, demangled and root first; the ip's alone if there is no call chain.
--           Code without a symbol has its file's name in brackets. Inlined calls are not frames.
--   samples: Samples with that stack.
--   period: The sum of their periods.
--   unit: What a period counts: ns for a clock, otherwise events.
CREATE VIEW perf_stacks AS
WITH chains AS (
    SELECT source_id, record_index,
           nullif(list_filter(ips, lambda ip: NOT perf_is_context_marker(ip)), []) AS chain
    FROM perf_sample_callchains
),
stacks AS MATERIALIZED (
    SELECT row_number() OVER (PARTITION BY source_id) AS stack, *
    FROM (
        SELECT source_id, event, space, step, coalesce(chain, [ip]) AS addresses,
               coalesce(comm, if(tid = 0, 'swapper', concat(':', tid))) AS comm,
               count(*) AS samples, sum(period) AS period
        FROM _perf_placed_samples('perf_samples', '_perf_steps')
            ASOF LEFT JOIN _perf_thread_names USING (source_id, tid, moment)
            LEFT JOIN chains USING (source_id, record_index)
        GROUP BY ALL)
),
entries AS NOT MATERIALIZED (
    SELECT stack, source_id, space, step,
           unnest(addresses) AS address, unnest(range(len(addresses))) AS depth
    FROM stacks
),
-- A caller's entry is a return address, which lies past the function if the call is its last.
places AS (
    SELECT source_id, space, step, address AS ip, file_id, is_caller,
           file_offset - (is_caller AND file_offset > 0)::UTINYINT AS file_offset
    FROM _perf_locate('entries', '_perf_steps'), (VALUES (false), (true)) AS _(is_caller)
),
labels AS (
    SELECT source_id, space, step, ip AS address, is_caller, _perf_label(demangled, path) AS label
    FROM _perf_symbolize('places') JOIN perf_files USING (source_id, file_id)
),
-- Sorting a list is far quicker than an aggregate with ORDER BY.
named AS (
    SELECT source_id, stack, list_transform(
        list_reverse_sort(list({depth: depth, label: coalesce(label, '[unknown]')})),
        lambda frame: frame.label) AS frames
    FROM (SELECT *, depth > 0 AS is_caller FROM entries)
        LEFT JOIN labels USING (source_id, space, step, address, is_caller)
    GROUP BY source_id, stack
)
SELECT source_id, event, comm, frames, sum(samples) AS samples, sum(period) AS period, unit
FROM stacks JOIN named USING (source_id, stack) JOIN _perf_event_units USING (source_id, event)
GROUP BY ALL;
