"""The index of counter sums changes no answer, whether it is whole, in part or missing."""

import random

from arrowprof.formats.iree import framing
from tests.formats.iree.writer import bundle, chunk, counter, counter_set, sample
from tests.support import rows


def random_capture(rng):
    """A bundle, and each (sample, counter, sum) that it should give."""
    widths = {set_id: rng.randint(0, 9) for set_id in (1, 2, 2**63)}
    top = rng.choice([2**20, 2**60, 2**64])
    samples = [
        (set_id, [rng.randrange(top) for _ in range(widths[set_id])])
        for set_id in rng.choices(list(widths), k=8)
    ]
    # Slices overlap, are empty or pass the end, ordinals repeat, and some come after the samples.
    counters = [
        (set_id, rng.randint(0, 3), rng.randint(0, widths[set_id]), rng.randint(0, 4))
        for set_id in rng.choices(list(widths), k=8)
    ]
    early = rng.choice([4, 8])
    content = bundle(
        chunk("counter-sets", *(counter_set(*it) for it in widths.items())),
        *(chunk("counters", counter(*it, b"c")) for it in counters[:early]),
        *(chunk("counter-samples", sample(*it)) for it in samples),
        *(chunk("counters", counter(*it, b"c")) for it in counters[early:]),
    )
    firsts = {(set_id, ordinal): place for set_id, ordinal, *place in reversed(counters)}
    return content, [
        (index, ordinal, sum(values[offset : offset + width]))
        for index, (set_id, values) in enumerate(samples)
        for (owner, ordinal), (offset, width) in sorted(firsts.items())
        if owner == set_id and offset + width <= len(values)
    ]


def test_sums_from_the_index_and_from_the_values_agree(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(framing, "WINDOW_BYTES", 700)
    rng, files, expected = random.Random(4), [], []
    for source_id in range(1, 101):
        content, sums = random_capture(rng)
        files.append(tmp_path / f"{source_id:03}.ireeprof")
        files[-1].write_bytes(content)
        expected += [(source_id, *it) for it in sums]
    lake.ingest(files, jobs=1)
    query = "SELECT source_id, row_index, counter_ordinal, value FROM iree_counter_values"
    assert rows(lake, f"{query} ORDER BY ALL") == expected
    routes = """WITH wanted AS (FROM _iree_wanted_counters('*'))
        SELECT is_summed, count(*) > 50 FROM _iree_counter_pairs('wanted', -1) GROUP BY 1"""
    assert sorted(rows(lake, routes)) == [(False, True), (True, True)]
