-- The steps of a training or serving loop, and the ranks of a job.

-- One row per run, rank, step and device, with the work that any thread launched during the step,
-- whenever that work ran. A step that launched nothing has one row, without a device.
--   step: Its number, as the profiler counts.
--   host_time_ns: How long it took on the host.
CREATE VIEW step_times AS
WITH steps AS MATERIALIZED (
    SELECT run_id, rank, span_id AS step_id, step, start_ns, end_ns, duration_ns
    FROM _host_spans
    WHERE kind = 'range' AND step IS NOT NULL
),
calls AS (
    SELECT call.span_id AS origin_id, step_id
    FROM (FROM _host_spans WHERE kind = 'api' AND run_id IN (SELECT run_id FROM steps)) AS call
    ASOF JOIN steps ON call.run_id = steps.run_id
        AND coalesce(call.rank, 0) = coalesce(steps.rank, 0) AND call.start_ns >= steps.start_ns
    WHERE call.start_ns < steps.end_ns
),
work AS (
    SELECT _device_work.*, step_id AS part
    FROM _device_work JOIN _launches USING (span_id) JOIN calls USING (origin_id)
)
SELECT steps.run_id, steps.rank, step, duration_ns AS host_time_ns,
       timeline.* EXCLUDE (run_id, rank, part)
FROM steps LEFT JOIN _timelines('work') AS timeline ON part = step_id
ORDER BY steps.run_id, step, steps.rank, start_ns, device;

-- One row per run and rank, the slowest rank of each run first. A collective ends when the last
-- rank has joined it, so all take equally long, and the slowest is the one that waits least.
--   own_ns: span_ns less exposed_communication_ns: the time in which it did not wait for others.
--     Of a rank with several devices, the figures are those of the device with the most.
--   behind_ns: How much more that is than the median of the run's ranks.
--   is_slowest: Whether no rank of the run has more.
CREATE VIEW rank_times AS
WITH ranks AS (
    SELECT *, span_ns - exposed_communication_ns AS own_ns
    FROM gpu_timeline
    WHERE rank IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY run_id, rank ORDER BY own_ns DESC, device) = 1
)
SELECT run_id, rank, own_ns = max(own_ns) OVER one_run AS is_slowest, own_ns,
       (own_ns - median(own_ns) OVER one_run)::BIGINT AS behind_ns, compute_ns, idle_ns,
       exposed_copy_ns, exposed_communication_ns, span_ns, device
FROM ranks
WINDOW one_run AS (PARTITION BY run_id)
ORDER BY run_id, own_ns DESC, rank;
