"""The three readers, on the files in data/ and on small made-up ones, whole and damaged."""

import random
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from arrowprof.core.errors import QueryError
from arrowprof.formats.llvm.raw_layout import CACHED_LAYOUTS, layout_of
from arrowprof.formats.llvm.raw_sections import read_segment
from arrowprof.io import leb128
from tests.formats.llvm.reference import export, merged, read
from tests.formats.llvm.writer import Record, raw, save, text
from tests.support import DATA, rows, run, tool

LLVM = DATA / "llvm"
RUN = (LLVM / "runs/run2.profraw").read_bytes()
TEXT = (LLVM / "reference/runs.proftext").read_bytes()


def messages(summary):
    return {Path(failure.path).stem: failure.message for failure in summary.failures}


def test_real_files_of_every_version_match_llvm(lake):
    summary = lake.ingest(LLVM)
    assert (summary.failures, summary.added) == ([], {"llvm": 15})
    assert summary.skipped["merged LLVM profiles, which are read only when named"] == 12
    with lake._opened() as connection:
        for file in (LLVM / "versions").iterdir():
            assert merged(connection, file) == read(LLVM / f"reference/{file.stem}.proftext")


def test_one_file_may_mix_versions_widths_and_byte_orders(lake, tmp_path):
    kinds = list(product(range(4, 12), "<>", "QI"))
    segments = []
    for version, order, pointer in kinds:
        bitmap = b"\0\5" if version >= 9 else b""
        caller = Record("caller", [3, 0, 2**56], bitmap=bitmap, calls=[[], [(1, 7), (0x9000, 2)]])
        segments.append(raw([caller, Record("callee", [7])], version, order, pointer))
    lake.ingest(save(tmp_path, "profraw", mixed=bytes(16).join(segments)))

    headers = "SELECT version, is_big_endian, pointer_bits FROM llvm_segments ORDER BY segment"
    assert rows(lake, headers) == [(v, o == ">", 64 if p == "Q" else 32) for v, o, p in kinds]
    counters = "SELECT name, counter, count, count(*) FROM llvm_counters GROUP BY ALL ORDER BY ALL"
    expected = [("callee", 0, 7), ("caller", 0, 3), ("caller", 1, 0), ("caller", 2, 2**56)]
    assert rows(lake, counters) == [(*row, 32) for row in expected]
    bitmaps = "SELECT byte, bits, count(*) FROM llvm_bitmap_bytes GROUP BY ALL ORDER BY ALL"
    assert rows(lake, bitmaps) == [(0, 0, 12), (1, 5, 12)]
    values = "SELECT site, target, address, sum(count) FROM llvm_values GROUP BY ALL ORDER BY ALL"
    assert rows(lake, values) == [(1, "callee", None, 7 * 32), (1, None, 0x9000, 2 * 32)]


def test_runs_with_absolute_pointers_share_a_layout_wherever_they_were_loaded(monkeypatch):
    def layout(counters_at):
        monkeypatch.setattr("tests.formats.llvm.writer.COUNTERS_DELTA", counters_at)
        content = raw([Record("f", [1, 2]), Record("g", [3])], version=7)
        return layout_of(read_segment(np.frombuffer(content, np.uint8), 0)[0]).layout_id

    assert layout(0x1000) == layout(0x5555_5555_9000)


def test_runs_of_a_binary_share_one_layout_and_equal_runs_both_count(lake, tmp_path):
    lake.ingest(LLVM / "runs", save(tmp_path, "profraw", again=RUN))
    assert rows(lake, "SELECT count(*), count(DISTINCT layout_id) FROM llvm_segments") == [(7, 1)]
    assert rows(lake, "SELECT count(*) FROM llvm_layout_functions") == [(6,)]
    assert rows(lake, "SELECT count(*) FROM llvm_functions") == [(42,)]


def test_names_stay_bytes_and_a_text_export_refuses_those_it_would_garble(lake, tmp_path):
    latin, comment = save(
        tmp_path,
        "profraw",
        latin=raw([Record(b"caf\xe9.c;_Z1fi", [1])]),
        comment=raw([Record("#1\n2", [1])]),
    )
    lake.ingest(latin, comment)
    assert (r"caf\xe9.c;f(int)",) in rows(lake, "SELECT demangled FROM llvm_names")
    with lake._opened() as connection:
        assert b"\ncaf\xe9.c;_Z1fi\n" in export(connection, "proftext", latin)
        assert b"#1\n2" in export(connection, "profdata", comment)
        with pytest.raises(QueryError, match="cannot hold the name '#1"):
            export(connection, "proftext", comment)


def test_text_reads_the_same_however_it_was_saved(lake, tmp_path):
    files = save(
        tmp_path,
        "txt",
        windows=b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
        padded=TEXT.replace(b"\n", b" \n\t").replace(b":ir", b":IR"),
        unfinished_line=TEXT.rstrip(),
    )
    doubted = [
        warning.path for warning in lake.ingest(files).warnings if warning.code == "unended_line"
    ]
    assert doubted == [str(files[-1])]
    with lake._opened() as connection:
        for file in files:
            assert merged(connection, file) == read(LLVM / "reference/runs.proftext")


