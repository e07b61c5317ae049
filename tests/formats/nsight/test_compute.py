"""Reading Nsight Compute's files: whole, as users save them, and damaged."""

import csv
import random
import re

import pytest

from arrowprof.core.errors import BadInput
from arrowprof.formats.nsight_compute import csv_reader, report_reader
from arrowprof.formats.nsight_compute.quantities import power_of
from tests.formats.nsight import reading
from tests.formats.nsight.writer import (
    DURATION,
    HEADER,
    LAUNCHES,
    SECRET,
    Launch,
    details_rows,
    page,
    raw_rows,
    report,
)

DETAILS, RAW = details_rows(*LAUNCHES), raw_rows(*LAUNCHES)
VALUE = DETAILS[0].index("Metric Value")


@pytest.fixture
def read(tmp_path):
    return lambda content, **options: reading.read(
        "nsight_compute", tmp_path / "file", content, **options
    )


def values(tables):
    return {
        (row["launch_index"], row["name"]): row["string_value"] or row["value"]
        for row in tables["metrics"]
    }


def in_locale(rows, group, point):
    marks = str.maketrans({",": group, ".": point})

    def cell(place, text):
        is_number = place >= len(HEADER) and re.fullmatch(r"[\d,.]+", text)
        return text.translate(marks) if is_number else text

    return [[cell(*pair) for pair in enumerate(row)] for row in rows]


def one_value(text, **dialect):
    return page([DETAILS[0], [*DETAILS[1][: VALUE - 1], "ns", text]], **dialect)


@pytest.mark.parametrize("batch_bytes", [1, 2**20])
def test_a_report(read, batch_bytes, monkeypatch):
    monkeypatch.setattr(report_reader, "BATCH_BYTES", batch_bytes)
    expected = {(i, k): v for i, each in enumerate(LAUNCHES) for k, v in each.metrics.items()}
    tables = read(report(*LAUNCHES))
    assert values(tables) == expected == values(read(page(RAW)))
    assert [(row["kernel_name"], row["grid_size"]) for row in tables["launches"]] == [
        (each.kernel, list(each.grid)) for each in LAUNCHES
    ]


def test_instances_large_integers_and_results_of_other_kinds(read):
    metrics = {"a": (3, {16: 1, "FADD": 2.0}), "b": (None, {0: "x"}), "c": 2**64 - 1}
    kinds = ("kernel", "range", "cmdlist", "graph")
    tables = read(report(*(Launch("_Z1fPi", metrics, kind=kind) for kind in kinds)))
    assert [row["kernel_name"] for row in tables["launches"]] == ["f(int*)", *kinds[1:]]
    a, b, c = tables["metrics"][-3:]
    assert (a["value"], a["instance_ids"], a["instance_values"]) == (3, ["16", "FADD"], [1, 2])
    assert (b["value"], b["instance_strings"], c["integer_value"]) == (None, ["x"], 2**64 - 1)


def test_arguments_are_kept_on_request_and_the_environment_never(read):
    assert SECRET not in str(read(report(*LAUNCHES)))
    tables = read(report(*LAUNCHES), keep_arguments=True)
    assert tables["reports"][0]["arguments"] == f"--token {SECRET}"
    assert str(tables).count(SECRET) == 1


def test_a_report_that_is_cut_short_is_refused_or_has_no_launch(read):
    whole = report(Launch("f", {"a": 1}))
    for size in range(4, len(whole)):
        try:
            tables = read(whole[:size])
        except BadInput as error:
            assert error.byte_offset <= size
        else:
            assert tables.codes == ["no_launches"]


def test_damage_is_never_a_fault_of_the_reader(read):
    rng, refused = random.Random(1), 0
    for whole in (report(LAUNCHES[0]), page(DETAILS[:9]), page(RAW[:3])):
        for _ in range(60):
            damaged = bytearray(whole)
            damaged[rng.randrange(len(whole))] = rng.choice(b'\0\xff\x7f",\n9')
            try:
                read(damaged)
            except BadInput:
                refused += 1
    assert refused > 10


def test_the_details_page_has_names_and_base_units(read):
    found = values(read(page(DETAILS)))
    assert [found[index, DURATION] for index in range(3)] == [70_460, 71_230, 4_280_000]
    assert found[0, "dram__bytes.sum.per_second"] == 905e9
    assert found[0, "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"] == 90.5
    assert found[2, "gpc__cycles_elapsed.max"] == 6_425_904
    assert found[0, "launch__func_cache_config"] == "CachePreferNone"


