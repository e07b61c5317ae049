"""Finding the reports in a raw file.

    bare      report...
    framed    (magic, size, tile, 0; report...)...    what a multi-tile device's streamer gives
    export    prefix; bare or framed                  zetMetricGroupGetExportDataExp
    unitrace  (size; bare or framed)...               since March 2025; before, bare or framed

Only a frame has a magic, and that is also a legal start of a report: walk by size, never scan.
"""

from collections.abc import Callable, Iterator
from struct import Struct
from typing import NamedTuple

from arrowprof.core.errors import BadInput
from arrowprof.formats.eu_stall.generations import REPORT_BYTES

CONTAINERS = BARE, FRAMED, EXPORT, UNITRACE = "bare", "framed", "export", "unitrace"

FRAME_MAGIC = bytes.fromhex("BA BC ED FE")
FRAME_HEADER = Struct("<4sII4x")
EXPORT_PREFIX = Struct("<III12xQQ")
EXPORT_IP_SAMPLING = 1
EXPORT_VERSION = (0, 1)
EXPORT_PAYLOAD_OFFSET = 440
CHUNK_HEADER = Struct("<Q")
LARGEST_CHUNK = 32 * 2**20
"""unitrace reads 8 MiB at most. A higher limit would let more IPs pass for lengths."""

Buffer = bytes | memoryview


class Run(NamedTuple):
    """Reports that lie back to back."""

    start: int
    reports: int
    sub_device: int


def signed_container(head: Buffer, size: int) -> str | None:
    """The container that a file's first bytes prove it to be, if any."""
    if _is_frame(head, 0):
        return FRAMED
    if len(head) >= EXPORT_PREFIX.size:
        kind, major, minor, offset, length = EXPORT_PREFIX.unpack_from(head)
        as_written_today = (major, minor) == EXPORT_VERSION and offset == EXPORT_PAYLOAD_OFFSET
        adds_up = offset >= EXPORT_PREFIX.size and offset + length == size
        if kind == EXPORT_IP_SAMPLING and (as_written_today or adds_up):
            return EXPORT
    return None


def is_chunk(data: Buffer, position: int) -> bool:
    """Whether the bytes here could be the length of one of unitrace's reads."""
    if len(data) < position + CHUNK_HEADER.size:
        return False
    (size,) = CHUNK_HEADER.unpack_from(data, position)
    is_whole = size % REPORT_BYTES == 0 or _is_frame(data, position + CHUNK_HEADER.size)
    return 0 < size <= LARGEST_CHUNK and is_whole


def detect_container(data: memoryview, has_unitrace_name: bool) -> str:
    if signed := signed_container(data, len(data)):
        return signed
    if not is_chunk(data, 0):
        return BARE
    # A first report whose low counters are 0 can pass for a length, so it takes a second sign.
    second = CHUNK_HEADER.size + CHUNK_HEADER.unpack_from(data)[0]
    confirmed = has_unitrace_name or len(data) % REPORT_BYTES or is_chunk(data, second)
    return UNITRACE if confirmed else BARE


def find_runs(
    data: memoryview, container: str, cut_short: Callable[[str, int], None]
) -> Iterator[Run]:
    if container == UNITRACE:
        return _chunks(data, cut_short)
    if container == EXPORT:
        return _export(data)
    return _frames(data, 0, len(data)) if container == FRAMED else _bare(0, len(data))


def _is_frame(data: Buffer, position: int) -> bool:
    return data[position : position + len(FRAME_MAGIC)] == FRAME_MAGIC


def _bare_or_framed(data: memoryview, start: int, end: int) -> Iterator[Run]:
    return _frames(data, start, end) if _is_frame(data, start) else _bare(start, end)


def _bare(start: int, end: int) -> Iterator[Run]:
    reports, rest = divmod(end - start, REPORT_BYTES)
    if rest:
        cause = f"only {rest} of its {REPORT_BYTES} bytes are there (truncated file?)"
        raise BadInput("EU stall report", end - rest, cause)
    yield Run(start, reports, 0)


def _frames(data: memoryview, position: int, end: int) -> Iterator[Run]:
    while position < end:
        start = position + FRAME_HEADER.size
        if start > end:
            cause = f"only {end - position} of its header's {FRAME_HEADER.size} bytes are there"
            raise BadInput("frame", position, cause)
        magic, size, sub_device = FRAME_HEADER.unpack_from(data, position)
        if magic != FRAME_MAGIC:
            cause = f"it starts with {magic.hex(' ')}, not the magic {FRAME_MAGIC.hex(' ')}"
            raise BadInput("frame", position, cause)
        if size % REPORT_BYTES:
            cause = f"its size, {size}, is not a multiple of {REPORT_BYTES}"
            raise BadInput("frame", position, cause)
        if start + size > end:
            cause = f"it needs {size} bytes, {end - start} remain (truncated file?)"
            raise BadInput("frame", position, cause)
        yield Run(start, size // REPORT_BYTES, sub_device)
        position = start + size


def _export(data: memoryview) -> Iterator[Run]:
    if len(data) < EXPORT_PREFIX.size:
        raise BadInput("export prefix", 0, f"only {len(data)} bytes are there")
    kind, major, minor, offset, size = EXPORT_PREFIX.unpack_from(data)
    if kind != EXPORT_IP_SAMPLING:
        raise BadInput("export prefix", 0, f"its source is {kind}, not IP sampling")
    if major != EXPORT_VERSION[0]:
        raise BadInput("export prefix", 4, f"version {major}.{minor} is not known; 0.x is")
    if offset < EXPORT_PREFIX.size or offset + size != len(data):
        cause = f"it puts {size} bytes at offset {offset}, but the file ends at {len(data)}"
        raise BadInput("export prefix", 24, cause)
    return _bare_or_framed(data, offset, len(data))


def _chunks(data: memoryview, cut_short: Callable[[str, int], None]) -> Iterator[Run]:
    position = 0
    while (start := position + CHUNK_HEADER.size) <= len(data):
        (size,) = CHUNK_HEADER.unpack_from(data, position)
        if size > LARGEST_CHUNK:
            raise BadInput("chunk", position, f"its size, {size}, is over {LARGEST_CHUNK}")
        if start + size > len(data):
            break
        yield from _bare_or_framed(data, start, start + size)
        position = start + size
    # The file must be copied while unitrace runs, so a torn last chunk is to be expected.
    if position < len(data):
        cut_short(f"the chunk at offset {position:#x} is cut short; those before went in", position)
