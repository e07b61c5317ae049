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


def bundle(*chunks, status=0):
    begin, end = file_record("session", kind=1), file_record("session", kind=3, status=status)
    body = b"".join((begin, *chunks, end))
    return struct.pack("<4sHHIIQ", b"IRPF", 1, 6, 24, 0, 24 + len(body)) + body


def record(layout, *fields, tail=b""):
    body = struct.pack("<" + layout, *fields) + tail
    return struct.pack("<I", 4 + len(body)) + body


def function(ordinal, name):
    return record("4xQI24xI16x", 1, ordinal, len(name), tail=name)


def clock(tick, ns):
    return record("II12x2Q32x", 3, 0, tick, ns)


def dispatch(start, end, *, event_id=1, ordinal=0, excess=0):
    return record("4xQ16xQII24x2Q", event_id, 1, NONE, ordinal, start, end, tail=b"\xff" * excess)


def memory_event(type, length, *, flags=0, device=0, allocation=1, pool=1):
    return record("II12x8x2Q16xI36xQ48x", type, flags, allocation, pool, device, length)


def counter_set(set_id, width):
    return record("4xQ8xII", set_id, width, 3, tail=b"set")


def counter(set_id, ordinal, offset, width, name):
    return record("12xQ6I", set_id, ordinal, offset, width, 0, len(name), 0, tail=name)


def sample(set_id, values):
    tail = struct.pack(f"<{len(values)}Q", *values)
    return record("4xI12xQ56x5I4x", 1, set_id, NONE, NONE, 0, 0, len(values), tail=tail)


def chunk(content, *records, **options):
    return file_record(content, b"".join(records), **options)
