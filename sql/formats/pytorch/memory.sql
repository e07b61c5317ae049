-- PyTorch's part of memory_usage.

-- On ROCm, a kernel has the number of its HSA agent, among which are the CPUs and the GPUs that the
-- process cannot see. A memory event has PyTorch's own index, and no record pairs the two. But a
-- thread allocates a tensor and then launches the kernel that fills it. So an index and an agent
-- are one GPU if most such pairs that have either have both. Any other index has a NULL device.
CREATE VIEW _pytorch_hip_devices AS
WITH allocations AS MATERIALIZED (
    SELECT source_id, device_id, tid, ts_ns, bytes FROM pytorch_memory_events WHERE device_type <> 0
),
launches AS MATERIALIZED (
    SELECT source_id, tid, ts_ns, device
    FROM (SELECT *, _pytorch_link(correlation, external_id) AS link FROM pytorch_api_calls
          SEMI JOIN allocations USING (source_id) WHERE name LIKE 'hip%')
    JOIN (SELECT source_id, device, _pytorch_link(correlation, external_id) AS link
          FROM _pytorch_device_events('pytorch_kernels')) USING (source_id, link)
),
pairs AS (
    SELECT own.source_id, device_id, device
    FROM (FROM allocations WHERE bytes > 0) AS own ASOF JOIN launches AS next
        ON own.source_id = next.source_id AND own.tid = next.tid AND own.ts_ns <= next.ts_ns
    GROUP BY own.source_id, device_id, device
    QUALIFY 2 * count(*) > greatest(sum(count(*)) OVER (PARTITION BY own.source_id, device_id),
                                    sum(count(*)) OVER (PARTITION BY own.source_id, device))
)
SELECT source_id, device_id, device, true AS is_hip
FROM (SELECT DISTINCT source_id, device_id FROM allocations SEMI JOIN launches USING (source_id))
LEFT JOIN pairs USING (source_id, device_id);

-- The CPU's allocator keeps no cache. A GPU without a number is told by the names of its pools.
CREATE VIEW _pytorch_memory_usage AS
SELECT source_id, rank,
       CASE WHEN is_hip THEN hip.device WHEN device_type <> 0 THEN try_cast(device_id AS UINTEGER)
       END AS device,
       if(is_hip AND hip.device IS NULL, concat(kind, ' on cuda:', device_id), kind) AS pool,
       start_ns AS time_ns, if(kind = 'allocated', total_allocated, total_reserved) AS used_bytes,
       row_number() OVER (PARTITION BY source_id ORDER BY ts_ns, row_index) AS sequence
FROM _pytorch_events('pytorch_memory_events')
LEFT JOIN _pytorch_hip_devices AS hip USING (source_id, device_id)
CROSS JOIN (VALUES ('allocated'), ('reserved')) AS _(kind)
WHERE used_bytes IS NOT NULL AND (kind = 'allocated' OR device_type <> 0);
