-- rocprofv3's CSV gives the LDS that a kernel declares, in whole blocks of 512 bytes.
CREATE MACRO _rocprof_lds_blocks(size) AS try((size + 511) // 512 * 512);

-- Each execution of a dispatch once, with its sizes as a CSV of counters has them.
CREATE VIEW _rocprof_executions AS
SELECT * EXCLUDE (is_repeat, is_later_pass) REPLACE (
           coalesce(grid_size, _rocprof_volume(grid_size_x, grid_size_y, grid_size_z)) AS grid_size,
           coalesce(
               workgroup_size,
               _rocprof_volume(workgroup_size_x, workgroup_size_y, workgroup_size_z)
           ) AS workgroup_size,
           coalesce(
               lds_block_size, _rocprof_lds_blocks(coalesce(static_lds_size, group_segment_size))
           ) AS lds_block_size)
FROM _rocprof_records
WHERE NOT is_repeat;

-- One row per execution of a dispatch. A file that holds several passes has several of each.
--   unique_id: Its dispatch_id in dispatches and counter_values: the id in the file, plus 10^12 for
--     each other process or kernel that had it before.
--   execution: Counts a dispatch's rows in this file, from 1.
--   lds_block_size: Local data share per workgroup, as rocprofv3's CSV gives it: static_lds_size,
--     rounded up to 512. Unit: bytes.
CREATE VIEW rocprof_dispatches AS
SELECT source_id, dispatch_id, execution, * EXCLUDE (source_id, dispatch_id, execution, device)
FROM _rocprof_executions;

-- Omniperf 1.0 left its passes with a stale start, long before the kernel was queued.
CREATE MACRO _rocprof_is_stale(queued, start, "end") AS
    CASE WHEN queued <= "end" THEN queued::HUGEINT - start > 1_000_000 ELSE false END;

-- Each dispatch once: its first execution in its source.
CREATE VIEW _rocprof_first_executions AS
SELECT *, _rocprof_kernel(kernel_name) AS kernel,
       if(_rocprof_is_stale(dispatch_timestamp, start_timestamp, end_timestamp),
          NULL, _rocprof_duration(start_timestamp, end_timestamp)) AS duration_ns
FROM _rocprof_executions
WHERE execution = 1;

-- The sources of kernels, in the runs that have several.
CREATE VIEW _rocprof_passes AS
SELECT source_id, run_id, precedence, has_counters, ran_with_counters,
       sum(has_counters::INTEGER) OVER run AS passes,
       bool_or(is_merged) OVER run AND NOT is_merged AS is_timed_elsewhere
FROM _rocprof_sources
WHERE has_kernels
WINDOW run AS (PARTITION BY run_id)
QUALIFY count(*) OVER run > 1;

-- Nothing identifies a dispatch across passes, so it is taken for the same only if id, kernel, grid
-- and agent all agree. Where a trace was taken together with counters, the counter file is the
-- first source, so that the time is marked as measured under counters.
CREATE VIEW _rocprof_matches AS
SELECT source_id, unique_id, kernel, passes, has_counters, is_timed_elsewhere,
       arg_min(source_id, (is_timed_elsewhere, ran_with_counters AND NOT has_counters, precedence))
           OVER same_dispatch AS first_source_id,
       sum(has_counters::INTEGER) OVER same_dispatch AS matched_passes
FROM _rocprof_first_executions JOIN _rocprof_passes USING (source_id)
WINDOW same_dispatch AS (PARTITION BY run_id, unique_id, kernel, grid_size, device);

CREATE VIEW _rocprof_counter_sources AS
SELECT source_id, true AS has_counters FROM rocprof_contents
WHERE category = 'COUNTER_COLLECTION'
GROUP BY source_id;

-- A workload's own trace, as of its PC sampling, adds no dispatches to those of its passes.
CREATE VIEW _rocprof_model_dispatches AS
WITH executions AS (
    SELECT run.* REPLACE (if(is_timed_elsewhere, NULL, duration_ns) AS duration_ns), first_source_id
    FROM _rocprof_first_executions AS run LEFT JOIN _rocprof_matches USING (source_id, unique_id)
    WHERE (is_timed_elsewhere AND NOT has_counters AND first_source_id = source_id) IS NOT TRUE
)
SELECT source_id, unique_id AS dispatch_id, executions.dispatch_id AS recorded_id, kernel,
       'device' AS executor, device, queue_id AS queue,
       if(duration_ns IS NULL, NULL, start_timestamp) AS start_ns,
       if(duration_ns IS NULL, NULL, end_timestamp) AS end_ns,
       duration_ns, coalesce(first_source_id, source_id) AS first_source_id,
       grid_size, workgroup_size,
       vgpr_count + coalesce(accum_vgpr_count, 0)::UBIGINT AS vector_registers,
       sgpr_count AS scalar_registers, lds_block_size AS shared_memory_bytes,
       scratch_size AS scratch_bytes, coalesce(has_counters, false) AS has_counters
FROM executions LEFT JOIN _rocprof_counter_sources USING (source_id);

-- The dispatches of each source, as if it were the only one of its run.
CREATE VIEW _rocprof_own_dispatches AS
SELECT source_id, source_id AS first_source_id, kernel, duration_ns, false AS has_counters,
       if(duration_ns IS NULL, NULL, start_timestamp) AS start_ns,
       if(duration_ns IS NULL, NULL, end_timestamp) AS end_ns
FROM _rocprof_first_executions;

-- Which of a pass's dispatches count depends on the other passes, so their sums cannot be stored.
CREATE VIEW _rocprof_kernel_sums AS
WITH passes AS MATERIALIZED (SELECT source_id FROM _rocprof_passes),
of_passes AS (FROM _rocprof_model_dispatches SEMI JOIN passes USING (source_id))
SELECT times.*, coalesce(has_counters, false) AS has_counters
FROM _stored_kernel_sums('rocprof_kernel_times') AS times
ANTI JOIN passes USING (source_id)
LEFT JOIN _rocprof_counter_sources USING (source_id)
UNION ALL
FROM _sum_kernels('of_passes');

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
