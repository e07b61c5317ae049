"""The stored sums of counters, against a plain loop."""

import random
from collections import defaultdict

import pytest

from arrowprof.formats.iree import counter_sums, framing
from arrowprof.lake.write import batch
from tests.formats.iree.writer import bundle, chunk, counter, counter_set, sample, save
from tests.support import rows


def random_capture(rng):
    """A bundle, and each (sample, set, counter, sum) that it should give."""
    widths = {set_id: rng.randint(0, 12) for set_id in (1, 2, 2**63)}
    top = rng.choice([2**20, 2**60, 2**64])
    samples = [
        (set_id, [rng.randrange(top) for _ in range(widths[set_id])])
        for set_id in rng.choices(list(widths), k=8)
    ]
    # Slices overlap, are empty or pass the end, ordinals repeat, and some come after the samples.
    counters = [
        (set_id, rng.randint(0, 3), rng.randint(0, widths[set_id] // 2), rng.randint(0, 9))
        for set_id in rng.choices(list(widths), k=8)
    ]
    early = rng.choice([4, 8])
    content = bundle(
        chunk("counter-sets", *(counter_set(*fields) for fields in widths.items())),
        *(chunk("counters", counter(*fields, b"c")) for fields in counters[:early]),
        *(chunk("counter-samples", sample(*fields)) for fields in samples),
        *(chunk("counters", counter(*fields, b"c")) for fields in counters[early:]),
    )
    firsts = {(set_id, ordinal): place for set_id, ordinal, *place in reversed(counters)}
    return content, [
        (index, set_id, ordinal, sum(values[offset : offset + width]))
        for index, (set_id, values) in enumerate(samples)
        for (owner, ordinal), (offset, width) in sorted(firsts.items())
        if owner == set_id and offset + width <= len(values)
    ]


@pytest.mark.parametrize("is_piecemeal", [False, True])
def test_values_and_their_groups_are_exact(lake, tmp_path, monkeypatch, is_piecemeal):
    if is_piecemeal:  # So some counters come after their samples have been written.
        monkeypatch.setattr(framing, "WINDOW_BYTES", 700)
        monkeypatch.setattr(batch, "ROW_GROUP_BYTES", 500)
        monkeypatch.setattr(counter_sums, "MOST_SUMS_AT_ONCE", 7)
    rng = random.Random(4)
    contents, sums = zip(*(random_capture(rng) for _ in range(100)), strict=True)
    lake.ingest(save(tmp_path, contents), jobs=1)
    expected = [(source_id, *row) for source_id, own in enumerate(sums, 1) for row in own]
    query = """SELECT source_id, row_index, counter_set_id, counter_ordinal, value
               FROM iree_counter_values ORDER BY ALL"""
    assert rows(lake, query) == expected

    groups = defaultdict(list)
    for source_id, _, set_id, ordinal, value in expected:
        groups[source_id, set_id, ordinal].append(value)
    figures = [(*key, len(own), min(own), max(own), sum(own)) for key, own in groups.items()]
    assert max(least for *_, least, _, _ in figures) > 2**64
    # Id 0 matches these samples, which have none.
    for rows_of in ("iree_counter_groups", "iree_counter_groups(id := 0)"):
        query = f"""SELECT source_id, counter_set_id, counter_ordinal, samples, min, max, sum
                    FROM {rows_of} ORDER BY ALL"""
        assert rows(lake, query) == sorted(figures)
