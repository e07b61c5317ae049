"""One synthetic trace, from readable values, in each of the files that AMD's profilers write."""

import csv
import json
import sqlite3
import statistics
from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

from tests.formats.rocprof import writer

BOOT_NS = 5 * 10**14
CPU, GPU = 0, 1
H2D, D2H = "MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST"
HIP, HSA, MARKER = "HIP_RUNTIME_API_EXT", "HSA_CORE_API", "MARKER_CORE_RANGE_API"
KERNEL, COPY, ALLOCATION = "KERNEL_DISPATCH", "MEMORY_COPY", "MEMORY_ALLOCATION"
ALLOCATE, FREE = "MEMORY_ALLOCATION_ALLOCATE", "MEMORY_ALLOCATION_FREE"
PARTS = {HIP: "hip_api", HSA: "hsa_api", MARKER: "marker_api", KERNEL: "kernel"}
PARTS |= {COPY: "memory_copy", ALLOCATION: "memory_allocation"}
GEMM = "void gemm<float, 128>(float const*, float*)"


class Record(NamedTuple):
    domain: str
    name: str
    id: int
    """Its correlation id."""
    start: int
    end: int
    thread: int = 7
    queue: int = 1
    size: int = 0
    address: int = 0


STEP = (
    Record(MARKER, "whole program", 1, 0, 2000, thread=0),
    Record(HIP, "hipMalloc", 2, 10, 30),
    Record(ALLOCATION, ALLOCATE, 2, 12, 28, size=4096, address=0x7F0000001000),
    Record(HIP, "hipMalloc", 3, 32, 48),
    Record(ALLOCATION, ALLOCATE, 3, 34, 44, size=1024, address=0x7F0000002000),
    Record(HIP, "hipMemcpyAsync", 4, 50, 70),
    Record(COPY, H2D, 4, 100, 220, size=4096),
    Record(MARKER, "step", 5, 80, 1000),
    Record(MARKER, "forward", 6, 90, 180),
    Record(HIP, "hipLaunchKernel", 7, 100, 150),
    Record(HSA, "hsa_signal_store_screlease", 8, 130, 140),
    Record(KERNEL, GEMM, 8, 200, 400),
    Record(MARKER, "loaded", 9, 190, 190),
    Record(HIP, "hipStreamSynchronize", 10, 200, 410),
    Record(MARKER, "next batch", 11, 420, 800),
    Record(HIP, "hipHostMalloc", 12, 450, 780),
    Record(HIP, "hipGraphLaunch", 13, 850, 900),
    Record(KERNEL, GEMM, 13, 920, 1140),
    Record(KERNEL, "relu", 13, 1150, 1200),
    Record(KERNEL, "ncclDevKernel_Generic", 13, 1180, 1300, queue=2),
    Record(HIP, "hipMemcpy", 14, 1010, 1400),
    Record(COPY, D2H, 14, 1300, 1380, size=1024),
    Record(HIP, "hipFree", 15, 1410, 1450),
    Record(ALLOCATION, FREE, 15, 1420, 1440, address=0x7F0000001000),
)
"""A step of a made-up program. Times are microseconds."""


def in_ns(records, later_ns=0):
    origin = BOOT_NS + later_ns
    return [r._replace(start=origin + 1000 * r.start, end=origin + 1000 * r.end) for r in records]


def _by_domain(records):
    """Rows come as their records close."""
    groups = defaultdict(list)
    for record in sorted(records, key=lambda record: record.end):
        groups[record.domain].append(record)
    return groups


def _agents(copy):
    return (CPU, GPU) if copy.name == H2D else (GPU, CPU)


