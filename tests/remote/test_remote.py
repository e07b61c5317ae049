import gzip
import json
import logging
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from arrowprof import ArrowprofError, Lake, LakeError
from arrowprof.ingest import workers
from arrowprof.io import s3
from arrowprof.lake.store import s3_lock
from arrowprof.lake.store.s3 import S3Store
from tests.remote.conftest import LOOPBACK, free_ports, local_cluster
from tests.samples import contents, numbers, profile, write
from tests.support import COMMAND, DATA, cli, rows

HOW = {"layout": "**/{folder}/*", "binary": DATA / "perf/bin"}
DEFINED = ("--definitions", DATA / "rocprof/definitions.yaml")


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("lake"))
    lake.ingest(DATA, **HOW)
    return lake


@pytest.fixture(scope="module")
def remote(cluster, tmp_path_factory):
    """A lake on S3, which a cluster made of a tarball on S3."""
    tarball = shutil.make_archive(tmp_path_factory.mktemp("in") / "data", "gztar", DATA)
    lake, url = Lake("s3://profiles/whole.lake"), "s3://profiles/data.tgz"
    with s3.client() as client:
        client.put_file(tarball, url)
    assert lake.ingest(url, scheduler=cluster.scheduler_address, **HOW).failures == []
    return lake


def upload(folder, url):
    with s3.client() as client:
        for file in filter(Path.is_file, folder.rglob("*")):
            client.pipe_file(f"{url}/{file.relative_to(folder)}", file.read_bytes())
    return url


def test_objects_give_the_tables_of_their_folder(lake, prefix, local):
    upload(DATA, prefix)
    assert lake.ingest(prefix, **HOW).failures == []
    assert contents(lake, paths=False) == contents(local, paths=False)
    assert lake.ingest(f"{prefix}/").unchanged == len(local.table("sources"))


def test_globs_layouts_and_compressed_objects(lake, prefix, tmp_path):
    files = {"main/a": 1, "main/b [x]": 2, "dev/c.gz": gzip.compress(profile(3))}
    upload(write(tmp_path / "in", files), prefix)
    lake.ingest(f"{prefix}/main/b [x]", f"{prefix}/*/c.*")
    lake.ingest(prefix, layout="{branch}/*")
    assert (numbers(lake), numbers(lake, select="branch=dev")) == ([2, 3, 1], [3])
    assert rows(lake, "SELECT path FROM sources WHERE source_id = 2") == [(f"{prefix}/dev/c.gz",)]
    assert "no such file" in lake.ingest(f"{prefix}/gone").failures[0].message
    assert len(lake.forget(f"{prefix}/main")) == 2


def test_a_cluster_and_a_lake_on_s3_give_the_same_tables(remote, local):
    assert contents(remote, paths=False) == contents(local, paths=False)
    scans = [lake.scan("iree_dispatch_events").collect() for lake in (remote, local)]
    assert scans[0].equals(scans[1])


@pytest.mark.parametrize(
    "command",
    [
        ["sql", "SELECT metric, sum(value) FROM hotspots GROUP BY ALL ORDER BY ALL"],
        ["report", "iree-counter"],
        ["derive", "L2HitPercent", *DEFINED, "--select", "folder=rocprof"],
        ["export", "proftext", "--select", "folder=runs"],
        ["export", "sample-text", "--binary", DATA / "perf/bin/shapes"],
    ],
    ids=lambda command: " ".join(command[:2])[:20],
)
def test_a_lake_on_s3_gives_the_same_answers(remote, local, command, tmp_path):
    for name, lake in {"remote": remote, "local": local}.items():
        cli(lake, *command, "-o", tmp_path / name)
    assert (tmp_path / "remote").read_text() == (tmp_path / "local").read_text()
    assert (tmp_path / "remote").read_text().count("\n") > 5


def test_a_cluster_with_a_shared_file_system(cluster, lake, local, monkeypatch):
    monkeypatch.delattr("arrowprof.binaries.builds.Binary.read")  # The workers must read them.
    options = (f"--{name}={value}" for name, value in HOW.items())
    cli(lake, "ingest", DATA, *options, "--scheduler", cluster.scheduler_address)
    assert contents(lake) == contents(local)


