-- The product of a grid's or a block's three sizes, which are a JSON list.
CREATE MACRO _pytorch_volume(sizes) AS
    try(list_reduce(sizes::UBIGINT[], lambda product, size: product * size));

-- hipExtModuleLaunchKernel takes its grid in work-items, and other calls take it in blocks.
CREATE VIEW _pytorch_dispatches AS
SELECT kernel.source_id, kernel.source_id AS first_source_id, row_index AS dispatch_id,
       try_cast(correlation AS UBIGINT) AS recorded_id, name AS kernel, executor, device, queue,
       start_ns, try(start_ns + duration_ns) AS end_ns, duration_ns,
       _pytorch_volume(block) AS workgroup_size,
       try(_pytorch_volume(grid) * if(counts_work_items, 1, workgroup_size)) AS grid_size,
       registers_per_thread AS vector_registers, shared_memory AS shared_memory_bytes,
       false AS has_counters
FROM _pytorch_device_events('pytorch_kernels') AS kernel
LEFT JOIN (
    SELECT source_id, link, bool_or(true) AS counts_work_items FROM _pytorch_linked_calls
    WHERE name LIKE 'hipExtModuleLaunch%' OR name LIKE 'hipHccModuleLaunch%'
    GROUP BY source_id, link
) AS call ON call.source_id = kernel.source_id AND link = _pytorch_link(correlation, external_id);

CREATE VIEW _pytorch_kernel_sums AS
SELECT *, false AS has_counters FROM _stored_kernel_sums('pytorch_kernel_times');

-- ROCm's kernels number their device among all HSA agents, the CPUs too, and deviceProperties does
-- not. So a GPU is known there only if all are alike. Its gfx number is not in the trace.
CREATE VIEW _pytorch_dispatch_devices AS
WITH used AS (SELECT DISTINCT source_id, device FROM _pytorch_device_events('pytorch_kernels')),
listed AS (
    SELECT *, hip_runtime_version IS NOT NULL OR regexp_matches(name, 'AMD|Radeon') AS is_amd
    FROM pytorch_devices JOIN pytorch_traces USING (source_id)
)
SELECT source_id, device, min(name) AS product,
       min(if(is_amd, NULL, 'sm_' || compute_major || compute_minor)) AS arch
FROM used JOIN listed USING (source_id)
WHERE is_amd OR id = device
GROUP BY source_id, device
HAVING min(name) = max(name);

CREATE VIEW _pytorch_hotspots AS FROM _kernel_hotspots('_pytorch_kernel_sums');
