-- A report and its CSV have no timestamp in common, so a capture is known by what it measured.

-- As much of a value as every page prints: two decimals, in the unit that leaves it under 1,000.
CREATE MACRO _nsight_compute_scale(value) AS 1000 ** floor(log10(greatest(abs(value), 1)) / 3);
CREATE MACRO _nsight_compute_rounded(value) AS printf(
    '%.4e',
    printf('%.2f', value / _nsight_compute_scale(value))::DOUBLE * _nsight_compute_scale(value));

-- ncu prints cycles in full, whatever the units.
CREATE MACRO _nsight_compute_is_cycles(name) AS
    name IN ('gpc__cycles_elapsed.max', 'sm__cycles_active.avg');
CREATE MACRO _nsight_compute_is_duration(name) AS name = 'gpu__time_duration.sum';
CREATE MACRO _nsight_compute_is_clock(name) AS
    _nsight_compute_is_cycles(name) OR _nsight_compute_is_duration(name);

CREATE MACRO _nsight_compute_digest(name, value) AS md5_number_lower(concat_ws(
    ' ', name,
    if(_nsight_compute_is_cycles(name), printf('%.2f', value), _nsight_compute_rounded(value))));

CREATE MACRO _nsight_compute_key(process_id, name, value) AS
    to_hex(md5_number_lower(concat_ws(' ', process_id, _nsight_compute_digest(name, value))));

-- Every ingest loads the keys, so a report with more values has only durations and processes.
CREATE MACRO _nsight_compute_most_keys() AS 256;

-- The three clocks of a launch tell it from any other. A duration alone may recur, and without one
-- two runs may count exactly alike, even with one process id if each ran in a container.
CREATE VIEW _nsight_compute_evidence AS
WITH counters AS NOT MATERIALIZED (
    SELECT source_id, launch_index, name, value FROM nsight_compute_metrics
    WHERE isfinite(value) AND regexp_matches(name, '^\w+__\w+\.')
        AND NOT starts_with(name, 'profiler__')
),
contents AS (
    SELECT source_id, count(*) AS metrics,
           count(*) FILTER (_nsight_compute_is_clock(name)) = 3 AS has_clocks,
           bool_or(_nsight_compute_is_duration(name)) AS has_durations
    FROM (SELECT DISTINCT source_id, name FROM nsight_compute_metrics WHERE isfinite(value))
    GROUP BY source_id
),
files AS MATERIALIZED (
    SELECT source_id, contents.* EXCLUDE (source_id), creation_time,
           report.source_id IS NOT NULL AS is_report
    FROM contents FULL JOIN nsight_compute_reports AS report USING (source_id)
),
launches AS MATERIALIZED (
    SELECT source_id, launch_index, process_id, known,
           md5_number_lower(concat_ws(' ', process_id, digest)) AS digest,
           row_number() OVER (PARTITION BY source_id, process_id, kernel_name ORDER BY launch_index)
               AS place_in_kernel
    FROM (
        SELECT source_id, launch_index, count(*) AS known,
               sum(_nsight_compute_digest(name, value)) AS digest
        FROM counters JOIN files USING (source_id)
        WHERE _nsight_compute_is_clock(name) OR NOT has_clocks
        GROUP BY ALL
    ) JOIN nsight_compute_launches USING (source_id, launch_index)
),
wholes AS (
    SELECT source_id, md5(sum(launches.digest)::VARCHAR) AS whole,
           concat(whole, any_value(creation_time) FILTER (NOT has_durations)) AS capture
    FROM launches JOIN files USING (source_id)
    GROUP BY source_id
),
-- A page may have only some launches or metrics of its report, so a report has the parts of each
-- kind of page.
parts AS (
    SELECT source_id, list(DISTINCT part) AS parts
    FROM (
        SELECT source_id, to_hex(digest) AS part
        FROM launches JOIN files USING (source_id)
        WHERE has_clocks AND known = 3
        UNION ALL
        SELECT source_id, to_hex(md5_number_lower(
            concat_ws(' ', process_id, place_in_kernel, _nsight_compute_digest(name, value))))
        FROM counters JOIN launches USING (source_id, launch_index) JOIN files USING (source_id)
        WHERE has_durations AND (is_report OR NOT has_clocks)
            AND (_nsight_compute_is_duration(name) OR launch_index = 0
                 OR is_report AND NOT has_clocks AND place_in_kernel = 1)
        UNION ALL
        SELECT source_id, unnest([whole, capture])
        FROM wholes JOIN files USING (source_id)
        WHERE NOT has_durations
    )
    GROUP BY source_id
),
-- A page without the clocks that begins later, or has no durations, has too little to be matched.
-- It can only be suspected: by its first duration, or else by its first value or its process.
excerpts AS (
    SELECT source_id,
           [arg_min(_nsight_compute_key(process_id, name, value),
                    (launch_index, NOT _nsight_compute_is_duration(name), name))]
               || if(has_durations, [], [arg_min(concat(process_id), launch_index)]) AS excerpt_keys
    FROM counters JOIN launches USING (source_id, launch_index) JOIN files USING (source_id)
    WHERE NOT (is_report OR has_clocks) AND place_in_kernel = 1
    GROUP BY source_id, has_durations
),
reports AS (
    SELECT source_id, count(*) * any_value(metrics) <= _nsight_compute_most_keys() AS is_small,
           list(DISTINCT concat(process_id)) AS processes
    FROM launches JOIN files USING (source_id)
    WHERE is_report
    GROUP BY source_id
),
originals AS (
    SELECT source_id,
           list(DISTINCT _nsight_compute_key(process_id, name, value)) AS value_keys
    FROM counters JOIN launches USING (source_id, launch_index) JOIN reports USING (source_id)
    WHERE if(_nsight_compute_is_duration(name), launch_index > 0, is_small)
    GROUP BY source_id
)
SELECT source_id, if(capture IS NULL, NULL, [capture]) AS captures, list_sort(parts) AS parts,
       excerpt_keys,
       list_sort(list_concat(value_keys, if(is_small, [], processes))) AS original_keys,
       try(make_timestamp(creation_time::BIGINT * 1000000)) AS recorded_at,
       -- A report goes before any page, and of those the one with the most metrics.
       if(is_report, 255, floor(20 * ln(metrics))) AS detail
FROM files LEFT JOIN wholes USING (source_id) LEFT JOIN parts USING (source_id)
LEFT JOIN excerpts USING (source_id) LEFT JOIN reports USING (source_id)
LEFT JOIN originals USING (source_id);
