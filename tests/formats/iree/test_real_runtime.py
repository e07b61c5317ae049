"""A capture made now, by the real runtime, against the real tool."""

import pytest

from tests.formats.iree.reference import assert_same_rows, of_type
from tests.support import DATA, json_lines, rows, run, tool

INPUTS = ("--input=32x64xf32=1", "--input=64x128xf32=2", "--input=128x16xf32=3")


@pytest.fixture
def capture(tmp_path):
    module, capture = tmp_path / "mlp.vmfb", tmp_path / "fresh.ireeprof"
    run(
        tool("iree-compile"),
        DATA / "iree" / "mlp.mlir",
        "-o",
        module,
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        "--iree-llvmcpu-target-cpu=generic",
    )
    run(
        tool("iree-benchmark-module"),
        f"--module={module}",
        "--function=main",
        *INPUTS,
        "--device=local-task",
        "--benchmark_min_time=50x",
        "--device_profiling_mode=queue-events,host-execution,memory-events,executable-metadata",
        f"--device_profiling_output={capture}",
    )
    return capture


def test_a_fresh_capture_matches_iree_profile(lake, capture):
    assert lake.ingest(capture).added == {"iree": 1}
    report = json_lines(run(tool("iree-profile"), "dispatch", "--format=jsonl", capture))
    groups = of_type(report, "host_dispatch_group")
    assert [group["count"] for group in groups] == [50, 50, 50]
    assert_same_rows(lake.report("iree-host-dispatch").to_pylist(), groups)

    export = run(tool("iree-profile"), "export", "--format=ireeperf-jsonl", "--output=-", capture)
    events = [row for row in json_lines(export) if row["record_type"] == "memory_event"]
    ours = rows(lake, "SELECT host_time_ns, length FROM iree_memory_events ORDER BY row_index")
    assert ours == [(event["host_time_ns"], event["length"]) for event in events] != []
