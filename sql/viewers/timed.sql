-- What happens in time, kept in tables because several queries read each.

-- A span's track is its thread, or its queue. What only encloses a queue's work has its own.
CREATE OR REPLACE TEMP VIEW _viewer_tracked AS
SELECT run_id, source_id, span_id, kind, category, name, dispatch_id, size_bytes, start_ns, end_ns,
       activity,
       {on_device: executor IS NOT NULL, rank: rank, device: device, pid: pid, tid: tid,
        executor: executor, is_copy: queue IS NULL AND kind = 'copy', queue: queue,
        is_around_work: executor IS NOT NULL AND kind NOT IN ('kernel', 'copy')} AS track
FROM _spans
WHERE end_ns IS NOT NULL;

-- A series is the spans of one name on one track. Its text is kept once, and not with every span.
CREATE OR REPLACE TEMP TABLE _viewer_series AS
SELECT row_number() OVER ()::UINTEGER AS series_id, run_id, source_id, kind, category, name,
       activity, track, count(*) AS spans, sum(end_ns - start_ns) AS total_ns,
       min(start_ns) AS first_ns, max(end_ns) AS last_ns
FROM _viewer_tracked
GROUP BY run_id, source_id, kind, category, name, activity, track;

CREATE OR REPLACE TEMP TABLE _viewer_spans AS
SELECT series_id, span_id, dispatch_id, size_bytes, start_ns, end_ns
FROM _viewer_tracked AS span LEFT JOIN _viewer_series AS series
    ON span.source_id = series.source_id AND span.track = series.track AND span.kind = series.kind
    AND span.category IS NOT DISTINCT FROM series.category
    AND span.name IS NOT DISTINCT FROM series.name
    AND span.activity IS NOT DISTINCT FROM series.activity;

CREATE OR REPLACE TEMP TABLE _viewer_memory AS
SELECT run_id, source_id, {rank: rank, device: device} AS owner, pool, time_ns, sequence,
       used_bytes::DOUBLE AS bytes
FROM memory_usage JOIN sources USING (source_id);

-- One row per run that has either: when its first event is, and how long until its last. It goes
-- by the name of the file that has its kernels.
CREATE OR REPLACE TEMP TABLE _viewer_runs AS
WITH events AS (
    SELECT run_id, source_id, kind = 'kernel' AS is_kernel, first_ns, last_ns FROM _viewer_series
    UNION ALL
    SELECT run_id, source_id, false, time_ns, time_ns FROM _viewer_memory
),
extents AS (
    SELECT run_id, min(first_ns) AS origin_ns, max(last_ns)::HUGEINT - origin_ns AS span_ns,
           arg_min(source_id, (NOT is_kernel, source_id)) AS source_id,
           min(source_id) < max(source_id) AS has_several
    FROM events
    GROUP BY run_id
)
SELECT run_id, origin_ns, span_ns, parse_filename(path) AS file,
       concat(if(has_several, 'run ' || run_id, 'source ' || source_id), ': ', file) AS title
FROM extents JOIN sources USING (run_id, source_id);

CREATE OR REPLACE TEMP MACRO _viewer_device_name(owner) AS
    concat('rank ' || owner.rank || ', ', coalesce('device ' || owner.device, 'host'));

CREATE OR REPLACE TEMP MACRO _viewer_group_name(track) AS CASE
    WHEN track.on_device OR track.pid IS NULL THEN _viewer_device_name(track)
    ELSE concat('rank ' || track.rank || ', ', 'process ', track.pid)
END;

CREATE OR REPLACE TEMP MACRO _viewer_track_name(track) AS CASE
    WHEN NOT track.on_device THEN coalesce('thread ' || track.tid, 'any thread')
    WHEN track.is_copy THEN 'copies'
    ELSE concat('queue ', coalesce(track.queue::VARCHAR, '?'),
                if(track.executor = 'host', ' (host)', ''),
                if(track.is_around_work, ' operations', ''))
END;
