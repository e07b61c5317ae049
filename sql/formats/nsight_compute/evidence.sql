-- As much of a value as every page prints: two decimals, in the unit that leaves it under 1,000.
CREATE MACRO _nsight_compute_scale(value) AS 1000 ** floor(log10(greatest(abs(value), 1)) / 3);
CREATE MACRO _nsight_compute_rounded(value) AS printf(
    '%.4e',
    printf('%.2f', value / _nsight_compute_scale(value))::DOUBLE * _nsight_compute_scale(value));

-- A report and its CSV have no timestamp in common. So a capture is known by the process, the cycles
-- and the duration of each launch. Without cycles, which no page scales, it takes all its counters.
CREATE VIEW _nsight_compute_evidence AS
WITH measured AS NOT MATERIALIZED (
    SELECT source_id, launch_index, name, value,
           name IN ('gpc__cycles_elapsed.max', 'sm__cycles_active.avg') AS is_cycles
    FROM nsight_compute_metrics
    WHERE isfinite(value)
),
sizes AS (
    SELECT source_id, count(DISTINCT name) AS metrics, bool_or(is_cycles) AS has_cycles
    FROM measured
    GROUP BY source_id
),
launches AS (
    SELECT source_id, launch_index, sum(md5_number_lower(concat_ws(
        ' ', name, if(is_cycles, printf('%.2f', value), _nsight_compute_rounded(value))))) AS digest
    FROM measured JOIN sizes USING (source_id)
    WHERE if(
        has_cycles, is_cycles OR name = 'gpu__time_duration.sum',
        regexp_matches(name, '^\w+__\w+\.') AND NOT starts_with(name, 'profiler__'))
    GROUP BY ALL
),
captures AS (
    SELECT source_id, [md5(sum(md5_number_lower(concat_ws(' ', process_id, digest)))::VARCHAR)]
               AS captures
    FROM launches JOIN nsight_compute_launches USING (source_id, launch_index)
    GROUP BY source_id
)
SELECT source_id, captures, try(make_timestamp(creation_time::BIGINT * 1000000)) AS recorded_at,
       -- A report goes before any page, and of those the one with the most metrics.
       if(report.source_id IS NULL, floor(20 * ln(metrics)), 255) AS detail
FROM sizes LEFT JOIN captures USING (source_id)
FULL JOIN nsight_compute_reports AS report USING (source_id);
