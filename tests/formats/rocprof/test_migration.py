"""A lake of format 1, whose readers renumbered ids, answers as a new lake of the same files does.

format-1.tar.xz is what release ed35d26 made of `write_inputs`, without its catalog:

    arrowprof ingest inputs && arrowprof derive a=A_sum --save
"""

import shutil
from pathlib import Path

import pytest

from arrowprof import Lake
from tests.formats.rocprof import writer
from tests.formats.rocprof.writer import MI250X, counter, dispatch, process, write_csv
from tests.support import rows

LAUNCH = "Index,KernelName,gpu-id,grd"
TEXTS = {
    "joined/pmc_perf.csv": """\
GPU_ID,GUID,Dispatch_ID,Grid_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value
2,a,0,64,k,1000,1100,B,1
2,b,0,64,k,5000,5300,A,8
2,b,0,64,stray,6000,6300,A,9
""",
    "wide.csv": f"{LAUNCH},obj,A,obj_1,A_1,B\n0,k,2000,64,0x10,10,0x20,3,4\n",
    "workload/SQ_LEVEL_WAVES.csv": f"{LAUNCH},C,BeginNs,EndNs\n0,w,0,1,1,1,9999\n",
    "workload/pmc_perf.csv": f"{LAUNCH},D,BeginNs,EndNs\n0,w,0,1,1,500,860\n",
    "workload/sysinfo.csv": "ip_blocks,gpu_arch\nSQ,gfx90a\n",
}


def write_inputs(folder):
    reused = [dispatch(1, A=1), dispatch(2, A=2), dispatch(1, A=3, B=4, start=5000)]
    reused += [dispatch(1, "other", A=5, start=7000), dispatch(1, pid=8, A=6, start=9000)]
    write_csv(folder / "reused", *reused)
    for number, name in ((2, "A"), (3, "B")):
        launch = dispatch(1, pid=number, start=10_000 * number, **{name: 20 + number})
        write_csv(folder / f"passes/pmc_{number}", launch, name=str(number))
    hosts = [process(counter("A", [5, 6], XCC=2), pid=11)]
    hosts += [process(counter("A", [pid]), gpu=MI250X, pid=pid) for pid in (12, 13)]
    for host in hosts:
        host["counters"][0]["agent_id"] = {"handle": 9}
    writer.write_json(folder / "hosts.json", *hosts)
    for name, text in TEXTS.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated")
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), folder, filter="data")
    return Lake(folder)


def test_it_answers_as_a_new_lake_does(migrated, lake, tmp_path):
    write_inputs(tmp_path / "inputs")
    lake.ingest(tmp_path / "inputs")
    lake.derive("a=A_sum", save=True)
    for view in (
        "dispatches",
        "counter_values",
        "dispatch_devices",
        "counter_definitions",
        "hotspots",
        "rocprof_readings",
        "(SELECT source_id, dispatch_id, execution, unique_id, agent_id FROM rocprof_dispatches)",
        "(SELECT source_id, dispatch_id, kernel, value FROM derived_metrics)",
        "(SELECT source_id, code FROM diagnostics)",
    ):
        everything = f"FROM {view} ORDER BY ALL"
        assert rows(migrated, everything) == rows(lake, everything), view


def test_saved_metrics_are_of_the_same_dispatches(migrated):
    saved = """SELECT value, kernel_name, process_id
        FROM derived_values AS saved JOIN rocprof_dispatches AS run
            ON (run.source_id, unique_id, execution) = (saved.source_id, saved.dispatch_id, 1)
        WHERE value IN (5, 6, 8, 9, 12, 13) ORDER BY value"""
    assert rows(migrated, saved) == [
        (5, "other", 7),
        (6, "copy(float*, int)", 8),
        (8, "k", None),
        (9, "stray", None),
        (12, "copy.kd", 12),
        (13, "copy.kd", 13),
    ]


def test_workloads_get_their_own_time(migrated):
    times = "SELECT symbol, value FROM hotspots WHERE symbol IN ('k', 'w') ORDER BY symbol"
    assert rows(migrated, times) == [("k", 100), ("w", 360)]
