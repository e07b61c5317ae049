"""Small perf.data files, from readable values."""

import struct
from typing import NamedTuple

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES = (
    1 << bit for bit in range(12)
)
REGS_USER, STACK_USER, IDENTIFIER = 1 << 12, 1 << 13, 1 << 16
ANY_BRANCH, ANY_CALL, CALL_STACK = 1 << 3, 1 << 4, 1 << 11
MISPREDICTED, WRONG_PATH = 1, 1 << 24
USER, EXEC = 2, 1 << 13
INHERIT, SAMPLE_ID_ALL, DEFER_CALLCHAIN = 1 << 1, 1 << 18, 1 << 38
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED, CONTEXT_MAX = (
    2**64 - number for number in (128, 512, 640, 4095)
)
X86_64_REGISTERS, AARCH64_REGISTERS = 0xFF0FFF, 2**33 - 1


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def text(string):
    raw = string if isinstance(string, bytes) else string.encode()
    return raw + bytes(8 - len(raw) % 8)


def record(kind, body, misc=USER):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Event(NamedTuple):
    sample_type: int = IP | TID | TIME | CALLCHAIN | BRANCHES
    branch_type: int = ANY_BRANCH
    read_format: int = 0
    registers: int = 0
    config: int = 0
    ids: tuple = ()
    type: int = 0
    flags: int = 0

    def attr(self):
        head = struct.pack("<II", self.type, 112) + words(self.config, 1000, *self[:3:2])
        head += words(SAMPLE_ID_ALL | self.flags)
        return head + words(0, 0, 0, self.branch_type, self.registers, 0, self.registers, 0)


DEFAULT_EVENT = Event()


def pipe(records, events=(DEFAULT_EVENT,)):
    attributes = (record(64, event.attr() + words(*event.ids)) for event in events)
    return b"PERFILE2" + words(16) + b"".join((*attributes, *records))


def file(records, features=None, finished=True, event=DEFAULT_EVENT):
    """One event, in file mode. `features` has the content of each, by number."""
    data, features = b"".join(records), features or {}
    start = 104 + 128
    table, at = b"", start + len(data) + 16 * len(features)
    for content in features.values():
        table, at = table + words(at, len(content)), at + len(content)
    bitmap = sum(1 << number for number in features).to_bytes(32, "little")
    size = len(data) if finished else 0
    header = b"PERFILE2" + words(104, 128, 104, 128, start, size, 0, 0) + bitmap
    tail = table + b"".join(features.values()) if finished else b""
    return header + event.attr() + words(0, 0) + data + tail


# The records below are those of the default event.


def _thread(pid, tid=None):
    return struct.pack("<ii", pid, tid or pid)


def sample(ip, pid=1, time=10, branches=(), chain=(), tid=None):
    entries = (word for branch in branches for word in (*branch, 0)[:3])
    stacks = words(len(chain), *chain, len(branches), *entries)
    return record(9, words(ip) + _thread(pid, tid) + words(time) + stacks)


def dwarf_event(registers=X86_64_REGISTERS):
    """One whose side-band records are like the default event's."""
    return Event(IP | TID | TIME | CALLCHAIN | REGS_USER | STACK_USER, 0, registers=registers)


def dwarf_sample(registers, stack, pid=1, time=10, chain=(), size=None, abi=2):
    """`size` is that of the dump, of which `stack` is the valid part."""
    dump = stack.ljust(size or len(stack) + 8, b"\0")
    body = words(0) + _thread(pid) + words(time, len(chain), *chain, abi, *registers)
    return record(9, body + words(len(dump)) + dump + words(len(stack)))


def mmap(path, start, length, offset=0, pid=1, time=1, build_id=None):
    identity = (
        struct.pack("<B3x20s", len(build_id) // 2, bytes.fromhex(build_id)) if build_id else b""
    )
    body = _thread(pid) + words(start, length, offset) + identity.ljust(24, b"\0") + words(5)
    misc = USER | bool(build_id) << 14
    return record(10, body + text(path) + _thread(pid) + words(time), misc)


def comm(name, pid=1, time=0, is_exec=False, tid=None):
    thread = _thread(pid, tid)
    return record(3, thread + text(name) + thread + words(time), EXEC if is_exec else 0)


def fork(pid, parent, time, tid=None):
    body = struct.pack("<4i", pid, parent, tid or pid, parent) + words(time)
    return record(7, body + _thread(parent) + words(time), 0)


def tracing_data(system, formats):
    """`formats` has the name and the fields of each ID, as (declaration, offset, size, signed)."""
    data = b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("<I", 4096)
    data += b"header_page\0" + words(0) + b"header_event\0" + words(0)
    data += struct.pack("<II", 0, 1) + system.encode() + struct.pack("<xI", len(formats))
    for number, (name, fields) in formats.items():
        lines = ("\tfield:{};\toffset:{};\tsize:{};\tsigned:{};\n".format(*f) for f in fields)
        content = f"name: {name}\nID: {number}\nformat:\n{''.join(lines)}".encode()
        data += words(len(content)) + content
    return data


def save(folder, recordings):
    """Write them so that their source ids count from 1, in this order."""
    folder.mkdir(exist_ok=True)
    for index, content in enumerate(recordings, 1):
        (folder / f"{index:04}.data").write_bytes(content)
    return folder
