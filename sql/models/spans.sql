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

-- Each pair of host spans from the tables named, of which the inner starts during the outer: on
-- its thread, or on any if the outer is a range of the whole process.
--   is_later: Whether the inner comes after the outer in the order of nesting.
--   ends_within: Whether it also ends during the outer.
--
-- A join by time would try all pairs on a thread. So the inner spans are numbered in the order of
-- their starts, and an outer one takes the numbers that were given out while it was open:
--
--     outer   [-------------]  [------]
--     inner     1   2     3   4   5        The first has 1 to 3, and the second 5.
CREATE MACRO _starts_within(outer_spans, inner_spans) AS TABLE
WITH outers AS NOT MATERIALIZED (
    SELECT run_id, rank, pid, tid, span_id, kind, start_ns, end_ns FROM query_table(outer_spans)
    WHERE duration_ns > 0 AND (tid IS NOT NULL OR kind = 'range')
),
inners AS NOT MATERIALIZED (
    SELECT inner_.run_id, inner_.rank, inner_.pid, threads.tid, span_id, start_ns, end_ns
    FROM query_table(inner_spans) AS inner_
    JOIN (SELECT DISTINCT run_id, rank, pid, tid FROM outers) AS threads
        ON inner_.run_id = threads.run_id AND inner_.rank IS NOT DISTINCT FROM threads.rank
        AND inner_.pid IS NOT DISTINCT FROM threads.pid
        AND (threads.tid IS NULL OR threads.tid = inner_.tid)
),
events AS (
    SELECT *, unnest([start_ns, end_ns]) AS time_ns, 0 AS starts FROM outers
    UNION ALL BY NAME
    SELECT run_id, rank, pid, tid, start_ns AS time_ns, 1 AS starts FROM inners
),
counted AS (
    SELECT span_id, kind, start_ns, end_ns, sum(starts) OVER (
        ORDER BY run_id, rank, pid, tid, time_ns, starts ROWS UNBOUNDED PRECEDING)::BIGINT AS so_far
    FROM events
    QUALIFY starts = 0
),
reaches AS (
    SELECT span_id, kind, start_ns, end_ns,
           unnest(range(min(so_far) + 1, max(so_far) + 1)) AS number
    FROM counted
    GROUP BY span_id, kind, start_ns, end_ns
),
numbered AS (
    SELECT span_id, start_ns, end_ns,
           row_number() OVER (ORDER BY run_id, rank, pid, tid, start_ns) AS number
    FROM inners
)
SELECT inner_.span_id, outer_.span_id AS outer_id, outer_.kind AS outer_kind,
       -- The greater, the further inside. Of equal spans, the one recorded last closed last.
       (outer_.start_ns, -outer_.end_ns, ~outer_.span_id) AS outer_depth,
       outer_depth < (inner_.start_ns, -inner_.end_ns, ~inner_.span_id) AS is_later,
       inner_.end_ns <= outer_.end_ns AS ends_within
FROM reaches AS outer_ JOIN numbered AS inner_ USING (number);

-- Grouped as _launches is. A CTE that is read twice would be run in any case, so a call's one row
-- of `around` gives both its own parent, and that of the work that it launched.
CREATE VIEW _parents AS
WITH around AS (
    SELECT span_id, arg_max(outer_id, outer_depth) AS parent_id,
           arg_max(outer_id, outer_depth) FILTER (outer_kind <> 'api') AS scope_id
    FROM _starts_within('_host_spans', '_host_spans')
    WHERE is_later AND ends_within
    GROUP BY span_id
),
calls AS (
    SELECT origin_id AS span_id, list(span_id) AS launched FROM _launches WHERE is_call GROUP BY 1
)
SELECT span_id, any_value(parent_id) AS parent_id
FROM (
    SELECT unnest(list_append(launched, around.span_id)) AS span_id,
           if(unnest(list_append(launched, around.span_id)) = around.span_id, parent_id, scope_id)
               AS parent_id
    FROM around LEFT JOIN calls USING (span_id)
    UNION ALL
    SELECT span_id, origin_id FROM _launches WHERE NOT is_call
)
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
