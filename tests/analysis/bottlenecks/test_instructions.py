"""instruction_costs and its report, from each kind of file that feeds them."""

import csv
import io
import random
import shutil
from collections import Counter

import pytest

from arrowprof import Lake
from tests.analysis.bottlenecks.kernels import REASON, sampled_process
from tests.formats.rocprof import writer
from tests.support import DATA, cli, corpus, rows

SAMPLES = DATA / "bottlenecks" / "samples"
STOCHASTIC = SAMPLES / "77_pc_sampling_stochastic.csv"
SUMMARY = SAMPLES / "stats_ui_output_agent_1_dispatch_1.csv"
COSTS = 'SELECT kernel, "offset", instruction, file, line, samples, stalled, reason'
SAVED_AS = {
    "semicolons": lambda table: as_text(table, delimiter=";", lineterminator="\r\n"),
    "tabs-and-a-title": lambda table: "\ufeffMy capture\n\n" + as_text(table, delimiter="\t"),
    "lower-case": lambda table: as_text([list(map(str.lower, table[0])), *table[1:]]),
    "all-quoted": lambda table: as_text(table, quoting=csv.QUOTE_ALL),
    "reordered": lambda table: as_text([row[::-1] for row in (table[0], *table[:0:-1])]),
}


def as_text(table, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(table)
    return text.getvalue()


def table_of(file):
    return list(csv.reader(file.read_text().splitlines()))


def records_of(file):
    return list(csv.DictReader(file.read_text().splitlines()))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A lake whose sources are selected by `is=NAME`."""
    folder = tmp_path_factory.mktemp("captures")
    shutil.copytree(SAMPLES, folder / "clean")
    for name in ("json", "host-trap", "intel"):
        (folder / name).mkdir()
    stochastic = sampled_process("stochastic", (0, 0), (0, 1), (1, 1), (-1, 0))
    writer.write_json(folder / "json/7_results.json", stochastic)
    lines = "".join(f'{1001 + place},1,1,"s_nop 0","",1\n' for place in range(4))
    header = "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id"
    (folder / "json/7_pc_sampling_stochastic.csv").write_text(f"{header}\n{lines}")
    processes = [sampled_process("host_trap", (1,)) | {"metadata": {"pid": n}} for n in (8, 9)]
    processes[1]["kernel_symbols"][0]["kernel_name"] = "other.kd"
    writer.write_json(folder / "host-trap/merged_results.json", *processes)
    shutil.copy(DATA / "eu_stall/synthetic-xe2-dialect-d.csv", folder / "intel")
    lake = Lake(tmp_path_factory.mktemp("lake"))
    assert not lake.ingest(folder, layout="{is}/**", jobs=1).failures
    return lake


def costs(lake, name):
    with lake._opened({"is": name}) as connection:
        return connection.fetch(f"{COSTS} FROM instruction_costs ORDER BY ALL")


def test_csv_samples_get_their_kernel_and_a_trace_its_function(shared):
    found = costs(shared, "clean")
    wait = "s_waitcnt vmcnt(0)"
    assert ("scale_add", None, wait, "src/scale_add.hip", 12, 14, 14, "WAITCNT") in found
    assert ("softmax_rows", 4104, wait, "src/softmax.hip", 21, 36000, 36000, None) in found
    assert len(found) == 4 + 5


def test_json_samples_have_offsets_and_count_once_beside_their_csv(shared):
    assert costs(shared, "json") == [
        ("copy", 4092, None, None, None, 1, 1, "WAITCNT"),
        ("copy", 4096, "s_waitcnt vmcnt(0)", "C:/a.h", 3, 2, 1, "WAITCNT"),
        ("copy", 4100, "s_waitcnt vmcnt(0)", "k.hip", None, 1, 0, None),
    ]


def test_host_trap_samples_say_nothing_of_stalls_and_keep_to_their_process(shared):
    found = [(kernel, *figures) for kernel, _, _, _, _, *figures in costs(shared, "host-trap")]
    assert found == [("copy", 1, None, None), ("other", 1, None, None)]


def test_pc_samples_are_hotspots(shared):
    query = "SELECT symbol, metric, value FROM hotspots WHERE unit = 'samples' ORDER BY ALL"

    def hotspots(name):
        return [tuple(row.values()) for row in shared.sql(query, select={"is": name}).to_pylist()]

    assert hotspots("json") == [("copy", "pc_samples", 4), ("copy", "pc_stalled_samples", 2)]
    assert hotspots("host-trap") == [("copy", "pc_samples", 1), ("other", "pc_samples", 1)]


def test_intels_stalls_have_the_same_shape(shared):
    own = """SELECT kernel, kernel_offset, sum(samples), sum(stalled_samples), min(leading_reason)
             FROM eu_stall_instructions GROUP BY ALL ORDER BY ALL"""
    found = [(kernel, at, *figures) for kernel, at, _, _, _, *figures in costs(shared, "intel")]
    assert found == rows(shared, own)


def test_a_lines_reason_is_weighed_over_its_instructions(shared):
    options = {"rows": "line", "filter": "scale*", "limit": 1, "select": {"is": "clean"}}
    [line] = shared.report("instruction-costs", **options).to_pylist()
    assert (line["line"], line["samples"], line["percent"], line["stalled"]) == (12, 17, 68, 15)
    assert (line["reason"], line["reason_percent"]) == ("WAITCNT", pytest.approx(100 * 14 / 15))
    shown = cli(shared, "report", "instruction-costs", "--filter=none")
    assert "no sampled kernel's whole name matches" in shown.stderr


def test_files_as_users_save_them(lake, tmp_path):
    for number, (name, save) in enumerate({"clean": as_text, **SAVED_AS}.items()):
        (tmp_path / "in" / name).mkdir(parents=True)
        samples = table_of(STOCHASTIC)
        samples[1][0] = str(int(samples[1][0]) + number)  # Or the files would be one capture.
        for file, table in ((STOCHASTIC, samples), (SUMMARY, table_of(SUMMARY))):
            (tmp_path / "in" / name / file.name).write_text(save(table))
    summary = lake.ingest(tmp_path / "in", jobs=1)
    assert (summary.failures, summary.warnings) == ([], [])
    copies = Counter(rows(lake, f"{COSTS} FROM instruction_costs"))
    assert list(copies.values()) == [1 + len(SAVED_AS)] * 9


def test_damage_is_named_or_leaves_whole_rows(lake, tmp_path):
    chance, folder = random.Random(3), tmp_path / "in"
    folder.mkdir()
    for number in range(40):
        file = chance.choice([STOCHASTIC, SUMMARY])
        content = bytearray(file.read_bytes())
        place = chance.randrange(len(content))
        content[place : None if number % 2 else place + 1] = chance.choice([b"", b'"', b"\xff"])
        (folder / str(number)).mkdir()
        (folder / str(number) / file.name).write_bytes(content)
    writer.write_json(folder / "1_results.json", sampled_process("host_trap", (2,)))
    summary = lake.ingest(folder, jobs=1)
    assert summary.partial and not summary.skipped
    assert "reader_fault" not in {failure.code for failure in summary.failures}
    assert "a sample is of instruction 2, and the file has 2" in str(summary.failures)
    assert rows(lake, "FROM instruction_costs WHERE stalled > samples") == []


def test_real_files_add_up(lake):
    docs = corpus("amd-folders") / "v3-docs"
    host_trap, stochastic = sorted(docs.glob("pc_sampling*"))
    [trace] = (corpus("amd-folders") / "thread-trace-gfx950").iterdir()
    summary = lake.ingest(host_trap, stochastic, trace.parent, jobs=1)
    assert (summary.added, summary.warnings) == ({"rocprof": 3}, [])
    latency, stall = (sum(int(row[n]) for row in records_of(trace)) for n in ("Latency", "Stall"))
    totals = """SELECT sum(samples), sum(stalled), count(DISTINCT kernel) FROM instruction_costs
                JOIN sources USING (source_id) GROUP BY path ORDER BY path"""
    assert rows(lake, totals) == [
        (latency, stall, 1),
        (len(records_of(host_trap)), None, 0),
        (97, 77, 0),
    ]
    stalled = (row for row in records_of(stochastic) if row["Wave_Issued_Instruction"] == "0")
    reasons = "SELECT reason, sum(stalled) FROM instruction_samples WHERE reason > '' GROUP BY ALL"
    assert dict(rows(lake, reasons)) == Counter(
        row["Stall_Reason"][len(REASON) :] for row in stalled
    )
