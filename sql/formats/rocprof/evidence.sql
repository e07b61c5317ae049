-- sysinfo.csv's date, such as "Thu 21 Mar 2024 04:16:46 PM  (CDT)", in UTC. Zones have only their
-- abbreviation there. One that is not listed, as it is rare or has several meanings, counts as UTC.
CREATE MACRO _rocprof_date(text) AS
    try_strptime(
        regexp_replace(regexp_extract(text, '^\w+,? +([^(]*[^( ])', 1), ' +', ' ', 'g'),
        ['%d %b %Y %I:%M:%S %p', '%d %b %Y %H:%M:%S', '%b %d %H:%M:%S %Y'])
    - to_hours(coalesce(
        MAP {
            'PST': -8, 'PDT': -7, 'MST': -7, 'MDT': -6, 'CDT': -5, 'EST': -5, 'EDT': -4, 'BST': 1,
            'CET': 1, 'CEST': 2, 'EET': 2, 'EEST': 3, 'AWST': 8, 'HKT': 8, 'JST': 9, 'KST': 9,
            'AEST': 10, 'AEDT': 11
        }[regexp_extract(text, '\((\w+)\)', 1)], 0));

-- For each process, its counters. A CSV rounds fractions, so only whole counts are added up.
CREATE VIEW _rocprof_counted AS
WITH processes AS (
    -- Numbers are quicker to group by than text.
    SELECT source_id, row_index, hash(_rocprof_process(guid, process_id)) AS process
    FROM rocprof_dispatch_records
),
sums AS (
    SELECT source_id, process, counter,
           sum(try_cast(value AS BIGINT)) AS total, count(instances) > 0 AS has_instances,
           max(abs(value - round(value))) < 0.001 AS is_whole
    FROM rocprof_value_records JOIN processes USING (source_id, row_index)
    GROUP BY ALL
)
SELECT source_id, process, bool_or(has_instances) AS has_instances,
       bit_xor(md5_number(concat_ws(' ', counter, if(is_whole, total, NULL)))) AS counts
FROM sums
GROUP BY ALL;

-- For each process, what ran and when. A counter CSV lacks the dispatches that were only traced,
-- and a database the times of replays, so those are no part of `times`.
CREATE VIEW _rocprof_launched AS
WITH kernels AS (
    SELECT source_id, hash(_rocprof_process(guid, process_id)) AS process, process_id, kernel_name,
           counted.row_index IS NOT NULL AS has_counters, count(*) AS dispatches,
           min(start_timestamp) FILTER (start_timestamp > 0) AS began_ns,
           max(end_timestamp) FILTER (start_timestamp > 0) AS ended_ns,
           sum(start_timestamp) AS starts, sum(end_timestamp) AS ends
    FROM _rocprof_records
    LEFT JOIN (SELECT DISTINCT source_id, row_index FROM rocprof_value_records) AS counted
        USING (source_id, row_index)
    WHERE execution = 1 AND NOT is_repeat
    GROUP BY ALL
),
digests AS (
    SELECT *, md5_number_lower(concat_ws(' ', _rocprof_kernel(kernel_name), dispatches)) AS launches,
           md5_number(concat_ws(' ', launches, starts, ends)) AS times
    FROM kernels
)
SELECT source_id, process, process_id, min(began_ns) AS began_ns, max(ended_ns) AS ended_ns,
       sum(launches) AS launches,
       coalesce(bit_xor(times) FILTER (has_counters), bit_xor(times)) AS times
FROM digests
GROUP BY ALL;

-- What tells a file's run. Digests are stored, so they are made of MD5s, which no release changes.
-- rocprofv3's own CSV has no guid, so a process is known by its id.
CREATE VIEW _rocprof_evidence AS
WITH captures AS (
    SELECT source_id, min(began_ns) AS began_ns, max(ended_ns) AS ended_ns,
           list(md5(concat_ws(' ', process_id, times, counts))) FILTER (began_ns IS NOT NULL)
               AS captures,
           bool_or(has_instances) AS has_instances, sum(launches)::VARCHAR AS launches
    FROM _rocprof_launched LEFT JOIN _rocprof_counted USING (source_id, process)
    GROUP BY source_id
),
systems AS (
    SELECT source_id, min(coalesce(properties ->> 'timestamp', properties ->> 'date')) AS date
    FROM rocprof_agents
    WHERE contains(properties, '"ip_blocks"')
    GROUP BY source_id
)
SELECT source_id, _rocprof_date(date) AS recorded_at, began_ns, ended_ns, captures, launches,
       CASE
           WHEN has_instances IS NOT TRUE THEN 0
           WHEN source_id IN (SELECT source_id FROM rocprof_counters WHERE len(dimensions) > 0) THEN 2
           ELSE 1
       END AS detail
FROM captures LEFT JOIN systems USING (source_id);
