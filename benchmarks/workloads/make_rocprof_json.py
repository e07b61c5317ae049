"""Write the synthetic run of make_rocprof.py as rocprofv3's JSON.

    make_rocprof_json.py OUT.json --dispatches N --seed S

It has only the members that a counter reader needs.
"""

import argparse
import json
from pathlib import Path

import make_rocprof as run

SHAPES = {
    "GRBM": {"INSTANCE": 1, "XCC": 8},
    "SQ": {"INSTANCE": 1, "SHADER_ENGINE": 4, "XCC": 8},
    "TCC": {"INSTANCE": 16, "XCC": 8},
}
AGENT = {"handle": 1}


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def counter(handle: int, name: str) -> object:
    shape = SHAPES[run.block_of(name)].items()
    dimensions = [{"name": f"DIMENSION_{it}", "instance_size": size} for it, size in shape]
    return {"id": {"handle": handle}, "name": name, "dimensions": dimensions}


def collection(dispatch: run.Dispatch) -> object:
    launch = {
        "dispatch_id": dispatch.id, "kernel_id": dispatch.kernel,
        "agent_id": AGENT, "queue_id": {"handle": 1},
        "grid_size": {"x": dispatch.grid, "y": 1, "z": 1},
        "workgroup_size": {"x": 256, "y": 1, "z": 1},
    }
    times = {"start_timestamp": dispatch.start, "end_timestamp": dispatch.end}
    records = [
        {"counter_id": {"handle": handle}, "value": value}
        for handle, name in enumerate(run.COUNTERS)
        for value in dispatch.values[name].tolist()
    ]
    return {"dispatch_data": {"dispatch_info": launch, **times}, "records": records}


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a synthetic gfx942 results.json.")
    parser.add_argument("output", type=Path)
    parser.add_argument("--dispatches", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    process = {
        "metadata": {"pid": run.PID},
        "agents": [{"id": AGENT, "type": 2, **run.GPU}],
        "counters": [counter(*it) for it in enumerate(run.COUNTERS)],
        "kernel_symbols": [
            {"kernel_id": it, "kernel_name": run.kernel_name(it)} for it in range(run.KERNELS + 1)
        ],
        "callback_records": {"counter_collection": ["RECORDS"]},
    }
    before, after = compact({"rocprofiler-sdk-tool": [process]}).split('"RECORDS"')
    with args.output.open("w") as out:
        out.write(before)
        for index, dispatch in enumerate(run.dispatches(args.dispatches, args.seed)):
            out.write("," * bool(index) + compact(collection(dispatch)))
        out.write(after)


if __name__ == "__main__":
    main()
