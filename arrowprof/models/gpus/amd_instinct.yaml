# AMD's Instinct GPUs, MI100 to MI355X. analysis/metrics/definitions/built_in.py explains the keys.
# Labels and the ways of counting are rocprofiler-compute's, so that the figures can be compared.
# A count over duration_ns is in billions a second, as is a count per cycle times _ghz.

name: AMD's Instinct GPUs (gfx908 to gfx950)
archs: [gfx908, gfx90a, gfx940, gfx941, gfx942, gfx950]
properties: [cu_count, max_engine_clk_fcompute, num_xcc, sqc_per_gpu]

products:
  mi100: {arch: gfx908, has: {cu_count: 120, sqc_per_gpu: 64, max_engine_clk_fcompute: 1502}}
  mi210: &mi210 {arch: gfx90a, has: {cu_count: 104, sqc_per_gpu: 56, max_engine_clk_fcompute: 1700}}
  mi250: *mi210
  mi250x: {arch: gfx90a, has: {cu_count: 110, sqc_per_gpu: 56, max_engine_clk_fcompute: 1700}}
  mi300a:
    arch: gfx942
    has: {cu_count: 228, sqc_per_gpu: 120, max_engine_clk_fcompute: 2100, num_xcc: 6}
  mi300x:
    arch: gfx942
    has: &mi300x {cu_count: 304, sqc_per_gpu: 160, max_engine_clk_fcompute: 2100, num_xcc: 8}
  mi325x: {arch: gfx942, has: {<<: *mi300x, device_id: 0x74a5}}
  mi350x:
    arch: gfx950
    has: &mi350x {cu_count: 256, sqc_per_gpu: 128, max_engine_clk_fcompute: 2200, num_xcc: 8}
  mi355x: {arch: gfx950, has: {<<: *mi350x, max_engine_clk_fcompute: 2400}}

collection:
  command: rocprofv3 --pmc {counters} --output-format csv -d counters/pmc_{number} -- ./app
  counters_per_pass: {"SQC?_": 8, "TCP_": 4, "TCC_": 4, "GRBM_": 2}

