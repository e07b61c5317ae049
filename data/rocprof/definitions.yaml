# Example metrics of arrowprof's own, in the form of rocprofiler-sdk's counter_defs.yaml.
rocprofiler-sdk:
  counters-schema-version: 1
  counters:
    - name: L2HitPercent
      description: Share of L2 requests that hit.
      definitions:
        - architectures: &instinct [gfx90a, gfx942, gfx950]
          expression: 100 * TCC_HIT_sum / (TCC_HIT_sum + TCC_MISS_sum)
    - name: CyclesPerWave
      description: Wave cycles over waves launched.
      definitions:
        - architectures: *instinct
          expression: reduce(SQ_WAVE_CYCLES,sum) / reduce(SQ_WAVES,sum)
    - name: KernelCycles
      description: Cycles for which the busiest XCC was active.
      definitions:
        - architectures: *instinct
          expression: reduce(GRBM_GUI_ACTIVE,max)
    - name: BusyCuPercent
      description: Share of the kernel's cycles in which the average compute unit had work.
      definitions:
        - architectures: *instinct
          expression: 100 * SQ_BUSY_CU_CYCLES_sum / CU_NUM / KernelCycles
    - name: WaveImbalance
      description: Waves on the busiest shader engine over the mean; 1 is even.
      definitions:
        - architectures: *instinct
          expression: reduce(SQ_WAVES,max) / reduce(SQ_WAVES,avr)