def write_rows(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", newline="") as stream:
        lines = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        lines.writerows([rows[0].keys(), *(row.values() for row in rows)])
    return file


def _csv_row(record, number):
    if record.domain == KERNEL:
        row = {"Kind": KERNEL, "Agent_Id": f"Agent {GPU}", "Queue_Id": record.queue, "Stream_Id": 0}
        row |= {"Thread_Id": record.thread, "Dispatch_Id": number, "Kernel_Name": record.name}
    elif record.domain == COPY:
        source, destination = (f"Agent {agent}" for agent in _agents(record))
        row = {"Kind": COPY, "Direction": record.name, "Stream_Id": 0}
        row |= {"Source_Agent_Id": source, "Destination_Agent_Id": destination}
    elif record.domain == ALLOCATION:
        row = {"Kind": ALLOCATION, "Operation": record.name}
        row |= {"Agent_Id": f"Agent {GPU}" if record.size else "", "Allocation_Size": record.size}
        row |= {"Address": f"{record.address:#018x}"}
    else:
        row = {"Domain": record.domain, "Function": record.name, "Process_Id": 7}
        row |= {"Thread_Id": record.thread}
    row |= {"Correlation_Id": record.id}
    row |= {"Start_Timestamp": record.start, "End_Timestamp": record.end}
    if record.domain == KERNEL:
        for kind, size in (("Workgroup", 256), ("Grid", 4096)):
            row |= {f"{kind}_Size_X": size, f"{kind}_Size_Y": 1, f"{kind}_Size_Z": 1}
    return row


def write_traces(folder, records, prefix="7"):
    for domain, own in _by_domain(records).items():
        rows = [_csv_row(record, number) for number, record in enumerate(own, 1)]
        write_rows(folder / f"{prefix}_{PARTS[domain]}_trace.csv", rows)
    return folder


def write_statistics(folder, records, prefix="7"):
    def write(part, groups):
        whole = sum(map(sum, groups.values()))
        rows = [
            {"Name": name, "Calls": len(times), "TotalDurationNs": sum(times)}
            | {"AverageNs": round(statistics.fmean(times), 6)}
            | {"Percentage": round(100 * sum(times) / whole, 2)}
            | {"MinNs": min(times), "MaxNs": max(times)}
            | {"StdDev": round(statistics.stdev(times), 6) if times[1:] else 0.0}
            for name, times in groups.items()
        ]
        write_rows(folder / f"{prefix}_{part}_stats.csv", rows)

    categories = defaultdict(list)
    for domain, own in _by_domain(records).items():
        names = defaultdict(list)
        for record in own:
            names[record.name].append(record.end - record.start)
            categories[KERNEL if domain == KERNEL else PARTS[domain].upper()] += names[record.name][
                -1:
            ]
        write(PARTS[domain], names)
    write("domain", categories)
    return folder


def write_json(file, records):
    kinds, buffers, texts, kernels = [], {}, [], {}
    for kind, (domain, own) in enumerate(_by_domain(records).items()):
        names = ["roctxThreadRangeA"] if domain == MARKER else sorted({r.name for r in own})
        kinds.append({"kind": domain, "operations": names})
        rows = buffers["kernel_dispatch" if domain == KERNEL else PARTS[domain]] = []
        for number, record in enumerate(own, 1):
            row = {"kind": kind, "operation": 0 if domain == MARKER else names.index(record.name)}
            row |= {"thread_id": record.thread, "correlation_id": {"internal": record.id}}
            row |= {"start_timestamp": record.start, "end_timestamp": record.end}
            if domain == MARKER:
                texts.append({"key": record.id, "value": record.name})
            elif domain == COPY:
                source, destination = ({"handle": 8 + agent} for agent in _agents(record))
                row |= {"src_agent_id": source, "dst_agent_id": destination, "bytes": record.size}
            elif domain == ALLOCATION:
                row |= {"agent_id": {"handle": 8 + GPU if record.size else 0}}
                row |= {"address": f"{record.address:#018x}", "allocation_size": record.size}
            elif domain == KERNEL:
                info = {"agent_id": {"handle": 8 + GPU}, "queue_id": {"handle": record.queue}}
                info |= {"kernel_id": kernels.setdefault(record.name, len(kernels))}
                info |= {"grid_size": {"x": 4096, "y": 1, "z": 1}, "dispatch_id": number}
                row["dispatch_info"] = info | {"workgroup_size": {"x": 256, "y": 1, "z": 1}}
            rows.append(row)
    process = writer.process() | {"callback_records": {}, "buffer_records": buffers}
    process["agents"].append({"id": {"handle": 8 + CPU}, "type": 1, "node_id": CPU})
    process["strings"] = {"buffer_records": kinds, "marker_api": texts}
    process["kernel_symbols"] = [{"kernel_id": id, "kernel_name": k} for k, id in kernels.items()]
    file.parent.mkdir(parents=True, exist_ok=True)
    return writer.write_json(file, process)


def _write_tables(file, tables):
    file.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("PRAGMA synchronous = off")
        for name, rows in tables.items():
            columns = ", ".join(f'"{column}"' for column in rows[0])
            database.execute(f"CREATE TABLE {name}({columns})")
            marks = ", ".join("?" * len(rows[0]))
            database.executemany(
                f"INSERT INTO {name} VALUES ({marks})", (tuple(r.values()) for r in rows)
            )
    return file


def write_rocpd(file, records):
    """The GPU is node 4, as its logical id need not be its node's."""
    tables, strings, nodes = defaultdict(list), {}, {CPU: 0, GPU: 4}

    def add(table, **row):
        tables[f"rocpd_{table}"].append(
            {"id": len(tables[f"rocpd_{table}"]) + 1, "guid": "g"} | row
        )
        return len(tables[f"rocpd_{table}"])

    def string(text):
        return strings.get(text) or strings.setdefault(text, add("string", string=text))

    for agent, type in ((CPU, "CPU"), (GPU, "GPU")):
        add("info_agent", id=nodes[agent], logical_index=agent, type=type, name=type, extdata="{}")
    add("info_process", extdata="{}")
    add("info_pmc", name=None, block="", expression="", description="", is_constant=0)
    add("pmc_event", guid="other", event_id=0, pmc_id=0, value=0)
    for domain, own in _by_domain(records).items():
        for number, record in enumerate(own, 1):
            message = json.dumps({"message": record.name} if domain == MARKER else {})
            event = add("event", category_id=string(domain), stack_id=record.id, extdata=message)
            row = {"pid": 7, "tid": record.thread, "event_id": event}
            if record.start == record.end:
                add("sample", track_id=add("track", **row), timestamp=record.start, event_id=event)
                continue
            row |= {"start": record.start, "end": record.end}
            if domain == KERNEL:
                row |= {"kernel_id": add("info_kernel_symbol", display_name=record.name)}
                for kind, size in (("workgroup", 256), ("grid", 4096)):
                    row |= {f"{kind}_size_x": size, f"{kind}_size_y": 1, f"{kind}_size_z": 1}
                row |= {"group_segment_size": 0, "private_segment_size": 0, "region_name_id": None}
                row |= {"agent_id": nodes[GPU], "queue_id": record.queue, "stream_id": 0}
                add("kernel_dispatch", dispatch_id=number, **row)
            elif domain == COPY:
                source, destination = map(nodes.get, _agents(record))
                row |= {"src_agent_id": source, "dst_agent_id": destination, "stream_id": 0}
                add("memory_copy", name_id=string(record.name), size=record.size, **row)
            elif domain == ALLOCATION:
                row |= {"type": "ALLOC" if record.size else "FREE", "level": "REAL", "queue_id": 0}
                row |= {"agent_id": nodes[GPU] if record.size else None, "address": record.address}
                add("memory_allocate", size=record.size, **row)
            else:
                name = "roctxThreadRangeA" if domain == MARKER else record.name
                add("region", name_id=string(name), **row)
    return _write_tables(file, tables)


def v1_tables(records, hip_only=False):
    """With --hip-trace alone, kernels are in OPS. Otherwise they are in KERN, without an id."""
    tables, calls = defaultdict(list), {record.id: record for record in reversed(records)}
    for record in records:
        row = {"BeginNs": record.start, "EndNs": record.end, "pid": 7, "tid": record.thread}
        if record.domain == KERNEL and not hip_only:
            launch = {"Index": len(tables["KERN"]), "KernelName": f'"{record.name} [clone .kd]"'}
            launch |= {"gpu-id": GPU, "queue-id": record.queue, "grd": 4096, "wgr": 256}
            tables["KERN"].append(launch | row | {"DispatchNs": calls[record.id].start + 1})
        elif record.domain in (KERNEL, COPY):
            row |= {"Name": record.name, "Index": 7 if record.id == 8 else record.id}
            if hip_only:
                row |= {"dev-id": GPU, "queue-id": record.queue}
            tables["OPS" if record.domain == KERNEL else "COPY"].append(row)
        elif table := {HIP: "HIP", HSA: "HSA", MARKER: "rocTX"}.get(record.domain):
            tables[table].append(row | {"Name": record.name, "Index": record.id})
    return tables


def write_v1(folder, records, *suffixes, hip_only=False):
    tables, file = v1_tables(records, hip_only), folder / "results"
    folder.mkdir(parents=True, exist_ok=True)
    if ".db" in suffixes:
        _write_tables(file.with_suffix(".db"), tables)
    if ".csv" in suffixes:
        rows = [row | {"KernelName": row["KernelName"].strip('"')} for row in tables["KERN"]]
        write_rows(file.with_suffix(".csv"), rows)
    if ".json" in suffixes:
        events = [{}, {"args": {"name": "COPY"}, "ph": "M", "pid": 1, "sort_index": 0}]
        for table, rows in tables.items():
            section = {"rocTX": 0, "COPY": 1, "HIP": 2, "HSA": 3}.get(table, 6 + GPU)
            for row in rows:
                cells = {key: str(value).strip('"') for key, value in row.items() if key != "Index"}
                events.append({"ph": "X", "pid": str(section), "args": cells})
        file.with_suffix(".json").write_text(json.dumps({"traceEvents": events}, indent=1))
    return folder
