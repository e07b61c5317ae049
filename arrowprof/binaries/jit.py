"""The names that a JIT compiler gives its code, in a perf map or a jit dump.

    perf-PID.map   lines of `START SIZE NAME`, in hexadecimal, with no times
    jit-PID.dump   tools/perf/Documentation/jitdump-specification.txt: records with a time each

Code at one address may be replaced, so a place is an address and a time. The functions that were
hit are laid end to end, as if linked, and perf_code_loads leads from each place to there. Without
times, such a place goes to the last function, as in perf, but to a namesake of it that says so.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.binaries.dwarf.ranges import NOBODY
from arrowprof.binaries.lists import SYMBOLS_ONLY, single_share
from arrowprof.binaries.sources import NO_TIME, Hits, Names, share_id
from arrowprof.binaries.symbols import Symbol, symbol_columns
from arrowprof.binaries.tables import ADDRESS_SPANS, CODE_LOADS, SYMBOLS
from arrowprof.core.errors import BadInput
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import decode

LARGEST_CODE_BYTES = 2**32
OR_REPLACED = "or code that it replaced"

MAP_NAME = re.compile(r"perf-\d+\.map")
_MAP_LINE = re.compile(
    rb"^(?:\xef\xbb\xbf)?[ \t]*(?:0x)?([0-9a-f]{1,16})[ \t]+"
    rb"(?:0x)?([0-9a-f]{1,16})[ \t]+(\S.*)",
    re.MULTILINE | re.IGNORECASE,
)
_MAGIC = b"DTiJ"
_HEADER = struct.Struct("<8xI4xI12xQ")
_RECORD = struct.Struct("<IIQ")
_JIT_CODE_LOAD, _JIT_CODE_MOVE, _JIT_CODE_DEBUG_INFO = 0, 1, 2
_JITDUMP_FLAGS_ARCH_TIMESTAMP = 1
_ALIGNMENT = 8
_SAME_FILE = decode(b"\xff")
_V8_PADDING, _V8_LINE_SHIFT = 0xDEADBEEF, 0x40
"""V8, which fills the header's spare word so, adds an ELF header's size to a line's address."""


class Line(NamedTuple):
    offset: int
    line: int
    discriminator: int
    file: str


class Load(NamedTuple):
    address: int
    size: int
    name: str
    time_ns: int = 0
    lines: Sequence[Line] = ()


def is_map_or_dump(head: bytes, name: str) -> bool:
    """The map of a process that compiled nothing is empty."""
    return bool(head.startswith(_MAGIC) or _MAP_LINE.match(head.lstrip()) or MAP_NAME.match(name))


def read_loads(content: bytes) -> Iterator[Load]:
    if content.startswith(_MAGIC[::-1]):
        raise BadInput("jit dump", 0, "dumps from big-endian machines are not read")
    if content.startswith(_MAGIC):
        return _dumped_loads(content)
    lines = _MAP_LINE.findall(content.replace(b"\r", b"\n"))
    return (Load(int(at, 16), int(size, 16), decode(name.rstrip())) for at, size, name in lines)


def _dumped_loads(content: bytes) -> Iterator[Load]:
    """The last record is cut short if the process was killed, or is still running."""
    dump = Cursor(memoryview(content), "jit dump")
    header_size, padding, flags = _HEADER.unpack(dump.take(_HEADER.size))
    dump.position = max(header_size, _HEADER.size)
    lines: dict[int, list[Line]] = {}
    by_index: dict[int, Load] = {}
    while dump.remaining >= _RECORD.size:
        kind, size, time_ns = _RECORD.unpack(dump.take(_RECORD.size))
        if not 0 <= size - _RECORD.size <= dump.remaining:
            return
        record = dump.part(size - _RECORD.size)
        if flags & _JITDUMP_FLAGS_ARCH_TIMESTAMP:
            time_ns = 0  # The dump has the processor's ticks, not the recording's time.
        if kind == _JIT_CODE_LOAD:
            _thread, _vma, address, code_size, index = record.words(5)
            name = record.terminated_text()
            by_index[index] = Load(address, code_size, name, time_ns, lines.pop(address, ()))
            yield by_index[index]
        elif kind == _JIT_CODE_MOVE:
            _thread, _vma, _old, address, code_size, index = record.words(6)
            if moved := by_index.get(index):
                yield moved._replace(address=address, size=code_size, time_ns=time_ns)
        elif kind == _JIT_CODE_DEBUG_INFO:
            address, count = record.words(2)
            shift = _V8_LINE_SHIFT if padding == _V8_PADDING else 0
            lines[address] = _read_lines(record, count, address + shift)


