"""Layouts that the corpus lacks, and damage."""

import random
import struct

import pytest
import zstandard

from arrowprof import Lake
from arrowprof.formats.perf import framing
from tests.formats.perf import writer as w
from tests.formats.perf.writer import Event, record, words
from tests.support import DATA, rows

KERNEL_IP = 0xFFFF_FFFF_8100_0001


def compressed(records, kind=81, piece_bytes=70):
    """One zstd stream, with its records cut between the payloads."""
    stream, data = zstandard.ZstdCompressor().compressobj(), b"".join(records)
    for at in range(0, len(data), piece_bytes):
        payload = stream.compress(data[at : at + piece_bytes])
        payload += stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        yield record(kind, payload if kind == 81 else words(len(payload)) + payload + b"\xff" * 3)
        yield record(68, b"")


def test_every_sample_field_is_read(lake, tmp_path):
    event = Event(2**25 - 1, w.ANY_BRANCH | 1 << 17 | 1 << 19, read_format=0b10111, registers=0b101)
    body = words(7, KERNEL_IP, 12 << 32 | 11, 13, 14, 7, 15, 3, 16) + words(20, 21, 22, 7, 23)
    body += words(2, 2**64 - 512, 30) + struct.pack("<I4s", 4, b"raw!")
    body += words(2, 40, 41, 42, 9 << 4 | 1, 43, 44, 2, 45, 46)
    body += words(2, 50, 51) + words(16, 0, 0, 9) + words(60, 61, 62) + words(0)
    body += words(70, 71, 72, 73) + words(8, 0)
    lake.ingest(w.save(tmp_path / "in", [w.pipe([record(9, body, misc=1)], [event])]))

    with lake._opened() as connection:

        def table(name):
            return connection.fetch(f"SELECT * EXCLUDE (source_id, record_index) FROM {name}")

        assert table("perf_samples") == [(0, "cycles", 1, 1, 11, 12, 13, 3, 7, KERNEL_IP, 16)]
        assert table("perf_sample_counters") == [(0, 20, 7, 23, 21, 22)]
        assert table("perf_callchains") == [(0, 2**64 - 512), (1, 30)]
        assert sorted(table("perf_branches")) == [
            (0, 41, 42, True, 9, 9 << 4 | 1, 45),
            (1, 43, 44, False, 0, 2, 46),
        ]
        assert table("perf_sample_details") == [
            (14, 15, b"raw!", 40, 2, [50, 51], 9, 60, 61, 62, 0, [], 70, 71, 72, 73, 8)
        ]
        assert connection.fetch("SELECT code FROM reader_diagnostics") == [("not_unwound",)]


