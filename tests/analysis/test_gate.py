"""A gate does not pass on inputs that failed, were cut short or lost records."""

import io
import tarfile

import pytest

from arrowprof import Lake, QueryError
from tests.formats.rocprof.writer import csv_text, dispatch
from tests.samples import DAMAGED, write
from tests.support import DATA, cli

GATE = ("diff", "--base", "c=old", "--head", "c=new", "--fail-above", 5)
CSV = "1_counter_collection.csv"


def counters(dispatches, start):
    lines = (dispatch(id, start=start + 1000 * id, WAVES=1) for id in range(1, dispatches + 1))
    return csv_text(*lines).encode()


def cut_archive():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        archive.add(DATA / "iree/mlp_vulkan.ireeprof", "new/a.ireeprof")
    return content.getvalue()[:300]


@pytest.fixture
def lake(tmp_path):
    """Two sides that take the same time."""
    lake = Lake(tmp_path / "test.lake")
    sides = {f"old/{CSV}": counters(4, 10**15), f"new/{CSV}": counters(4, 2 * 10**15)}
    lake.ingest(write(tmp_path / "ci", sides), layout="{c}/*", jobs=1)
    return lake


def is_inconclusive(lake, **options):
    try:
        lake.diff("c=old", "c=new", fail_above=5, **options)
    except QueryError as error:
        assert "--allow-incomplete" in str(error)
        return True
    return False


def test_a_failed_head_gives_status_1_and_never_says_passed(lake, tmp_path):
    lake.ingest(write(tmp_path / "late", {"a.ireeprof": DAMAGED}), labels="c=new")
    result = cli(lake, *GATE, "--format", "markdown", status=1)
    assert "### Inconclusive: 1 incomplete input" in result.stdout
    assert "Passed" not in result.output
    assert "Passed" in cli(lake, *GATE, "--allow-incomplete").stderr
    assert "the head is incomplete" in cli(lake, *GATE[:-2]).stderr


def test_a_regression_fails_an_incomplete_gate_as_it_does_any(lake, tmp_path):
    files = {CSV: counters(400, 3 * 10**15), "a.ireeprof": DAMAGED}
    lake.ingest(write(tmp_path / "slow", files), labels="c=slow", jobs=1)
    cli(lake, "diff", "--base", "c=old", "--head", "c=slow", "--fail-above", 5, status=3)


def test_times_that_a_spreadsheet_rounded_are_a_gap(lake, tmp_path):
    *lines, last = counters(4, 3 * 10**15).splitlines()
    ruined = b"\n".join([*lines, last.rsplit(b",", 2)[0] + b",3.00000E+15,3.00000E+15\n"])
    lake.ingest(write(tmp_path / "ruined", {CSV: ruined}), labels="c=new")
    assert "(ruined_timestamps)" in cli(lake, *GATE, status=1).stderr


def test_a_cut_base_is_a_gap_too(lake):
    lake.ingest(DATA / "iree/mlp_cpu_killed.ireeprof", labels="c=old")
    assert is_inconclusive(lake)
    assert not is_inconclusive(lake, allow_incomplete=True)
    for command in (["top"], ["trend", "*", "--along", "c"]):
        assert "mlp_cpu_killed.ireeprof (cut short)" in cli(lake, *command).stderr


@pytest.mark.parametrize(
    ("name", "content", "labels", "is_gap"),
    [
        ("elsewhere/a.ireeprof", DAMAGED, "c=other", False),
        ("elsewhere/a.ireeprof", DAMAGED, (), False),
        ("ci/new/a.ireeprof", DAMAGED, (), True),
        ("elsewhere/ci.tar.gz", cut_archive(), "job=7", True),
        ("elsewhere/ci.tar.gz", cut_archive(), "c=other", False),
    ],
    ids=["of neither side", "unrelated", "beside a side", "archive", "archive of neither side"],
)
def test_a_failed_input_counts_if_it_might_have_been_on_a_side(
    lake, tmp_path, name, content, labels, is_gap
):
    assert lake.ingest(write(tmp_path, {name: content}) / name, labels=labels).failures
    assert is_inconclusive(lake) == is_gap


def test_select_does_not_hide_an_archive_that_may_have_held_what_it_asks_for(lake, tmp_path):
    lake.ingest(DATA / "llvm/runs/run1.profraw", labels="c=new")
    lake.ingest(write(tmp_path / "in", {"ci.tar.gz": cut_archive()}), layout="*/{c}/*")
    with pytest.raises(QueryError, match="failed, with no c label"):
        lake.export("profdata", tmp_path / "out", select="c=new")
    lake.export("profdata", tmp_path / "out", select="source_id=3")
    assert (tmp_path / "out").stat().st_size
