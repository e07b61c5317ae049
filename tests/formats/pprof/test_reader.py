"""What is read, what is refused and with which cause, and what is no profile."""

import gzip
from pathlib import Path
from random import Random

import numpy as np
import pytest

from arrowprof import Lake
from arrowprof.core.errors import BadInput
from arrowprof.formats.base import HEAD_BYTES, Candidate, Source
from arrowprof.formats.pprof import FORMAT, batches
from arrowprof.io.leb128 import unsigned
from arrowprof.lake.write.columns import join_pieces, make_piece
from arrowprof.lake.write.sink import Sink
from tests.formats.pprof.writer import Sample, profile, write
from tests.support import DATA, rows

REAL = gzip.decompress((DATA / "pprof/cpu.pprof").read_bytes())


class Tables(dict):
    def write(self, table, columns):
        piece = make_piece(table, columns)
        self.setdefault(table.name, []).extend(join_pieces(table, [piece]).to_pylist())


def read(content):
    source = Source(Path("p"), np.frombuffer(content, np.uint8), (), {})
    FORMAT.read(source, Sink(tables := Tables(), 1, set()))
    return tables


def is_recognized(content, name="p"):
    candidate = Candidate(Path(name), content[:HEAD_BYTES], len(content), False, {})
    return FORMAT.probe(candidate) is not None


def record(number, content):
    return unsigned(number << 3 | 2) + unsigned(len(content)) + content


GOOD = profile(Sample("main;work", [5])).SerializeToString()
GROUP_START = b"\x7b"


@pytest.mark.parametrize(
    ("tail", "section", "cause"),
    [
        (record(2, b"\x08\x63\x10\x01"), "sample", "names location 99, which the profile lacks"),
        (record(2, b"\x10\x01\x10\x01"), "sample", "has 2 values, and the profile has 1 sample"),
        (record(2, b"\x10\x01\x1a\x02\x08\x63"), "sample", "names string 99, of 8"),
        (record(2, b"\x0a\x05\x01"), "sample", "not well-formed protobuf"),
        (record(2, GROUP_START * 100_000), "sample", "nested too deeply"),
        (record(4, b"\x08\x02"), "location", "another has its id, 2"),
        (record(4, b"\x08\x09\x22\x02\x08\x63"), "location", "names function 99"),
        (record(5, b""), "function", "its id is 0"),
        (b"\x38\x63", "drop_frames", "names string 99"),
        (b"\x10\x01", "sample", "cannot have the wire type 0"),
        (GROUP_START, "profile", "no wire type 3"),
        (b"\x48" + b"\xff" * 11, "profile", "over 64 bits"),
        (b"\x12" + unsigned(2**60), "sample", "are left (truncated?)"),
        (record(6, bytes(batches.LARGEST_RECORD_BYTES)), "profile", "over the limit of 4,194,304"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_has_its_section_offset_and_cause(tail, section, cause):
    with pytest.raises(BadInput) as caught:
        read(GOOD + tail)
    assert (caught.value.section, caught.value.byte_offset) == (section, len(GOOD))
    assert cause in caught.value.cause


def test_limits_and_a_bad_expression_are_refused(monkeypatch):
    with pytest.raises(BadInput, match=r"drop_frames .* missing"):
        read(profile(Sample("f", [1]), drop_frames="(").SerializeToString())
    wordy = profile(*[Sample("f", [1], {"key": "x" * 2**20})] * 300)
    with pytest.raises(BadInput, match="written out, its strings are over the limit"):
        read(wordy.SerializeToString())
    monkeypatch.setattr(batches, "MOST_RECORDS", 10)
    with pytest.raises(BadInput, match="more than the limit of 10 records"):
        read(REAL)


def test_the_size_of_a_batch_changes_no_row(monkeypatch):
    whole = read(REAL)
    monkeypatch.setattr(batches, "BATCH_BYTES", 200)
    assert read(REAL) == whole


def test_cut_and_corrupted_profiles_are_read_or_refused():
    random, refused = Random(1), 0
    for _ in range(100):
        content = bytearray(REAL)
        content[random.randrange(len(content))] = random.randrange(256)
        try:
            read(bytes(content))
        except BadInput:
            refused += 1
        with pytest.raises(BadInput):
            read(REAL[: random.randrange(len(REAL))])
    assert 10 < refused < 100


def test_a_profile_is_told_by_its_shape():
    assert all(map(is_recognized, (REAL, REAL[:100], GOOD, profile().SerializeToString())))
    perfetto, onnx = record(1, b"\x40\x01\x50\x01") * 20, b"\x08\x07" + record(2, b"pytorch")
    others = [perfetto, onnx, b"", b"\n\n\n", b"2 apples\n" * 9, record(1, b"\x08\x01") * 20]
    others += [file.read_bytes() for file in DATA.rglob("*.*") if file.is_file()]
    assert not any(map(is_recognized, others))

    assert is_recognized(GOOD[:8], "cut.pprof")
    with pytest.raises(BadInput, match="in text form"):
        is_recognized(b"goroutine profile: total 3\n", "goroutine.pprof")

    sample = record(2, b"\x08\x02\x10\x01")
    assert is_recognized(sample * 100 + GOOD)
    assert is_recognized(sample * HEAD_BYTES + GOOD, "cpu.pb")
    assert not is_recognized(sample * HEAD_BYTES + GOOD)


def test_odd_profiles_reach_the_model(tmp_path):
    lake, folder = Lake(tmp_path / "test.lake"), tmp_path / "in"
    labels = {"thread name": "a\udcff", "thread id": "12", "pid": 3, "end_timestamp_ns": 9}
    odd = Sample("_Z3fooi>g", [2**63 - 1], labels), Sample("", [-4]), Sample("libc.so!", [1])
    write(folder / "odd.pb", *odd, types=["wall/seconds"])
    write(folder / "bare.pb", Sample("libc.so!", [1]), types=["bare/count"])
    write(folder / "idle.pprof")
    (folder / "cut.pb.gz").write_bytes(gzip.compress(REAL[:-3]))
    (folder / "empty.pprof").touch()
    summary = lake.ingest(folder, jobs=1)

    assert sorted(Path(path).name for path, _, _ in summary.failures) == [
        "cut.pb.gz",
        "empty.pprof",
    ]
    assert [code for _, code, _ in summary.warnings] == ["unsymbolized"]
    assert len(lake.runs()) == 3
    costs = "SELECT symbol, unit, value // 1_000_000_000 FROM hotspots WHERE metric = 'wall'"
    expected = [("[libc.so]", "ns", 1), ("[unknown]", "ns", -4), ("g", "ns", 2**63 - 1)]
    assert sorted(rows(lake, costs)) == expected
    assert rows(
        lake,
        """SELECT thread, tid, pid, time_ns, symbol, mangled_name
           FROM stack_samples JOIN stack_frames USING (source_id, stack_id) WHERE depth = 1""",
    ) == [("a\ufffd", 12, 3, 9, "foo(int)", "_Z3fooi")]
