-- The metrics that describe a launch and its GPU, as columns.
CREATE VIEW _nsight_compute_attributes AS
FROM (
    SELECT source_id, launch_index, name, value FROM nsight_compute_metrics
    WHERE regexp_matches(name, '^(launch__|gpu__time|device__attribute_(device_i|compute_c))')
)
PIVOT (any_value(value) FOR name IN (
    'gpu__time_duration.sum' AS duration, 'launch__registers_per_thread' AS registers,
    'launch__shared_mem_per_block_static' AS static_bytes,
    'launch__shared_mem_per_block_dynamic' AS dynamic_bytes,
    'launch__block_size' AS threads, 'launch__grid_size' AS blocks,
    'device__attribute_device_index' AS device_index,
    'device__attribute_compute_capability_major' AS major,
    'device__attribute_compute_capability_minor' AS minor));

CREATE MACRO _nsight_compute_count(value) AS try_cast(value AS UBIGINT);
CREATE MACRO _nsight_compute_volume(size) AS try(size[1]::UBIGINT * size[2] * size[3]);

-- Launches are replayed one by one, so they have no place in time.
CREATE VIEW _nsight_compute_dispatches AS
SELECT source_id, source_id AS first_source_id, launch_index, launch_index AS dispatch_id,
       id AS recorded_id, kernel_name AS kernel, 'device' AS executor, stream AS queue,
       coalesce(launch.device, try_cast(device_index AS UINTEGER), 0) AS device,
       if(duration >= 0, try_cast(duration AS BIGINT), NULL) AS duration_ns,
       nullif(coalesce(_nsight_compute_volume(block_size), _nsight_compute_count(threads)), 0)
           AS workgroup_size,
       try(workgroup_size * coalesce(
           _nsight_compute_volume(launch.grid_size), _nsight_compute_count(blocks))) AS grid_size,
       _nsight_compute_count(registers) AS vector_registers,
       _nsight_compute_count(static_bytes + dynamic_bytes) AS shared_memory_bytes,
       true AS has_counters,
       'sm_' || coalesce(
           replace(cc, '.', ''), _nsight_compute_count(10 * major + minor)::VARCHAR) AS arch
FROM nsight_compute_launches AS launch
LEFT JOIN _nsight_compute_attributes USING (source_id, launch_index);

CREATE VIEW _nsight_compute_kernel_sums AS
WITH launches AS (
    SELECT *, NULL::BIGINT AS start_ns, NULL::BIGINT AS end_ns FROM _nsight_compute_dispatches
)
FROM _sum_kernels('launches');

-- A metric is one number, whose name says how ncu reduced it. Its replays' passes are not known.
-- One that has only instances has no row, as they may be percentages, with no sum. The codes that
-- describe each memory instruction are no figures, and have the 0 that NVIDIA's reader gives them.
CREATE VIEW _nsight_compute_counter_values AS
SELECT source_id, launch_index AS dispatch_id, name AS counter, coalesce(value, 0) AS value,
       1 AS instances, [coalesce(metric.value, 0)] AS "values"
FROM nsight_compute_metrics AS metric
WHERE metric.value IS NOT NULL OR (name LIKE 'memory%type' AND instance_values IS NOT NULL);

CREATE VIEW _nsight_compute_devices AS
SELECT source_id, device, coalesce(min(arch), 'nvidia') AS arch, min(string_value) AS product
FROM _nsight_compute_dispatches
LEFT JOIN (FROM nsight_compute_metrics WHERE name = 'device__attribute_display_name')
    USING (source_id, launch_index)
GROUP BY source_id, device;

CREATE VIEW _nsight_compute_spans AS
SELECT source_id, launch_index AS span_index, 'kernel' AS kind, 'CUDA_KERNEL' AS category,
       kernel AS name, duration_ns, executor, device, queue, dispatch_id
FROM _nsight_compute_dispatches
WHERE duration_ns IS NOT NULL;

CREATE VIEW _nsight_compute_hotspots AS
SELECT source_id, name AS symbol, 'device_time' AS metric, 'ns' AS unit, sum(duration_ns) AS value
FROM _nsight_compute_spans
GROUP BY ALL;
