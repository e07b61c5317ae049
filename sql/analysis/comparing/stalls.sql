-- What single dispatches say of a run's time: how much of it may be stalls, and how it varies.

-- One row per run and kernel. Dispatches are set against those with the same grid.
--   stall_share: The part of its time by which the slowest tenth exceed the rest. That is at
--     least one, and up to three that took over twice the median.
--   warm_up_share: The part by which the first dispatch exceeds those.
--   jitter: The variance of its time, over its square, that its dispatches' spread implies.
--     The narrower quartile range measures that, as one grid may get work of two sizes.
-- Empty without: dispatches.
CREATE VIEW _kernel_stalls AS
WITH shapes AS (
    SELECT run_id, format, kernel, list_sort(list(duration_ns::DOUBLE)) AS times,
           _middle(times) AS median_ns,
           arg_min(duration_ns, (source_id, dispatch_id)) AS first_ns
    FROM _counted_dispatches
    WHERE duration_ns IS NOT NULL
    GROUP BY run_id, format, kernel, executor, grid_size
),
capped AS (
    SELECT run_id, format, kernel, len(times) AS n, list_sum(times) AS total_ns,
           len(list_filter(times[-3:], lambda time: time > 2 * median_ns)) AS far,
           greatest(1, n - greatest(1, n // 10, least(far, n // 3))) AS rest,
           coalesce(list_sum(times[rest + 1:]), 0) - (n - rest) * times[rest] AS excess_ns,
           greatest(0, first_ns - times[rest]) AS warm_up_ns,
           if(n < 5, 0, least(median_ns - times[(n + 3) // 4], times[(3 * n + 3) // 4] - median_ns))
               / 0.6745 AS deviation
    FROM shapes
)
SELECT run_id, format, kernel AS symbol, sum(excess_ns) / sum(total_ns) AS stall_share,
       sum(warm_up_ns) / sum(total_ns) AS warm_up_share,
       nullif(sum(n * deviation ** 2), 0) / sum(total_ns) ** 2 AS jitter
FROM capped
GROUP BY ALL
HAVING sum(total_ns) > 0;

-- One row per run with kernels or copies.
--   overlap_share: The part of their time that was beside earlier ones.
--   pause_ns: By how much the longest gap between them exceeds the next longest.
CREATE VIEW _run_gaps AS
WITH work AS (
    SELECT run_id, start_ns, end_ns FROM _spans WHERE activity IS NOT NULL AND end_ns > start_ns
),
followed AS (
    SELECT *, max(end_ns) OVER (PARTITION BY run_id ORDER BY start_ns, end_ns
                                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS busy_until_ns
    FROM work
)
SELECT run_id,
       sum(greatest(0, least(end_ns, coalesce(busy_until_ns, start_ns))::DOUBLE - start_ns))
           / sum(end_ns::DOUBLE - start_ns) AS overlap_share,
       max(greatest(0, start_ns::DOUBLE - busy_until_ns), 2) AS longest_gaps,
       longest_gaps[1] - longest_gaps[2] AS pause_ns
FROM followed
GROUP BY run_id;
