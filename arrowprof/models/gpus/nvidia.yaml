# NVIDIA's GPUs. analysis/metrics/definitions/built_in.py explains the keys.
# Labels, and the roofline's ways of counting, are those of Nsight Compute's section files. It
# records percentages, peaks and clocks with each launch, so nothing here describes a product.

name: NVIDIA's GPUs
archs: ["sm_[0-9]+", nvidia]  # The second is for a source that does not say which.

collection:
  command: "mkdir -p counters && ncu --set full --section 'regex:.*Roofline.*' -o counters/all
    ./app  # The details page of a CSV has few of a report's metrics."
  counters_per_pass: {"[a-z0-9]+__": 1000}  # ncu replays a kernel as often as it must.

sections:
  - metrics:
      compute_throughput: sm__throughput.avg.pct_of_peak_sustained_elapsed
      memory_throughput: gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed
      dram_throughput: gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed
      l1_throughput: l1tex__throughput.avg.pct_of_peak_sustained_active
      l2_throughput: lts__throughput.avg.pct_of_peak_sustained_elapsed
      elapsed_cycles: gpc__cycles_elapsed.max
      sm_active_cycles: sm__cycles_active.avg
      sm_frequency: gpc__cycles_elapsed.avg.per_second
      dram_frequency: dram__cycles_elapsed.avg.per_second
      achieved_occupancy: sm__warps_active.avg.pct_of_peak_sustained_active
      theoretical_occupancy: sm__maximum_warps_per_active_cycle_pct

      # The roofline's metrics are rates, each of the replay that counted it.
      _seconds: duration_ns / 1e9
      _sm_ghz: sm__cycles_elapsed.avg.per_second / 1e9
      _sm_cycles: _sm_ghz * duration_ns
      _smsp_cycles: smsp__cycles_elapsed.avg.per_second * _seconds

      hbm_bytes: {formula: dram__bytes.sum.per_second * _seconds, description: Bytes of the DRAM.}
      _hbm_peak: dram__bytes.sum.peak_sustained * dram__cycles_elapsed.avg.per_second / 1e9
      l2_bytes:
        preferred: _seconds * derived__lts__lts2xbar_bytes.sum.per_second
        formula: _seconds * 32 * lts__lts2xbar_cycles_active.sum.per_second
        description: Bytes that the L2 sent to the multiprocessors.
      _l2_width:
        preferred: derived__lts__lts2xbar_bytes.sum.peak_sustained
        formula: 32 * lts__lts2xbar_cycles_active.sum.peak_sustained
      l1_bytes:
        formula: _seconds * 128 * _writebacks
        description: Bytes that the L1 wrote back to registers.
      _writebacks:
        preferred: l1tex__lsu_writeback_active_mem_lg.sum.per_second
        formula: _later_writebacks
      _later_writebacks:
        preferred: l1tex__lsu_writeback_active_mem_lgds.sum.per_second
        formula: l1tex__lsu_writeback_active.sum.per_second
      _writebacks_peak:
        preferred: l1tex__lsu_writeback_active_mem_lg.sum.peak_sustained
        formula: _later_writebacks_peak
      _later_writebacks_peak:
        preferred: l1tex__lsu_writeback_active_mem_lgds.sum.peak_sustained
        formula: l1tex__lsu_writeback_active.sum.peak_sustained

      # FP16 outside the tensor cores is left out: compilers load constants with HFMA2 too.
      flops:
        formula: fp32_flops + fp64_flops + tensor_flops
        description: Floating-point operations in FP32, in FP64 and on the tensor cores.
      fp32_flops:
        formula: _smsp_cycles * (_ffma + _packed_fp32
          + smsp__sass_thread_inst_executed_op_fadd_pred_on.sum.per_cycle_elapsed
          + smsp__sass_thread_inst_executed_op_fmul_pred_on.sum.per_cycle_elapsed)
        description: FP32 operations, of which an FMA is two.
      fp64_flops:
        formula: _smsp_cycles * (_dfma
          + smsp__sass_thread_inst_executed_op_dadd_pred_on.sum.per_cycle_elapsed
          + smsp__sass_thread_inst_executed_op_dmul_pred_on.sum.per_cycle_elapsed)
        description: FP64 operations, of which an FMA is two.
      _ffma:
        preferred: derived__smsp__sass_thread_inst_executed_op_ffma_pred_on_x2
        formula: 2 * smsp__sass_thread_inst_executed_op_ffma_pred_on.sum.per_cycle_elapsed
      _dfma:
        preferred: derived__smsp__sass_thread_inst_executed_op_dfma_pred_on_x2
        formula: 2 * smsp__sass_thread_inst_executed_op_dfma_pred_on.sum.per_cycle_elapsed
      _packed_fp32:  # Only sm_100 and sm_103 have these instructions.
        preferred: 4 * smsp__sass_thread_inst_executed_op_ffma2_pred_on.sum.per_cycle_elapsed
          + 2 * smsp__sass_thread_inst_executed_op_fadd2_pred_on.sum.per_cycle_elapsed
          + 2 * smsp__sass_thread_inst_executed_op_fmul2_pred_on.sum.per_cycle_elapsed
        formula: "0"
      _fp32_peak:
        preferred: _sm_ghz * derived__sm__sass_thread_inst_executed_op_ffma_pred_on_x2
        formula: 2 * _sm_ghz * sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained
      _fp64_peak:
        preferred: _sm_ghz * derived__sm__sass_thread_inst_executed_op_dfma_pred_on_x2
        formula: 2 * _sm_ghz * sm__sass_thread_inst_executed_op_dfma_pred_on.sum.peak_sustained

      # Each type is counted whole or as dense and sparse, by GPU and by version.
      tensor_flops:
        formula: _sm_cycles * (_bf16 + _fp16 + _tf32 + _tensor_fp64 + _fp8 + _narrow)
        fallback: "0"
        always_falls_back: true  # ncu's own roofline of such a report is of FP32 and FP64.
        caveat: tensor operations were not counted, so FLOPs are only those of FP32 and FP64
        description: Floating-point operations of the tensor cores.
      _bf16:
        preferred: sm__ops_path_tensor_src_bf16_dst_fp32.sum.per_cycle_elapsed
        formula: sm__ops_path_tensor_src_bf16_dst_fp32_sparsity_off.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_bf16_dst_fp32_sparsity_on.sum.per_cycle_elapsed
      _tf32:
        preferred: sm__ops_path_tensor_src_tf32_dst_fp32.sum.per_cycle_elapsed
        formula: sm__ops_path_tensor_src_tf32_dst_fp32_sparsity_off.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_tf32_dst_fp32_sparsity_on.sum.per_cycle_elapsed
      _fp16:
        preferred: sm__ops_path_tensor_src_fp16.sum.per_cycle_elapsed
        formula: _fp16_by_result
      _fp16_by_result:
        preferred: sm__ops_path_tensor_src_fp16_dst_fp16.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp16_dst_fp32.sum.per_cycle_elapsed
        formula: sm__ops_path_tensor_src_fp16_dst_fp16_sparsity_off.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp16_dst_fp16_sparsity_on.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp16_dst_fp32_sparsity_off.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp16_dst_fp32_sparsity_on.sum.per_cycle_elapsed
      _tensor_fp64:
        preferred: sm__ops_path_tensor_src_fp64.sum.per_cycle_elapsed
        formula: "0"
      _fp8:
        preferred: sm__ops_path_tensor_src_fp8_sparsity_off.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp8_sparsity_on.sum.per_cycle_elapsed
        formula: "0"
      _narrow: "0"

      # On a GeForce these peak before the tensor pipe does.
      _bf16_dense:
        preferred: sm__ops_path_tensor_src_bf16_dst_fp32_sparsity_off.sum.per_cycle_elapsed
        formula: "0"
      _bf16_dense_peak:
        preferred: sm__ops_path_tensor_src_bf16_dst_fp32_sparsity_off.sum.peak_sustained
        formula: "0"
      _fp16_dense:
        preferred: sm__ops_path_tensor_src_fp16_dst_fp32_sparsity_off.sum.per_cycle_elapsed
        formula: "0"
      _fp16_dense_peak:
        preferred: sm__ops_path_tensor_src_fp16_dst_fp32_sparsity_off.sum.peak_sustained
        formula: "0"
      _tf32_dense:
        preferred: sm__ops_path_tensor_src_tf32_dst_fp32_sparsity_off.sum.per_cycle_elapsed
        formula: "0"
      _tf32_dense_peak:
        preferred: sm__ops_path_tensor_src_tf32_dst_fp32_sparsity_off.sum.peak_sustained
        formula: "0"
      # The pipe's busy time shows even the types of operation that were not counted.
      _tensor_percent:
        preferred: sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed
        formula: "0"

  - archs: [sm_7.]
    metrics:
      _bf16: sm__ops_path_tensor_src_fp16_bf16_tf32_dst_fp32.sum.per_cycle_elapsed
      _fp16: sm__ops_path_tensor_src_fp16_dst_fp16.sum.per_cycle_elapsed
      _tf32: "0"

  - archs: [sm_1..]
    metrics:
      _fp8:
        preferred: sm__ops_path_tensor_src_fp4_fp6_fp8_dst_fp16.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp4_fp6_fp8_dst_fp32.sum.per_cycle_elapsed
        formula: sm__ops_path_tensor_src_fp8_dst_fp16_sparsity_off.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp8_dst_fp16_sparsity_on.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp8_dst_fp32_sparsity_off.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp8_dst_fp32_sparsity_on.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp4_fp6_dst_fp16.sum.per_cycle_elapsed
          + sm__ops_path_tensor_src_fp4_fp6_dst_fp32.sum.per_cycle_elapsed
      _narrow: sm__ops_path_tensor_src_fp4_dst_fp32.sum.per_cycle_elapsed

