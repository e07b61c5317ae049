"""The host and each GPU architecture: one function's counts for two of them are never added."""

import shutil

import pytest

from arrowprof import Lake
from arrowprof.core.errors import QueryError
from tests.formats.llvm.reference import llvm_merge, read
from tests.formats.llvm.writer import Record, raw, save, text
from tests.support import DATA, cli, json_lines, rows

GPU = DATA / "llvm/gpu"
HOST, DRAIN = GPU / "app.31384.profraw", GPU / "gfx90a.0.app.31384.profraw"
ONCE = read(DATA / "llvm/reference/gpu-once.proftext")
STEPS = sum(ONCE.counts("_Z5stepsPii"))


@pytest.fixture(scope="module")
def two_gpus(tmp_path_factory):
    folder, lake = tmp_path_factory.mktemp("run"), Lake(tmp_path_factory.mktemp("lake"))
    shutil.copy(HOST, folder)
    for arch in ("gfx90a:sramecc+:xnack-", "gfx1100"):
        shutil.copy(DRAIN, folder / f"{arch}.{HOST.name}")
    lake.ingest(folder)
    return lake


def steps(lake, *options):
    done = cli(lake, "top", "--filter", "steps(*", "--format", "jsonl", *options)
    return {row["symbol"]: (row["metric"], row["value"]) for row in json_lines(done.stdout)}


def test_symbols_name_their_architecture_only_among_several(two_gpus):
    cost = ("device_counter_sum", STEPS)
    assert steps(two_gpus) == {f"steps(int*, int) [{arch}]": cost for arch in ("gfx90a", "gfx1100")}
    assert steps(two_gpus, "--select", "target=gfx90a") == {"steps(int*, int)": cost}
    assert rows(two_gpus, "SELECT DISTINCT metric FROM hotspots WHERE symbol = 'main'") == [
        ("counter_sum",)
    ]


@pytest.mark.parametrize("options", ["profdata", "proftext --dedup none"])
def test_an_export_that_would_add_targets_says_how_to_select_one(two_gpus, tmp_path, options):
    refusal = cli(two_gpus, "export", *options.split(), "-o", tmp_path / "out", status=1).stderr
    assert "gfx1100 and gfx90a have functions in common" in refusal
    assert "--select target=gfx1100 or --select target=gfx90a or --select target=host" in refusal
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("view", ["functions", "counters", "values"])
def test_the_merged_views_refuse_too(two_gpus, view):
    with pytest.raises(QueryError, match="--select target=gfx90a"):
        rows(two_gpus, f"FROM llvm_merged_{view}")


def test_each_target_is_exported_by_itself(two_gpus, tmp_path):
    for target in ("host", "gfx90a"):
        cli(two_gpus, "export", "proftext", "--select", f"target={target}", "-o", tmp_path / target)
    host, device = read(tmp_path / "host").functions, read(tmp_path / "gfx90a").functions
    assert host.keys().isdisjoint(device)
    assert host | device == ONCE.functions


def test_a_function_of_both_the_host_and_a_device_is_kept_apart(lake, tmp_path):
    def shared(count):
        return raw([Record("both", [count], calls=[[(1, count)]]), Record("callee", [count])])

    (host,) = save(tmp_path, "profraw", app=shared(3))
    lake.ingest(host, save(tmp_path, "profraw", **{"nvptx64-nvidia-cuda.app": shared(50)}))
    assert rows(lake, "SELECT metric, value FROM hotspots WHERE symbol = 'both' ORDER BY 1") == [
        ("counter_sum", 3),
        ("device_counter_sum", 50),
    ]
    assert rows(lake, "SELECT site, count FROM call_target_shares ORDER BY 1") == [
        ("0", 3),
        ("0 [nvptx64-nvidia-cuda]", 50),
    ]
    with pytest.raises(QueryError, match="host and nvptx64-nvidia-cuda have functions in common"):
        lake.export("profdata", tmp_path / "out")
    cli(lake, "export", "profdata", "--select", "target=host", "-o", tmp_path / "out")
    assert llvm_merge(tmp_path / "out") == llvm_merge(host)


def test_a_merged_profile_has_the_target_in_its_name(lake, tmp_path):
    counts = {"host": 1, "device.gfx90a": 20, "gfx942.app": 300}
    contents = {name: text(f"f 1 1 {count}") for name, count in counts.items()}
    lake.ingest(save(tmp_path, "proftext", **contents))
    assert rows(lake, "SELECT symbol, value FROM hotspots ORDER BY value") == [
        ("f", 1),
        ("f [gfx90a]", 20),
        ("f [gfx942]", 300),
    ]


def test_a_merge_of_a_devices_files_is_not_selected_with_the_host(lake, tmp_path):
    lake.ingest(GPU)
    cli(lake, "export", "profdata", "--select", "target=gfx90a", "-o", tmp_path / "device.profdata")
    lake.ingest(tmp_path / "device.profdata")
    with lake._opened({"target": "host"}) as connection:
        assert connection.fetch("SELECT parse_filename(path) FROM sources") == [(HOST.name,)]


def test_a_target_is_not_exported_over_a_file_that_failed(lake, tmp_path):
    lake.ingest(DRAIN, save(tmp_path, "profraw", **{"gfx90a.1.app": DRAIN.read_bytes()[:200]}))
    command = ("export", "profdata", "--select", "target=gfx90a", "-o", tmp_path / "out")
    assert "gfx90a.1.app.profraw (failed)" in cli(lake, *command, status=1).stderr
