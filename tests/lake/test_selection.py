"""The conditions of --select, and forgetting by age."""

import os
import shutil
import tarfile
from datetime import UTC, date, datetime

import pytest

from arrowprof import Lake, QueryError, UsageError
from tests.samples import DAMAGED, numbers, write
from tests.support import DATA, cli

LABELS = {
    1: [
        "branch=main",
        "size=8",
        "version=1.9",
        "rate=0.5",
        "date=2026-01-31",
        "rocm=6.9",
        "ghz=1.5",
    ],
    2: [
        "branch=pr/12",
        "size=64",
        "version=v1.10-rc1",
        "rate=0.25",
        "date=20260201",
        "rocm=6.10",
        "ghz=1.25",
    ],
    3: ["branch=pr/*", "size=large", "version=1.10", "rate=1e-3", "date=2 Feb 2026", "rocm=6.2.1"],
    4: [],
}


def date_file(file, day):
    noon = datetime(2026, 3, day, 12, tzinfo=UTC).timestamp()
    os.utime(file, (noon, noon))
    return file


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Profile N was recorded at noon on March N."""
    folder = tmp_path_factory.mktemp("selection")
    lake = Lake(folder / "test.lake")
    for number, labels in LABELS.items():
        file = write(folder, {str(number): number}) / str(number)
        lake.ingest(date_file(file, number), labels=labels, jobs=1)
    return lake


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["branch!=main"], [2, 3, 4]),
        (["branch=pr*"], [2, 3]),
        (["branch=pr/*"], [3]),
        (["branch=pr*", "branch=main", "branch != pr/??"], [1, 3]),
        (["size<10"], [1]),
        (["size>=8", "size<=64"], [1, 2]),
        (["rate>0.3"], [1]),
        (["version>1.9"], [2, 3]),
        (["version<1.10"], [1, 2]),
        (["rocm<6.10"], [1, 3]),
        (["ghz>1.3e0"], [1]),
        (["ghz>v1.6"], [2]),
        (["recorded_at<=2026-03-02"], [1, 2]),
        (["recorded_at=2026-03*", "recorded_at!=*-03-03*"], [1, 2, 4]),
        (["branch>main"], [2, 3]),
        (["date>2026/01/31", "date<Feb 2, 2026"], [2]),
        (["recorded_at>2026-03-02", "recorded_at<2026-03-04"], [2, 3]),
        (["recorded_at=2026-03-02", "recorded_at=20260304"], [2, 4]),
        (["recorded_at<2026-03-02T13:00:00+02:00"], [1]),
        (["recorded_at<2026-03-02 13:00"], [1, 2]),
        (["ingested_at>1d", "run_id>3"], [4]),
    ],
)
def test_conditions(labelled, conditions, expected):
    assert sorted(numbers(labelled, select=conditions)) == expected


@pytest.mark.parametrize("time", ["01/02/2026", "26-03-02", "yesterday", ""])
def test_a_doubtful_time_is_refused(labelled, time):
    with pytest.raises(UsageError, match="Write the year first"):
        labelled.forget(before=time)


def test_an_order_that_could_be_that_of_numbers_or_of_versions_is_refused(labelled):
    with pytest.raises(QueryError, match=r"Write 1\.3e0 or v1\.3"):
        labelled.forget(select="ghz<1.3")


def test_a_mistyped_key_does_not_select_everything(labelled):
    with pytest.raises(QueryError, match=r"key 'brnach'.*branch"):
        labelled.forget(select="brnach!=main")


def test_nothing_need_be_old_enough_but_a_typo_is_an_error(labelled):
    assert "Nothing is that old" in cli(labelled, "forget", "--before", "2020-01-01").stderr
    cli(labelled, "forget", "--before", "2020-01-01", "--select", "branch=main")
    cli(labelled, "forget", "--before", "2020-01-01", "--select", "branch=mian", status=1)


def test_what_has_expired_stays_away_wherever_it_is_moved(lake, tmp_path):
    packed = write(tmp_path / "packed", {"c": 3, "d": 4})
    folder = write(tmp_path / "ci", {"a": 1, "b": 2, "bad.ireeprof": DAMAGED})
    shutil.copy(DATA / "llvm/runs/run1.profraw", folder)
    for name in ("a", "bad.ireeprof", "run1.profraw"):
        date_file(folder / name, 1)
    date_file(folder / "b", 9)
    with tarfile.open(folder / "more.tar", "w") as archive:
        archive.add(date_file(packed / "c", 2), "c")
        archive.add(date_file(packed / "d", 8), "d")
    lake.ingest(folder, jobs=1)

    assert len(lake.forget(before=date(2026, 3, 5))) == 4
    again = lake.ingest(folder, jobs=1)
    assert (again.added.total(), again.skipped.total(), again.failures) == (0, 4, [])
    (folder / "bad.ireeprof").unlink()
    moved = shutil.copytree(folder, tmp_path / "moved")
    (moved / "a").touch()
    assert not lake.ingest(moved, jobs=1).added
    assert "forget --before" in cli(lake, "ingest", folder / "a").stderr
    assert sorted(numbers(lake)) == [2, 4]

    (folder / "run1.profraw").touch()  # The next night's run, with the same counts.
    assert lake.ingest(folder / "run1.profraw", labels="night=2", jobs=1).added
    lake.ingest(folder / "a", replace=True, jobs=1)
    assert sorted(numbers(lake)) == [1, 2, 4]
    assert not lake.check().problems
