"""unitrace's CSV, as users save it and as it gets damaged."""

import csv
import io

import pytest

from arrowprof import Lake
from arrowprof.formats.eu_stall import csv_reader
from tests.formats.eu_stall.writers import write
from tests.support import DATA, corpus, rows

STALLS = "Control Pipe Send Dist Sbid Sync InstrFetch Other"
COUNTERS = ", ".join(f"{name}Stall[Events]" for name in STALLS.split())
HEADER = f"Kernel, IP[Address], Active[Events], PSDepStall[Events], {COUNTERS}\n"
ROW = '"k", 1e0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10\n'
SECTION = 'Kernel,Pid,KernelId\n"k",7,1\nSource,Offset,Instruction,Dependency,Active[Events]\n'


def resaved(text, **dialect):
    """As a spreadsheet would: it splits padded names at their commas, and evens out the rows."""
    cells, out = list(csv.reader(text.splitlines())), io.StringIO()
    width = max(map(len, cells))
    csv.writer(out, **dialect).writerows(row + [""] * (width - len(row)) for row in cells)
    return out.getvalue()


SAVES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text.lstrip(),
    "title": lambda text: "Nightly run, 3 March\n" + text,
    "capitals": lambda text: text.replace("Stall[Events]", "STALL [EVENTS]").replace("0x", "0X"),
    "tdr": lambda text: text.replace("PSDepStall", "Tdr") + "\n",
    "commas": resaved,
    "semicolons": lambda text: resaved(text, delimiter=";"),
    "tabs": lambda text: resaved(text, delimiter="\t"),
    "all-quoted": lambda text: resaved(text, quoting=csv.QUOTE_ALL),
}


@pytest.mark.parametrize(
    "file", sorted((DATA / "eu_stall").glob("*.csv")), ids=lambda file: file.stem
)
def test_a_file_saved_another_way_gives_the_same_rows(file, lake, tmp_path, monkeypatch):
    monkeypatch.setattr(csv_reader, "BATCH_ROWS", 16)
    files = write(tmp_path, {name: save(file.read_text()) for name, save in SAVES.items()})
    assert lake.ingest(file, files).added == {"eu_stall": 1 + len(SAVES)}
    query = """SELECT * EXCLUDE (source_id, csv_line) FROM eu_stall_csv_rows
               WHERE source_id = $id ORDER BY csv_line"""
    with lake._opened() as connection:
        clean = connection.fetch(query, id=1)
        for source_id, name in enumerate(SAVES, 2):
            assert connection.fetch(query, id=source_id) == clean, name


REFUSED = {
    "cut-row": (HEADER + ROW + ROW[:-5] + "\n", "line 3", "expected 12 cells, found 11"),
    "long-row": (HEADER + ROW[:-1] + ", 11\n", "line 2", "expected 12 cells, found 13"),
    "float-offset": (HEADER + ROW.replace("1e0", "1.00E+00"), "line 2", "spreadsheet"),
    "evaluated-offset": (HEADER + ROW.replace("1e0", "1"), "line 2", "not a multiple of 8"),
    "thousands": (HEADER + ROW + ROW.replace(" 7,", '"7,000",'), "line 3", "SbidStall is '7,000'"),
    "all-floats": (HEADER + "k" + ", 8.0" * 11 + "\n", "line 2", "not hexadecimal"),
    "negative": (HEADER + ROW.replace(" 1,", " -1,"), "line 2", "Active is '-1'"),
    "empty-cell": (HEADER + ROW.replace(" 3,", ","), "line 2", "ControlStall is ''"),
    "too-large": (HEADER + ROW.replace(" 3,", f"{2**64},"), "line 2", "1 to 19 decimal digits"),
    "twice": (HEADER.replace("PipeStall", "Tdr") + ROW, "line 1", "has PSDepStall twice"),
    "no-header": (f"{HEADER}{ROW}=== Device #1 Metrics ===\n{ROW}", "line 4", "expected a header"),
    "no-kernel": (SECTION.split("\n", 2)[2] + "NA,0x8,x,NA,1\n", "line 2", "no kernel is named"),
    "latin-1": ((HEADER + ROW.replace("k", "é")).encode("latin-1"), "line 2", "not UTF-8"),
    "utf-16": ((HEADER + ROW).encode("utf-16"), "offset 0x0", "Save it as UTF-8"),
    "utf-16-be": (f"\ufeff{HEADER}{ROW}".encode("utf-16-be"), "offset 0x0", "Save it as UTF-8"),
    "out.metrics.7.csv": ("", "offset 0x0", "the file is empty"),
    ".0.EuStallSampling.7.t": ("", "offset 0x0", "the file is empty"),
    "metrics_1.csv": (HEADER[:12], "offset 0xc", "ends before a header"),
    "cut-after-banner": ("\n=== Device #0 Metrics ===\n\n  Kern", "offset 0x22", "ends before"),
}
WARNED = {
    "short_rows": HEADER + ROW[:-5] + "\n",
    "unended_line": HEADER + ROW[:-2],
    "unknown_columns": HEADER[:-1] + ", NewStall[Events]\n" + ROW[:-1] + ", 11\n",
    "missing_counters": SECTION + '"k.cpp:8",0x10,"mov r1, r2","NA",3\n',
    "skipped_text": "My title\n" + HEADER + ROW,
    "empty_section": HEADER + ROW + "=== Device #1 Metrics ===\n",
    "no_samples": HEADER,
}
OTHER_FILES = {
    "metrics_3.csv": HEADER + ROW,
    "timed.csv": "Kernel, GlobalInstanceId, GpuTime[ns], XVE_STALL[%], L3[events]\nk,1,2,3,4\n",
    "metrics_0.csv": "epoch,loss\n1,0.5\n",
    "notes.md": "The `IP[Address]` column, like `Active[Events]`, is unitrace's.\n",
}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("csv")
    write(folder, {name: case[0] for name, case in REFUSED.items()} | WARNED | OTHER_FILES)
    lake = Lake(tmp_path_factory.mktemp("lake"))
    lake.ingest(folder)
    with lake._opened() as connection:
        yield connection


