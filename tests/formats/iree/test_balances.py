"""The running balances, which are window sums, against a plain loop."""

import random
from collections import defaultdict

from tests.formats.iree.writer import bundle, chunk, memory_event
from tests.support import rows

RESERVE, MATERIALIZE, RELEASE = 3, 4, 5
RESERVATION_FLAG = 8
OPENS = {
    1: "slab",
    RESERVE: "pool_reservation",
    MATERIALIZE: "pool_materialization",
    7: "queue_allocation",
    9: "buffer_allocation",
    11: "imported_buffer",
}
CLOSES = {2: OPENS[1], RELEASE: OPENS[RESERVE], 8: OPENS[7], 10: OPENS[9], 12: OPENS[11]}


def random_events(rng):
    lengths = (0, 64, 64, 4096, rng.getrandbits(40), 2**64 - 1)[: rng.randint(3, 6)]
    return [
        {
            "type": rng.choice([MATERIALIZE, RELEASE, rng.randrange(14), rng.randrange(14)]),
            "length": rng.choice(lengths),
            "flags": rng.choice([RESERVATION_FLAG] * 3 + [0]),
            "device": rng.randrange(2),
            "allocation": rng.randrange(3),
            "pool": rng.randrange(2),
        }
        for _ in range(300)
    ]


def plain_balances(events):
    """(device, kind, row_index, count, bytes) after each move."""
    balances = defaultdict(lambda: (0, 0))

    def move(account, step, length):
        count, size = balances[account]
        balances[account] = max(count + step, 0), max(size + step * length, 0)
        return balances[account]

    for index, event in enumerate(events):
        type, length, device = event["type"], event["length"], event["device"]
        reservation = (device, event["pool"], event["allocation"]) if event["flags"] else None
        steps = {}
        if type in OPENS and (type != RESERVE or reservation):
            steps[OPENS[type]] = 1
        if type in CLOSES:
            steps[CLOSES[type]] = -1
        if reservation and type == MATERIALIZE:
            move(reservation, 1, length)
        if reservation and type == RELEASE and any(balances[reservation]):
            move(reservation, -1, length)
            steps["pool_materialization"] = -1
        for kind, step in steps.items():
            yield device, kind, index, *move((device, kind), step, length)


def test_balances_and_high_water_equal_a_plain_loop(lake, tmp_path):
    rng, expected, peaks = random.Random(8), [], defaultdict(int)
    for source_id in range(1, 11):
        events = random_events(rng)
        content = bundle(chunk("memory-events", *(memory_event(**event) for event in events)))
        (tmp_path / f"{source_id:02}.ireeprof").write_bytes(content)
        for device, kind, index, count, size in plain_balances(events):
            expected.append((source_id, device, kind, index, count, size))
            peaks[source_id, device, kind] = max(peaks[source_id, device, kind], size)
    lake.ingest(sorted(tmp_path.glob("*.ireeprof")), jobs=1)

    query = "SELECT * EXCLUDE (host_time_ns) FROM iree_memory_balances"
    assert sorted(rows(lake, query)) == sorted(expected)
    usage = lake.report("iree-memory").select(
        ["source_id", "physical_device_ordinal", "kind", "high_water_bytes"]
    )
    assert {(*key,): peak for *key, peak in map(dict.values, usage.to_pylist())} == peaks
    assert max(peaks.values()) > 2**64
