"""GPU drains: tying a log to its files, bounds from the caller, and the rule for neither."""

import gzip
import shutil
import tarfile

import polars as pl
import pytest

from arrowprof import Lake
from arrowprof.core.errors import QueryError, UsageError
from tests.formats.llvm.reference import merged, read
from tests.support import DATA, cli, rows

GPU = DATA / "llvm/gpu"
LOG = (GPU / "drain.log").read_text()
DRAIN = GPU / "gfx90a.0.app.31384.profraw"
ONCE, TWICE = (DATA / f"llvm/reference/gpu-{times}.proftext" for times in ("once", "twice"))


def process(folder, numbers=(0, 1), log=None, host="app.31384.profraw"):
    """A folder in which a process drained the same counters to files of these numbers."""
    folder.mkdir(exist_ok=True)
    for number in numbers:
        shutil.copy(DRAIN, folder / f"gfx90a.{number}.{host}")
    if log is not None:
        (folder / "stderr.txt").write_bytes(log.encode())
    return folder


def counted_by_folder(lake, rule):
    query = f"""SET VARIABLE llvm_dedup = '{rule}';
                SELECT parse_path(path)[-2], count(*) FILTER (is_counted)
                FROM llvm_dedup JOIN sources USING (source_id) GROUP BY ALL"""
    return dict(rows(lake, query))


def test_a_logged_double_drain_counts_once_unless_told_otherwise(lake):
    assert lake.ingest(GPU).warnings == []
    assert rows(
        lake, "SELECT is_counted, reason, repeats_source_id FROM llvm_dedup ORDER BY source_id"
    ) == [
        (True, "only_copy", None),
        (False, "same_bounds", 3),
        (True, "last_drain", None),
    ]
    with lake._opened() as connection:
        files = list(GPU.glob("*.profraw"))
        assert (
            merged(connection, *files) == merged(connection, *files, dedup="drains") == read(ONCE)
        )
        assert merged(connection, *files, dedup="none") == read(TWICE)
    hotspot = "SELECT metric, value FROM hotspots WHERE symbol = 'steps(int*, int)'"
    assert rows(lake, hotspot) == [("device_counter_sum", sum(read(ONCE).counts("_Z5stepsPii")))]


def test_equal_drains_without_a_log_count_once_and_an_export_needs_a_choice(lake, tmp_path):
    folder = process(tmp_path / "run")
    shutil.copy(GPU / "app.31384.profraw", folder)
    warnings = {warning.code: warning.message for warning in lake.ingest(folder).warnings}
    assert "an export needs --dedup" in warnings["same_drain"]
    hotspot = "SELECT sum(value) FROM hotspots WHERE symbol = 'steps(int*, int)'"
    assert rows(lake, hotspot) == [(sum(read(ONCE).counts("_Z5stepsPii")),)]

    out = tmp_path / "out"
    for kind in ("profdata", "proftext"):
        refusal = cli(lake, "export", kind, "-o", out, status=1).stderr
        assert "gfx90a.1.app.31384.profraw. Choose --dedup drains" in refusal
        assert "--dedup none" in refusal
    assert not out.exists()
    cli(lake, "export", "proftext", "-o", out, "--select", "target=host")
    for rule, reference in {"drains": ONCE, "none": TWICE, "bounds": TWICE}.items():
        cli(lake, "export", "proftext", "-o", out, "--dedup", rule)
        assert read(out) == read(reference)


def test_a_log_is_found_in_an_archive(lake, tmp_path):
    with tarfile.open(tmp_path / "night.tar.gz", "w:gz") as archive:
        archive.add(GPU, "gpu")
    lake.ingest(tmp_path / "night.tar.gz")
    assert counted_by_folder(lake, "bounds") == {"gpu": 2}