sections:
  - metrics:
      _ghz: max_engine_clk_fcompute / 1000
      _cu_ghz: cu_count * _ghz
      _cycles: GRBM_GUI_ACTIVE / num_xcc
      _cu_cycles: _cycles * cu_count
      _busy_simds: 4 * SQ_BUSY_CU_CYCLES / _cycles
      _lds_accesses: SQ_LDS_IDX_ACTIVE - SQ_LDS_BANK_CONFLICT
      _l1_misses: TCP_TCC_READ_REQ_sum + TCP_TCC_WRITE_REQ_sum
        + TCP_TCC_ATOMIC_WITH_RET_REQ_sum + TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum
      _write_bytes:
        preferred: 1024 * WRITE_SIZE
        formula: 64 * _writes_64b + 32 * (_writes - _writes_64b)

      lds_bytes: {formula: 4 * lds_banks_per_cu * _lds_accesses, description: Bytes of the LDS.}
      l1_bytes:
        formula: 64 * TCP_TOTAL_CACHE_ACCESSES_sum
        description: Bytes of the vector L1, at the roofline's 64 an access.
      l2_bytes:
        formula: 64 * _l1_misses
        description: Bytes that the vector L1 asked of the L2, at the roofline's 64 a request.
      hbm_bytes: {formula: _read_bytes + _write_bytes, description: Bytes between L2 and fabric.}

      salu_utilization: 100 * SQ_ACTIVE_INST_SCA / _cu_cycles
      valu_utilization: 100 * SQ_ACTIVE_INST_VALU / _cu_cycles
      valu_active_threads: SQ_THREAD_CYCLES_VALU / SQ_ACTIVE_INST_VALU
      ipc: SQ_INSTS / SQ_BUSY_CU_CYCLES
      wavefront_occupancy: &occupancy
        preferred: SQ_LEVEL_WAVES_ACCUM / _cycles
        formula: 4 * SQ_WAVE_CYCLES / _cycles  # That counter is in units of four cycles.
      lds_bandwidth: lds_bytes / duration_ns
      lds_conflicts_per_access: SQ_LDS_BANK_CONFLICT / _lds_accesses
      vl1d_hit_rate: 100 - 100 * _l1_misses / TCP_TOTAL_CACHE_ACCESSES_sum
      vl1d_bandwidth: _l1_line_bytes * TCP_TOTAL_CACHE_ACCESSES_sum / duration_ns
      l2_hit_rate: 100 * TCC_HIT_sum / (TCC_HIT_sum + TCC_MISS_sum)
      l2_bandwidth: _l2_line_bytes * TCC_REQ_sum / duration_ns
      fabric_read_bandwidth: _read_bytes / duration_ns
      fabric_write_bandwidth: _write_bytes / duration_ns
      fabric_read_latency: _read_cycles / _reads
      fabric_write_latency: _write_cycles / _writes
      sl1d_hit_rate: 100 * SQC_DCACHE_HITS / (SQC_DCACHE_HITS + SQC_DCACHE_MISSES)
      sl1d_bandwidth: 64 * SQC_DCACHE_REQ / duration_ns
      l1i_hit_rate: 100 * SQC_ICACHE_HITS / (SQC_ICACHE_HITS + SQC_ICACHE_MISSES)
      l1i_bandwidth: 64 * SQC_ICACHE_REQ / duration_ns
      l1i_fetch_latency: &fetch_latency
        preferred: SQ_IFETCH_LEVEL_ACCUM / SQ_IFETCH
        formula: InstrFetchLatency
        prefers_one_pass: true

  # The MI100 counts no arithmetic.
  - archs: [gfx90a, gfx940, gfx941, gfx942, gfx950]
    metrics:
      _valu_f16: 64 * (SQ_INSTS_VALU_ADD_F16 + SQ_INSTS_VALU_MUL_F16 + SQ_INSTS_VALU_TRANS_F16
        + 2 * SQ_INSTS_VALU_FMA_F16)
      _valu_f32: 64 * (SQ_INSTS_VALU_ADD_F32 + SQ_INSTS_VALU_MUL_F32 + SQ_INSTS_VALU_TRANS_F32
        + 2 * SQ_INSTS_VALU_FMA_F32)
      _valu_f64: 64 * (SQ_INSTS_VALU_ADD_F64 + SQ_INSTS_VALU_MUL_F64 + SQ_INSTS_VALU_TRANS_F64
        + 2 * SQ_INSTS_VALU_FMA_F64)
      _mfma_bf16: 512 * SQ_INSTS_VALU_MFMA_MOPS_BF16
      _mfma_f16: 512 * SQ_INSTS_VALU_MFMA_MOPS_F16
      _mfma_f32: 512 * SQ_INSTS_VALU_MFMA_MOPS_F32
      _mfma_f64: 512 * SQ_INSTS_VALU_MFMA_MOPS_F64
      _mfma_i8: 512 * SQ_INSTS_VALU_MFMA_MOPS_I8
      _valu: _valu_f16 + _valu_f32 + _valu_f64
      _mfma_narrow: "0"

      flops:
        formula: _valu + _mfma_bf16 + _mfma_f16 + _mfma_f32 + _mfma_f64 + _mfma_narrow
        description: Floating-point operations of the vector and matrix units.
      valu_gflops: _valu / duration_ns
      valu_giops: 64 * (SQ_INSTS_VALU_INT32 + SQ_INSTS_VALU_INT64) / duration_ns
      mfma_bf16_gflops: _mfma_bf16 / duration_ns
      mfma_f16_gflops: _mfma_f16 / duration_ns
      mfma_f32_gflops: _mfma_f32 / duration_ns
      mfma_f64_gflops: _mfma_f64 / duration_ns
      mfma_i8_giops: _mfma_i8 / duration_ns
      mfma_utilization: 100 * SQ_VALU_MFMA_BUSY_CYCLES / (4 * _cu_cycles)
      vmem_utilization: 100 * (SQ_ACTIVE_INST_FLAT + SQ_ACTIVE_INST_VMEM) / _cu_cycles
      branch_utilization: 100 * SQ_ACTIVE_INST_MISC / _cu_cycles

  - archs: [gfx908, gfx90a]
    metrics:
      _l1_line_bytes: "64"
      _l2_channels: "32"
      _read_bytes:
        preferred: 1024 * FETCH_SIZE
        formula: 64 * (_reads - _reads_32b) + 32 * _reads_32b
      _reads: {formula: TCC_EA_RDREQ_sum, preferred: TCC_EA0_RDREQ_sum}
      _reads_32b: {formula: TCC_EA_RDREQ_32B_sum, preferred: TCC_EA0_RDREQ_32B_sum}
      _writes: {formula: TCC_EA_WRREQ_sum, preferred: TCC_EA0_WRREQ_sum}
      _writes_64b: {formula: TCC_EA_WRREQ_64B_sum, preferred: TCC_EA0_WRREQ_64B_sum}

  - archs: [gfx908]
    defaults: {hbm_bw: 1228.8, max_waves_per_cu: 40, wave_front_size: 64, lds_banks_per_cu: 32}
    metrics:
      _l2_line_bytes: "64"
      # ROCm has these two only under the newer names, and no metric for the fetch latency.
      _read_cycles: {formula: TCC_EA0_RDREQ_LEVEL_sum, preferred: TCC_EA_RDREQ_LEVEL_sum}
      _write_cycles: {formula: TCC_EA0_WRREQ_LEVEL_sum, preferred: TCC_EA_WRREQ_LEVEL_sum}
      l1i_fetch_latency: {<<: *fetch_latency, formula: 0 / 0}

  - archs: [gfx90a]
    defaults: {hbm_bw: 1638.4, max_waves_per_cu: 32, wave_front_size: 64, lds_banks_per_cu: 32}
    metrics:
      _l2_line_bytes: "128"
      _read_cycles: TCC_EA_RDREQ_LEVEL_sum
      _write_cycles: TCC_EA_WRREQ_LEVEL_sum
      _f64_peak: 256 * _cu_ghz
      _f16_peak: 1024 * _cu_ghz
      _i8_peak: 1024 * _cu_ghz

  # Omniperf 1 divides by the cycles of the waves' own pass, and later releases by pmc_perf.csv's.
  - archs: [gfx908, gfx90a]
    where: {sysinfo_version: 1}
    metrics:
      wavefront_occupancy: {<<: *occupancy, prefers_one_pass: true}

  - archs: [gfx940, gfx941, gfx942, gfx950]
    defaults: {hbm_bw: 5324.8, max_waves_per_cu: 32, wave_front_size: 64, lds_banks_per_cu: 32}
    metrics:
      _l1_line_bytes: "128"
      _l2_line_bytes: "128"
      _l2_channels: 16 * num_xcc
      _reads: TCC_EA0_RDREQ_sum
      _reads_32b: TCC_EA0_RDREQ_32B_sum
      _reads_128b: TCC_BUBBLE_sum
      _read_cycles: TCC_EA0_RDREQ_LEVEL_sum
      _read_bytes:
        formula: 128 * _reads_128b + 64 * (_reads - _reads_128b - _reads_32b) + 32 * _reads_32b
        fallback: 1024 * FETCH_SIZE
        caveat: bytes read from the fabric are FETCH_SIZE's, which some ROCm releases give as half
          of the truth on this GPU
      _writes: TCC_EA0_WRREQ_sum
      _writes_64b: TCC_EA0_WRREQ_64B_sum
      _write_cycles: TCC_EA0_WRREQ_LEVEL_sum
      _f64_peak: 256 * _cu_ghz
      _f16_peak: 2048 * _cu_ghz
      _i8_peak: 4096 * _cu_ghz
      _mfma_f8: 512 * SQ_INSTS_VALU_MFMA_MOPS_F8
      _mfma_narrow:
        formula: _mfma_f8
        fallback: "0"
        zero_with: _mfma_of_other_types
        caveat: F8 operations were not counted, so FLOPs are only those of the other types
      _mfma_of_other_types:
        preferred: SQ_INSTS_MFMA - SQ_INSTS_VALU_MFMA_I8 - SQ_INSTS_VALU_MFMA_BF16
          - SQ_INSTS_VALU_MFMA_F16 - SQ_INSTS_VALU_MFMA_F32 - SQ_INSTS_VALU_MFMA_F64
        formula: SQ_VALU_MFMA_BUSY_CYCLES
      # The matrix unit's busy cycles show even the types of operation that were not counted.
      _mfma_cycles: {preferred: SQ_VALU_MFMA_BUSY_CYCLES, formula: "0"}
      mfma_f8_gflops: _mfma_f8 / duration_ns

  - archs: [gfx942]
    where: {device_id: 0x74a5}  # MI325X
    defaults: {hbm_bw: 6144}

  - archs: [gfx950]
    defaults: {hbm_bw: 8192}
    metrics:
      _reads_128b:
        formula: TCC_EA0_RDREQ_128B_sum
        fallback: TCC_BUBBLE_sum
        caveat: without TCC_EA0_RDREQ_128B_sum, bytes read from the fabric are a lower bound, and
          may be half of the truth
      _f64_peak: 128 * _cu_ghz
      _f16_peak: 4096 * _cu_ghz
      _i8_peak: 8192 * _cu_ghz
      _mfma_f6f4: 512 * SQ_INSTS_VALU_MFMA_MOPS_F6F4
      _mfma_narrow: _mfma_f8 + _mfma_f6f4
      mfma_f6f4_gflops: _mfma_f6f4 / duration_ns

