"""What AMD's fork of IREE added to the format, and what it gave another meaning."""

from tests.formats.iree import writer as w
from tests.formats.iree.writer import NONE, bundle, chunk
from tests.support import rows

QUEUE_ALLOCA, QUEUE_DEALLOCA = 7, 8


def test_its_types_have_names(lake, tmp_path):
    events = chunk("queue-events", *map(w.queue_event, range(12, 19)))
    operations = chunk("command-operations", *map(w.operation, range(10, 15)))
    lake.ingest(w.save(tmp_path, [bundle(events, operations, minor=7)]))
    atomics = ["atomic_wait", "atomic_store", "atomic_rmw"]
    assert lake.report("iree-queue")["op"].to_pylist() == [
        *atomics,
        "map",
        "transfer",
        "timestamp",
        "unknown",
    ]
    assert lake.report("iree-command")["op"].to_pylist() == [*atomics, "timestamp", "unknown"]
    assert lake.report("iree-command", filter="atomic_*")["op"].to_pylist() == atomics


def test_constants_are_counted_whether_given_in_bytes_or_not(lake, tmp_path):
    cases = [  # Minor version, the field of each function, its parameters, and the right counts.
        (7, [16, 0], 0, [4, 0]),
        (7, [16, 3], 0, [16, 3]),
        (6, [16], 0, [16]),
        (6, [16], 2 + 16, [16]),
        (6, [16], 2 + 4, [4]),
    ]

    def capture(minor, values, parameters, _):
        functions = (
            w.function(ordinal, b"f", constants=value, bindings=2, parameters=parameters)
            for ordinal, value in enumerate(values)
        )
        return bundle(chunk("executable-functions", *functions), minor=minor)

    lake.ingest(w.save(tmp_path, [capture(*case) for case in cases]))
    query = """SELECT list(constant_count ORDER BY function_ordinal) FROM iree_function_definitions
               GROUP BY source_id ORDER BY source_id"""
    assert rows(lake, query) == [(counts,) for *_, counts in cases]


def test_a_queue_family_is_not_shown_as_a_mask(lake, tmp_path):
    cases = {  # Minor version, queues and each buffer's field: the first one's mask and family.
        (6, 4, (2,)): (2, None),
        (7, 4, (2, 0)): (None, 2),
        (7, 4, (2, NONE)): (None, 2),
        (7, 4, (2, 2**64 - 1)): (2, None),
        (7, 4, (2, 15)): (2, None),
        (7, 4, (2,)): (None, None),
        (7, 1, (2,)): (None, 2),
    }

    def capture(minor, queues, values):
        buffers = (w.command_buffer(id, queues=value) for id, value in enumerate(values, 1))
        devices = chunk("devices", w.device_record(queues=queues))
        return bundle(devices, chunk("command-buffers", *buffers), minor=minor)

    lake.ingest(w.save(tmp_path, [capture(*case) for case in cases]))
    query = """SELECT queue_affinity, queue_family_ordinal FROM iree_command_buffer_definitions
               WHERE command_buffer_id = 1 ORDER BY source_id"""
    assert rows(lake, query) == list(cases.values())


def test_an_allocation_may_be_freed_by_another_device(lake, tmp_path):
    def events(type, device, *times):
        records = (
            w.memory_event(type, 64, device=device, pool=device + 1, allocation=id, time=time)
            for id, time in enumerate(times, 1)
        )
        return chunk("memory-events", *records)

    made, freed = events(QUEUE_ALLOCA, 1, 10, 30), events(QUEUE_DEALLOCA, 0, 20, 40)
    lake.ingest(w.save(tmp_path, [bundle(made, freed), bundle(freed, made, minor=7)]))
    query = """SELECT physical_device_ordinal, high_water_bytes, current_bytes, partial_close_count
               FROM iree_memory_usage"""
    assert rows(lake, query) == [(1, 64, 0, 0)] * 2
    query = "SELECT pool_id, duration_ns, open_at_end FROM iree_memory_allocations"
    assert rows(lake, query) == [(2, 10, False)] * 4
    query = "SELECT pool_id, lifecycle_current_bytes FROM iree_memory_pools"
    assert rows(lake, query) == [(2, 0)] * 2
