"""A lake on an S3 that stalls, loses replies, refuses and hangs up."""

import io
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from arrowprof import ArrowprofError, Lake, LakeError
from arrowprof.lake.store import s3_lock
from arrowprof.lake.store.lease import take_lease
from arrowprof.lake.store.s3 import LEASE_SECONDS, S3Store
from arrowprof.lake.write.files import damage, row_groups
from tests.lake.released.keep import HERE as RELEASED
from tests.remote.stand_in import BUCKET, CONFLICT, CUT_BODY, DENIED, DROP, LOSE_REPLY
from tests.samples import numbers, write
from tests.support import rows

URL = f"s3://{BUCKET}/lake"
MANIFEST, LOCK = "lake/manifest.json", "lake/commit.lock"
PATIENCE_SECONDS = 60


def files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {f"lake/{file.relative_to(folder)}": file.read_bytes() for file in files}


@pytest.fixture(scope="module")
def first_commit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    Lake(folder).ingest(write(tmp_path_factory.mktemp("in"), {"a": 1}))
    return {key: content for key, content in files_in(folder).items() if key != LOCK}


@pytest.fixture
def lake(bucket, first_commit):
    bucket.put(first_commit)
    return Lake(URL)


@pytest.fixture
def inputs(tmp_path):
    return write(tmp_path, {"2": 2, "3": 3})


@pytest.fixture
def stall(bucket, monkeypatch):
    """Hold a command at a request for the length of a block, as if its machine were suspended."""
    monkeypatch.setattr(s3_lock, "TAKEOVER_SECONDS", 0.1)
    monkeypatch.setattr(s3_lock, "HEARTBEAT_SECONDS", 600)

    @contextmanager
    def stalled(command, method, ending, for_hours=False):
        reached, resume = threading.Event(), threading.Event()
        bucket.on(method, ending, lambda: (reached.set(), resume.wait()), times=1)
        with ThreadPoolExecutor() as pool:
            outcome = pool.submit(command)
            try:
                assert reached.wait(PATIENCE_SECONDS)
                if for_hours:
                    for stored in bucket.objects.values():
                        stored.written -= 2 * LEASE_SECONDS
                yield outcome
            finally:
                resume.set()

    return stalled


def locks_in(bucket):
    return [key for key in bucket.objects if key.endswith(".lock")]


def assert_sound(lake, *expected):
    assert (sorted(numbers(lake)), lake.check().problems) == (list(expected), [])


def test_a_stalled_check_spares_what_is_committed_meanwhile(lake, stall, inputs):
    with stall(Lake(URL).check, "LIST", "batches/") as check:
        lake.ingest(inputs / "2")
    assert check.result().leftovers_cleared == 0
    assert_sound(lake, 1, 2)


def test_a_stalled_check_spares_a_writer_that_it_took_for_dead(lake, stall, inputs, bucket):
    with ExitStack() as writer:
        ingest = writer.enter_context(
            stall(lambda: lake.ingest(inputs / "2"), "PUT", "events.parquet", for_hours=True)
        )
        with stall(Lake(URL).check, "LIST", "batches/") as check:
            for key in locks_in(bucket):  # The writer's heart beats again.
                bucket.objects[key].written = time.time()
            writer.close()
    assert (ingest.result().added, check.result().leftovers_cleared) == ({"iree": 1}, 0)
    assert_sound(lake, 1, 2)


@pytest.mark.parametrize("ending", ["dispatch_events.parquet", "manifest.json"])
def test_a_writer_whose_files_were_cleared_cannot_commit(lake, stall, inputs, ending):
    with stall(lambda: Lake(URL).ingest(inputs / "2"), "PUT", ending, for_hours=True) as ingest:
        lake.check()
    with pytest.raises(LakeError, match=r"stalled.*run it again"):
        ingest.result()
    assert_sound(lake, 1)


def test_a_stalled_commit_does_not_undo_a_later_one(lake, stall, inputs):
    with stall(lambda: Lake(URL).ingest(inputs / "2"), "PUT", "manifest.json") as ingest:
        lake.ingest(inputs / "3")
    with pytest.raises(LakeError, match="took over the lock"):
        ingest.result()
    assert_sound(lake, 1, 3)


def test_a_stall_does_not_give_two_writers_the_same_ids(lake, stall):
    with take_lease(S3Store(URL)) as slow, take_lease(S3Store(URL)) as quick:
        with stall(lambda: slow.reserve_source_ids(3), "PUT", ".ids") as late:
            early = quick.reserve_source_ids(3)
        assert (early, late.result()) == (range(2, 5), range(5, 8))


def test_a_commit_that_arrives_after_its_command_gave_up_is_refused(lake, bucket):
    store, tag = S3Store(URL), bucket.objects[MANIFEST].tag
    with pytest.raises(KeyboardInterrupt), take_lease(store) as lease:
        store.replace(path := f"{lease.new_folder()}/sources.parquet", b"rows")
        raise KeyboardInterrupt
    assert f"lake/{path}" not in bucket.objects
    assert s3_lock.put_if(f"{URL}/manifest.json", b"names that file", tag) is None
    assert_sound(lake, 1)


@pytest.mark.parametrize("fault", [CONFLICT, LOSE_REPLY, DROP], ids=str)
def test_a_lock_outlives_faults_in_its_heartbeat(bucket, monkeypatch, fault):
    monkeypatch.setattr(s3_lock, "HEARTBEAT_SECONDS", 0.01)
    with S3Store(URL).lock():
        rule, versions = bucket.on("PUT", LOCK, fault, times=3), set()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len(versions) < 3 and time.monotonic() < deadline:
            time.sleep(0.01)
            if not rule.times:
                versions.add(bucket.objects[LOCK].tag)
    assert (len(versions), locks_in(bucket)) == (3, [])