def test_a_cluster_that_starts_empty_is_waited_for_and_used(lake, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(workers, "QUIET_WAIT_SECONDS", 0.05)
    caplog.set_level(logging.INFO, "arrowprof")
    with local_cluster(n_workers=0) as cluster, ThreadPoolExecutor() as pool:
        with workers.start_workers(1, cluster.scheduler_address) as idle:
            assert idle.count == workers.EXPECTED_WORKERS
        folder = write(tmp_path / "in", {"a": 1})
        ingest = pool.submit(lake.ingest, folder, scheduler=cluster.scheduler_address)
        while "has no workers" not in caplog.text and not ingest.done():
            time.sleep(0.05)
        cluster.scale(1)
        assert ingest.result().added == {"iree": 1}


def test_a_lost_worker_counts_nothing_twice(cluster, lake, tmp_path):
    folder = write(tmp_path / "in", {f"{number:04}": number for number in range(1, 1601)})
    arguments = (folder, "--scheduler", cluster.scheduler_address, "--lake", lake.location)
    with subprocess.Popen([*COMMAND, "ingest", *arguments]) as ingest:
        victim = psutil.Process(next(iter(cluster.workers.values())).pid)
        while not any(".parquet" in file.path for file in victim.open_files()):
            assert ingest.poll() is None
            time.sleep(0.005)
        os.kill(victim.pid, signal.SIGKILL)
    assert ingest.returncode == 0
    assert numbers(lake) == list(range(1, 1601))
    assert lake.check().problems == []


def test_concurrent_ingests_and_upkeep_on_s3(prefix, tmp_path):
    lake, folder = Lake(prefix), write(tmp_path, {"a/1": 1, "a/2": 2, "b/2": 2, "b/3": 3})
    ingests = [
        subprocess.Popen([*COMMAND, "ingest", path, "--lake", prefix])
        for path in (folder / "a", folder / "b", folder)
    ]
    assert [ingest.wait() for ingest in ingests] == [0, 0, 0]
    assert sorted(numbers(lake)) == [1, 2, 3]
    lake.forget(folder / "b" / "3")
    lake.compact(keep_hours=0)
    checkup = lake.check()
    with s3.client() as client:
        assert (checkup.problems, checkup.files) == ([], len(client.find(f"{prefix}/batches")))
        client.get(f"{prefix}/", str(tmp_path / "copy"), recursive=True)
    assert sorted(numbers(Lake(tmp_path / "copy"))) == [1, 2]


def test_a_lock_is_taken_over_and_its_stalled_holder_cannot_commit(prefix, tmp_path, monkeypatch):
    monkeypatch.setattr(s3_lock, "TAKEOVER_SECONDS", 0.5)
    monkeypatch.setattr(s3_lock, "HEARTBEAT_SECONDS", 600)
    lake, stalled = Lake(prefix), S3Store(prefix)
    lake.ingest(write(tmp_path, {"a": 1}))
    with stalled.lock():
        old = stalled.read("manifest.json")
        lake.ingest(write(tmp_path, {"b": 2}))
        with pytest.raises(LakeError, match="took over the lock"):
            stalled.replace(
                "manifest.json", json.dumps(json.loads(old) | {"commit": "late"}).encode()
            )
    assert numbers(lake) == [1, 2]


def test_services_that_refuse_get_a_message(prefix, lake, monkeypatch):
    with pytest.raises(LakeError, match="there is no lake at"):
        Lake(prefix).tables()
    monkeypatch.setattr("arrowprof.ingest.workers.CONNECT_SECONDS", 0.2)
    with pytest.raises(ArrowprofError, match="cannot reach the Dask scheduler"):
        lake.ingest(DATA, scheduler=f"tcp://{LOOPBACK}:{free_ports(1)[0]}")
    wrong = os.environ | {"AWS_SECRET_ACCESS_KEY": "wrong"}
    done = subprocess.run(
        [*COMMAND, "tables", "--lake", prefix], env=wrong, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr[:28]) == (1, "error: cannot read the lake ")
