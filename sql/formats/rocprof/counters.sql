-- One row per dispatch, pass and counter. rocprof_counter_values has a row per instance.
--   unique_id: Its dispatch_id in dispatches and counter_values.
CREATE VIEW rocprof_readings AS
SELECT source_id, dispatch_id,
       if(execution > 1, coalesce(pass, 1::UINTEGER) + execution - 1, pass) AS pass,
       counter, value, instances, "values", _rocprof_unique_id(dispatch_id, reuse) AS unique_id
FROM rocprof_value_records LEFT JOIN rocprof_identities USING (source_id, row_index);

-- One row per value in a file: a hardware instance's if the file has those, otherwise their sum.
--   counter: The counter or recorded metric.
--   instance: Its place in hardware order, or the i of a channel X[i]; NULL for a sum.
--   value: The value.
CREATE VIEW rocprof_counter_values AS
SELECT source_id, dispatch_id, pass,
       if(instance IS NULL, counter, split_part(counter, '[', 1)) AS counter, instance, value,
       unique_id
FROM (
    SELECT *, if(suffix(counter, ']'), try_cast(split_part(counter, '[', 2)[:-2] AS UINTEGER), NULL)
        AS instance
    FROM rocprof_readings
    WHERE instances IS NULL
)
UNION ALL
SELECT source_id, dispatch_id, pass, counter, unnest(range(instances))::UINTEGER, unnest("values"),
       unique_id
FROM rocprof_readings
WHERE instances IS NOT NULL;

CREATE VIEW _rocprof_model_counter_values AS
SELECT * EXCLUDE (unique_id) REPLACE (unique_id AS dispatch_id) FROM rocprof_readings;

CREATE MACRO _rocprof_number(properties, name) AS try_cast(properties ->> name AS DOUBLE);

CREATE MACRO _rocprof_either(properties, name, other) AS
    coalesce(_rocprof_number(properties, name), _rocprof_number(properties, other));

-- A workload's sysinfo.csv, in the names of an agent's properties. Omniperf 1 has the second of
-- each pair. Its num_xcd is sometimes wrong, so XCCs are counted by their four shader engines.
CREATE MACRO _rocprof_system_constants(arch, system) AS list_transform(
    [{
        cus: _rocprof_either(system, 'cu_per_gpu', 'numcu'),
        simds: _rocprof_either(system, 'simd_per_cu', 'numsimd'),
        engines: _rocprof_either(system, 'se_per_gpu', 'numse')
    }],
    lambda gpu: json_object(
        'cu_count', gpu.cus, 'simd_count', gpu.cus * gpu.simds, 'simd_per_cu', gpu.simds,
        'array_count', gpu.engines, 'simd_arrays_per_engine', 1,
        'num_xcc', if(regexp_matches(arch, '^gfx9[45]'), gpu.engines / 4, 1),
        'wave_front_size', _rocprof_either(system, 'wave_size', 'wavesize'),
        'max_waves_per_cu', _rocprof_either(system, 'max_waves_per_cu', 'maxwavespercu')))[1];

-- An agent's sizes and clocks. Its ids stay out, so that like GPUs have equal constants.
CREATE MACRO _rocprof_agent_constants(properties) AS to_json(json_transform(
    properties, to_json(map_from_entries(list_transform([
        'array_count', 'cu_count', 'cu_per_engine', 'cu_per_simd_array', 'gds_size_in_kb',
        'gfx_target_version', 'grid_max_size', 'lds_size_in_kb', 'local_mem_size',
        'max_engine_clk_ccompute', 'max_engine_clk_fcompute', 'max_slots_scratch_cu',
        'max_waves_per_cu', 'max_waves_per_simd', 'num_cp_queues', 'num_gws', 'num_sdma_engines',
        'num_sdma_queues_per_engine', 'num_sdma_xgmi_engines', 'num_shader_banks', 'num_xcc',
        'simd_arrays_per_engine', 'simd_count', 'simd_per_cu', 'wave_front_size',
        'workgroup_max_size'
    ], lambda name: (name, 'DOUBLE'))))));

CREATE VIEW _rocprof_model_devices AS
WITH used AS (
    -- Only rocprof v1 prints the kernel's address, and only it adds up a channel over the XCCs.
    SELECT source_id, device, agent_id, min(guid) AS guid,
           count(kernel_object) > 0 AS channels_span_xccs
    FROM _rocprof_records
    GROUP BY ALL
),
gpus AS (
    SELECT used.*, lower(name) AS arch, product_name, properties
    FROM used LEFT JOIN (FROM rocprof_agents WHERE type = 'GPU') AS agent
        USING (source_id, agent_id)
    QUALIFY row_number() OVER (
        PARTITION BY source_id, device ORDER BY coalesce(agent.guid = used.guid, false) DESC,
            agent.guid NULLS FIRST) = 1
)
SELECT source_id, device, arch, product_name AS product,
       CASE
           WHEN json_exists(properties, 'ip_blocks')
               THEN _rocprof_system_constants(arch, properties)
           WHEN properties IS NOT NULL THEN _rocprof_agent_constants(properties)
       END AS constants,
       channels_span_xccs
FROM gpus;

CREATE VIEW _rocprof_model_counter_definitions AS
SELECT DISTINCT source_id, coalesce(device, agent_id) AS device, counter, block, expression,
       description, dimensions, dimension_sizes
FROM rocprof_counters
LEFT JOIN (SELECT DISTINCT source_id, guid, agent_id, device FROM rocprof_identities)
    USING (source_id, guid, agent_id)
WHERE NOT is_constant;
