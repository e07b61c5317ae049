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
    assert [it.message for it in summary.failures if it.code != "damaged"] == []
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
