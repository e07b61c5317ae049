-- The tracks and events of a trace, from the tables of timed.sql. Its tracks make a tree:
--
--   source > device > queue N            slices
--                   > queue N counters > a track per counter
--                   > memory           > a track per kind of balance

CREATE OR REPLACE TEMP VIEW _trace_origins AS
SELECT source_id, if(getvariable('recorded_times'), 0, origin_ns)::HUGEINT AS origin_ns
FROM _viewer_time_spans;

CREATE OR REPLACE TEMP TABLE _trace_queues AS
SELECT row_number() OVER (ORDER BY source_id, device, executor, queue) AS queue_id, *
FROM (SELECT DISTINCT source_id, device, executor, queue FROM _viewer_dispatches WHERE is_timed);

-- Slices on one track must nest, and dispatches on one queue need not. So a queue has several
-- tracks of one name, its lanes, which Perfetto shows as one. If no dispatch is still running when
-- the n-th after it starts, then n lanes taken in turn never clash.
CREATE OR REPLACE TEMP TABLE _trace_dispatches AS
WITH queued AS (
    SELECT run.source_id, queue_id, dispatch_id, kernel,
           (start_ns - origin_ns)::UBIGINT AS start_ns, (end_ns - origin_ns)::UBIGINT AS end_ns
    FROM _viewer_dispatches AS run
    JOIN _trace_origins USING (source_id)
    JOIN _trace_queues AS known ON (known.source_id, known.device, known.executor, known.queue)
        IS NOT DISTINCT FROM (run.source_id, run.device, run.executor, run.queue)
    WHERE is_timed
),
counted AS (
    SELECT *, row_number() OVER (PARTITION BY queue_id ORDER BY start_ns, dispatch_id) AS turn,
           count(*) OVER (
               PARTITION BY queue_id ORDER BY start_ns
               RANGE BETWEEN CURRENT ROW AND greatest(end_ns - start_ns, 1) - 1 FOLLOWING) AS reach
    FROM queued
)
SELECT * EXCLUDE (reach), turn % max(reach) OVER (PARTITION BY queue_id) AS lane FROM counted;

-- A counter that several passes over a dispatch recorded has the value of the first.
CREATE OR REPLACE TEMP TABLE _trace_counters AS
SELECT queue_id, counter, turn, start_ns, end_ns, arg_min(value, coalesce(pass, 0)) AS value
FROM counter_values JOIN _trace_dispatches USING (source_id, dispatch_id)
-- The planner folds the first two cases, so that with '' no counter is read.
WHERE value IS NOT NULL AND CASE
    WHEN getvariable('counters') = '' THEN false
    WHEN getvariable('counters') = '*' THEN true
    ELSE matches_glob(counter, getvariable('counters'))
END
GROUP BY ALL;

-- A path is a track's name after those of its ancestors.
CREATE OR REPLACE TEMP TABLE _trace_tracks AS
WITH leaves AS (
    SELECT source_id, device, queue_id, lane, [_viewer_queue_name(executor, queue)] AS names
    FROM (SELECT DISTINCT queue_id, lane FROM _trace_dispatches) JOIN _trace_queues USING (queue_id)
    UNION ALL BY NAME
    SELECT source_id, device, queue_id, counter,
           [_viewer_queue_name(executor, queue) || ' counters', counter] AS names
    FROM (SELECT DISTINCT queue_id, counter FROM _trace_counters)
    JOIN _trace_queues USING (queue_id)
    UNION ALL BY NAME
    SELECT DISTINCT source_id, device, kind, ['memory', kind] AS names FROM _viewer_balances
),
placed AS (
    SELECT leaves.* EXCLUDE (names),
           [concat('source ', source_id, ': ', parse_filename(sources.path)),
            _viewer_device_name(device)] || names AS path
    FROM leaves JOIN sources USING (source_id)
),
tracks AS (
    FROM placed
    UNION ALL BY NAME
    SELECT source_id, path[:depth] AS path, min(device) AS device, min(queue_id) AS queue_id,
           true AS is_group
    FROM placed, range(1, len(path)) AS _(depth)
    GROUP BY 1, 2
),
numbered AS MATERIALIZED (
    SELECT *, row_number() OVER (ORDER BY source_id, path, lane) AS uuid,
           dense_rank() OVER (ORDER BY source_id, device, queue_id, path) AS rank
    FROM tracks
)
SELECT track.*, track.path[-1] AS name, parent.uuid AS parent_uuid,
       track.kind IS NOT NULL AS is_bytes, is_bytes OR track.counter IS NOT NULL AS is_counter
FROM numbered AS track LEFT JOIN numbered AS parent ON parent.path = track.path[:-2];

CREATE OR REPLACE TEMP TABLE _trace_names AS
SELECT kernel, row_number() OVER (ORDER BY kernel) AS iid FROM _trace_dispatches GROUP BY kernel;

CREATE OR REPLACE TEMP VIEW _trace_slices AS
SELECT uuid, iid, dispatch_id, start_ns, end_ns
FROM _trace_dispatches JOIN _trace_tracks USING (queue_id, lane) JOIN _trace_names USING (kernel)
ORDER BY queue_id, turn;

-- A counter holds its value while the dispatch runs. It then drops to 0, unless the next has begun.
CREATE OR REPLACE TEMP VIEW _trace_counter_spans AS
SELECT uuid, start_ns, value,
       if(lead(start_ns) OVER (PARTITION BY uuid ORDER BY turn) <= end_ns, NULL, end_ns) AS drop_ns
FROM _trace_counters JOIN _trace_tracks USING (queue_id, counter)
ORDER BY uuid, turn;

CREATE OR REPLACE TEMP VIEW _trace_balances AS
SELECT uuid, (time_ns - origin_ns)::UBIGINT AS time_ns, bytes
FROM _viewer_balances AS balance
JOIN _trace_origins USING (source_id)
JOIN _trace_tracks AS track ON (track.source_id, track.device, track.kind)
    IS NOT DISTINCT FROM (balance.source_id, balance.device, balance.kind)
ORDER BY uuid, row_index;
