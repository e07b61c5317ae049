-- What each source holds, so that neither the rules of runs nor a query need scan its records to
-- tell how it relates to the others of its run.

-- The categories of rocprofv3's domain statistics: HIP_API for HIP_RUNTIME_API_EXT, say.
-- The first two cases spare nearly every call the splitting.
CREATE MACRO _rocprof_api_category(domain) AS CASE
    WHEN prefix(domain, 'HIP_') THEN 'HIP_API'
    WHEN prefix(domain, 'HSA_') THEN 'HSA_API'
    ELSE upper(split_part(domain, '_', 1)) || '_API'
END;
CREATE MACRO _rocprof_allocation_category(operation) AS
    if(operation ILIKE 'SCRATCH%', 'SCRATCH_MEMORY', 'MEMORY_ALLOCATION');

-- A record that the profiler could not time has zeros.
CREATE MACRO _rocprof_duration(start, "end") AS
    CASE WHEN start > 0 AND "end" >= start THEN "end" - start END;

CREATE VIEW _rocprof_timed_records AS
SELECT source_id, guid, 'KERNEL_DISPATCH' AS category, kernel_name AS name, start_timestamp,
       end_timestamp
FROM _rocprof_records
WHERE (execution = 1 OR is_later_pass) AND NOT is_repeat
UNION ALL
SELECT source_id, guid, _rocprof_api_category(domain), function, start_timestamp, end_timestamp
FROM rocprof_regions
UNION ALL
SELECT source_id, guid, 'MEMORY_COPY', direction, start_timestamp, end_timestamp
FROM rocprof_memory_copies
UNION ALL
SELECT source_id, guid, _rocprof_allocation_category(operation), operation, start_timestamp,
       end_timestamp
FROM rocprof_memory_allocations
UNION ALL
SELECT source_id, guid, 'PC_SAMPLING', NULL, sample_timestamp, sample_timestamp
FROM rocprof_pc_samples;

-- The rows of rocprof_contents. Digests are stored, so they are MD5s, which no release changes.
CREATE VIEW _rocprof_contents AS
SELECT source_id, category, count(*) AS records,
       sum(_rocprof_duration(start_timestamp, end_timestamp)) AS total_ns,
       min(nullif(start_timestamp, 0)) AS began_ns, max(nullif(end_timestamp, 0)) AS ended_ns,
       if(began_ns IS NULL, NULL,
          md5(concat_ws(' ', category, records, sum(start_timestamp), sum(end_timestamp))))
           AS digest
FROM _rocprof_timed_records
GROUP BY source_id, guid, category
UNION ALL BY NAME
SELECT source_id, 'COUNTER_COLLECTION' AS category, count(*) AS records
FROM rocprof_value_records
GROUP BY source_id;

-- See in_execution in recognition.py. A file that has no collection is whole.
CREATE MACRO _rocprof_execution(source_id, collection, slot) AS
    if(collection IS NULL, source_id::VARCHAR, collection || split_part(slot, '/', 1));

-- One row per source that counts and has records, with how it ranks for its run's times, from 1.
--
-- A rocprofiler-compute workload has the times of its pmc_perf.csv, which come from a run without
-- counters or are the means over its passes. Otherwise an execution without counters goes first,
-- as collecting them slows kernels and runs them one at a time.
CREATE VIEW _rocprof_sources AS
WITH contents AS (
    SELECT source_id, bool_or(category = 'KERNEL_DISPATCH') AS has_kernels,
           bool_or(category = 'COUNTER_COLLECTION') AS has_counters, list(category) AS categories,
           min(began_ns) AS began_ns, max(ended_ns) AS ended_ns
    FROM rocprof_contents
    GROUP BY source_id
),
members AS (
    SELECT contents.*, run_id, regexp_matches(path, '/pmc_perf\.csv(\.\w+)?$') AS is_merged,
           _rocprof_execution(source_id, collection, slot) AS execution_key,
           list((began_ns, ended_ns)) FILTER (has_counters) OVER (PARTITION BY run_id) AS counted
    FROM contents JOIN counted_sources USING (source_id) LEFT JOIN arrivals USING (source_id)
)
SELECT * EXCLUDE (counted),
       has_counters OR coalesce(list_bool_or(list_transform(
           counted, lambda pass: pass[1] <= ended_ns AND began_ns <= pass[2])), false)
           AS ran_with_counters,
       row_number() OVER (
           PARTITION BY run_id
           ORDER BY NOT has_kernels, NOT is_merged, began_ns IS NULL, ran_with_counters,
               has_counters, source_id
       ) AS precedence
FROM members;
