"""Cut and corrupted files: each goes in, or fails with its cause."""

import json
import random
from codecs import BOM_UTF8

import pytest

from tests.formats.rocprof import writer
from tests.support import DATA, rows

COPIES = 80
TROUBLE = b'\0\xff\n\r",;-{}[]e9.'
WIDE = b"Index,KernelName,gpu-id,grd,obj,A,T[0],obj_1,A_1,BeginNs\n0,k,1,64,0x1,1,2,0x2,3,10\n"


def damaged(content, chance):
    if chance.random() < 0.25:
        return content[: chance.randrange(len(content))]
    changed = bytearray(content)
    for _ in range(1 + len(content) // 5000):
        changed[chance.randrange(len(changed))] = chance.choice(TROUBLE)
    return bytes(changed)


def test_damage_is_never_a_fault_of_the_reader(lake, tmp_path):
    chance, folder = random.Random(5), tmp_path / "damaged"
    launches = [writer.dispatch(id, A=1, B=2.5) for id in (1, 2)]
    counters = writer.write_csv(tmp_path, *launches).read_bytes()
    agents = (tmp_path / "7_agent_info.csv").read_bytes()
    process = writer.process(writer.counter("A", [1, 2], "B*2", XCC=2))
    originals = {
        "counter_collection.csv": counters,
        "wide.csv": WIDE,
        "results.json": json.dumps({"rocprofiler-sdk-tool": [process]}).encode(),
        "results.db": (DATA / "rocprof" / "4242_results.db").read_bytes(),
    }
    folder.mkdir()
    for copy in range(COPIES):
        for name, content in originals.items():
            (folder / f"{copy}_{name}").write_bytes(damaged(content, chance))
        (folder / f"{copy}_agent_info.csv").write_bytes(
            damaged(agents, chance) if copy % 2 else agents
        )
    summary = lake.ingest(folder, jobs=1)
    assert [failure.message for failure in summary.failures if failure.code != "damaged"] == []
    assert min(len(summary.failures), summary.added.total()) > COPIES / 2
    repeated = "FROM dispatches QUALIFY count(*) OVER (PARTITION BY source_id, dispatch_id) > 1"
    assert rows(lake, repeated) == []
    for view in ("diagnostics", "hotspots", "dispatch_devices", "rocprof_counter_values"):
        assert len(lake.table(view))
    assert set(lake.list_metrics("A_sum")["basis"]) >= {"computed"}


@pytest.mark.parametrize("start", [b"", BOM_UTF8])
def test_bad_json_is_shown(lake, tmp_path, start):
    content = start + b'{"rocprofiler-sdk-tool":[{"value":NaN}]}'
    (file := tmp_path / "results.json").write_bytes(content)
    [failure] = lake.ingest(file).failures
    assert failure.message.startswith(f"JSON at offset {content.index(b'NaN'):#x}")
    assert '"value":NaN' in failure.message


def test_deep_json_is_refused(lake, tmp_path):
    file = tmp_path / "deep.json"
    file.write_text('{"rocprofiler-sdk-tool":[{"summary":' + "[" * 200_000)
    [failure] = lake.ingest(file).failures
    assert failure.message == "JSON: it nests too deeply"


def test_a_results_file_that_is_cut_anywhere_fails_and_other_files_do_not(lake, tmp_path):
    database = (DATA / "rocprof" / "4242_results.db").read_bytes()
    results = writer.write_json(tmp_path / "whole", writer.process()).read_bytes()
    cut = {f"run{size}_results.db": database[:size] for size in (0, 9, 50, 4096, 259_751, -1)}
    cut |= {"renamed.db": database[:-1], "run0_results.json": b"", "results_pmc_perf_0.csv": b""}
    cut |= {f"run{size}_results.json": results[:size] for size in (12, 30, -1)}
    others = {"test_results.json": b"", "unit_results.json": b"{", "cut.db": database[:50]}
    (folder := tmp_path / "out").mkdir()
    for name, content in (cut | others).items():
        (folder / name).write_bytes(content)
    failures = lake.ingest(folder).failures
    assert {failure.path.rpartition("/")[2] for failure in failures} == cut.keys()
    assert any("header gives it 282,624 bytes" in failure.message for failure in failures)


WHOLE_ROWS = {
    "times last": writer.csv_text(*[writer.dispatch(id, A=id) for id in (1, 2)]),
    "decimals last": "Kernel_Name,Counter_Name,Counter_Value\nk,A,1.000000\nk,A,2048.000000\n",
    "exponents last": "Kernel_Name,Counter_Name,Counter_Value\nk,A,1.500e-01\nk,A,2.500e-02\n",
    "integers last": "Index,KernelName,gpu-id,grd,A\n1,k,0,64,1024\n2,k,0,64,2048\n",
    "a name last": 'Index,gpu-id,grd,A,KernelName\n1,0,64,1,"f(a, b)"\n2,0,64,2,"f(a, b)"\n',
}


def test_a_csv_cut_within_its_last_row_goes_in_without_that(lake, tmp_path):
    expected = {}
    (folder := tmp_path / "out").mkdir()
    for kind, text in WHOLE_ROWS.items():
        for size in range(text.rindex("\n", 0, -1) + 2, len(text)):
            (file := folder / f"{kind} {size}").write_text(f"{kind} {size}\n{text[:size]}")
            expected[str(file)] = ("complete", 2) if size == len(text) - 1 else ("partial", 1)
    assert not lake.ingest(folder).failures
    found = """SELECT path, (status, count(*)) FROM sources JOIN rocprof_readings USING (source_id)
        GROUP BY path, status"""
    assert dict(rows(lake, found)) == expected


def test_a_short_last_number_is_whole_if_the_file_was_saved_by_another_program(lake, tmp_path):
    text = "Index,KernelName,gpu-id,grd,A\n1,k,0,64,1024\n2,k,0,64,8"
    (folder := tmp_path / "out").mkdir()
    (folder / "saved.csv").write_bytes(text.replace("\n", "\r\n").encode())
    (folder / "who knows.csv").write_text(text)
    lake.ingest(folder)
    assert rows(lake, "SELECT status FROM sources ORDER BY path") == [("complete",), ("partial",)]