speed_of_light:
  - {label: VALU FLOPs, value: valu_gflops, unit: GFLOP/s, peak: 128 * _cu_ghz, side: compute}
  - {label: VALU IOPs, value: valu_giops, unit: GIOP/s, peak: 128 * _cu_ghz, side: compute}
  - {label: MFMA FLOPs (F8), value: mfma_f8_gflops, unit: GFLOP/s, peak: _i8_peak, side: compute}
  - {label: MFMA FLOPs (BF16), value: mfma_bf16_gflops, unit: GFLOP/s, peak: _f16_peak,
     side: compute}
  - {label: MFMA FLOPs (F16), value: mfma_f16_gflops, unit: GFLOP/s, peak: _f16_peak,
     side: compute}
  - {label: MFMA FLOPs (F32), value: mfma_f32_gflops, unit: GFLOP/s, peak: 256 * _cu_ghz,
     side: compute}
  - {label: MFMA FLOPs (F64), value: mfma_f64_gflops, unit: GFLOP/s, peak: _f64_peak, side: compute}
  - {label: MFMA FLOPs (F6F4), value: mfma_f6f4_gflops, unit: GFLOP/s, peak: 16384 * _cu_ghz,
     side: compute}
  - {label: MFMA IOPs (Int8), value: mfma_i8_giops, unit: GIOP/s, peak: _i8_peak, side: compute}
  - label: Active CUs
    value: _busy_simds
    of_means: least(cu_count, floor(
      8 * round(_busy_simds) / max_waves_per_cu + least(round(_busy_simds) % max_waves_per_cu, 8)))
    unit: CUs
    peak: cu_count
  - {label: SALU Utilization, value: salu_utilization, unit: "%", peak: "100", side: compute}
  - {label: VALU Utilization, value: valu_utilization, unit: "%", peak: "100", side: compute}
  - {label: MFMA Utilization, value: mfma_utilization, unit: "%", peak: "100", side: compute}
  - {label: VMEM Utilization, value: vmem_utilization, unit: "%", peak: "100", side: memory}
  - {label: Branch Utilization, value: branch_utilization, unit: "%", peak: "100", side: compute}
  - {label: VALU Active Threads, value: valu_active_threads, unit: threads, peak: wave_front_size}
  - {label: IPC, value: ipc, unit: instructions/cycle, peak: "5"}
  - {label: Wavefront Occupancy, value: wavefront_occupancy, unit: wavefronts,
     peak: max_waves_per_cu * cu_count}
  - {label: Theoretical LDS Bandwidth, value: lds_bandwidth, unit: GB/s, peak: 128 * _cu_ghz,
     side: memory}
  - {label: LDS Bank Conflicts/Access, value: lds_conflicts_per_access, unit: conflicts/access,
     peak: "32"}
  - {label: vL1D Cache Hit Rate, value: vl1d_hit_rate, unit: "%", peak: "100"}
  - {label: vL1D Cache BW, value: vl1d_bandwidth, unit: GB/s, peak: _l1_line_bytes * _cu_ghz,
     side: memory}
  - {label: L2 Cache Hit Rate, value: l2_hit_rate, unit: "%", peak: "100"}
  # On gfx90a the vendor counts 128 bytes a request against a peak of 64, so this decides nothing.
  - {label: L2 Cache BW, value: l2_bandwidth, unit: GB/s,
     peak: _l1_line_bytes * _l2_channels * _ghz}
  - {label: L2-Fabric Read BW, value: fabric_read_bandwidth, unit: GB/s, peak: hbm_bw, side: memory}
  - {label: L2-Fabric Write BW, value: fabric_write_bandwidth, unit: GB/s, peak: hbm_bw,
     side: memory}
  - {label: L2-Fabric Read Latency, value: fabric_read_latency, unit: cycles}
  - {label: L2-Fabric Write Latency, value: fabric_write_latency, unit: cycles}
  - {label: sL1D Cache Hit Rate, value: sl1d_hit_rate, unit: "%", peak: "100"}
  - {label: sL1D Cache BW, value: sl1d_bandwidth, unit: GB/s, peak: 64 * sqc_per_gpu * _ghz,
     side: memory}
  - {label: L1I Hit Rate, value: l1i_hit_rate, unit: "%", peak: "100"}
  - {label: L1I BW, value: l1i_bandwidth, unit: GB/s, peak: 64 * sqc_per_gpu * _ghz}
  - {label: L1I Fetch Latency, value: l1i_fetch_latency, unit: cycles}

