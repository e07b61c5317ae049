CREATE MACRO _nsight_systems_pid(global_id) AS global_id >> 24 & '0xffffff'::BIGINT;
CREATE MACRO _nsight_systems_tid(global_id) AS global_id & '0xffffff'::BIGINT;

-- NULL for what never ended.
CREATE MACRO _nsight_systems_duration(start_ns, end_ns) AS
    if(end_ns >= start_ns, try(end_ns - start_ns), NULL);

-- A GPU keeps the number that CUDA gives it, if all processes agree on that. Where each has its own
-- CUDA_VISIBLE_DEVICES they do not, and it has its number on the machine.
CREATE VIEW _nsight_systems_device_numbers AS
WITH known AS (
    SELECT source_id, pid, cudaId, min(gpuId) AS gpuId FROM nsight_systems_cuda_devices GROUP BY ALL
),
agreement AS (
    SELECT source_id,
           count(DISTINCT (cudaId, gpuId)) = least(count(DISTINCT cudaId), count(DISTINCT gpuId))
               AS is_agreed
    FROM known
    GROUP BY source_id
)
SELECT source_id, pid, cudaId AS deviceId, gpuId, if(is_agreed, cudaId, gpuId) AS device
FROM known JOIN agreement USING (source_id);

-- The rows of a table of GPU work, with times and devices as the models have them.
CREATE MACRO _nsight_systems_work(work_table) AS TABLE
SELECT work.*, start AS start_ns, _nsight_systems_duration(start, "end") AS duration_ns,
       coalesce(device, work.deviceId) AS device, streamId AS queue
FROM query_table(work_table) AS work LEFT JOIN _nsight_systems_device_numbers AS number
    ON number.source_id = work.source_id AND number.deviceId = work.deviceId
    AND number.pid = _nsight_systems_pid(globalPid);

-- A graph that was traced whole stands for its kernels, which have no rows.
CREATE VIEW _nsight_systems_dispatches AS
SELECT *, source_id AS first_source_id, row_index AS dispatch_id, correlationId AS recorded_id,
       'device' AS executor, start_ns + duration_ns AS end_ns, false AS has_counters
FROM (
    SELECT source_id, row_index, correlationId, start_ns, duration_ns, device, queue,
           'CUDA_KERNEL' AS category, coalesce(demangledName, shortName, '[unknown]') AS kernel,
           try(blockX::UBIGINT * blockY * blockZ) AS workgroup_size,
           try(workgroup_size * gridX * gridY * gridZ) AS grid_size,
           registersPerThread AS vector_registers, localMemoryPerThread AS scratch_bytes,
           staticSharedMemory::UBIGINT + dynamicSharedMemory AS shared_memory_bytes
    FROM _nsight_systems_work('nsight_systems_kernels')
    UNION ALL BY NAME
    SELECT source_id, row_index, correlationId, start_ns, duration_ns, device, queue,
           'CUDA_GRAPH' AS category, concat('[CUDA graph ', graphId, ']') AS kernel
    FROM _nsight_systems_work('nsight_systems_graphs')
);

CREATE VIEW _nsight_systems_kernel_sums AS
SELECT *, false AS has_counters FROM _stored_kernel_sums('nsight_systems_kernel_times');

CREATE VIEW _nsight_systems_devices AS
WITH used AS (SELECT DISTINCT source_id, device FROM _nsight_systems_dispatches),
numbers AS (SELECT DISTINCT source_id, device, gpuId FROM _nsight_systems_device_numbers)
SELECT used.source_id, used.device, min(name) AS product,
       coalesce(min('sm_' || computeMajor || computeMinor), 'nvidia') AS arch
FROM used LEFT JOIN numbers USING (source_id, device)
LEFT JOIN nsight_systems_gpus AS gpu
    ON gpu.source_id = used.source_id AND gpu.id = coalesce(gpuId, used.device)
GROUP BY used.source_id, used.device;

CREATE VIEW _nsight_systems_hotspots AS FROM _kernel_hotspots('_nsight_systems_kernel_sums');
