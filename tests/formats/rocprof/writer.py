"""Small rocprofv3 files, from readable values."""

import json
import shutil
import sqlite3
from contextlib import closing
from itertools import product

from tests.support import DATA

UUID = "00004242_0000_7000_8000_000000000942"
HEADER = (
    "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Id,"
    "Kernel_Name,Workgroup_Size,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,"
    "SGPR_Count,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp"
)
MI300X = {
    "name": "gfx942",
    "simd_count": 1216,
    "simd_per_cu": 4,
    "array_count": 32,
    "simd_arrays_per_engine": 1,
    "wave_front_size": 64,
    "num_xcc": 8,
}
MI250X = MI300X | {"name": "gfx90a", "simd_count": 440, "array_count": 8, "num_xcc": 1}


def dispatch(id, kernel="copy(float*, int)", *, pid=7, agent="Agent 1", start=None, **counters):
    """The CSV lines of a dispatch that takes 100 ns."""
    start = start or 1000 * id
    launch = f'{id},{id},"{agent}",1,{pid},{pid},4096,3,"{kernel}",256,0,0,8,0,16'
    return [f'{launch},"{name}",{value},{start},{start + 100}' for name, value in counters.items()]


def csv_text(*dispatches):
    return "\n".join([HEADER, *(line for lines in dispatches for line in lines)]) + "\n"


def write_csv(folder, *dispatches, name="7", gpus=(MI300X,)):
    """A counter file, and an agent file if there are GPUs: nodes 4 on, logically 1 on."""
    folder.mkdir(parents=True, exist_ok=True)
    if gpus:
        lines = [["Node_Id", "Logical_Node_Id", "Agent_Type", *map(str.title, MI300X)]]
        lines.append([0, 0, "CPU", "EPYC", *[0] * (len(MI300X) - 1)])
        lines += [[4 + index, 1 + index, "GPU", *gpu.values()] for index, gpu in enumerate(gpus)]
        text = "".join(",".join(map(str, line)) + "\n" for line in lines)
        (folder / f"{name}_agent_info.csv").write_text(text)
    file = folder / f"{name}_counter_collection.csv"
    file.write_text(csv_text(*dispatches))
    return file


def counter(name, values, expression="", block="SQ", **dimensions):
    """A counter with the instances of one dispatch. Dimensions go by their short names."""
    sizes = [{"name": f"DIMENSION_{key}", "instance_size": n} for key, n in dimensions.items()]
    return {"name": name, "block": block, "expression": expression, "dimensions": sizes}, values


def in_hardware_order(dimensions, rows):
    """The sizes and values for `counter`, from rows of coordinates and a value."""
    names = [name.removeprefix("DIMENSION_") for name in dimensions]
    order = [names.index(name) for name in ("XCC", "INSTANCE", "SHADER_ENGINE") if name in names]
    values = {tuple(row[axis] for axis in order): row[-1] for row in rows}
    sizes = {names[axis]: 1 + max(row[axis] for row in rows) for axis in order}
    return sizes, [values[place] for place in product(*map(range, sizes.values()))]


def process(*counters, gpu=MI300X, pid=7):
    """A process with one dispatch, for `write_json`."""
    size = {"x": 64, "y": 2, "z": 1}
    launch = {"agent_id": {"handle": 9}, "queue_id": {"handle": 1}, "kernel_id": 3}
    launch |= {"dispatch_id": 1, "grid_size": size, "workgroup_size": size}
    records = [
        {"counter_id": {"handle": handle}, "value": value}
        for handle, (_, values) in enumerate(counters)
        for value in values
    ]
    data = {"dispatch_info": launch, "start_timestamp": 1000, "end_timestamp": 1100}
    return {
        "metadata": {"pid": pid},
        "agents": [{"id": {"handle": 9}, "type": 2, "node_id": 4, "logical_node_id": 1} | gpu],
        "counters": [
            info | {"id": {"handle": handle}} for handle, (info, _) in enumerate(counters)
        ],
        "kernel_symbols": [{"kernel_id": 3, "kernel_name": "copy.kd"}],
        "callback_records": {"counter_collection": [{"dispatch_data": data, "records": records}]},
    }


def write_json(file, *processes):
    file.write_text(json.dumps({"rocprofiler-sdk-tool": processes}))
    return file


def edited_database(file, script):
    """The sample rocpd file after a script, in which `@` ends the name of a table."""
    shutil.copyfile(DATA / "rocprof" / "4242_results.db", file)
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script.replace("@", f"_{UUID}"))
    return file


def write_database(file, *pids):
    """The sample rocpd file as run by each of some processes, and joined as `rocpd merge` does."""
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = off")
        database.execute("ATTACH ? AS sample", [str(edited_database(file.with_suffix(".in"), ""))])
        views = database.execute("SELECT name FROM sample.sqlite_master WHERE type = 'view'")
        for (view,) in views.fetchall():
            for pid in pids:
                database.execute(f"CREATE TABLE {view}_{pid} AS SELECT * FROM sample.{view}")
                database.execute(f"UPDATE {view}_{pid} SET guid = 'guid-{pid}'")
            union = " UNION ALL ".join(f"SELECT * FROM {view}_{pid}" for pid in pids)
            database.execute(f"CREATE VIEW {view} AS {union}")
        for pid in pids:
            database.execute(f"UPDATE rocpd_kernel_dispatch_{pid} SET pid = {pid}")
    file.with_suffix(".in").unlink()
    return file


def write_definitions(file, arch="gfx942", **expressions):
    """In the 2024 YAML form, of which JSON is a spelling."""
    entries = {
        name: {"architectures": {arch: {"expression": expression}}}
        for name, expression in expressions.items()
    }
    file.write_text(json.dumps(entries))
    return file