speed_of_light:
  - {label: Compute (SM) Throughput, value: compute_throughput, unit: "%", peak: "100",
     side: compute}
  - {label: Memory Throughput, value: memory_throughput, unit: "%", peak: "100", side: memory}
  - {label: DRAM Throughput, value: dram_throughput, unit: "%", peak: "100"}
  - {label: L1/TEX Cache Throughput, value: l1_throughput, unit: "%", peak: "100"}
  - {label: L2 Cache Throughput, value: l2_throughput, unit: "%", peak: "100"}
  - {label: Duration, value: duration_ns, unit: ns}
  - {label: Elapsed Cycles, value: elapsed_cycles, unit: cycles}
  - {label: SM Active Cycles, value: sm_active_cycles, unit: cycles}
  - {label: SM Frequency, value: sm_frequency, unit: Hz}
  - {label: DRAM Frequency, value: dram_frequency, unit: Hz}
  - {label: Achieved Occupancy, value: achieved_occupancy, unit: "%", peak: "100"}
  - {label: Theoretical Occupancy, value: theoretical_occupancy, unit: "%", peak: "100"}

roofs:
  - {label: DRAM, side: memory, work: hbm_bytes, peak: _hbm_peak, level: hbm}
  - {label: L2, side: memory, work: l2_bytes, level: l2,
     peak: _l2_width * lts__cycles_elapsed.avg.per_second / 1e9}
  - {label: L1, side: memory, work: l1_bytes, level: l1,
     peak: 128 * _writebacks_peak * l1tex__cycles_elapsed.avg.per_second / 1e9}
  - {label: FP32, side: compute, work: fp32_flops, peak: _fp32_peak}
  - {label: FP64, side: compute, work: fp64_flops, peak: _fp64_peak}
  - {label: Tensor BF16, side: compute, work: _bf16_dense * _sm_cycles,
     peak: _bf16_dense_peak * _sm_ghz}
  - {label: Tensor FP16, side: compute, work: _fp16_dense * _sm_cycles,
     peak: _fp16_dense_peak * _sm_ghz}
  - {label: Tensor TF32, side: compute, work: _tf32_dense * _sm_cycles,
     peak: _tf32_dense_peak * _sm_ghz}
  - {label: Tensor pipe, side: compute, work: _tensor_percent * duration_ns, peak: "100",
     is_drawn: false}
