import random
import struct
import tracemalloc

import pytest

from arrowprof.formats.iree import framing, payloads
from tests.formats.iree.writer import bundle, chunk, dispatch, file_record, function, record, sample
from tests.support import DATA, rows

CAPTURES = sorted((DATA / "iree").glob("*.ireeprof"))


def ingest(lake, tmp_path, contents):
    """Ingest each content as a file of its own, named by its position."""
    files = [tmp_path / f"{index:05}" for index in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)
    return lake.ingest(files, jobs=1)


def patched(content, offset, layout, value):
    content = bytearray(content)
    struct.pack_into(layout, content, offset, value)
    return bytes(content)


@pytest.mark.parametrize("window_bytes", [300, 2**23])
def test_records_of_any_length_in_any_chunks(lake, tmp_path, monkeypatch, window_bytes):
    monkeypatch.setattr(framing, "WINDOW_BYTES", window_bytes)
    monkeypatch.setattr(payloads, "WINDOW_BYTES", window_bytes)
    rng, chunks, expected = random.Random(1), [], []
    for index in range(1, 200):
        # An excess of 88 makes a record as long as two, which a wrong stride would land inside.
        excesses = rng.choice([[0], [8], [0, 88], [0, 1, 7, 88]])
        ticks = [rng.getrandbits(64) for _ in range(rng.choice([0, 1, 2, 5, 40]))]
        events = (dispatch(tick, tick, excess=rng.choice(excesses)) for tick in ticks)
        chunks.append(chunk("dispatch-events", *events))
        expected += [(index, tick) for tick in ticks]
    ingest(lake, tmp_path, [bundle(*chunks)])
    query = "SELECT source_record_index, start_tick FROM iree_dispatch_events ORDER BY row_index"
    assert rows(lake, query) == expected


def test_old_name_for_functions_and_names_that_are_not_utf8(lake, tmp_path):
    old = chunk("executable-exports", function(0, b"caf\xe9"))
    ingest(lake, tmp_path, [bundle(old, chunk("executable-functions", function(1, b"caf\xe8")))])
    query = "SELECT name FROM iree_executable_functions ORDER BY row_index"
    assert rows(lake, query) == [(r"caf\xe9",), (r"caf\xe8",)]


def test_damage_is_named_and_placed(lake, tmp_path):
    good = bundle(chunk("dispatch-events", dispatch(1, 2), dispatch(3, 4)))
    first_chunk = 24 + len(file_record("session"))
    second_event = good.index(dispatch(3, 4))
    cases = {
        good[:20]: "file header at offset 0x0: needs 24 bytes, 20 remain",
        patched(good, 4, "<H", 2): "file header at offset 0x4: format 2.6 is not supported",
        patched(good, 8, "<I", 2**31): "file header at offset 0x8: header_length 2147483648",
        patched(good, 12, "<I", 1): "file header at offset 0xc: unknown flags 0x1",
        patched(good, 16, "<Q", 5): "file header at offset 0x10: file_length 5",
        patched(good, 16, "<Q", second_event): f"offset {first_chunk:#x}: it runs past the file_l",
        patched(good, first_chunk, "<Q", 0): f"offset {first_chunk:#x}: record_length is not the",
        patched(good, first_chunk + 8, "<Q", 2**64 - 1): "record_length is not the sum",
        patched(good, first_chunk + 102, "<H", 1): "it has unknown flags",
        patched(good, second_event, "<I", 0): f"dispatch-events at offset {second_event:#x}: rec",
        patched(
            good, second_event, "<I", 89
        ): "record_length is 89; it must be at least 88, and 88",
        bundle(chunk("queues", b"\1")): "a record needs 24 bytes, 1 remain",
        bundle(chunk("counter-samples", patched(sample(1, [5]), 104, "<I", 2**32 - 1))): "tail",
        bundle(
            chunk("executable-traces", record("76xQ", 2**64 - 1), b"abc")
        ): "3 bytes of its tail",
    }
    summary = ingest(lake, tmp_path, list(cases))
    assert len(summary.failures) == len(cases)
    for failure, words in zip(summary.failures, cases.values(), strict=True):
        assert words in failure.message
    assert rows(lake, "SELECT count(*) FROM iree_file_records") == [(0,)]


def test_a_cut_anywhere_keeps_exactly_the_whole_records(lake, tmp_path):
    whole = (DATA / "iree" / "mlp_vulkan.ireeprof").read_bytes()
    ends = [24]
    while ends[-1] < len(whole):
        ends.append(ends[-1] + struct.unpack_from("<Q", whole, ends[-1])[0])
    cuts = sorted({*random.Random(2).sample(range(25, len(whole)), 100), *ends[1:10], ends[-2]})
    # A killed run has no file_length; a broken copy has the length of the whole.
    killed = patched(whole, 16, "<Q", 0)
    contents = [(killed if index % 2 else whole)[:cut] for index, cut in enumerate(cuts)]
    assert ingest(lake, tmp_path, contents).partial == len(cuts)
    query = """SELECT count(source_record_index) FROM sources LEFT JOIN iree_file_records
               USING (source_id) GROUP BY source_id ORDER BY source_id"""
    assert rows(lake, query) == [(sum(end <= cut for end in ends[1:]),) for cut in cuts]


def test_corruption_anywhere_gives_a_source_or_a_positioned_error(lake, tmp_path):
    rng, contents = random.Random(3), set()
    for capture in CAPTURES * 100:
        content = bytearray(capture.read_bytes()[:20_000])
        for _ in range(rng.randint(1, 6)):
            noise = rng.choice(
                [b"\0" * 4, b"\xff" * 4, b"\xff" * 8, rng.randbytes(rng.randint(1, 8))]
            )
            offset = rng.randrange(4, rng.choice([200, 3000, len(content)]))
            content[offset : offset + len(noise)] = noise
        contents.add(bytes(content))
    tracemalloc.start()
    summary = ingest(lake, tmp_path, sorted(contents))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200 * 2**20
    assert min(summary.added.total(), len(summary.failures)) > 50
    assert summary.added.total() + len(summary.failures) == len(contents)
    assert rows(lake, "SELECT DISTINCT code, byte_offset IS NULL FROM failures") == [
        ("damaged", False)
    ]
    # Nor may any value, however wild, make a query overflow.
    with lake._opened() as connection:
        views = [entry.name for entry in connection.definitions.entries if entry.kind == "view"]
        for view in (name for name in views if name.startswith(("iree", "diagnostics"))):
            connection.relation(view).to_arrow_table()