roofs:
  - {label: HBM, side: memory, work: hbm_bytes, peak: hbm_bw, measured: measured_hbmbw, level: hbm}
  - {label: L2, side: memory, work: l2_bytes, peak: _l2_line_bytes * _l2_channels * _ghz,
     measured: measured_l2bw, level: l2}
  - {label: L1, side: memory, work: l1_bytes, peak: 64 * _cu_ghz, measured: measured_l1bw,
     level: l1}
  - {label: LDS, side: memory, work: lds_bytes, peak: 128 * _cu_ghz, measured: measured_ldsbw,
     level: lds}
  - {label: VALU F16, side: compute, work: _valu_f16, peak: 128 * _cu_ghz,
     measured: measured_fp16flops}
  - {label: VALU F32, side: compute, work: _valu_f32, peak: 128 * _cu_ghz,
     measured: measured_fp32flops}
  - {label: VALU F64, side: compute, work: _valu_f64, peak: 128 * _cu_ghz,
     measured: measured_fp64flops}
  - {label: MFMA F6F4, side: compute, work: _mfma_f6f4, peak: 16384 * _cu_ghz,
     measured: measured_mfmaf4flops}
  - {label: MFMA F8, side: compute, work: _mfma_f8, peak: _i8_peak,
     measured: measured_mfmaf8flops}
  - {label: MFMA BF16, side: compute, work: _mfma_bf16, peak: _f16_peak,
     measured: measured_mfmabf16flops}
  - {label: MFMA F16, side: compute, work: _mfma_f16, peak: _f16_peak,
     measured: measured_mfmaf16flops}
  - {label: MFMA F32, side: compute, work: _mfma_f32, peak: 256 * _cu_ghz,
     measured: measured_mfmaf32flops}
  - {label: MFMA F64, side: compute, work: _mfma_f64, peak: _f64_peak,
     measured: measured_mfmaf64flops}
  - {label: MFMA Int8, side: compute, work: _mfma_i8, peak: _i8_peak,
     measured: measured_mfmai8ops, is_drawn: false}
  - {label: MFMA, side: compute, work: _mfma_cycles, peak: 4 * _cu_ghz, is_drawn: false}
