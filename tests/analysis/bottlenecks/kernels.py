"""Invented kernels, as the counters and samples that a GPU would give for them."""

from collections import defaultdict

from tests.formats.rocprof import writer

MI300X = {"cu_count": 304, "max_engine_clk_fcompute": 2100, "max_waves_per_cu": 32} | writer.MI300X
HBM_GB_PER_S = 5324.8
BF16_GFLOPS = 304 * 2.1 * 2048
REASON = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"


def counters(duration_ns, *, f32=0, bf16=0, read=0, written=0, l1=0, waves=4864):
    """From FLOPs, bytes and resident waves on an MI300X. Any other counter is 0."""
    cycles, reads, writes = 2.1 * duration_ns, read // 128, written // 64
    values = {
        "GRBM_GUI_ACTIVE": 8 * cycles,
        "SQ_BUSY_CU_CYCLES": 304 * cycles,
        "SQ_WAVE_CYCLES": waves * cycles / 4,
        "SQ_INSTS_VALU_FMA_F32": f32 / 128,
        "SQ_ACTIVE_INST_VALU": f32 / 128,
        "SQ_THREAD_CYCLES_VALU": f32 / 2,
        "SQ_INSTS_VALU_MFMA_MOPS_BF16": bf16 / 512,
        "SQ_VALU_MFMA_BUSY_CYCLES": bf16 / 512,
        "TCP_TOTAL_CACHE_ACCESSES_sum": (l1 or read + written) / 64,
        "TCP_TCC_READ_REQ_sum": reads,
        "TCP_TCC_WRITE_REQ_sum": writes,
        "TCC_REQ_sum": reads + writes,
        "TCC_HIT_sum": writes,
        "TCC_MISS_sum": reads,
        "TCC_EA0_RDREQ_sum": reads,
        "TCC_BUBBLE_sum": reads,
        "TCC_EA0_WRREQ_sum": writes,
        "TCC_EA0_WRREQ_64B_sum": writes,
    }
    return defaultdict(int, {name: round(value) for name, value in values.items()})


def write_pass(folder, names, launches, gpu=MI300X):
    """A pass of rocprofv3 over `launches`, each a kernel, a duration and its counters."""
    lines = []
    for id, (kernel, duration_ns, values) in enumerate(launches, 1):
        start = 10**9 * id
        launch = f'{id},{id},"Agent 1",1,7,7,4096,3,"{kernel}",256,0,0,8,0,16'
        lines.append([f"{launch},{n},{values[n]},{start},{start + duration_ns}" for n in names])
    file = writer.write_csv(folder, *lines, gpus=())
    agent = {"node_id": 1, "logical_node_id": 1, "agent_type": "GPU"} | gpu
    rows = (agent, agent.values())
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    file.with_name("7_agent_info.csv").write_text(text)


def sampled_process(kind, *samples):
    """Each sample is an instruction's index and, if it is stochastic, whether it issued."""
    process = writer.process()
    [dispatch] = process.pop("callback_records")["counter_collection"]
    records = []
    for place, (index, *issued) in enumerate(samples):
        record = {"pc": {"code_object_id": 1, "code_object_offset": 4096 + 4 * index}}
        record |= {"timestamp": 1001 + place, "dispatch_id": 1, "exec_mask": 2**64 - 1}
        if issued:
            record |= {"wave_issued": issued[0], "snapshot": {"stall_reason": REASON + "WAITCNT"}}
        records.append({"record": record, "inst_index": index})
    return process | {
        "strings": {
            "pc_sample_instructions": ["s_waitcnt vmcnt(0)"] * 2,
            "pc_sample_comments": ["C:/a.h:3:7 -> k.hip:9", "k.hip:?"],
        },
        "buffer_records": {
            "kernel_dispatch": [dispatch["dispatch_data"]],
            f"pc_sample_{kind}": records,
        },
    }
