-- Memory in use, from timed.sql. A line with too many points keeps the extremes and the last of
-- each step, so no peak is lost.
CREATE OR REPLACE TEMP TABLE _page_memory AS
WITH changes AS (
    SELECT run_id, owner, pool, sequence, bytes, time_ns::HUGEINT - origin_ns AS since_ns,
           span_ns // getvariable('memory_steps') + 1 AS step_ns,
           count(*) OVER (PARTITION BY run_id, owner, pool) AS changes
    FROM _viewer_memory JOIN _viewer_runs USING (run_id)
),
kept AS (
    FROM changes
    WINDOW step AS (PARTITION BY run_id, owner, pool, since_ns // step_ns)
    QUALIFY changes <= 3 * getvariable('memory_steps') OR sequence IN (
        arg_min(sequence, (bytes, sequence)) OVER step,
        arg_max(sequence, (bytes, sequence)) OVER step,
        arg_max(sequence, (since_ns, sequence)) OVER step)
),
lines AS (
    SELECT run_id, owner, pool, step_ns, changes, count(*) AS points, {
        name: concat(_viewer_device_name(owner), ', ', pool),
        peak_bytes: max(bytes),
        times_ns: list(since_ns ORDER BY since_ns, sequence),
        bytes: list(bytes ORDER BY since_ns, sequence)
    } AS line
    FROM kept
    GROUP BY run_id, owner, pool, step_ns, changes
)
SELECT run_id, title, cut_short, span_ns, step_ns, sum(changes) AS changes, sum(points) AS points,
       list(line ORDER BY owner, pool) AS lines
FROM lines JOIN _page_timed_runs USING (run_id)
GROUP BY ALL
ORDER BY run_id DESC;
