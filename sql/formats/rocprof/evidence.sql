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
-- Empty without: rocprof_value_records.
CREATE VIEW _rocprof_counted AS
WITH records AS (
    SELECT source_id, row_index, _rocprof_process(guid, process_id) AS process
    FROM rocprof_dispatch_records
),
firsts AS (SELECT source_id, min(process) AS process FROM records GROUP BY source_id),
sums AS (
    -- Most files have one process, and then no value needs to look up its own.
    SELECT source_id, process, counter, sum(try_cast(value AS BIGINT)) AS total,
           max(abs(value - try_cast(value AS BIGINT))) < 0.001 AS is_whole
    FROM rocprof_value_records
    LEFT JOIN (FROM records ANTI JOIN firsts USING (source_id, process))
        USING (source_id, row_index)
    GROUP BY ALL
)
SELECT source_id, coalesce(sums.process, firsts.process) AS process,
       bit_xor(md5_number(concat_ws(' ', counter, if(is_whole, total, NULL)))) AS counts,
       bit_xor(md5_number_lower(counter)) AS names
FROM sums JOIN firsts USING (source_id)
GROUP BY ALL;

-- Sums of starts and of ends miss time that goes from one dispatch to another; a sum of these does
-- not. The low 31 bits keep the product within a BIGINT.
CREATE MACRO _rocprof_time_product(start, "end") AS (start & 2147483647) * ("end" & 2147483647);

-- For each process, what ran and when. A CSV lacks the dispatches that were only traced, and a
-- database the times of replays, so those are no part of `times`.
CREATE VIEW _rocprof_launched AS
WITH with_counters AS (
    -- Only the files that describe their counters can have traced dispatches too.
    SELECT DISTINCT source_id, row_index, true AS has_counters
    FROM rocprof_value_records SEMI JOIN rocprof_counters USING (source_id)
),
kernels AS (
    SELECT source_id, guid, process_id, kernel_name, has_counters, count(*) AS dispatches,
           min(start_timestamp) FILTER (start_timestamp > 0) AS began_ns,
           max(end_timestamp) FILTER (start_timestamp > 0) AS ended_ns,
           sum(start_timestamp) AS starts, sum(end_timestamp) AS ends,
           sum(_rocprof_time_product(start_timestamp, end_timestamp)) AS products
    FROM _rocprof_records LEFT JOIN with_counters USING (source_id, row_index)
    WHERE (execution = 1 OR is_later_pass) AND NOT is_repeat
    GROUP BY ALL
),
digests AS (
    SELECT source_id, _rocprof_process(guid, process_id) AS process, process_id, has_counters,
           min(began_ns) AS began_ns, max(ended_ns) AS ended_ns,
           sum(md5_number_lower(concat(_rocprof_kernel(kernel_name), ' ', dispatches))) AS launches,
           concat_ws(' ', sum(dispatches), sum(starts), sum(ends), sum(products)) AS times
    FROM kernels
    GROUP BY ALL
)
SELECT source_id, process, process_id, min(began_ns) AS began_ns, max(ended_ns) AS ended_ns,
       sum(launches) AS launches, arg_min(times, has_counters IS NULL) AS times
FROM digests
GROUP BY ALL;

CREATE MACRO _rocprof_totals(category, records, total_ns) AS
    md5(concat_ws(' ', category, records, total_ns::HUGEINT));

-- What tells a file's run. Digests are stored, so they are made of MD5s, which no release changes.
-- rocprofv3's own CSV has no guid, so a process is known by its id. Only without that do the names
-- of its kernels matter, as `rocpd convert` undoes --kernel-rename.
CREATE VIEW _rocprof_evidence AS
WITH captures AS (
    SELECT source_id, min(began_ns) AS began_ns, max(ended_ns) AS ended_ns,
           list(md5(concat_ws(' ', coalesce(process_id, launched.launches), times, counts)))
               FILTER (began_ns IS NOT NULL) AS captures,
           sum(launches)::VARCHAR AS launches, sum(DISTINCT names)::VARCHAR AS counters
    FROM _rocprof_launched AS launched LEFT JOIN _rocprof_counted USING (source_id, process)
    GROUP BY source_id
),
-- Each category of records has two parts: one that only this execution can have, and its count and
-- total time, which is all that a statistics file has of it.
parts AS (
    SELECT source_id, min(began_ns) AS began_ns, max(ended_ns) AS ended_ns,
           list_distinct(flatten(list([digest, _rocprof_totals(category, records, total_ns)])))
               AS parts,
           bool_or(category IN ('HIP_API', 'HSA_API') AND began_ns IS NOT NULL) AS spans_process
    FROM (
        FROM rocprof_contents WHERE digest IS NOT NULL
        UNION ALL BY NAME
        SELECT source_id, category, sum(calls) AS records, sum(total_duration_ns) AS total_ns
        FROM _rocprof_statistics
        GROUP BY ALL
    )
    GROUP BY source_id
),
-- A database has the instances and the other records that a CSV lacks, and JSON their coordinates
-- and PC samples too. Only JSON has symbols without a guid. Statistics by name say more than
-- those by category.
details AS (
    SELECT source_id, max(detail) AS detail
    FROM (
        SELECT source_id, if(dimensions IS NULL, 1, 2) AS detail FROM rocprof_counters
        UNION ALL
        SELECT source_id, if(guid IS NULL, 2, 1) FROM rocprof_kernel_symbols
        UNION ALL
        SELECT source_id, 1 FROM _rocprof_statistics WHERE name IS NOT NULL
        UNION ALL
        SELECT source_id, 1 FROM rocprof_contents
        WHERE category <> 'COUNTER_COLLECTION'
        GROUP BY source_id
        HAVING bool_or(category = 'KERNEL_DISPATCH') AND count(DISTINCT category) > 1
    )
    GROUP BY source_id
),
systems AS (
    SELECT source_id, min(coalesce(properties ->> 'timestamp', properties ->> 'date')) AS date
    FROM rocprof_agents
    WHERE contains(properties, '"ip_blocks"')
    GROUP BY source_id
)
SELECT source_id, _rocprof_date(date) AS recorded_at,
       coalesce(captures.began_ns, parts.began_ns) AS began_ns,
       coalesce(captures.ended_ns, parts.ended_ns) AS ended_ns,
       spans_process, list_sort(captures) AS captures, launches, counters,
       coalesce(detail, 0) AS detail,
       list_sort(parts || if(counters IS NULL, [], captures)) AS parts
FROM captures FULL JOIN parts USING (source_id)
LEFT JOIN details USING (source_id) LEFT JOIN systems USING (source_id);
