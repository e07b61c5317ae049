"""Small synthetic files of NVIDIA's tools. Run as a module, it writes those of data/nsight."""

import csv
import io
import sqlite3
import struct
from contextlib import closing
from typing import NamedTuple

from arrowprof.io import leb128
from tests.support import DATA

SECRET = "hunter2"
ELAPSED = "avg.pct_of_peak_sustained_elapsed"
DURATION = "gpu__time_duration.sum"


def field(number, value):
    """Written by hand, so that it does not share the reader's declarations."""
    if isinstance(value, int):
        return leb128.unsigned(number << 3) + leb128.unsigned(value)
    if isinstance(value, float):
        return leb128.unsigned(number << 3 | 1) + struct.pack("<d", value)
    content = value.encode() if isinstance(value, str) else value
    return leb128.unsigned(number << 3 | 2) + leb128.unsigned(len(content)) + content


def message(fields):
    return b"".join(field(number, value) for number, value in fields.items())


def sized(content):
    return struct.pack("<I", len(content)) + content


class Launch(NamedTuple):
    kernel: str
    metrics: dict
    """Values, or for a metric with instances, its value and a dict of theirs."""
    grid: tuple = (4096, 1, 1)
    block: tuple = (256, 1, 1)
    kind: str = "kernel"


def launch(kernel, duration_ns, *, sm=10.0, dram=80.0, ffma=100.0, others=(), **sizes):
    """On a GPU of 1.5 GHz, 8,192 FP32 lanes and 1,000 GB/s. `ffma` is per cycle."""
    ops = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum.per_cycle_elapsed"
    peaks = "sm__sass_thread_inst_executed_op_{}_pred_on.sum.peak_sustained"
    metrics = {
        DURATION: float(duration_ns),
        "gpc__cycles_elapsed.max": duration_ns * 3 // 2,
        "sm__cycles_active.avg": duration_ns * 1.375,
        f"sm__throughput.{ELAPSED}": sm,
        f"gpu__compute_memory_throughput.{ELAPSED}": dram,
        f"gpu__dram_throughput.{ELAPSED}": dram,
        f"lts__throughput.{ELAPSED}": dram / 2,
        "l1tex__throughput.avg.pct_of_peak_sustained_active": dram // 4,
        "sm__warps_active.avg.pct_of_peak_sustained_active": 62.5,
        "sm__maximum_warps_per_active_cycle_pct": 100.0,
        **{f"{unit}__cycles_elapsed.avg.per_second": 1.5e9 for unit in ("gpc", "sm", "smsp")},
        **{f"{unit}__cycles_elapsed.avg.per_second": 1.5e9 for unit in ("l1tex", "lts")},
        "dram__cycles_elapsed.avg.per_second": 1e10,
        "dram__bytes.sum.peak_sustained": 100.0,
        "dram__bytes.sum.per_second": dram * 1e10,
        "lts__lts2xbar_cycles_active.sum.peak_sustained": 64.0,
        "lts__lts2xbar_cycles_active.sum.per_second": dram * 4e8,
        "l1tex__lsu_writeback_active_mem_lg.sum.peak_sustained": 64.0,
        "l1tex__lsu_writeback_active_mem_lg.sum.per_second": dram * 2e8,
        **{ops.format(op): 0.0 for op in ("fadd", "fmul", "dadd", "dmul", "dfma")},
        ops.format("ffma"): ffma,
        peaks.format("ffma"): 8192.0,
        peaks.format("dfma"): 128.0,
        **tensor(),
        "launch__registers_per_thread": 32,
        "launch__shared_mem_per_block_static": 1024,
        "launch__shared_mem_per_block_dynamic": 2048,
        "launch__func_cache_config": "CachePreferNone",
        "device__attribute_display_name": "Synthetic GPU",
        "device__attribute_device_index": 0,
        "device__attribute_compute_capability_major": 8,
        "device__attribute_compute_capability_minor": 9,
    }
    return Launch(kernel, metrics | dict(others), **sizes)


def tensor(bf16=0.0):
    """Operations per cycle, of 65,536 at most."""
    path = "sm__ops_path_tensor_src_{}_sparsity_{}.sum.{}"
    types = ("bf16_dst_fp32", "fp16_dst_fp16", "fp16_dst_fp32", "tf32_dst_fp32")
    idle = {path.format(t, s, "per_cycle_elapsed"): 0.0 for t in types for s in ("off", "on")}
    return idle | {
        path.format(types[0], "off", "per_cycle_elapsed"): bf16,
        path.format(types[0], "off", "peak_sustained"): 65536.0,
    }


