"""Recognition, pieces, times and damage, without a lake."""

import json
import random
from collections import defaultdict
from contextlib import suppress

import numpy as np
import pytest

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import HEAD_BYTES, Candidate
from arrowprof.formats.pytorch import FORMAT, framing
from arrowprof.formats.pytorch.reader import read_trace
from arrowprof.lake.write.columns import join_pieces, make_piece
from arrowprof.lake.write.sink import Sink
from tests.formats.pytorch import writer
from tests.formats.pytorch.writer import call, kernel, operator, span


class Tables(defaultdict):
    def write(self, table, columns):
        name = table.name.removeprefix("pytorch_")
        self[name] += join_pieces(table, [make_piece(table, columns)]).to_pylist()


def read(content):
    sink = Sink(tables := Tables(list), 1, set())
    read_trace(np.frombuffer(content, np.uint8), sink)
    return tables, [diagnostic.code for diagnostic in sink.diagnostics]


def probe(folder, content):
    (file := folder / "trace.json").write_bytes(content)
    return FORMAT.probe(Candidate(file, content[:HEAD_BYTES], len(content), True, {}))


@pytest.mark.parametrize("piece_bytes", [1, 50, 700])
def test_any_cut_gives_the_same_rows(monkeypatch, piece_bytes):
    lookalike = [{"name": 1}, {"name": 2}]
    events = [
        *writer.training_step(1, 0, 0),
        span("cpu_op", '}, {"ph": ', 0, 1, {"nested": lookalike}),
        span("cpu_op", "last", 0, 1),
    ]
    content = writer.trace(events, 1, mine={"traceEvents": lookalike})
    content = content.replace(b'"baseTime', b'"more": [{"id": 1}, {"id": 2}], "baseTime')
    whole = read(content)
    assert len(whole[0]["operators"]) == 8
    monkeypatch.setattr(framing, "PIECE_BYTES", piece_bytes)
    assert read(content) == whole


@pytest.mark.parametrize(
    "save",
    [
        lambda trace: json.dumps(trace, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda trace: json.dumps(trace, sort_keys=True, separators=(",", ":")).encode(),
        lambda trace: json.dumps(dict(reversed(trace.items()))).encode(),
    ],
)
def test_a_trace_that_was_saved_again_is_the_same(tmp_path, save):
    content = save(json.loads(writer.training(1)))
    assert probe(tmp_path, content).slot == "rank 1"
    assert read(content) == read(writer.training(1))


@pytest.mark.parametrize(
    ("text", "ns"),
    [
        ("1695835542514261.123", 1695835542514261123),
        ("1695835542514261", 1695835542514261000),
        ("9007199254740.993", 9007199254740993),
        ("0.30000000000000004", 300),
        ("1.5e3", 1500000),
        ('"2.5"', 2500),
        ("-1.001", -1001),
    ],
)
def test_times_are_exact(text, ns):
    content = writer.trace([operator("a", 7000, 7001)]).replace(b"7.000", text.encode())
    assert read(content)[0]["operators"][0]["ts_ns"] == ns


@pytest.mark.parametrize(
    ("written", "flawed", "name"),
    [
        (b"123.5", b"inf", "abc"),
        (b"123.5", b"-nan", "abc"),
        (b"123.5", b"", "abc"),
        (b"abc", b'say "a\\d"', 'say "a\\d"'),
        (b"abc", b"a\tb", "a b"),
        (b"abc", b'f("a", "b")\n(1): <module>', 'f("a", "b") (1): <module>'),
        (b"abc", rb"torch\nn\init.py(9): f", r"torch\nn\init.py(9): f"),
        (b'"baseTime', rb'"traceName": ".\log\new\a.json", "baseTime', "abc"),
        (b"abc", b"a\xffb", "a\ufffdb"),
    ],
)
def test_the_profilers_invalid_json_is_read(written, flawed, name):
    content = writer.trace([kernel(1, "abc", 0, 1, **{"memory bandwidth (GB/s)": 123.5})])
    tables, codes = read(content.replace(written, flawed))
    assert ([row["name"] for row in tables["kernels"]], codes) == ([name], ["invalid_json"])


def test_odd_values():
    triton = span("cpu_op", "triton_poi_0", 0, 1, {"grid": "grid(8,)", "dtype": 6, "bytes": []})
    tables, codes = read(writer.trace([triton, kernel(1.0, "k", 0, 1, "stream 7")]))
    assert ([(row["tid"], row["correlation"]) for row in tables["kernels"]], codes) == (
        [(7, 1)],
        [],
    )
    assert read(writer.trace([kernel("0x1", "k", 0, 1)]))[1] == ["odd_values"]
    assert read(writer.trace([call(1, 0, 1)]))[1] == ["no_device_work"]


def test_the_users_metadata_is_not_kept(tmp_path):
    content = writer.trace([operator("a", 0, 1)], metadata={"environ": {"KEY": "hunter2" * 20_000}})
    assert probe(tmp_path, content)
    assert "hunter2" not in str(read(content))


@pytest.mark.parametrize(
    "other",
    [
        {"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1}]},
        {"traceEvents": [{"ph": "X", "name": "ExecuteCompiler"}], "beginningOfTime": 1},
        {"schemaVersion": 1, "displayTimeUnit": "ns", "traceEvents": []},
        [{"ph": "X", "cat": "cpu_op", "args": {"External id": 1}}],
    ],
)
def test_other_producers_traces_are_not_taken(tmp_path, other):
    assert probe(tmp_path, json.dumps(other).encode()) is None


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:2000], "traceEvents at offset 0x7d0: the file is cut short"),
        (lambda text: text[:-3], "cut short"),
        (lambda text: text[:100], "there is no traceEvents"),
        (lambda text: text[:1001].rpartition(b"\n")[0] + b"?" + text, "0x3b3: invalid character"),
        (lambda text: text + text, "trailing characters"),
        (lambda text: text.replace(b'"ts": 10.000', b'"ts": 1e99'), "bad ts: 1e99 is no time"),
        (lambda text: text.replace(b'"dur": 30.000,', b""), "bad dur"),
        (lambda text: text.replace(b'"aten::to"', b"5"), r"Expected `str`, got `int`"),
        (lambda text: text.replace(b"[[64, 512]]", b"[" * 10**5), "nested too deeply"),
        (lambda text: text.replace(b'"pid": 0', b'"pid": "[TP00] 0"'), "If ranks were merged"),
        (lambda text: text.replace(b'"rank": 0', b'"rank": -1'), "a rank does not fit"),
    ],
)
def test_damage_is_named(damage, message):
    with pytest.raises(BadInput, match=message):
        read(damage(writer.training(0)))


def test_damage_in_a_long_file_has_its_offset(monkeypatch):
    monkeypatch.setattr(framing, "PIECE_BYTES", 100)
    monkeypatch.setattr(framing, "LONGEST_PIECE", 2000)
    content = writer.training(0).replace(b'"aten::linear"', b"?", 1)
    with pytest.raises(BadInput, match="invalid character") as raised:
        read(content)
    assert raised.value.byte_offset == content.index(b"?")


def test_random_damage_is_read_or_refused(monkeypatch):
    monkeypatch.setattr(framing, "PIECE_BYTES", 2000)
    chance, outcomes = random.Random(0), set()
    for _ in range(60):
        content = bytearray(writer.training(0))
        content[chance.randrange(len(content))] = chance.choice(b'"{}[],9-e.\xff\0')
        outcome = "refused"
        with suppress(BadInput):
            outcome = read(bytes(content))[0]["traces"][0]["events"]
        outcomes.add(outcome)
    assert outcomes == {"refused", 34}
