#!/usr/bin/env python3
"""Write a synthetic `--call-graph dwarf` recording that has very many of one thing.

    make_perf_stacks.py {mappings,threads,stacks} COUNT BINARY OUT

There are COUNT samples, and as many of that thing. BINARY is for x86-64. Every frame is at the
first byte of one of its functions, where the return address is all that is on the stack.
"""

import argparse
import random
import struct
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile

MMAP, COMM, FORK, SAMPLE, ATTR = 1, 3, 7, 9, 64
SOFTWARE, USER, ABI_64 = 1, 2, 2
SAMPLE_TYPE = 0b11_0001_0010_0111  # ip, tid, time, callchain, period, user registers and stack
SAMPLE_ID_ALL, X86_64_REGISTERS = 1 << 18, 0xFF0FFF
PID, BASE, JIT_BASE, SP = 1, 1 << 40, 1 << 44, 1 << 46
MAPPING_BYTES, PAGE_BYTES, DEPTH, USUAL_STACKS = 1 << 20, 4096, 30, 100


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def text(string: str) -> bytes:
    return string.encode() + bytes(8 - len(string.encode()) % 8)


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, USER, 8 + len(body)) + body


def side_band(kind: int, body: bytes, tid: int, time: int) -> bytes:
    return record(kind, body + struct.pack("<IIQ", PID, tid, time))


def mapping(path: str, start: int, size: int, time: int) -> bytes:
    return side_band(MMAP, struct.pack("<II3Q", PID, PID, start, size, 0) + text(path), PID, time)


def sample(tid: int, time: int, stack: list[int]) -> bytes:
    registers = [0] * 7 + [SP, stack[0]] + [0] * 11
    dump = words(*(entry + 1 for entry in stack[1:]), 0)
    head = struct.pack("<QII", stack[0], PID, tid) + words(time, 1000, 0, ABI_64, *registers)
    return record(SAMPLE, head + words(len(dump)) + dump + words(len(dump)))


def entries(binary: Path) -> list[int]:
    """Where its functions start. In a position-independent program, gcc's offsets are addresses."""
    with binary.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".symtab").iter_symbols()
        functions = [s for s in symbols if s["st_info"]["type"] == "STT_FUNC" and s["st_size"]]
        return [symbol["st_value"] for symbol in functions if symbol.name != "_start"]


def records(kind: str, count: int, binary: Path) -> Iterator[bytes]:
    rng, functions, path = random.Random(1), entries(binary), str(binary.absolute())
    usual = [rng.choices(functions, k=DEPTH) for _ in range(USUAL_STACKS)]
    attr = struct.pack("<II", SOFTWARE, 112) + words(0, 1000, SAMPLE_TYPE, 0, SAMPLE_ID_ALL)
    yield b"PERFILE2" + words(16)
    yield record(ATTR, attr + words(0, 0, 0, 0, X86_64_REGISTERS, 0, 0, 0))
    yield mapping(path, BASE, MAPPING_BYTES, 1)
    for number in range(1, count + 1):
        time, base, tid, stack = 10 * number, BASE, PID, rng.choice(usual)
        if kind == "mappings":  # The file once more, and a JIT's region that has grown again.
            base += number * MAPPING_BYTES
            yield mapping(path, base, MAPPING_BYTES, time)
            yield mapping("//anon", JIT_BASE, number * PAGE_BYTES, time)
        elif kind == "threads":
            tid += number
            yield side_band(FORK, struct.pack("<4IQ", PID, PID, tid, PID, time), PID, time)
            yield side_band(COMM, struct.pack("<II", PID, tid) + text(f"w{number}"), tid, time + 1)
        else:
            stack = rng.choices(functions, k=DEPTH)
        yield sample(tid, time + 2, [base + entry for entry in stack])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("mappings", "threads", "stacks"))
    parser.add_argument("count", type=int)
    parser.add_argument("binary", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    with arguments.out.open("wb") as out:
        out.writelines(records(arguments.kind, arguments.count, arguments.binary))


if __name__ == "__main__":
    main()
