-- AMD's part of spans. A run's timeline is that of one execution: the kernels of the source that
-- has its times, and what was traced with them.

-- Names say which execution a file is of. For one that was renamed, its times do.
CREATE VIEW _rocprof_timeline_sources AS
SELECT source_id, run_id, has_kernels
FROM (
    SELECT *, arg_min({execution_key: execution_key, categories: categories, began_ns: began_ns,
                       ended_ns: ended_ns}, precedence) OVER (PARTITION BY run_id) AS leader
    FROM _rocprof_sources
)
WHERE precedence = 1 OR NOT has_kernels AND (
    execution_key = leader.execution_key
    OR began_ns <= leader.ended_ns AND leader.began_ns <= ended_ns
        AND NOT list_has_any(categories, leader.categories));

CREATE VIEW _rocprof_timeline_kernels AS
FROM _rocprof_first_executions JOIN _rocprof_timeline_sources USING (source_id)
WHERE duration_ns IS NOT NULL;

-- ROCTx's other functions, which name things or pause the profiler, are calls like any.
-- Empty without: rocprof_regions.
CREATE VIEW _rocprof_timeline_regions AS
FROM (
    SELECT * REPLACE (nullif(thread_id, 0) AS thread_id), _rocprof_api_category(domain) AS category,
           if(NOT prefix(domain, 'H') AND domain ILIKE 'MARKER_CORE%', 'range', 'api') AS kind,
           _rocprof_duration(start_timestamp, end_timestamp) AS duration_ns
    FROM rocprof_regions ANTI JOIN _rocprof_later_passes USING (source_id, guid)
) JOIN _rocprof_timeline_sources USING (source_id)
WHERE duration_ns IS NOT NULL;

-- A copy is the work of the GPU that it involves, or of the one that receives it. rocprof v1 does
-- not always say which that is, and then it is the only one that ran kernels, if one did.
-- Empty without: rocprof_memory_copies.
CREATE VIEW _rocprof_timeline_copies AS
WITH lone_gpus AS (
    SELECT source_id, min(agent_id) AS lone_gpu
    FROM rocprof_dispatch_records SEMI JOIN rocprof_memory_copies USING (source_id)
    GROUP BY source_id
    HAVING lone_gpu = max(agent_id)
)
SELECT *, _rocprof_duration(start_timestamp, end_timestamp) AS duration_ns,
       CASE
           WHEN direction ILIKE '%HOST_TO_HOST' THEN NULL
           WHEN direction ILIKE '%DEVICE_TO_HOST' THEN coalesce(source_agent_id, lone_gpu)
           ELSE coalesce(destination_agent_id, lone_gpu)
       END AS device
FROM rocprof_memory_copies JOIN _rocprof_timeline_sources USING (source_id)
ANTI JOIN _rocprof_later_passes USING (source_id, guid)
LEFT JOIN lone_gpus USING (source_id)
WHERE duration_ns IS NOT NULL;

CREATE VIEW _rocprof_spans AS
SELECT source_id, row_index AS span_index, 'kernel' AS kind, 'KERNEL_DISPATCH' AS category,
       kernel AS name, start_timestamp AS start_ns, duration_ns, 'device' AS executor, device,
       queue_id AS queue, unique_id AS dispatch_id
FROM _rocprof_timeline_kernels
UNION ALL BY NAME
SELECT source_id, row_index AS span_index, 'copy' AS kind, 'MEMORY_COPY' AS category,
       direction AS name, start_timestamp AS start_ns, duration_ns, 'device' AS executor, device,
       size AS size_bytes, direction = 'FillBuffer' AS is_fill
FROM _rocprof_timeline_copies
UNION ALL BY NAME
SELECT source_id, row_index AS span_index, kind, category, function AS name,
       start_timestamp AS start_ns, duration_ns, process_id AS pid, thread_id AS tid
FROM _rocprof_timeline_regions;

CREATE MACRO _rocprof_may_be_equal(a, b) AS coalesce(a = b, true);

-- Work has the correlation id of the innermost region that was open at its launch. With HSA
-- tracing that is an HSA call, and the launch is the HIP call around it. rocprof v1's kernels have
-- no id, but the time at which they were queued.
CREATE VIEW _rocprof_launches AS
WITH work AS (
    SELECT run_id, source_id, row_index, guid, process_id, thread_id, correlation_id,
           dispatch_timestamp
    FROM _rocprof_timeline_kernels
    UNION ALL
    SELECT run_id, source_id, row_index, guid, process_id, thread_id, correlation_id, NULL
    FROM _rocprof_timeline_copies
),
correlated AS (
    SELECT work.run_id, work.source_id, work.row_index, region.kind,
           region.source_id AS region_source_id, region.row_index AS region_index,
           coalesce(region.process_id, work.process_id) AS process_id,
           coalesce(region.thread_id, work.thread_id) AS thread_id,
           if(region.category = 'HSA_API', region.start_timestamp, dispatch_timestamp) AS queued_ns
    FROM work LEFT JOIN _rocprof_timeline_regions AS region
        ON work.run_id = region.run_id AND nullif(work.correlation_id, 0) = region.correlation_id
        AND _rocprof_may_be_equal(work.guid, region.guid)
        AND _rocprof_may_be_equal(work.process_id, region.process_id)
        AND _rocprof_may_be_equal(work.thread_id, region.thread_id)
),
hip_calls AS (
    SELECT work.source_id, work.row_index, hip.source_id AS hip_source_id,
           hip.row_index AS hip_index
    FROM (FROM correlated WHERE queued_ns IS NOT NULL) AS work
    ASOF JOIN (FROM _rocprof_timeline_regions WHERE category = 'HIP_API') AS hip
        ON work.run_id = hip.run_id AND work.process_id = hip.process_id
        AND work.thread_id = hip.thread_id AND queued_ns >= hip.start_timestamp
    WHERE queued_ns <= hip.end_timestamp
)
SELECT source_id, row_index AS span_index,
       coalesce(hip_source_id, region_source_id) AS origin_source_id,
       coalesce(hip_index, region_index) AS origin_index,
       hip_index IS NOT NULL OR kind = 'api' AS is_call
FROM correlated LEFT JOIN hip_calls USING (source_id, row_index)
WHERE origin_index IS NOT NULL;

CREATE VIEW _rocprof_span_summaries AS
SELECT source_id,
       CASE
           WHEN category = 'KERNEL_DISPATCH' THEN 'kernel'
           WHEN category = 'MEMORY_COPY' THEN 'copy'
           WHEN category = 'MARKER_API' THEN 'range'
           WHEN category IN ('MEMORY_ALLOCATION', 'SCRATCH_MEMORY') THEN 'allocation'
           ELSE 'api'
       END AS kind,
       category, name, calls, total_ns, min_ns, max_ns, stddev_ns
FROM _rocprof_untraced_statistics
UNION ALL BY NAME
SELECT source_id, 'allocation' AS kind, _rocprof_allocation_category(operation) AS category,
       operation AS name, count(*) AS calls, sum(duration_ns) AS total_ns,
       median(duration_ns) AS median_ns, min(duration_ns) AS min_ns, max(duration_ns) AS max_ns,
       stddev_samp(duration_ns) AS stddev_ns
FROM (
    SELECT *, _rocprof_duration(start_timestamp, end_timestamp) AS duration_ns
    FROM rocprof_memory_allocations SEMI JOIN _rocprof_timeline_sources USING (source_id)
    ANTI JOIN _rocprof_later_passes USING (source_id, guid)
)
WHERE duration_ns IS NOT NULL
GROUP BY source_id, operation;
