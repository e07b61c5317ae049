-- The rows of _kernel_sums, from a table with the columns of dispatches.
CREATE MACRO _sum_kernels(dispatches) AS TABLE
SELECT source_id, kernel, count(*) AS dispatches, count(duration_ns) AS timed,
       sum(duration_ns) AS total_ns, min(start_ns) AS first_ns, max(end_ns) AS last_ns,
       bool_or(has_counters) AS has_counters
FROM query_table(dispatches)
WHERE first_source_id = source_id
GROUP BY ALL;

-- The same as rows to store; see kernel_times_table in models/counters.py.
CREATE MACRO _kernel_times(launches) AS TABLE
SELECT source_id, kernel, dispatches, timed,
       _high_word(total_ns) AS total_high, _low_word(total_ns) AS total_low,
       try_cast(first_ns AS BIGINT) AS first_ns, try_cast(last_ns AS BIGINT) AS last_ns
FROM _sum_kernels(launches);

-- The rows of _kernel_sums from such a table, without has_counters.
CREATE MACRO _stored_kernel_sums(kernel_times) AS TABLE
SELECT source_id, kernel, dispatches, timed, _from_words(total_high, total_low) AS total_ns,
       first_ns, last_ns
FROM query_table(kernel_times);

-- The rows of hotspots, from a table with the columns of _kernel_sums.
CREATE MACRO _kernel_hotspots(kernel_sums) AS TABLE
SELECT source_id, kernel AS symbol, 'device_time' AS metric, 'ns' AS unit, total_ns AS value
FROM query_table(kernel_sums)
WHERE timed > 0;
