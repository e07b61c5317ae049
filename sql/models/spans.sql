CREATE MACRO _span_id(source_id, span_index) AS source_id::UBIGINT << 32 | span_index;

-- How much of a span is later than all that started before it, of which the last ends at reach_ns.
-- Over spans in the order of their starts, this adds up to the length of their union.
CREATE MACRO _new_time(start_ns, end_ns, reach_ns) AS
    greatest(end_ns - greatest(start_ns, reach_ns), 0);

-- The kernels of NCCL, RCCL and MSCCL, and the all-reduce that vLLM and SGLang use instead.
CREATE MACRO _is_communication(kernel) AS
    regexp_matches(kernel, '[nr]ccl|mscclKernel|cross_device_reduce');

-- As much of spans as needs no other span.
--   run_id: The run; see runs.
--   span_id: Unique in the lake.
--   end_ns: When it ended. Unit: ns.
--   activity: What a kernel or copy keeps its device busy with: compute, which a fill is too,
--     communication or copy. NULL for other spans.
CREATE VIEW _spans AS
SELECT run_id, source_id, _span_id(source_id, span_index) AS span_id, kind, category, name,
       start_ns, duration_ns, try(start_ns + duration_ns) AS end_ns,
       rank, pid, tid, device, queue, executor,
       CASE kind
           WHEN 'kernel' THEN if(_is_communication(name), 'communication', 'compute')
           WHEN 'copy' THEN if(is_fill, 'compute', 'copy')
       END AS activity,
       dispatch_id, size_bytes, input_shapes, step
FROM _span_records JOIN (SELECT source_id, run_id FROM sources) USING (source_id);

CREATE VIEW _host_spans AS FROM _spans WHERE executor IS NULL AND end_ns IS NOT NULL;

-- Grouped, so that a query that uses none of its columns does not run it.
CREATE VIEW _launches AS
SELECT _span_id(source_id, span_index) AS span_id,
       any_value(_span_id(origin_source_id, origin_index)) AS origin_id,
       any_value(is_call) AS is_call
FROM _launch_records
GROUP BY 1;

-- The host spans of the table named, each with its place: a number that follows the starts on its
-- thread, with the outer span first. Of equal spans, the one recorded last closed last.
CREATE MACRO _in_nesting_order(spans) AS TABLE
SELECT *, row_number() OVER (
    ORDER BY run_id, rank, pid, tid, start_ns, end_ns DESC, span_id DESC) AS place
FROM query_table(spans);

-- A range of the whole process is around the spans of all its threads. So where there is one, those
-- spans come once more, without their tid.
CREATE MACRO _also_in_process(spans) AS TABLE
SELECT * REPLACE (if(is_original, tid, NULL) AS tid)
FROM (
    SELECT *, unnest(if(is_within_one, [true, false], [true])) AS is_original
    FROM (
        SELECT *, tid IS NOT NULL AND bool_or(tid IS NULL AND kind = 'range')
            OVER (PARTITION BY run_id, rank, pid) AS is_within_one
        FROM query_table(spans)));

-- The spans that meet is_outer, from a table of _in_nesting_order, each with the last place that
-- starts before it ends. A join by time would try all pairs on a thread.
--
--     outer   [1------------]  [5-----]
--     inner     2   3     4       6   7        The first reaches 4, and the second 6.
CREATE MACRO _reaches(placed, is_outer) AS TABLE
WITH events AS (
    SELECT run_id, rank, pid, tid, start_ns AS time_ns, 1 AS starts FROM query_table(placed)
    UNION ALL BY NAME
    SELECT run_id, rank, pid, tid, end_ns AS time_ns, 0 AS starts, span_id, kind, start_ns, place
    FROM query_table(placed)
    WHERE is_outer AND end_ns > start_ns AND (tid IS NOT NULL OR kind = 'range')
)
SELECT span_id AS outer_id, kind AS outer_kind, start_ns AS outer_start_ns, time_ns AS outer_end_ns,
       place AS outer_place,
       sum(starts) OVER (
           ORDER BY run_id, rank, pid, tid, time_ns, starts ROWS UNBOUNDED PRECEDING
       )::BIGINT AS last_place
FROM events
QUALIFY starts = 0 AND last_place > place;

-- With a row of _reaches, a row for each place that starts within that span.
CREATE MACRO _inner_places(outer_place, last_place) AS
    unnest(range(outer_place + 1, last_place + 1));

-- Grouped as _launches is. A CTE that is read twice would be run in any case, so a call's row of
-- `around` gives both its own parent, and that of the work that it launched.
--
-- The key of an arg_max is a number here and elsewhere, since groups with a struct cannot spill.
CREATE VIEW _parents AS
WITH members AS NOT MATERIALIZED (FROM _also_in_process('_host_spans')),
placed AS NOT MATERIALIZED (FROM _in_nesting_order('members')),
outers AS (
    SELECT *, row_number() OVER (ORDER BY outer_start_ns, outer_end_ns DESC, outer_id DESC) AS depth
    FROM _reaches('placed', is_original)
),
around AS (
    SELECT span_id, arg_max(outer_id, depth) AS parent_id,
           arg_max(outer_id, depth) FILTER (outer_kind <> 'api') AS scope_id
    FROM (SELECT *, _inner_places(outer_place, last_place) AS place FROM outers)
    JOIN placed USING (place)
    WHERE end_ns <= outer_end_ns
    GROUP BY span_id
),
calls AS (
    SELECT origin_id AS span_id, span_id AS launched_id FROM _launches WHERE is_call
)
SELECT span_id, any_value(parent_id) AS parent_id
FROM (
    SELECT unnest([span_id, launched_id]) AS span_id, unnest([parent_id, scope_id]) AS parent_id
    FROM around LEFT JOIN calls USING (span_id)
    UNION ALL
    SELECT span_id, origin_id FROM _launches WHERE NOT is_call
)
WHERE span_id IS NOT NULL
GROUP BY span_id;

-- One row per thing that took time on a host or a device, from every kind of trace.
--   parent_id: On the host, the innermost span around it. On a device, the innermost range or
--     operator around its launch, which may have closed before it ran.
--   launched_by: For a span on a device, the API call that launched it. One call may launch many.
CREATE VIEW spans AS
SELECT span.*, parent_id
FROM (
    -- DuckDB drops an unused join only if it is the one join of its query.
    SELECT _spans.*, if(is_call, origin_id, NULL) AS launched_by
    FROM _spans LEFT JOIN _launches USING (span_id)
) AS span
LEFT JOIN _parents USING (span_id);