def test_a_log_is_found_beside_compressed_files(lake, tmp_path):
    (tmp_path / "gpu").mkdir()
    for file in GPU.iterdir():
        (tmp_path / "gpu" / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
    assert lake.ingest(tmp_path / "gpu").failures == []
    assert counted_by_folder(lake, "bounds") == {"gpu": 2}


def test_a_log_gives_bounds_only_beyond_doubt(lake, tmp_path):
    sound = {
        "windows": LOG.replace("\n", "\r\n"),
        "with_times": "".join(f"12:00:01 {line}\nstep done\n" for line in LOG.splitlines()),
    }
    doubtful = {
        "cut": LOG[: LOG.rindex("Section pointers")],
        "line_lost": LOG.replace("Copied device", "", 1),
        "other_program": LOG.replace("app.%p", "tool.%p"),
        "other_sizes": LOG.replace("Data=288,", "Data=216,"),
        "two_processes": LOG + LOG.replace("0x7e00", "0x7d00"),
        "one_process_too_many": LOG * 2,
    }
    folders = [process(tmp_path / name, log=log) for name, log in (sound | doubtful).items()]
    folders.append(process(tmp_path / "file_too_many", (0, 1, 2), LOG))
    folders.append(process(process(tmp_path / "unlogged_process", log=LOG), host="app.7.profraw"))
    summary = lake.ingest(folders)
    expected = dict.fromkeys(sound, 1) | dict.fromkeys(doubtful, 2)
    assert counted_by_folder(lake, "bounds") == expected | {
        "file_too_many": 3,
        "unlogged_process": 4,
    }
    assert sum(warning.code == "bounds_unknown" for warning in summary.warnings) == 2 * 6 + 3 + 4


def test_runs_that_reuse_paths_and_addresses_are_different_processes(lake, tmp_path):
    for day in ("monday", "tuesday"):
        folder = shutil.copytree(
            GPU, tmp_path / "gpu", copy_function=shutil.copy, dirs_exist_ok=True
        )
        lake.ingest(folder, run=day)
    assert counted_by_folder(lake, "bounds") == {"gpu": 4}


def test_the_drains_rule_takes_whole_groups_of_files_in_a_row(lake, tmp_path):
    cases = {"pair": (0, 1), "two_loads": (8, 9, 10, 11), "rest": (0, 1, 2), "gap": (0, 2)}
    folders = [process(tmp_path / name, numbers) for name, numbers in cases.items()]
    folders.append(process(tmp_path / "sweeps", ("hsa0", "hsa1")))
    folders.append(process(process(tmp_path / "processes", [0]), [1], host="app.7.profraw"))
    summary = lake.ingest(folders)
    dropped = {"pair": 1, "two_loads": 2, "rest": 1}
    everything = counted_by_folder(lake, "bounds")
    assert sum(everything.values()) == 15
    assert counted_by_folder(lake, "drains") == {
        name: files - dropped.get(name, 0) for name, files in everything.items()
    }
    assert sum(warning.code == "same_drain" for warning in summary.warnings) == 4
    with pytest.raises(QueryError, match="llvm_dedup is none, or any of"):
        counted_by_folder(lake, "drain")


def test_a_process_id_at_the_start_of_a_name_is_no_drain_number(lake, tmp_path):
    lake.ingest(process(tmp_path / "pids", (41, 42), host="profraw"))
    assert counted_by_folder(lake, "drains") == {"pids": 2}


@pytest.fixture(scope="module")
def drains(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("drains"))
    lake.ingest(process(tmp_path_factory.mktemp("files"), range(9)))
    return lake


def frame(*bounds):
    names = ["source_id", "process", "module_load", "data_begin", "counters_begin", "names_begin"]
    return pl.DataFrame(bounds, names, orient="row")


def test_every_part_of_the_callers_key_tells_drains_apart_and_nulls_are_equal(drains):
    bounds = frame(
        (2, "a", 0, 10, 20, 30),
        (1, "a", 0, 10, 20, 30),
        (3, "a", 0, 11, 20, 30),
        (4, "a", 0, 10, 21, 30),
        (5, "a", 0, 10, 20, 31),
        (6, "a", 1, 10, 20, 30),
        (7, "b", 0, 10, 20, 30),
        (8, "a", 0, None, 20, None),
        (9, "a", 0, None, 20, 0),
    )
    drains.record_drain_bounds(bounds)
    dropped = "SELECT source_id, repeats_source_id FROM llvm_dedup WHERE NOT is_counted ORDER BY 1"
    assert rows(drains, dropped) == [(2, 1), (8, 9)]
    with drains._opened() as before:
        drains.record_drain_bounds(bounds.to_arrow())
        with drains._opened() as after:
            assert after.manifest.commit == before.manifest.commit


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        (frame((1, "a", 0, 1, 2, 3)).drop("process"), "no column process"),
        (frame((1, "a", 0, 1.0, 2, 3)), "data_begin is floating-point"),
        (frame((1, None, 0, 1, 2, 3)), "source 1, segment 0 has no process"),
        (frame((99, "a", 0, 1, 2, 3)), "source 99, segment 0 is no segment"),
        (frame((1, "a", 0, 1, 2, 3), (1, "a", 0, 1, 2, 4)), "two different bounds"),
    ],
)
def test_unusable_bounds_are_refused(drains, bounds, message):
    with pytest.raises(UsageError, match=message):
        drains.record_drain_bounds(bounds)