LAUNCHES = [
    launch("scale_add(float *, const float *, int)", 70_464, dram=90.5),
    launch("scale_add(float *, const float *, int)", 71_232, dram=89.5),
    launch(
        "void gemm<128>(bf16 *, const bf16 *, const bf16 *)",
        4_283_936,
        sm=87.5,
        dram=20.0,
        others=tensor(bf16=57344.0),
        grid=(32, 32, 1),
    ),
]


def report(*launches, version=7, pid=4242, created=1_750_000_000):
    """A block per launch. The last block brings the names."""
    used = dict.fromkeys(name for each in launches for name in each.metrics)
    names = {name: index for index, name in enumerate(used)}
    settings = message({1: "./app", 3: f"--token {SECRET}", 4: f"TOKEN={SECRET}"})
    session = message({1: pid, 2: created, 9: settings, 11: f"ncu ./app --token {SECRET}"})
    blocks = [sized(message({3: session}))]
    for each in launches:
        payload = sized(message({1: 1, 2: "source"})) + sized(_result(each, names))
        count = {"kernel": 2, "range": 7, "cmdlist": 8, "graph": 9}[each.kind]
        process = message({1: pid, 2: "127.0.0.1", 3: "app"})
        blocks.append(sized(message({1: 1, count: 1, 5: len(payload), 6: process})) + payload)
    blocks.append(sized(message({4: b"".join(field(1, name) for name in names)})))
    return b"NVR\0" + sized(message({1: version})) + b"".join(blocks)


def _result(launch, names):
    def value(content):
        return field({str: 1, float: 3, int: 5}[type(content)], content)

    def metric(name, content):
        total, instances = content if isinstance(content, tuple) else (content, {})
        elements = (message({1: value(id), 2: value(own)}) for id, own in instances.items())
        known = b"" if total is None else field(2, value(total))
        return field(1, names[name]) + known + b"".join(field(3, each) for each in elements)

    metrics = [metric(name, content) for name, content in launch.metrics.items()]
    if launch.kind != "kernel":
        return message({1: 1, 2: 1, 11: 1}) + b"".join(field(4, each) for each in metrics)
    grid, block, origin = (message(dict(enumerate(xyz, 1))) for xyz in (*launch[2:4], (0, 0, 0)))
    is_mangled = launch.kernel.startswith("_Z")
    fields = dict.fromkeys((1, 2, 3, 4, 22), 1) | {8: 3, 9: origin, 10: grid, 11: block, 23: 7}
    fields |= {5: launch.kernel, 6: "function", 7: "" if is_mangled else launch.kernel}
    return message(fields | {15: message({1: 1})}) + b"".join(field(13, each) for each in metrics)


HEADER = (
    *("ID", "Process ID", "Process Name", "Host Name", "Kernel Name", "Context", "Stream"),
    *("Block Size", "Grid Size", "Device", "CC"),
)
RULE_COLUMNS = ("Rule Name", "Rule Type", "Rule Description")
_SOL = "GPU Speed Of Light Throughput"
_DETAILS = {
    DURATION: (_SOL, "Duration", ("ns", "us", "ms")),
    "gpc__cycles_elapsed.max": (_SOL, "Elapsed Cycles", ("cycle",)),
    "gpc__cycles_elapsed.avg.per_second": (_SOL, "SM Frequency", ("hz", "Khz", "Mhz", "Ghz")),
    "sm__cycles_active.avg": (_SOL, "SM Active Cycles", ("cycle",)),
    f"sm__throughput.{ELAPSED}": (_SOL, "Compute (SM) Throughput", ("%",)),
    f"gpu__compute_memory_throughput.{ELAPSED}": (_SOL, "Memory Throughput", ("%",)),
    "dram__bytes.sum.per_second": (
        "Memory Workload Analysis",
        "Memory Throughput",
        ("byte/s", "Kbyte/s", "Mbyte/s", "Gbyte/s"),
    ),
    "launch__registers_per_thread": ("Launch Statistics", "Registers Per Thread", ("",)),
    "launch__func_cache_config": ("Launch Statistics", "Function Cache Configuration", ("",)),
}


def details_rows(*launches):
    """The default page, with scaled units and English numbers."""
    rows = [[*HEADER, "Section Name", "Metric Name", "Metric Unit", "Metric Value", *RULE_COLUMNS]]
    for id, each in enumerate(launches):
        for name, (section, label, units) in _DETAILS.items():
            value, step = each.metrics[name], 0
            while step + 1 < len(units) and value >= 1000:
                value, step = value / 1000, step + 1
            rows.append([*_start(id, each), section, label, units[step], _printed(value)])
        rule = ("SOLBottleneck", "INF", 'A description,\n  of "two" lines.')
        rows.append([*_start(id, each), "SpeedOfLight", "", "", "", *rule])
    return rows


