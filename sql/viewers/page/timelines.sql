-- Every span of the runs that are drawn, as numbers, from timed.sql.

CREATE OR REPLACE TEMP VIEW _page_timed_runs AS
SELECT run_id, origin_ns, span_ns, cut_short,
       _page_title('run', run_id, timed.file, labels) AS title
FROM _viewer_runs AS timed JOIN _page_runs USING (run_id);

-- Kernels and copies have a lane for each queue, and the host's spans one for each thread and
-- category.
CREATE OR REPLACE TEMP VIEW _page_laned_series AS
SELECT * EXCLUDE (track) REPLACE (coalesce(name, '') AS name),
       {track: track, category: if(track.on_device, NULL, category)} AS lane
FROM _viewer_series;

CREATE OR REPLACE TEMP TABLE _page_lanes AS
SELECT run_id, lane,
       row_number() OVER (PARTITION BY run_id ORDER BY lane.track.rank, lane) - 1 AS lane_id,
       sum(spans) AS spans, sum(if(kind = 'kernel', spans, 0)) AS kernels,
       concat('rank ' || lane.track.rank || ', ',
              if(lane.track.on_device, coalesce('device ' || lane.track.device, 'host') || ', ',
                 'process ' || lane.track.pid || ', '),
              _viewer_track_name(lane.track), ', ' || lane.category) AS name,
       lane.track.on_device AND NOT lane.track.is_around_work AS is_work,
       if(is_work AND lane.track.device IS NOT NULL, _viewer_device_name(lane.track), NULL)
           AS device
FROM _page_laned_series
GROUP BY run_id, lane;

-- Ids count from 0, and from the kernel or copy that took longest in all.
CREATE OR REPLACE TEMP TABLE _page_names AS
SELECT run_id, name, sum(total_ns) FILTER (kind IN ('kernel', 'copy')) AS work_ns,
       row_number() OVER (PARTITION BY run_id ORDER BY work_ns DESC NULLS LAST, name) - 1 AS name_id
FROM _page_laned_series
GROUP BY run_id, name;

CREATE OR REPLACE TEMP TABLE _page_numbered_series AS
SELECT series_id, run_id, lane_id::INTEGER AS lane_id, name_id::INTEGER AS name_id, origin_ns
FROM _page_laned_series
JOIN (SELECT run_id, lane, lane_id FROM _page_lanes) USING (run_id, lane)
JOIN _page_names USING (run_id, name) JOIN _viewer_runs USING (run_id);

CREATE OR REPLACE TEMP VIEW _page_numbered_spans AS
SELECT run_id, span_id, lane_id, name_id,
       (start_ns::HUGEINT - origin_ns)::BIGINT AS start_ns, end_ns - start_ns AS duration_ns,
       -- The page's numbers are doubles.
       if(dispatch_id < 2 ** 52, dispatch_id::BIGINT, -1) AS dispatch_id
FROM _viewer_spans JOIN _page_numbered_series USING (series_id);

CREATE OR REPLACE TEMP TABLE _page_launches AS
SELECT launch.span_id, call.lane_id AS call_lane, call.start_ns AS call_ns
FROM _launches AS launch JOIN _page_numbered_spans AS call ON call.span_id = origin_id
WHERE is_call;

-- Of nested spans that start together, the outer comes first.
CREATE OR REPLACE TEMP TABLE _page_spans AS
SELECT run_id, name_id, start_ns, duration_ns, dispatch_id, coalesce(call_lane, -1) AS call_lane,
       coalesce(call_ns, 0) AS call_ns
FROM _page_numbered_spans LEFT JOIN _page_launches USING (span_id)
ORDER BY run_id, lane_id, start_ns, duration_ns DESC, span_id DESC;

DROP TABLE _page_launches;

-- The rows of gpu_timeline, without reading the spans again.
CREATE OR REPLACE TEMP TABLE _page_devices AS
WITH work AS (
    SELECT run_id, track.rank, 0 AS part, track.device, kind, activity, start_ns, end_ns
    FROM _viewer_spans JOIN _viewer_series USING (series_id)
    WHERE activity IS NOT NULL AND track.device IS NOT NULL
)
SELECT run_id, _viewer_device_name(timeline) AS name, span_ns, idle_ns, rank, device
FROM _timelines('work') AS timeline
WHERE span_ns > 0;

CREATE OR REPLACE TEMP VIEW _page_timelines AS
WITH lanes AS (
    SELECT run_id, sum(kernels) AS kernels,
           list({name: name, spans: spans, is_work: is_work, device: device} ORDER BY lane_id)
               AS lanes
    FROM _page_lanes
    GROUP BY run_id
),
names AS (
    SELECT run_id, list(name ORDER BY name_id) AS names, count(work_ns) AS work_names
    FROM _page_names
    GROUP BY run_id
),
devices AS (
    SELECT run_id, list({name: name, span_ns: span_ns, idle_ns: idle_ns} ORDER BY rank, device)
               AS devices
    FROM _page_devices
    GROUP BY run_id
)
SELECT * REPLACE (coalesce(devices, []) AS devices)
FROM _page_timed_runs JOIN lanes USING (run_id) JOIN names USING (run_id)
LEFT JOIN devices USING (run_id) LEFT JOIN _page_dispatch_runs USING (run_id)
ORDER BY run_id DESC;