def of_file(connection, name, columns, table):
    query = f"SELECT {columns} FROM {table} WHERE parse_filename(path) = $name"
    return connection.fetch(query, name=name)


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_soundly_is_refused_with_its_line(name, mixed):
    ((message,),) = of_file(mixed, name, "message", "failures")
    _, place, cause = REFUSED[name]
    assert place in message
    assert cause in message


@pytest.mark.parametrize("code", WARNED)
def test_what_is_skipped_or_suspect_is_diagnosed(code, mixed):
    assert of_file(mixed, code, "code", "diagnostics") == [(code,)]


ROWS = "eu_stall_csv_rows JOIN sources USING (source_id)"


def test_the_device_is_in_the_name_of_a_file_without_a_banner(mixed):
    assert of_file(mixed, "metrics_3.csv", "device, kernel_offset", ROWS) == [(3, 480)]


def test_dialect_d_keeps_its_text_and_a_missing_counter_is_null(mixed):
    columns = "pid, kernel_id, source_location, instruction, dependency, Active, SbidStall"
    expected = (7, 1, "k.cpp:8", "mov r1, r2", None, 3, None)
    assert of_file(mixed, "missing_counters", columns, ROWS) == [expected]


@pytest.mark.parametrize("name", ["timed.csv", "metrics_0.csv", "notes.md"])
def test_other_text_is_not_taken(name, mixed):
    assert of_file(mixed, name, "path", "(FROM sources UNION ALL BY NAME FROM failures)") == []


SAMPLES = """SELECT parse_filename(path), (status, sum(value)) FROM sources
             LEFT JOIN (FROM hotspots WHERE metric = 'eu_samples') USING (source_id)
             GROUP BY path, status"""
ROW_SAMPLES = 55


def test_a_cut_file_is_partial_without_its_last_row(lake, tmp_path):
    padded = ROW.replace(" 10", "    10")
    start, whole = HEADER + padded, ("complete", 2 * ROW_SAMPLES)
    cases = {
        "in-a-name": (start + padded[:2], ("partial", ROW_SAMPLES)),
        "between-cells": (start + padded[:20], ("partial", ROW_SAMPLES)),
        "in-the-last-number": (start + padded[:-2], ("partial", ROW_SAMPLES)),
        "in-a-banner": (start + "\n=== Devi", ("partial", ROW_SAMPLES)),
        "in-a-section": (start + SECTION[:25], ("partial", ROW_SAMPLES)),
        "in-the-header": (HEADER[:-9], ("partial", None)),
        "only-the-line-end": (start + padded[:-1], whole),
    }
    lake.ingest(write(tmp_path, {name: content for name, (content, _) in cases.items()}))
    assert dict(rows(lake, SAMPLES)) == {name: result for name, (_, result) in cases.items()}
    assert rows(lake, "SELECT DISTINCT code FROM diagnostics") == [("cut_short",)]


def test_a_file_that_grew_counts_alone(lake, tmp_path):
    whole = HEADER + ROW * 30
    for size in (len(HEADER + ROW), len(whole) - 9, len(whole)):
        lake.ingest(write(tmp_path, {"m.csv": whole[:size]}))
    assert rows(lake, SAMPLES) == [("m.csv", ("complete", 30 * ROW_SAMPLES))]


def test_the_tables_are_found_in_a_console_log(lake, tmp_path):
    device = f"\n=== Device #0 Metrics ===\n\n{HEADER}{ROW}"
    timing = '\n=== Device Timing Summary ===\n\nKernel, Calls, Time (ns)\n"k", 10, 4000\n'
    logs = {
        "after.log": device + timing + "Done",
        "between.log": device + timing + device.replace("#0", "#1").replace(ROW, ""),
        "wrapped.log": device + "[INFO] Finished, with no errors\nreal\t0m1.5s\n",
        "talkative.log": "step, 1, 0.25\n" * 10_000 + device,
    }
    write(tmp_path / "logs", logs)
    assert lake.ingest(tmp_path / "logs").failures == []
    assert dict(rows(lake, SAMPLES)) == dict.fromkeys(logs, ("complete", ROW_SAMPLES))


def test_the_corpus_console_log(lake):
    lake.ingest(corpus("faults/unitrace-console-log") / "unitrace.log")
    samples = "SELECT symbol, value FROM hotspots WHERE metric = 'eu_samples'"
    assert dict(rows(lake, samples)) == {"gemm": 400, "copy": 100}
