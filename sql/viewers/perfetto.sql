-- The tracks and events of a trace, from the tables of timed.sql. Its tracks make a tree:
--
--   run > process > thread N           slices
--       > device  > queue N            slices
--                 > queue N counters > a track per counter
--                 > memory           > a track per pool

CREATE OR REPLACE TEMP VIEW _trace_origins AS
SELECT run_id, if(getvariable('recorded_times'), 0, origin_ns)::HUGEINT AS origin_ns
FROM _viewer_runs;

-- The host's come first, so that in the file a call is before work that starts in the same instant.
CREATE OR REPLACE TEMP TABLE _trace_rows AS
SELECT row_number() OVER (ORDER BY run_id, track)::UINTEGER AS row_id, *
FROM (SELECT DISTINCT run_id, track FROM _viewer_series);

CREATE OR REPLACE TEMP TABLE _trace_names AS
SELECT name, row_number() OVER (ORDER BY name)::UINTEGER AS iid FROM _viewer_series GROUP BY name;

CREATE OR REPLACE TEMP TABLE _trace_series AS
SELECT series_id, source_id, row_id, iid, origin_ns,
       NOT track.on_device AND (track.tid IS NOT NULL OR kind = 'range') AS may_nest
FROM _viewer_series
JOIN _trace_origins USING (run_id) JOIN _trace_rows USING (run_id, track)
LEFT JOIN _trace_names USING (name);

CREATE OR REPLACE TEMP VIEW _trace_placed AS
SELECT * REPLACE (
    (start_ns - origin_ns)::BIGINT AS start_ns, (end_ns - origin_ns)::BIGINT AS end_ns)
FROM _viewer_spans JOIN _trace_series USING (series_id);

-- A span that ends before the next starts, and starts after all earlier ones end, crosses none.
CREATE OR REPLACE TEMP TABLE _trace_crossing AS
WITH nestable AS (
    SELECT NULL AS run_id, NULL AS rank, NULL AS pid, row_id AS tid, NULL AS kind, span_id,
           start_ns, end_ns
    FROM _trace_placed
    WHERE may_nest
    WINDOW in_order AS (PARTITION BY row_id ORDER BY start_ns, span_id)
    QUALIFY lead(start_ns) OVER in_order < end_ns
        OR max(end_ns) OVER (in_order ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) > start_ns
),
placed AS MATERIALIZED (FROM _in_nesting_order('nestable'))
SELECT span_id
FROM (SELECT *, _inner_places(outer_place, last_place) AS place FROM _reaches('placed', true))
JOIN placed USING (place)
WHERE end_ns > outer_end_ns;

CREATE OR REPLACE TEMP TABLE _trace_turns AS
WITH marked AS NOT MATERIALIZED (
    SELECT source_id, span_id, iid, dispatch_id, size_bytes, start_ns, end_ns, row_id,
           may_nest AND span_id NOT IN (FROM _trace_crossing) AS nests
    FROM _trace_placed
)
SELECT *, row_number() OVER (PARTITION BY row_id ORDER BY start_ns, span_id) AS turn
FROM marked
WHERE NOT nests
UNION ALL BY NAME
FROM marked WHERE nests;

DROP TABLE _viewer_spans;

-- Slices on one track must nest, as nearly all of a thread's do. For the others a row has more
-- tracks of its name, its lanes, which Perfetto shows as one. If no slice is still open when the
-- n-th after it starts, then n lanes taken in turn never clash.
CREATE OR REPLACE TEMP TABLE _trace_lanes AS
WITH events AS (
    SELECT row_id, turn, unnest([start_ns, greatest(end_ns, start_ns + 1)]) AS time_ns,
           unnest([1, 0]) AS starts
    FROM _trace_turns
    WHERE NOT nests
),
ends AS (
    SELECT row_id, turn, sum(starts) OVER (
        PARTITION BY row_id ORDER BY time_ns, starts ROWS UNBOUNDED PRECEDING)::BIGINT AS started
    FROM events
    QUALIFY starts = 0
)
SELECT row_id, max(started - turn) + 1 AS lanes FROM ends GROUP BY row_id;

CREATE OR REPLACE TEMP VIEW _trace_spans AS
SELECT *, coalesce(1 + turn % lanes, 0) AS lane
FROM _trace_turns LEFT JOIN _trace_lanes USING (row_id);

-- Each arrow has the id of the work that it points to. Perfetto cannot draw one back in time.
CREATE OR REPLACE TEMP TABLE _trace_arrows AS
SELECT work.span_id, origin_id
FROM _launches AS launch
JOIN _trace_turns AS work ON work.span_id = launch.span_id
JOIN _trace_turns AS call ON call.span_id = origin_id
WHERE is_call AND call.start_ns <= work.start_ns;

-- Lists that are being gathered cannot spill, and most calls need none.
CREATE OR REPLACE TEMP TABLE _trace_calls AS
WITH single AS MATERIALIZED (
    SELECT origin_id, min(span_id) AS span_id FROM _trace_arrows GROUP BY 1 HAVING count(*) = 1
)
SELECT origin_id, [span_id] AS arrows_out FROM single
UNION ALL
SELECT origin_id, list_sort(list(span_id))
FROM _trace_arrows ANTI JOIN single USING (origin_id)
GROUP BY origin_id;

