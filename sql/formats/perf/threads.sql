-- The rows of perf_thread_names.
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

-- As in perf: `swapper` if idle, and `:TID` if unknown.
CREATE MACRO _perf_thread_name(comm, tid) AS coalesce(comm, if(tid = 0, 'swapper', ':' || tid));

-- The rows of `threads`, which have a source_id, pid, tid and moment, with their names by then.
CREATE MACRO _perf_name_threads(threads) AS TABLE
WITH names AS MATERIALIZED (
    FROM perf_thread_names
        SEMI JOIN (SELECT source_id, unnest([tid, pid]) AS tid FROM query_table(threads))
            USING (source_id, tid)
)
SELECT wanted.*, _perf_thread_name(own.comm, tid) AS thread,
       _perf_thread_name(main.comm, pid) AS process
FROM query_table(threads) AS wanted
    ASOF LEFT JOIN names AS own USING (source_id, tid, moment)
    ASOF LEFT JOIN (SELECT * RENAME tid AS pid FROM names) AS main USING (source_id, pid, moment);
