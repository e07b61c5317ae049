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
