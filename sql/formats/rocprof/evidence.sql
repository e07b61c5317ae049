CREATE MACRO _rocprof_sorted_text(names) AS array_to_string(list_sort(names), ' ');

-- What tells a file's run. Digests are stored, so they are made of MD5s, which no release changes.
CREATE VIEW _rocprof_evidence AS
WITH processes AS (
    SELECT source_id, min(start_timestamp) FILTER (start_timestamp > 0) AS began_ns,
           max(end_timestamp) FILTER (start_timestamp > 0) AS ended_ns,
           bit_xor(md5_number(concat_ws(' ', start_timestamp, end_timestamp))) AS times,
           _rocprof_sorted_text(list(DISTINCT _rocprof_kernel(kernel_name))) AS kernels,
           count(*) AS dispatches
    FROM rocprof_dispatches
    GROUP BY source_id, guid, process_id
),
counters AS (
    SELECT source_id, _rocprof_sorted_text(list(DISTINCT counter)) AS names,
           count(instances) > 0 AS detail
    FROM rocprof_readings
    GROUP BY source_id
)
SELECT source_id, min(began_ns) AS began_ns, max(ended_ns) AS ended_ns,
       list(md5(concat(times, kernels, names))) FILTER (began_ns IS NOT NULL) AS captures,
       any_value(detail)::UTINYINT AS detail,
       bit_xor(md5_number(concat(dispatches, kernels)))::VARCHAR AS launches
FROM processes LEFT JOIN counters USING (source_id)
GROUP BY source_id;