@pytest.mark.parametrize("fault", [CONFLICT, LOSE_REPLY], ids=str)
@pytest.mark.parametrize("times", [1, 2])
def test_a_write_is_judged_by_reading_it_back(lake, bucket, inputs, monkeypatch, fault, times):
    monkeypatch.setattr(s3_lock, "TAKEOVER_SECONDS", float("inf"))
    rules = [bucket.on("PUT", key, fault, times) for key in (LOCK, MANIFEST)]
    assert lake.ingest(inputs / "2").added == {"iree": 1}
    assert [rule.times for rule in rules] == [0, 0]
    assert (numbers(lake), locks_in(bucket)) == ([1, 2], [])


def test_a_waiter_only_reads_and_ever_less_often(bucket):
    waiter = s3_lock.Lock(f"{URL}/commit.lock")
    with ThreadPoolExecutor() as pool, S3Store(URL).lock():
        bucket.requests.clear()
        pool.submit(waiter.acquire)
        time.sleep(0.8)
        seen = list(bucket.requests)
    waiter.release()
    assert set(seen) == {("GET", LOCK)}
    assert len(seen) <= 6


def test_a_lock_that_cannot_be_deleted_is_left_free(bucket, monkeypatch):
    monkeypatch.setattr(s3_lock, "TAKEOVER_SECONDS", float("inf"))
    bucket.on("DELETE", LOCK, (501, "NotImplemented"))
    for _ in range(2):
        with S3Store(URL).lock():
            assert S3Store(URL).is_locked("commit.lock")
        assert not S3Store(URL).is_locked("commit.lock")


@pytest.mark.parametrize("header", ["If-Match", "If-None-Match"])
def test_a_server_that_ignores_a_condition_gets_no_lake(bucket, inputs, header):
    bucket.ignored_headers.add(header)
    with pytest.raises(LakeError, match=f"ignores {header}, which"):
        Lake(URL).ingest(inputs)
    assert bucket.objects == {}


@pytest.mark.parametrize("method, permission", [("DELETE", "DeleteObject"), ("PUT", "PutObject")])
def test_a_missing_permission_is_named(lake, bucket, inputs, first_commit, method, permission):
    bucket.on(method, "", DENIED)
    with pytest.raises(LakeError, match=f"cannot write to the lake .* s3:{permission}"):
        lake.ingest(inputs)
    assert bucket.objects.keys() == first_commit.keys()
    assert numbers(lake) == [1]


@pytest.mark.parametrize("size", [1, 2**20])
def test_a_full_tmpdir_is_not_blamed_on_the_bucket(bucket, monkeypatch, size):
    monkeypatch.setattr(io, "FileIO", lambda *_: Path("/dev/full").open("wb", 0))  # noqa: SIM115
    store = S3Store(URL)
    with pytest.raises(ArrowprofError, match="Point TMPDIR at more space"):
        stream = store.create("file")
        stream.write(bytes(size))
        store.finish(stream)
    assert bucket.objects == {}


def test_a_small_read_fetches_little(bucket):
    bucket.put({"lake/large": bytes(8 * 2**20)})
    with S3Store(URL).open("large") as stream:
        assert stream.read(100) == bytes(100)
    assert bucket.bytes_sent < 2 * 2**20


@pytest.mark.parametrize(
    "method, fault",
    [("GET", DROP), ("GET", CUT_BODY), ("GET", DENIED), ("HEAD", DENIED), ("GET", (503, "Busy"))],
    ids=str,
)
def test_a_file_that_cannot_be_reached_is_not_damaged(lake, bucket, method, fault):
    store = S3Store(URL)
    [file] = store.manifest().files("iree_dispatch_events")
    bucket.on(method, file.path, fault)
    for read in (
        lambda: damage(store, file),
        lambda: damage(store, file._replace(digest=None)),
        lambda: list(row_groups(store, file)),
    ):
        with pytest.raises(LakeError, match=r"^cannot read batches/"):
            read()
    with pytest.raises(ArrowprofError) as refusal:
        numbers(lake)
    assert ".py" not in str(refusal.value)


def test_a_file_that_is_gone_is_missing(lake, bucket):
    [file] = S3Store(URL).manifest().files("iree_dispatch_events")
    del bucket.objects[f"lake/{file.path}"]
    assert lake.check().problems == [f"{file.path}: is missing"]


def test_a_manifest_that_arrives_in_part_is_read_again(lake, bucket):
    bucket.on("GET", MANIFEST, CUT_BODY, times=1)
    assert numbers(lake) == [1]


@pytest.mark.parametrize("may_write", [True, False])
def test_a_lake_of_format_1_is_migrated_or_else_still_queried(bucket, tmp_path, may_write):
    shutil.unpack_archive(RELEASED / "format-1.tar.xz", tmp_path, filter="data")
    bucket.put(files_in(tmp_path))
    if not may_write:
        bucket.on("PUT", "", DENIED)
        bucket.on("DELETE", "", DENIED)
    sources = sum(file.rows for file in S3Store(URL).manifest().files("sources"))
    query = "SELECT count(*), (SELECT count(*) > 0 FROM runs) FROM sources"
    assert rows(Lake(URL), query) == [(sources, True)]
    assert S3Store(URL).manifest().format_version == (2 if may_write else 1)
