"""Small raw and text profiles from readable values."""

import hashlib
import struct
from dataclasses import dataclass, field

FUNCTIONS_AT = 0x1000
COUNTERS_DELTA = -0x8000
BITMAP_DELTA = -0x4000


@dataclass
class Record:
    name: str | bytes
    counts: list
    func_hash: int = 1
    bitmap: bytes = b""
    calls: list = field(default_factory=list)
    """For each site, pairs of a target and a count. A target is a record's index, or an address."""

    @property
    def raw_name(self):
        return self.name if isinstance(self.name, bytes) else self.name.encode()


def pad(data):
    return data + bytes(-len(data) % 8)


def raw(records, version=10, order="<", pointer="Q", flags=1 << 56):
    """One segment, with its counters in the reverse of the records' order."""

    def since(first_version, *fields):
        return list(fields) if version >= first_version else []

    bits = 8 * struct.calcsize(pointer)
    pointers = {9: 4, 10: 4, 11: 5}.get(version, 3)
    tail = {9: "I2HI", 10: "I3H2xI", 11: "I3H2xI"}.get(version, "I2H")
    shape = f"{order}QQ{pointers}{pointer}{tail}"
    size = len(pad(bytes(struct.calcsize(shape))))
    counters = [count for record in reversed(records) for count in record.counts]
    data, bitmap, first_counter = b"", b"", len(counters)
    for index, record in enumerate(records):
        first_counter -= len(record.counts)
        name_ref = int.from_bytes(hashlib.md5(record.raw_name).digest()[:8], "little")
        fields = [name_ref, record.func_hash]
        fields += [(COUNTERS_DELTA + 8 * first_counter - index * size * (version >= 8)) % 2**bits]
        fields += since(11, 0)
        fields += since(9, (BITMAP_DELTA + len(bitmap) - index * size) % 2**bits)
        fields += [FUNCTIONS_AT + index, 0, len(record.counts), len(record.calls), 0]
        fields += since(10, 0) + since(9, len(record.bitmap))
        data += pad(struct.pack(shape, *fields))
        bitmap += record.bitmap
    joined = b"\1".join(record.raw_name for record in records)
    names = bytes([len(joined) & 0x7F | 0x80, len(joined) >> 7, 0]) + joined

    magic = 0xFF6C70726F667281 if bits == 64 else 0xFF6C70726F665281
    header = [magic, version | flags, *since(7, 0), len(records)]
    header += [*since(5, 0), len(counters), *since(5, 0)]
    header += since(9, len(bitmap), -len(bitmap) % 8) + since(11, 0, 0, 0)
    header += [len(names), COUNTERS_DELTA % 2**bits, *since(9, BITMAP_DELTA % 2**bits)]
    header += [0x7000, *since(10, 0, 0), 2 if version >= 10 else 1, *[0] * (version == 6)]
    values = b"".join(_value_block(record.calls, order) for record in records if record.calls)
    body = data + struct.pack(f"{order}{len(counters)}Q", *counters) + pad(bitmap) + pad(names)
    return struct.pack(f"{order}{len(header)}Q", *header) + body + values


def _value_block(sites, order):
    body = struct.pack(f"{order}II", 0, len(sites)) + pad(bytes(map(len, sites)))
    for target, count in (pair for site in sites for pair in site):
        address = target if target >= FUNCTIONS_AT else FUNCTIONS_AT + target
        body += struct.pack(f"{order}QQ", address, count)
    return struct.pack(f"{order}II", 8 + len(body), 1) + body


def text(*functions, directive=":ir"):
    """Each function is its lines, with spaces for line ends."""
    return "\n".join([directive, *" ".join(functions).split(), ""]).encode()


def save(folder, suffix, **contents):
    """Write each content to a file named for its keyword, and return the paths."""
    for stem, content in contents.items():
        (folder / f"{stem}.{suffix}").write_bytes(content)
    return [folder / f"{stem}.{suffix}" for stem in contents]
