"""A full disk, dying workers, and other commands at the same time."""

import os
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from arrowprof import Lake
from tests.samples import contents, numbers, write
from tests.support import COMMAND, DATA, require, rows

MANY = {f"{number:04}": number for number in range(1, 1601)}
"""Enough for two worker processes."""


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("in"), MANY)
    undisturbed = Lake(tmp_path_factory.mktemp("lake"))
    undisturbed.ingest(folder)
    return folder, contents(undisturbed)


def start(lake, *arguments):
    command = map(str, (*COMMAND, *arguments, "--lake", lake.location))
    return psutil.Popen(list(command), stderr=subprocess.PIPE, text=True, start_new_session=True)


def workers_of(process):
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            if workers := [
                it for it in process.children() if "LokyProcess" in " ".join(it.cmdline())
            ]:
                return workers
        time.sleep(0.01)
    pytest.fail("the ingest started no worker")


def test_a_full_disk(tmp_path):
    # A small file system that only this shell sees. It grows until the ingest fits.
    script = """
        disk=$1 copies=$2 inputs=$3; shift 3
        mount -t tmpfs -o size=100k none "$disk" || exit 77
        for size in 300 600 900 1300 20000; do
            "$@" ingest "$inputs" --lake "$disk/lake"; echo $?
            [ -f "$disk/lake/manifest.json" ] && cp -r "$disk/lake" "$copies/$size"
            mount -o remount,size=${size}k "$disk"
        done
        "$@" ingest "$inputs" --lake "$disk/lake" && cp -r "$disk/lake" "$copies/last"
    """
    (tmp_path / "disk").mkdir()
    (tmp_path / "copies").mkdir()
    arguments = (tmp_path / "disk", tmp_path / "copies", DATA / "iree", *COMMAND)
    shell = [
        "sh",
        "-c",
        'unshare -rm true || exit 77; exec unshare -rm sh -c "$@"',
        "-",
        script,
        "-",
    ]
    done = subprocess.run([*shell, *map(str, arguments)], capture_output=True, text=True)
    require(done.returncode != 77, "cannot mount a small file system with unshare")
    assert done.stdout.startswith("1\n1\n")
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    undisturbed = Lake(tmp_path / "undisturbed")
    undisturbed.ingest(DATA / "iree")
    for copy in (tmp_path / "copies").iterdir():
        assert Lake(copy).check().problems == []
        assert contents(Lake(copy)) in ({}, contents(undisturbed))
    assert contents(Lake(tmp_path / "copies" / "last")) == contents(undisturbed)


def test_a_dying_worker_costs_only_time(lake, many):
    folder, expected = many
    ingest = start(lake, "ingest", folder, "--jobs", 2)
    victim = workers_of(ingest)[0]
    while not any(".parquet" in file.path for file in victim.open_files()):
        time.sleep(0.005)
    victim.kill()
    _, errors = ingest.communicate()
    assert ingest.returncode == 0, errors
    assert contents(lake) == expected
    checkup = lake.check()
    assert (checkup.problems, checkup.leftovers_cleared) == ([], 0)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_their_ingest(lake, many, stop):
    folder, expected = many
    ingest = start(lake, "ingest", folder, "--jobs", 2)
    workers = workers_of(ingest)
    # A terminal sends Ctrl-C to the workers too.
    (os.killpg if stop == signal.SIGINT else os.kill)(ingest.pid, stop)
    _, errors = ingest.communicate(timeout=60)
    _, left = psutil.wait_procs(workers, timeout=1)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)
    if stop == signal.SIGINT:
        assert (ingest.returncode, errors) == (130, "Interrupted.\n")
    assert lake.check().problems == []
    lake.ingest(folder)
    assert contents(lake) == expected


def test_overlapping_ingests_beside_a_reader_and_upkeep(lake, many):
    folder, expected = many
    parts = ([f"{folder}/0*"], [f"{folder}/0[5-9]*", f"{folder}/1*"], [folder])
    lake.ingest([])
    ingests = [start(lake, "ingest", *paths, "--jobs", 1) for paths in parts]
    whole = (
        "SELECT 3 * (SELECT count(*) FROM sources) = (SELECT count(*) FROM iree_dispatch_events)"
    )
    while any(ingest.poll() is None for ingest in ingests):
        assert rows(lake, whole) == [(True,)]
        lake.compact()
        assert lake.check().problems == []
    assert [(it.communicate()[1].count("error"), it.returncode) for it in ingests] == [(0, 0)] * 3
    assert sorted(numbers(lake)) == list(MANY.values())
    assert contents(lake) == expected