def test_bad_text_is_reported_with_its_line(lake, tmp_path):
    cases = {
        "empty": (b"", "the file is empty"),
        "directive": (b":ir\n:fast\n", "line 2 at offset 0x4: a directive is one of"),
        "negative": (text("f 1 1 -4"), "line 5 at offset 0xa: a counter is a whole number"),
        "too_large": (text(f"f 1 1 {2**64}"), "from 0 to 2^64-1, not '18446744073709551616'"),
        "no_counters": (text("f 1 0"), "the number of counters is a whole number from 1"),
        "cut": (text("f 1 4000000000 7"), "the file ends where a counter should follow"),
        "entry": (text("f 1 1 1 1 0 1 1 g"), "a site's entry is VALUE:COUNT, not 'g'"),
        "kind_twice": (text("f 1 1 1 2 0 1 0 0 1 0"), "each value kind once"),
        "joined": (text("f 1 1 1") * 2, "line 6 at offset 0xc: directives come first"),
        "utf16": (TEXT.decode().encode("utf-16"), "a profile is UTF-8 text"),
        "old_mac": (TEXT.replace(b"\n", b"\r"), "LF or CRLF"),
    }
    files = save(tmp_path, "proftext", **{name: content for name, (content, _) in cases.items()})
    found = messages(lake.ingest(files))
    assert [name for name, (_, cause) in cases.items() if cause not in found.get(name, "")] == []


def test_a_small_file_cannot_claim_much_memory(lake, tmp_path):
    segment = raw([Record("f", [1])])
    bomb = zlib.compress(bytes(2**24))
    chunk = leb128.unsigned(2**24) + leb128.unsigned(len(bomb)) + bomb
    inflating = segment[:72] + struct.pack("<Q", len(chunk)) + segment[80:-8] + chunk + bytes(8)

    aliasing = bytearray(raw([Record("f", [0] * 10_000), *[Record("f", [0])] * 1000]))
    for record in range(1001):  # Each now has the first 10,000 counters.
        struct.pack_into("<q", aliasing, 128 + 64 * record + 16, -0x8000 - 64 * record)
        struct.pack_into("<I", aliasing, 128 + 64 * record + 48, 10_000)

    found = messages(lake.ingest(save(tmp_path, "profraw", inflating=inflating, aliasing=aliasing)))
    assert "claims 16,777,216 bytes of names" in found["inflating"]
    assert "claim 80,080,000 bytes of counters" in found["aliasing"]


def test_a_raw_file_that_is_empty_or_zeroed_fails_even_in_a_folder(lake, tmp_path):
    save(tmp_path, "profraw", empty=b"", zeroed=bytes(4096))
    found = messages(lake.ingest(tmp_path))
    assert "its process died" in found["empty"]
    assert "no raw profile's magic" in found["zeroed"]


@pytest.mark.parametrize("name", ["versions/c19-ir-s390x.profraw", "reference/runs.profdata"])
def test_no_cut_is_taken_for_a_whole_file(lake, tmp_path, name):
    whole = (LLVM / name).read_bytes()
    cuts = {f"cut{size}": whole[:size] for size in range(8, len(whole), 4)}
    summary = lake.ingest(save(tmp_path, name.partition(".")[2], **cuts), jobs=1)
    assert {failure.code for failure in summary.failures} == {"damaged"}
    # A raw file that ends where its value data would start is what continuous mode writes.
    assert summary.added.total() == len(summary.warnings) == name.endswith("raw")


def test_corrupt_files_are_refused_or_read_and_what_is_read_can_be_merged(lake, tmp_path):
    chance = random.Random(3)
    originals = (
        "versions/c22-ir-i386.profraw",
        "versions/cpp22-vtables.profraw",
        "gpu/gfx90a.0.app.31384.profraw",
        "reference/runs.profdata",
        "reference/runs.proftext",
    )
    files = []
    for number, name in enumerate(originals * 120):
        content = bytearray((LLVM / name).read_bytes())
        place = chance.randrange(8, len(content))
        damage = chance.choice([chance.randbytes(1), b"\0", b"\xff" * 4, b"9"])
        content[place : place + len(damage)] = damage
        suffix = name.rpartition(".")[2]
        (tmp_path / suffix).mkdir(exist_ok=True)  # No merged profile lies beside a raw one.
        files += save(tmp_path / suffix, suffix, **{f"damaged{number}": content})
    for suffix in sorted({file.suffix for file in files}):
        summary = lake.ingest([file for file in files if file.suffix == suffix], jobs=1)
        assert {failure.code for failure in summary.failures} == {"damaged"}

    plain_ir = """SELECT path FROM sources JOIN llvm_segments USING (source_id)
                  WHERE flags = 1::UBIGINT << 56"""
    survivors = [Path(path) for (path,) in rows(lake, plain_ir)]
    with lake._opened() as connection:
        options = {"allow_incomplete": True, "indexed_version": 13}
        (tmp_path / "merged").write_bytes(export(connection, "profdata", *survivors, **options))
        ((functions,),) = connection.fetch(
            "SELECT count(*) FROM llvm_merged_functions WHERE func_hash >> 60 & 1 = 0"
        )
    shown = run(tool("llvm-profdata-22"), "show", tmp_path / "merged")
    assert f"Total functions: {functions}\n" in shown


def test_text_is_told_by_its_first_lines(lake, tmp_path):
    profiles = {"a": b"\xef\xbb\xbf# A comment\r\n :IR \r\n", "b": b"\nf\n# Hash\n0xAB\n 1\n7"}
    others = {"c": b"1\n2\n3\n4\n", "d": b"# f\n1\n1\n7\n", "e": b"f\n1 1 7\n", "f": b":irony\n"}
    summary = lake.ingest(save(tmp_path, "txt", **profiles, **others))
    unknown = {
        Path(failure.path).stem for failure in summary.failures if failure.code == "unknown_format"
    }
    assert unknown == set(others)


def test_threads_can_share_the_cache_of_layouts():
    files = (raw([Record(f"f{number}", [1])]) for number in range(2 * CACHED_LAYOUTS))
    segments = [read_segment(np.frombuffer(file, np.uint8), 0)[0] for file in files]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert len({layout.layout_id for layout in pool.map(layout_of, segments)}) == len(
                segments
            )
    finally:
        sys.setswitchinterval(interval)