def test_any_packaging_gives_the_same_rows(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(framing, "BATCH_BYTES", 3000)
    rng = random.Random(1)
    # Long stretches of one size, which the reader leaps over, between odd ones.
    depths = [depth for _ in range(12) for depth in [rng.randrange(4)] * rng.randrange(1, 90)]
    stacks = [
        [(rng.getrandbits(64), rng.getrandbits(64)) for _ in range(depth)] for depth in depths
    ]
    samples = [w.sample(index, branches=stack) for index, stack in enumerate(stacks)]
    trace = record(71, words(5, 0, 0, 0, 0)) + b"trace"
    recordings = [
        w.file(samples),
        w.pipe([*[trace] * 20, *samples]),
        w.file(compressed(samples)),
        w.pipe(compressed(samples, kind=83)),
    ]
    assert lake.ingest(w.save(tmp_path / "in", recordings)).failures == []
    read = rows(
        lake,
        """SELECT list((ip, from_ip, to_ip) ORDER BY record_index, position)
           FROM perf_samples JOIN perf_branches USING (source_id, record_index)
           GROUP BY source_id""",
    )
    assert read == 4 * [([(ip, *entry) for ip, stack in enumerate(stacks) for entry in stack],)]


def test_what_is_not_understood_is_kept_and_reported(lake, tmp_path):
    events = [Event(w.IDENTIFIER | w.IP, ids=(5,)), Event(w.IDENTIFIER, config=1, ids=(6,))]
    records = [
        record(9, words(5, 0xA)),
        record(9, words(6, 0xB)),
        record(9, words(99, 0xC)),
        record(200, b"new"),
        record(1, words(1, 0, 8, 0) + w.text(b"/caf\xe9") + words(0)),
    ]
    summary = lake.ingest(w.save(tmp_path / "in", [w.pipe(records, events)]))
    codes = {warning.code for warning in summary.warnings}
    assert codes == {"unknown_sample_fields", "unknown_event", "unknown_record"}
    samples = "SELECT event, ip FROM perf_samples ORDER BY record_index"
    assert rows(lake, samples) == [("cycles", 0xA), ("instructions", None)]
    others = "SELECT type, body FROM perf_other_records WHERE type <> 64 ORDER BY type"
    assert rows(lake, others) == [(9, words(99, 0xC)), (200, b"new")]
    assert rows(lake, "SELECT path FROM perf_mappings") == [("/caf\\xe9",)]


def test_finished_recording_supersedes_its_unfinished_self(lake, tmp_path):
    records, features = [w.sample(1), w.sample(2)], {3: struct.pack("<I8s", 8, b"host")}
    path = tmp_path / "perf.data"
    path.write_bytes(w.file(records, features, finished=False)[:-5])
    assert lake.ingest(path).partial == 1
    assert rows(lake, "SELECT ip FROM perf_samples") == [(1,)]
    path.write_bytes(w.file(records, features))
    assert lake.ingest(path).superseded == 1
    assert rows(lake, "SELECT sum(samples)::INT FROM perf_address_tallies") == [(2,)]
    assert rows(lake, "SELECT name, value FROM perf_features") == [("hostname", "host")]


def test_folder_of_a_threaded_recording_is_one_source(lake, tmp_path):
    folder = tmp_path / "perf.data"
    folder.mkdir()
    (folder / "data").write_bytes(w.file([w.mmap("/app", 0, 100)], {24: words(1)}))
    (folder / "data.0").write_bytes(w.sample(1))
    (folder / "data.1").write_bytes(b"".join(compressed([w.sample(2)])))
    (folder / "data.2").touch()
    (folder / "data.0.old").write_bytes(w.sample(3))
    summary = lake.ingest([folder, folder / "data.0"])
    assert (summary.added, summary.failures) == ({"perf": 1}, [])
    assert summary.skipped["no known format"] == 1
    found = rows(lake, "SELECT ip, path FROM perf_sample_files ORDER BY ip")
    assert found == [(1, "/app"), (2, "/app")]


BOMB = zstandard.compress(record(200, bytes(65_000)) * 40)
DAMAGE = {
    "big-endian": b"2ELIFREP" + bytes(200),
    "header at offset 0x8: its size is 40": b"PERFILE2" + words(40) + bytes(200),
    "attribute table at offset 0x68: needs 128 bytes": w.file([])[:40] + words(104) + bytes(99),
    "record at offset 0xe8: its size of 0 is less": w.file([bytes(16)]),
    "record at offset 0xe8: it runs past the end of the data": w.file([w.sample(1)[:-8]]),
    "record at offset 0x10: no event is declared": w.pipe([w.sample(1)], events=()),
    "0xe8: its CALLCHAIN field needs more than the 8 bytes": w.file(
        [record(9, words(1, 1, 1, 2**61, 0))]
    ),
    "MMAP2 record at offset 0xe8: 16 bytes are too few": w.file([record(10, words(1))]),
    "compressed record at offset 0xe8: zstd": w.file([record(81, b"not zstd")]),
    "it is too short for a payload of 99": w.file([record(83, words(99))]),
    "it unpacks to over 1 MiB": w.file([record(81, BOMB)]),
    "CALLCHAIN_DEFERRED record at offset 0xe8: 32 bytes": w.file([record(22, words(7, 2, 0))]),
    "there is no event 1": w.file([record(32774, words(1, 1, 5))]),
    "it does not start as tracing data does": w.file([w.sample(1)], {1: bytes(40)}),
    "a:b has over 1,024 fields": w.file(
        [w.sample(1)],
        {1: w.tracing_data("a", {1: ("b", [(f"u8 f{at}", at, 1, 0) for at in range(1025)])})},
    ),
    "feature 3 at offset": w.file([w.sample(1)], {3: struct.pack("<I", 2**31)}),
}


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(framing, "LARGEST_PAYLOAD_BYTES", 2**20)
        summary = Lake(folder / "lake").ingest(w.save(folder / "in", DAMAGE.values()))
    return dict(zip(DAMAGE, sorted(summary.failures), strict=True))


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_reported_with_its_place(failures, message):
    assert message in failures[message].message


def test_cut_and_corrupt_recordings_never_fault_the_reader_or_a_query(lake, tmp_path):
    rng = random.Random(4)
    stack = [(0x1900 + 8 * offset, 0x1870 + offset) for offset in range(4)]
    records = [w.comm("a"), w.mmap("/shapes", 0x1000, 0x1000), w.fork(2, 1, 5)]
    records += [w.sample(0x1870, pid, branches=stack, chain=[0x1870, 0x1900]) for pid in (1, 2)]
    real = (DATA / "perf" / "threads.perf.data").read_bytes()
    originals = [w.file(records), w.pipe(records), w.pipe(compressed(records)), real]
    damaged = set()
    for _ in range(400):
        content = bytearray(rng.choice(originals))
        for _ in range(rng.randrange(4)):
            # A real file's structure is at its two ends.
            at = rng.randrange(-min(len(content), 7000), min(len(content), 1000) - 8)
            content[at : at + 8 or None] = rng.choice([b"\xff" * 8, bytes(8), rng.randbytes(8)])
        end = rng.randrange(8, len(content)) if rng.random() < 0.3 else None
        damaged.add(b"PERFILE2" + content[8:end])

    folder = w.save(tmp_path / "in", sorted(damaged))
    summary = lake.ingest(folder, binary=DATA / "perf" / "bin", jobs=1)
    assert {failure.code for failure in summary.failures} == {"damaged"}
    assert summary.added.total() + len(summary.failures) == len(damaged)
    with lake._opened() as connection:
        [(samples,)] = connection.fetch("SELECT count(*) FROM perf_samples")
        for view in ("perf_stacks", "perf_hot_functions"):
            assert connection.fetch(f"SELECT sum(samples) FROM {view}") == [(samples,)]
        for view in ("perf_hot_branches", "perf_hot_lines", "hotspots", "diagnostics"):
            assert connection.fetch(f"FROM {view}")