def _read_lines(record: Cursor, count: int, start: int) -> list[Line]:
    """No lines unless they fill the record: Node 20 writes freed memory for file names."""
    lines, file = [], ""
    with suppress(BadInput):
        for _ in range(count):
            address, line, discriminator = record.integer(8), record.integer(4), record.integer(4)
            name = record.terminated_text()
            file = file if name == _SAME_FILE else name
            lines.append(Line(address - start, line, discriminator, file))
    return lines if len(lines) == count and record.remaining < _ALIGNMENT else []


class JitCode:
    """Perf maps and jit dumps as a `SymbolSource`. Where two files name a place, the later wins."""

    detail = SYMBOLS_ONLY

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths, self.path = paths, paths[-1]

    def read(self, hits: Hits) -> Names | None:
        loads: list[Load] = []
        owners = np.full(len(hits.offsets), NOBODY)
        for path in self._paths:
            own = sorted(filter(_is_sane, read_loads(path.read_bytes())), key=attrgetter("time_ns"))
            numbers = _replay(own, hits)
            # An owner is a load's number, and in its lowest bit whether that is in doubt.
            named = 2 * (len(loads) + numbers) + _are_in_doubt(own, hits)
            owners = np.where(numbers == NOBODY, owners, named)
            loads += own
        places = np.unique(np.stack([hits.offsets, owners.view(np.uint64)], 1)[owners >= 0], axis=0)
        if not len(places):
            return None
        distinct, indexes = np.unique(places[:, 1], return_inverse=True)
        loads = [loads[owner // 2] for owner in distinct.tolist()]
        addresses, sizes, times = np.array(
            [(load.address, load.size, load.time_ns) for load in loads], np.uint64
        ).T
        starts = sizes.cumsum() - sizes
        code_loads = {
            "file_offset": places[:, 0],
            "loaded_ns": times[indexes],
            "address": places[:, 0] - addresses[indexes] + starts[indexes],
        }
        linked = [
            load._replace(address=start) for load, start in zip(loads, starts.tolist(), strict=True)
        ]
        binary_id = share_id(loads, places.tolist())
        symbols = (
            Symbol(load.address, load.size, load.name, is_function=True, is_stub=True)
            for load in linked
        )
        namesakes = [OR_REPLACED if owner % 2 else None for owner in distinct.tolist()]
        rows = {CODE_LOADS: code_loads, SYMBOLS: symbol_columns(symbols) | {"namesake": namesakes}}
        if spans := _spans(linked):
            rows[ADDRESS_SPANS] = {"binary_id": binary_id, **spans}
        return single_share(self.path, None, binary_id, rows, hits)


def _is_sane(load: Load) -> bool:
    return 0 < load.size <= LARGEST_CODE_BYTES and load.address + load.size < 2**64


def _replay(loads: Sequence[Load], hits: Hits) -> NDArray[np.int64]:
    """For each hit, the number of the last load that covered its address by then, or `NOBODY`."""
    addresses, own = np.unique(hits.offsets, return_inverse=True)
    order = hits.times_ns.argsort()
    spans = [(load.address, load.address + load.size, load.time_ns) for load in loads]
    starts, ends, times = np.array(spans, np.uint64).reshape(-1, 3).T
    firsts, lasts = addresses.searchsorted(starts), addresses.searchsorted(ends)
    earlier_hits = hits.times_ns[order].searchsorted(times)
    current, owners = np.full(len(addresses), NOBODY), np.full(len(own), NOBODY)
    done = 0
    for number in np.flatnonzero(firsts < lasts).tolist():
        due, done = order[done : earlier_hits[number]], earlier_hits[number]
        owners[due] = current[own[due]]
        current[firsts[number] : lasts[number]] = number
    owners[order[done:]] = current[own[order[done:]]]
    return owners


def _are_in_doubt(loads: Sequence[Load], hits: Hits) -> NDArray[np.bool_]:
    """For each hit, whether functions of several names had its address, and no times say which."""
    if not loads or (loads[-1].time_ns and (hits.times_ns != NO_TIME).any()):
        return np.zeros(len(hits.offsets), np.bool_)
    by_name = sorted((load._replace(time_ns=0) for load in loads), key=attrgetter("name"))
    names = np.cumsum([False, *(one.name != other.name for one, other in pairwise(by_name))])
    lasts, firsts = _replay(by_name, hits), _replay(by_name[::-1], hits)
    return np.array((lasts != NOBODY) & (names[lasts] != names[::-1][firsts]))


def _spans(loads: Sequence[Load]) -> dict[str, Any]:
    """The columns of perf_address_spans. A line holds up to the next."""
    rows = []
    for load in loads:
        lines = {line.offset: line for line in load.lines if 0 <= line.offset < load.size}
        offsets = sorted(lines)
        for start, end in zip(offsets, [*offsets[1:], load.size], strict=False):
            _, line, discriminator, file = lines[start]
            frame = (load.name, load.name, 0, line, discriminator, file)
            rows.append((load.address + start, load.address + end, *([item] for item in frame)))
    names = [column.name for column in ADDRESS_SPANS.fields[1:]]
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=False))