@pytest.mark.parametrize(
    "powers",
    [
        {"ns": 0, "nsecond": 0, "usecond": 3, "ms": 6, "s": 9, "second": 9},
        {"Ghz": 9, "cycle/nsecond": 9, "cycle/second": 0, "sector/us": 6, "Tbyte/s": 12},
        {"Kbyte/block": 3, "byte/cycle": 0, "%": 0, "SM": 0, "sector": 0, "TPC": 0, "": 0},
    ],
)
def test_units(powers):
    assert {unit: power_of(unit) for unit in powers} == powers


LOG = b'==PROF== Connected to process 4242\nepoch 1, "loss\n\xff\n' * 2000
SAVED = {
    "C": lambda rows: page(in_locale(rows, "", ".")),
    "German": lambda rows: page(in_locale(rows, ".", ",")),
    "French": lambda rows: page(in_locale(rows, "\u202f", ",")),
    "Swiss": lambda rows: page(in_locale(rows, "\u2019", ".")),
    "German spreadsheet": lambda rows: page(
        in_locale(rows, "", ","), delimiter=";", quoting=csv.QUOTE_MINIMAL, lineterminator="\r\n"
    ),
    "tabs and a BOM": lambda rows: b"\xef\xbb\xbf" + page(rows, delimiter="\t"),
    "a live run": lambda rows: LOG + page(rows) + b"==PROF== Disconnected\n",
    "empty rows": lambda rows: page([each for row in rows for each in (row, [], [""] * 3)][:-2]),
    "no last line end": lambda rows: page(rows).rstrip(),
    "pandas' index": lambda rows: page([[i or "", *row] for i, row in enumerate(rows)]),
    "pandas' floats": lambda rows: re.sub(rb'(?m)^"(\d)","4242"', rb"\1.0,4242.0", page(rows)),
}


@pytest.mark.parametrize("rows", [DETAILS, RAW], ids=["details", "raw"])
@pytest.mark.parametrize("way", SAVED)
def test_a_page_as_users_save_it(read, rows, way, monkeypatch):
    expected = read(page(rows))
    monkeypatch.setattr(csv_reader, "BATCH_CELLS", 20)
    assert read(SAVED[way](rows)) == expected


def test_sorted_rows_joined_files_and_the_columns_of_old_versions(read):
    expected = values(read(page(DETAILS)))
    by_metric = sorted(DETAILS[1:], key=lambda row: row[VALUE - 2])
    assert values(read(page([DETAILS[0], *by_metric]))) == expected
    assert [row["id"] for row in read(page(DETAILS) * 2)["launches"]] == [0, 1, 2] * 2
    old = [[*row[:5], "Kernel Time", *row[5:7], *row[11:]] for row in DETAILS]
    assert values(read(page(old).replace(b"Compute (SM) Throughput", b"SM [%]"))) == expected


def test_other_tables_within_a_page_and_instances(read):
    numa = [["GPU ID", "GPU Name"], ["0", "A"], ["1", "B"]]
    tables = read(page([*DETAILS[:3], *numa, *DETAILS[3:]]))
    assert (values(tables), tables.codes) == (values(read(page(DETAILS))), ["stray_lines"])
    assert values(read(one_value("3 (1; 2)"))) == {(0, DURATION): 3}
    assert values(read(one_value("(16 (+0): 1; 32 (+16): 2)"))) == {}


@pytest.mark.parametrize(
    ("text", "value"),
    [("1,234", 1234), ("1.234", 1234), ("12,34,567", 1234567), ("0,125", 0.125), ("1.5E+3", 1500)],
)
def test_a_lone_number(read, text, value):
    assert values(read(one_value(text))) == {(0, DURATION): value}


def test_a_page_that_is_cut_short_keeps_its_whole_rows(read):
    for rows in (DETAILS[:4], RAW):
        tables = read(page(rows)[:-4])
        assert tables.codes == ["cut_short"]
        assert values(tables) == values(read(page(rows[:-1])))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (one_value("1,234", quoting=csv.QUOTE_MINIMAL), "line 2.*may be decimal"),
        (page(DETAILS).replace(b"71.23", b"71,23"), "line 13.*'71,23', which is no number"),
        (page([RAW[0], *RAW[2:]]), "line 2.*row of units"),
        (page([*RAW[:2], RAW[2][:-1], RAW[3]]), "line 3.*cells"),
        (page([row[:-5] + row[-4:] for row in DETAILS[:1]]), "lacks Metric Unit"),
        (page([row[1:] for row in RAW]), "lacks Id"),
        (page([[*HEADER[1:], "Invocations"]]), "without --print-summary"),
        (report(version=8), "version is 8.*--page raw"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_has_its_cause(read, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


def test_other_files_are_not_taken(read):
    assert read(b"==PROF== Report: /tmp/a.ncu-rep\n") is None
    assert read(b"ID,Kernel Name,Duration\n1,f,2\n") is None
