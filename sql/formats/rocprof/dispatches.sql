-- A kernel's name without the ending that rocprof v1 and v2 leave on it. The test in front spares
-- most names the regular expression.
CREATE MACRO _rocprof_kernel(name) AS CASE
    WHEN suffix(name, '.kd') OR suffix(name, '.kd]') OR suffix(name, '.kd)')
        THEN regexp_replace(name, '( \[clone \.kd\]| \(\.kd\)|\.kd)$', '')
    ELSE coalesce(name, 'unattributed')
END;

-- Each dispatch once: its first execution in its source.
CREATE VIEW _rocprof_first_executions AS
SELECT *, _rocprof_kernel(kernel_name) AS kernel,
       CASE WHEN start_timestamp > 0 AND end_timestamp >= start_timestamp
           THEN end_timestamp - start_timestamp END AS duration_ns
FROM rocprof_dispatches
WHERE execution = 1;

-- The dispatches of runs that have several sources. Nothing identifies a dispatch across passes,
-- so it is taken for the same only if id, kernel, grid and agent all agree.
CREATE VIEW _rocprof_matches AS
WITH passes AS (
    SELECT source_id, run_id, count(*) OVER (PARTITION BY run_id) AS passes
    FROM counted_sources
    WHERE format = 'rocprof'
    QUALIFY passes > 1
)
SELECT source_id, dispatch_id, kernel, passes,
       min(source_id) OVER same_dispatch AS first_source_id,
       count(*) OVER same_dispatch AS matched_passes
FROM _rocprof_first_executions JOIN passes USING (source_id)
WINDOW same_dispatch AS (PARTITION BY run_id, dispatch_id, kernel, grid_size, agent_id);

CREATE VIEW _rocprof_model_dispatches AS
SELECT source_id, dispatch_id, dispatch_id % 1_000_000_000_000 AS recorded_id, run.kernel,
       'device' AS executor, agent_id AS device, queue_id AS queue,
       if(duration_ns IS NULL, NULL, start_timestamp) AS start_ns,
       if(duration_ns IS NULL, NULL, end_timestamp) AS end_ns,
       duration_ns, coalesce(first_source_id, source_id) AS first_source_id
FROM _rocprof_first_executions AS run LEFT JOIN _rocprof_matches USING (source_id, dispatch_id);

-- One row per source and kernel that ran.
--   kernel: Its name, without a .kd ending.
--   dispatches: How often it ran. Further passes in the same file do not count.
--   total_ns: Its time over those; NULL if the source has no timestamps.
CREATE VIEW rocprof_kernels AS
SELECT source_id, kernel, kernel_id, any_value(mangled_name) AS mangled_name,
       max(run.vgpr_count) AS vgpr_count, max(run.accum_vgpr_count) AS accum_vgpr_count,
       max(run.sgpr_count) AS sgpr_count, count(*) AS dispatches, sum(duration_ns) AS total_ns
FROM _rocprof_first_executions AS run
LEFT JOIN (
    SELECT source_id, kernel_id, kernel_name, min(mangled_name) AS mangled_name
    FROM rocprof_kernel_symbols
    GROUP BY ALL
) USING (source_id, kernel_id, kernel_name)
GROUP BY source_id, kernel, kernel_id;

CREATE VIEW _rocprof_hotspots AS
SELECT source_id, kernel AS symbol, 'device_time' AS metric, 'ns' AS unit, sum(duration_ns) AS value
FROM _rocprof_model_dispatches
WHERE first_source_id = source_id AND duration_ns IS NOT NULL
GROUP BY ALL;

CREATE VIEW _rocprof_unmatched_dispatches AS
SELECT source_id, 'warning' AS severity, 'unmatched_dispatches' AS code,
       format(
           '{} of its dispatches are not in all {} passes with the same kernel, grid and agent; '
           || 'the first is {} ({})',
           count(*), passes, min(dispatch_id), arg_min(kernel, dispatch_id)) AS message
FROM _rocprof_matches
WHERE matched_passes < passes
GROUP BY source_id, passes;
