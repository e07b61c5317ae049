"""The metrics behind the labels of the details page, as Nsight Compute's section files have them.

Issue Slots Busy and SM Busy are not here, as later versions take them from other metrics.
"""

import re

_ELAPSED, _ACTIVE = "avg.pct_of_peak_sustained_elapsed", "avg.pct_of_peak_sustained_active"
_UNITS = {"SM": "sm", "SMSP": "smsp", "L1": "l1tex", "L2": "lts", "DRAM": "dram"}
_NAMES = {
    "DRAM Frequency": "dram__cycles_elapsed.avg.per_second",
    "SM Frequency": "gpc__cycles_elapsed.avg.per_second",
    "Elapsed Cycles": "gpc__cycles_elapsed.max",
    "Memory Throughput": f"gpu__compute_memory_throughput.{_ELAPSED}",
    "DRAM Throughput": f"gpu__dram_throughput.{_ELAPSED}",
    "Duration": "gpu__time_duration.sum",
    "L1/TEX Cache Throughput": f"l1tex__throughput.{_ACTIVE}",
    "L2 Cache Throughput": f"lts__throughput.{_ELAPSED}",
    "SM Active Cycles": "sm__cycles_active.avg",
    "Compute (SM) Throughput": f"sm__throughput.{_ELAPSED}",
    "Executed Ipc Active": "sm__inst_executed.avg.per_cycle_active",
    "Executed Ipc Elapsed": "sm__inst_executed.avg.per_cycle_elapsed",
    "Issued Ipc Active": "sm__inst_issued.avg.per_cycle_active",
    "Mem Busy": f"gpu__compute_memory_access_throughput.{_ELAPSED}",
    "Max Bandwidth": f"gpu__compute_memory_request_throughput.{_ELAPSED}",
    "L1/TEX Hit Rate": "l1tex__t_sector_hit_rate.pct",
    "L2 Compression Success Rate": "lts__average_gcomp_input_sector_success_rate.pct",
    "L2 Compression Ratio": "lts__average_gcomp_output_sector_compression_achieved_rate.ratio",
    "L2 Hit Rate": "lts__t_sector_hit_rate.pct",
    "Mem Pipes Busy": f"sm__memory_throughput.{_ELAPSED}",
    "One or More Eligible": f"smsp__issue_active.{_ACTIVE}",
    "Issued Warp Per Scheduler": "smsp__issue_active.avg.per_cycle_active",
    "No Eligible": f"smsp__issue_inst0.{_ACTIVE}",
    "Active Warps Per Scheduler": "smsp__warps_active.avg.per_cycle_active",
    "Eligible Warps Per Scheduler": "smsp__warps_eligible.avg.per_cycle_active",
    "Warp Cycles Per Issued Instruction": "smsp__average_warp_latency_per_inst_issued.ratio",
    "Warp Cycles Per Executed Instruction": "smsp__average_warps_active_per_inst_executed.ratio",
    "Avg. Active Threads Per Warp": "smsp__thread_inst_executed_per_inst_executed.ratio",
    "Avg. Not Predicated Off Threads Per Warp": (
        "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"
    ),
    "Avg. Executed Instructions Per Scheduler": "smsp__inst_executed.avg",
    "Executed Instructions": "smsp__inst_executed.sum",
    "Avg. Issued Instructions Per Scheduler": "smsp__inst_issued.avg",
    "Issued Instructions": "smsp__inst_issued.sum",
    "Block Size": "launch__block_size",
    "Function Cache Configuration": "launch__func_cache_config",
    "Grid Size": "launch__grid_size",
    "Registers Per Thread": "launch__registers_per_thread",
    "Shared Memory Configuration Size": "launch__shared_mem_config_size",
    "Driver Shared Memory Per Block": "launch__shared_mem_per_block_driver",
    "Dynamic Shared Memory Per Block": "launch__shared_mem_per_block_dynamic",
    "Static Shared Memory Per Block": "launch__shared_mem_per_block_static",
    "Threads": "launch__thread_count",
    "Waves Per SM": "launch__waves_per_multiprocessor",
    "Block Limit SM": "launch__occupancy_limit_blocks",
    "Block Limit Registers": "launch__occupancy_limit_registers",
    "Block Limit Shared Mem": "launch__occupancy_limit_shared_mem",
    "Block Limit Warps": "launch__occupancy_limit_warps",
    "Theoretical Active Warps per SM": "sm__maximum_warps_avg_per_active_cycle",
    "Theoretical Occupancy": "sm__maximum_warps_per_active_cycle_pct",
    "Achieved Occupancy": f"sm__warps_active.{_ACTIVE}",
    "Achieved Active Warps Per SM": "sm__warps_active.avg.per_cycle_active",
    "Branch Instructions Ratio": "derived__smsp__inst_executed_op_branch_pct",
    "Branch Instructions": "smsp__inst_executed_op_branch.sum",
    "Branch Efficiency": "smsp__sass_average_branch_targets_threads_uniform.pct",
    "Avg. Divergent Branches": "smsp__sass_branch_targets_threads_divergent.avg",
    "Cluster Size": "launch__cluster_size",
    "Stack Size": "launch__stack_size",
    "# SMs": "launch__sm_count",
    "# TPCs": "launch__tpc_count",
    **{f"Average {u} Active Cycles": f"{unit}__cycles_active.avg" for u, unit in _UNITS.items()},
    **{f"Total {u} Elapsed Cycles": f"{unit}__cycles_elapsed.sum" for u, unit in _UNITS.items()},
}
_FORMER_LABELS = {
    "Compute (SM) Throughput": ("Compute (SM) [%]", "SM [%]", "SOL SM"),
    "Memory Throughput": ("Memory [%]", "SOL Memory"),
    "DRAM Throughput": ("SOL DRAM",),
    "L1/TEX Cache Throughput": ("SOL L1/TEX Cache",),
    "L2 Cache Throughput": ("SOL L2 Cache",),
    "DRAM Frequency": ("Memory Frequency",),
}
_NAMES |= {old: _NAMES[label] for label, olds in _FORMER_LABELS.items() for old in olds}

METRIC_NAME = re.compile(r"(?=.*_)[\w.:]+", re.ASCII)
_LABEL_AND_NAME = re.compile(r".* \(((?=[^ ]*_)[\w.:]+)\)")


def metric_name(label: str, unit: str, is_in_body: bool) -> str | None:
    """For a cell of Metric Name, under any --print-metric-name.

    In the tables of a section's body, a label such as SM Frequency has several meanings.
    """
    if METRIC_NAME.fullmatch(label):
        return label
    if both := _LABEL_AND_NAME.fullmatch(label):
        return both[1]
    if label == "Memory Throughput" and "/" in unit:
        return "dram__bytes.sum.per_second"
    return None if is_in_body else _NAMES.get(label)