-- The counters of all passes go with the slice of the one that has the times.
-- Each join is a statement, as two at once cannot both spill.
CREATE OR REPLACE TEMP TABLE _trace_passes AS
SELECT source_id, dispatch_id, first_source_id FROM dispatches WHERE getvariable('counters') <> '';

CREATE OR REPLACE TEMP TABLE _trace_kernels AS
SELECT first_source_id, dispatch_id, row_id, turn, start_ns, end_ns
FROM _trace_turns JOIN _trace_passes USING (source_id, dispatch_id);

CREATE OR REPLACE TEMP TABLE _trace_dispatches AS
SELECT source_id, dispatch_id, row_id, turn, start_ns, end_ns
FROM _trace_passes JOIN _trace_kernels USING (first_source_id, dispatch_id);

CREATE OR REPLACE TEMP TABLE _trace_values AS
SELECT source_id, dispatch_id, counter, coalesce(pass, 0) AS pass, value
FROM counter_values
-- The planner folds the first two cases, so that with '' no counter is read.
WHERE value IS NOT NULL AND CASE
    WHEN getvariable('counters') = '' THEN false
    WHEN getvariable('counters') = '*' THEN true
    ELSE matches_glob(counter, getvariable('counters'))
END;

CREATE OR REPLACE TEMP VIEW _trace_counters AS
FROM _trace_values JOIN _trace_dispatches USING (source_id, dispatch_id);

-- A path is a track's name after those of its ancestors.
CREATE OR REPLACE TEMP TABLE _trace_tracks AS
WITH leaves AS (
    SELECT run_id, row_id, lane, [_viewer_group_name(track), _viewer_track_name(track)] AS names
    FROM (SELECT DISTINCT row_id, lane FROM _trace_spans) JOIN _trace_rows USING (row_id)
    UNION ALL BY NAME
    SELECT run_id, row_id, counter,
           [_viewer_group_name(track), _viewer_track_name(track) || ' counters', counter] AS names
    FROM (SELECT DISTINCT row_id, counter FROM _trace_counters) JOIN _trace_rows USING (row_id)
    UNION ALL BY NAME
    SELECT DISTINCT run_id, owner, pool, [_viewer_device_name(owner), 'memory', pool] AS names
    FROM _viewer_memory
),
placed AS (
    SELECT leaves.* EXCLUDE (names), [title] || names AS path
    FROM leaves JOIN _viewer_runs USING (run_id)
),
tracks AS (
    FROM placed
    UNION ALL BY NAME
    SELECT run_id, path[:depth] AS path, min(row_id) AS row_id
    FROM placed, range(1, len(path)) AS _(depth)
    GROUP BY 1, 2
),
numbered AS MATERIALIZED (
    SELECT *, row_number() OVER (ORDER BY run_id, path, lane) AS uuid,
           dense_rank() OVER (ORDER BY run_id, row_id, path) AS rank
    FROM tracks
)
SELECT track.*, track.path[-1] AS name, parent.uuid AS parent_uuid,
       track.pool IS NOT NULL AS is_bytes, is_bytes OR track.counter IS NOT NULL AS is_counter
FROM numbered AS track LEFT JOIN numbered AS parent ON parent.path = track.path[:-2];

-- Of nested slices that start together, the outer comes first.
CREATE OR REPLACE TEMP TABLE _trace_slices AS
SELECT uuid, iid, dispatch_id, size_bytes, start_ns, end_ns, coalesce(arrows_out, []) AS arrows_out,
       arrow.span_id AS arrow_in
FROM _trace_spans AS span
LEFT JOIN (SELECT row_id, lane, uuid FROM _trace_tracks) USING (row_id, lane)
LEFT JOIN _trace_arrows AS arrow ON arrow.span_id = span.span_id
LEFT JOIN _trace_calls AS call ON call.origin_id = span.span_id
ORDER BY row_id, turn, start_ns, end_ns DESC, span.span_id DESC;

-- A counter holds its value while the dispatch runs. It then drops to 0, unless the next has begun.
-- If several passes recorded it, the first counts: here that comes last, so one window serves both.
CREATE OR REPLACE TEMP TABLE _trace_counter_spans AS
SELECT uuid, start_ns, value, if(lead(start_ns) OVER along <= end_ns, NULL, end_ns) AS drop_ns
FROM _trace_counters JOIN _trace_tracks USING (row_id, counter)
WINDOW along AS (PARTITION BY uuid ORDER BY turn, source_id DESC, pass DESC)
QUALIFY lead(turn) OVER along IS DISTINCT FROM turn
ORDER BY uuid, turn;

CREATE OR REPLACE TEMP TABLE _trace_memory AS
SELECT uuid, (time_ns - origin_ns)::UBIGINT AS time_ns, bytes
FROM _viewer_memory
JOIN _trace_origins USING (run_id) JOIN _trace_tracks USING (run_id, owner, pool)
ORDER BY uuid, sequence;
