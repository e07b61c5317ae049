-- Nsight Systems' part of spans. Names are those of `nsys stats`.

-- The labels of ENUM_CUDA_MEMCPY_OPER, which older exports lack.
CREATE MACRO _nsight_systems_copy_name(copy_kind) AS '[CUDA memcpy ' || coalesce([
    'Host-to-Device', 'Device-to-Host', 'Host-to-Array', 'Array-to-Host', 'Array-to-Array',
    'Array-to-Device', 'Device-to-Array', 'Device-to-Device', 'Host-to-Host', 'Peer-to-Peer',
    'Unified Host-to-Device', 'Unified Device-to-Host', 'Unified Device-to-Device'
][greatest(copy_kind, 0)], 'Unknown') || ']';

-- From ENUM_NSYS_EVENT_TYPE. The second of each pair is for events that were imported from text.
CREATE MACRO _nsight_systems_is_mark(type) AS type IN (34, 65);
CREATE MACRO _nsight_systems_is_range(type) AS type IN (59, 70) OR type IN (60, 71);
CREATE MACRO _nsight_systems_names_domain(type) AS type = 75;

-- As with the vendor, a range that was never closed lasts until the last NVTX event.
CREATE VIEW _nsight_systems_ranges AS
WITH domains AS (
    SELECT source_id, _nsight_systems_pid(globalTid) AS pid, domainId,
           arg_min(text, start) AS domain
    FROM nsight_systems_nvtx_events
    WHERE _nsight_systems_names_domain(eventType)
    GROUP BY ALL
),
endings AS (
    SELECT source_id, max(greatest(start, "end")) AS last_ns
    FROM nsight_systems_nvtx_events
    GROUP BY source_id
),
events AS (
    SELECT *, _nsight_systems_pid(globalTid) AS pid, _nsight_systems_is_mark(eventType) AS is_mark
    FROM nsight_systems_nvtx_events
    WHERE is_mark OR _nsight_systems_is_range(eventType)
)
SELECT source_id, row_index, if(is_mark, 'NVTX_MARK', 'NVTX_RANGE') AS category,
       concat(domain || ':', text) AS name, start AS start_ns,
       if(is_mark, 0, _nsight_systems_duration(start, coalesce("end", last_ns))) AS duration_ns,
       pid, if(endGlobalTid <> globalTid, NULL, _nsight_systems_tid(globalTid)) AS tid
FROM events JOIN endings USING (source_id) LEFT JOIN domains USING (source_id, pid, domainId);

CREATE VIEW _nsight_systems_spans AS
SELECT *, row_index AS span_index, if(kind IN ('kernel', 'copy'), 'device', NULL) AS executor
FROM (
    SELECT source_id, row_index, 'kernel' AS kind, category, kernel AS name, start_ns, duration_ns,
           device, queue, dispatch_id
    FROM _nsight_systems_dispatches
    UNION ALL BY NAME
    SELECT source_id, row_index, 'copy' AS kind, 'CUDA_MEMORY' AS category,
           _nsight_systems_copy_name(copyKind) AS name, start_ns, duration_ns, device, queue,
           bytes AS size_bytes, false AS is_fill
    FROM _nsight_systems_work('nsight_systems_memcpys')
    UNION ALL BY NAME
    SELECT source_id, row_index, 'copy' AS kind, 'CUDA_MEMORY' AS category, '[CUDA memset]' AS name,
           start_ns, duration_ns, device, queue, bytes AS size_bytes, true AS is_fill
    FROM _nsight_systems_work('nsight_systems_memsets')
    UNION ALL BY NAME
    -- The vendor takes off a version only if it has four digits.
    SELECT source_id, row_index, 'api' AS kind, 'CUDA_API' AS category,
           regexp_replace(name, '_v\d{4}$', '') AS name, start AS start_ns,
           _nsight_systems_duration(start, "end") AS duration_ns,
           _nsight_systems_pid(globalTid) AS pid, _nsight_systems_tid(globalTid) AS tid
    FROM nsight_systems_api_calls
    UNION ALL BY NAME
    SELECT *, 'range' AS kind FROM _nsight_systems_ranges
)
WHERE duration_ns IS NOT NULL;

-- Correlation ids are a process's own. A driver call may share one with the runtime call around
-- it, and all the nodes of a graph have that of its launch.
CREATE VIEW _nsight_systems_launches AS
WITH work AS (
    SELECT source_id, row_index, globalPid, correlationId FROM nsight_systems_kernels
    UNION ALL SELECT source_id, row_index, globalPid, correlationId FROM nsight_systems_graphs
    UNION ALL SELECT source_id, row_index, globalPid, correlationId FROM nsight_systems_memcpys
    UNION ALL SELECT source_id, row_index, globalPid, correlationId FROM nsight_systems_memsets
),
calls AS (
    SELECT source_id, globalTid - _nsight_systems_tid(globalTid) AS globalPid, correlationId,
           arg_min(row_index, start) AS origin_index
    FROM nsight_systems_api_calls
    WHERE correlationId > 0 AND "end" >= start
    GROUP BY ALL
)
SELECT source_id, row_index AS span_index, source_id AS origin_source_id, origin_index,
       true AS is_call
FROM work JOIN calls USING (source_id, globalPid, correlationId);
