-- The properties of AMD's GPUs that formulas can name. A number that a file has as 0 for want of a
-- better one, such as a clock, is NULL.

CREATE MACRO _rocprof_number(properties, name) AS
    nullif(try_cast(replace(properties ->> name, ',', '.') AS DOUBLE), 0);

CREATE MACRO _rocprof_either(properties, name, other) AS
    coalesce(_rocprof_number(properties, name), _rocprof_number(properties, other));

-- A workload's sysinfo.csv, in the names of an agent's properties where they have one. Omniperf 1
-- has the second of each pair. num_xcd is sometimes too low, and with it the memory's channels and
-- bandwidth, which the vendor counts per XCC. So XCCs are counted by their four shader engines.
CREATE MACRO _rocprof_system_constants(arch, system) AS list_transform(
    [{
        cus: _rocprof_either(system, 'cu_per_gpu', 'numcu'),
        simds: _rocprof_either(system, 'simd_per_cu', 'numsimd'),
        engines: _rocprof_either(system, 'se_per_gpu', 'numse'),
        xccs: if(regexp_matches(arch, '^gfx9[45]'), _rocprof_number(system, 'se_per_gpu') / 4, 1),
        channels: _rocprof_number(system, 'num_hbm_channels')
    }],
    lambda gpu: json_object(
        'cu_count', gpu.cus, 'simd_count', gpu.cus * gpu.simds, 'simd_per_cu', gpu.simds,
        'array_count', gpu.engines, 'simd_arrays_per_engine', 1, 'num_xcc', gpu.xccs,
        'wave_front_size', _rocprof_either(system, 'wave_size', 'wavesize'),
        'max_waves_per_cu', _rocprof_either(system, 'max_waves_per_cu', 'maxwavespercu'),
        'max_engine_clk_fcompute', _rocprof_either(system, 'max_sclk', 'sclk'),
        'device_id', _rocprof_either(system, 'gpu_chip_id', 'chip_id'),
        'sqc_per_gpu', _rocprof_either(system, 'sqc_per_gpu', 'numsqc'),
        'lds_banks_per_cu', _rocprof_number(system, 'lds_banks_per_cu'),
        'sysinfo_version', coalesce(_rocprof_number(system, 'version'), 1),
        'hbm_bw', coalesce(
            32 * gpu.channels * _rocprof_number(system, 'max_mclk') / 1000,
            _rocprof_either(system, 'hbm_bw', 'hbmbw')
        ) * if(gpu.channels <> _rocprof_number(system, 'total_l2_chan'), 1,
               greatest(gpu.xccs / _rocprof_number(system, 'num_xcd'), 1))))[1];

-- An agent's sizes and clocks. Its own ids stay out, so that like GPUs have equal constants. Two
-- CUs of a shader engine share an SQC, which holds their scalar and instruction caches.
CREATE MACRO _rocprof_agent_constants(properties) AS json_merge_patch(
    to_json(json_transform(properties, to_json(map_from_entries(list_transform([
        'array_count', 'cu_count', 'cu_per_engine', 'cu_per_simd_array', 'device_id',
        'gds_size_in_kb', 'gfx_target_version', 'grid_max_size', 'lds_size_in_kb',
        'local_mem_size', 'max_engine_clk_ccompute', 'max_slots_scratch_cu',
        'max_waves_per_cu', 'max_waves_per_simd', 'num_cp_queues', 'num_gws', 'num_sdma_engines',
        'num_sdma_queues_per_engine', 'num_sdma_xgmi_engines', 'num_shader_banks', 'num_xcc',
        'simd_arrays_per_engine', 'simd_count', 'simd_per_cu', 'wave_front_size',
        'workgroup_max_size'
    ], lambda name: (name, 'DOUBLE')))))),
    json_object(
        'max_engine_clk_fcompute', _rocprof_number(properties, 'max_engine_clk_fcompute'),
        'sqc_per_gpu', _rocprof_number(properties, 'array_count') * ceil(
            _rocprof_number(properties, 'cu_count') / _rocprof_number(properties, 'array_count') / 2
        )));

-- roofline.csv numbers GPUs otherwise than dispatches do. Like the vendor, take its first.
CREATE VIEW _rocprof_measured_constants AS
SELECT source_id,
       json_group_object('measured_' || lower(roof), if(isfinite(value), nullif(value, 0), NULL))
           AS measured
FROM (
    FROM rocprof_roofs
    QUALIFY device = min(device) OVER (PARTITION BY source_id)
    ORDER BY source_id, roof
)
GROUP BY source_id;