def raw_rows(*launches):
    """With --print-units base."""
    names = list(launches[0].metrics)
    units = [_DETAILS[name][2][0] if name in _DETAILS else "" for name in names]
    values = (
        [*_start(id, each), *(_printed(each.metrics[name]) for name in names)]
        for id, each in enumerate(launches)
    )
    return [[*HEADER, *names], [""] * len(HEADER) + units, *values]


def page(rows, **dialect):
    dialect = {"quoting": csv.QUOTE_ALL, "lineterminator": "\n"} | dialect
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue().encode()


def _start(id, each):
    sizes = map(str, (each.block, each.grid))
    return [str(id), "4242", "app", "127.0.0.1", each.kernel, "1", "7", *sizes, "0", "8.9"]


def _printed(value):
    return value if isinstance(value, str) else f"{value:,.2f}".removesuffix(".00")


def global_id(pid, tid=0):
    return 1 << 48 | pid << 24 | tid


def call(name, start, end, correlation, pid=100, tid=101):
    origin = {"globalTid": global_id(pid, tid), "correlationId": correlation}
    return "CUPTI_ACTIVITY_KIND_RUNTIME", {"start": start, "end": end, "nameId": name} | origin


def work(kind, start, end, correlation, pid=100, **columns):
    origin = {"correlationId": correlation, "globalPid": global_id(pid)}
    place = {"deviceId": 0, "contextId": 1, "streamId": 7}
    return f"CUPTI_ACTIVITY_KIND_{kind}", {"start": start, "end": end} | place | origin | columns


def kernel(name, *times, **columns):
    sizes = {"gridX": 4096, "gridY": 1, "gridZ": 1, "blockX": 256, "blockY": 1, "blockZ": 1}
    names = {"demangledName": name, "shortName": name.partition("(")[0]}
    return work("KERNEL", *times, **(names | sizes | {"registersPerThread": 32} | columns))


def nvtx(text, start, end, type=59, **columns):
    thread = {"globalTid": global_id(100, 101), "endGlobalTid": None, "textId": None}
    known = {"start": start, "end": end, "eventType": type, "text": text, "domainId": 0}
    return "NVTX_EVENTS", known | thread | columns


def write_export(file, *events, epoch_ns=1_750_000_000 * 10**9):
    """Each event is a table's name and a row. A table has the columns that its rows have."""
    strings, tables = {f"TOKEN={SECRET}": 0}, {}
    capture = {"COMMAND": "./app", "ARGUMENT_0": SECRET, "ENVIRONMENT_VARIABLE": f"T={SECRET}"}
    for table, row in (
        *events,
        ("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs": epoch_ns}),
        *(
            ("META_DATA_CAPTURE", {"name": f"PROCESS_0:{k}", "value": v})
            for k, v in capture.items()
        ),
    ):
        named = (name for name in row if name.endswith(("Name", "nameId", "textId")) and row[name])
        ids = {name: strings.setdefault(row[name], len(strings)) for name in named}
        tables.setdefault(table, []).append(row | ids)
    tables["StringIds"] = [{"id": id, "value": value} for value, id in strings.items()]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as database, database:
        database.executescript("PRAGMA page_size = 512; PRAGMA synchronous = off")
        for table, rows in tables.items():
            columns = list(dict.fromkeys(name for row in rows for name in row))
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
            database.executemany(insert, (list(map(row.get, columns)) for row in rows))
    return file


def steps():
    """Three steps of a millisecond: a copy, a kernel, and a graph of two kernels."""
    for step in range(3):
        at, id = step * 1_000_000, step * 10
        yield nvtx("step", at, at + 900_000)
        yield call("cudaMemcpyAsync_v3020", at + 10_000, at + 20_000, id + 1)
        yield work("MEMCPY", at + 25_000, at + 125_000, id + 1, bytes=2**21, copyKind=1)
        yield call("cudaLaunchKernel_v7000", at + 30_000, at + 35_000, id + 2)
        yield kernel(LAUNCHES[0].kernel, at + 126_000, at + 196_000 + step * 500, id + 2)
        yield call("cudaGraphLaunch_v10000", at + 300_000, at + 312_000, id + 3)
        yield kernel(LAUNCHES[2].kernel, at + 320_000, at + 740_000, id + 3, graphNodeId=1)
        yield kernel(LAUNCHES[0].kernel, at + 741_000, at + 811_000, id + 3, graphNodeId=2)
        yield call("cudaStreamSynchronize_v3020", at + 315_000, at + 815_000, id + 4)


if __name__ == "__main__":
    write_export(DATA / "nsight" / "steps.sqlite", *steps())
    (DATA / "nsight" / "kernels.ncu-rep").write_bytes(report(*LAUNCHES))
    (DATA / "nsight" / "kernels.csv").write_bytes(page(details_rows(*LAUNCHES)))
