"""Small bundles from readable values. It shares no code with the reader."""

import struct

NONE = 0xFFFF_FFFF
PREFIX = "application/vnd.iree.hal.profile."


def file_record(content, payload=b"", *, kind=2, dropped=0, device=0, status=0):
    content_type = (PREFIX + content).encode()
    length = 104 + len(content_type) + len(payload)
    header = struct.pack("<3Q32x", length, len(payload), 1)
    header += struct.pack(
        "<5I4x2QIH2x", 104, len(content_type), 0, device, 0, dropped > 0, dropped, status, kind
    )
    return header + content_type + payload


BEGIN, END = file_record("session", kind=1), file_record("session", kind=3)


def bundle(*chunks, status=0, minor=6):
    return file_of(BEGIN, *chunks, file_record("session", kind=3, status=status), minor=minor)


def file_of(*file_records, minor=6):
    body = b"".join(file_records)
    return struct.pack("<4sHHIIQ", b"IRPF", 1, minor, 24, 0, 24 + len(body)) + body


def record(layout, *fields, tail=b""):
    body = struct.pack("<" + layout, *fields) + tail
    return struct.pack("<I", 4 + len(body)) + body


def device_record(ordinal=0, uuid=None, queues=1):
    return record("3I16s", uuid is not None, ordinal, queues, uuid or b"")


def function(ordinal, name, *, constants=0, bindings=0, parameters=0):
    return record("4xQ4I12xI16x", 1, ordinal, constants, bindings, parameters, len(name), tail=name)


def command_buffer(buffer_id, *, queues=0, device=0):
    return record("4xQ16xQI4x", buffer_id, queues, device)


def operation(type, *, buffer_id=1):
    """If it is a dispatch, it is of the first function."""
    return record("I8xQ8xQ80x", type, buffer_id, 1)


def queue_event(type, *, time=0, submission_id=0):
    return record("I16xqQ64x", type, time, submission_id)


def host_dispatch(start, end, *, event_id=1, submission_id=0):
    return record("I8x2Q8xQ56x2q32x", 2, event_id, submission_id, 1, start, end)


def clock(tick, ns, device=0):
    return record("II12x2Q32x", 3, device, tick, ns)


def dispatch(start, end, *, event_id=1, ordinal=0, excess=0):
    return record("4xQ16xQII24x2Q", event_id, 1, NONE, ordinal, start, end, tail=b"\xff" * excess)


def memory_event(type, length, *, flags=0, device=0, allocation=1, pool=1, time=0):
    return record("II12xq2Q16xI36xQ48x", type, flags, time, allocation, pool, device, length)


def counter_set(set_id, width, device=0):
    return record("4xQI4xII", set_id, device, width, 3, tail=b"set")


def counter(set_id, ordinal, offset, width, name, device=0):
    return record("8xIQ6I", device, set_id, ordinal, offset, width, 0, len(name), 0, tail=name)


def sample(set_id, values, *, device=0, event_id=0, buffer_id=0):
    """With an event, it is of the first function."""
    tail = struct.pack(f"<{len(values)}Q", *values)
    where = (1, NONE, 0) if event_id else (0, NONE, NONE)
    return record(
        "4xI12x2Q8x2Q24x5I4x",
        1,
        set_id,
        event_id,
        buffer_id,
        *where,
        device,
        0,
        len(values),
        tail=tail,
    )


def chunk(content, *records, **options):
    return file_record(content, b"".join(records), **options)


def save(folder, bundles):
    """Write them so that their source ids count from 1, in this order."""
    for index, content in enumerate(bundles, 1):
        (folder / f"{index:04}.ireeprof").write_bytes(content)
    return sorted(folder.glob("*.ireeprof"))
