"""Decoding one JSON document of any size, a piece at a time.

    {"schemaVersion": 1, "traceEvents": [ {..}, {..} , {..}, {..} , {..} ], "traceName": ".."}
    '--------------- head --------------' '-- piece-'  '-- piece-'  '--------- last ---------'

Each part is closed into a document of its own. A cut is only a guess, but a piece that decodes
proves it: one that ends in a string, within an event or beyond the array does not. The piece is
then taken longer.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

import msgspec

from arrowprof.core.errors import BadInput
from arrowprof.formats.pytorch import codes, flaws
from arrowprof.formats.pytorch.layout import Event, Trace
from arrowprof.lake.write.sink import Sink

PIECE_BYTES = 2**21
LONGEST_PIECE = 2**25
"""Bounds an event, and what comes before and after the events."""
MOST_NAMESAKES = 8
"""How often the user's own metadata may have the key of the events."""

_START = re.compile(rb"(?:\xef\xbb\xbf)?")
_EVENTS = re.compile(rb'"traceEvents"\s*:\s*\[')
_CUT = re.compile(rb'\}\s*,\s*(?=\{\s*"(?:ph|name|cat|args|bp|dur|id|pid|tid|ts)"\s*:)')
_POSITION = re.compile(r"(?:JSON is malformed: )?(.*) \(byte (\d+)\)")
_Decoded = TypeVar("_Decoded")


class _Malformed(BadInput):
    """Text that is no JSON, perhaps only because it was cut in the wrong place."""


def parts(data: memoryview, sink: Sink) -> Iterator[tuple[int, Trace]]:
    """The head, the pieces and the last part, each with its offset."""
    start, head = _head(data, sink)
    yield 0, head
    while start is not None:
        following, piece = _piece(data, start, sink)
        yield start, piece
        start = following


def _head(data: memoryview, sink: Sink) -> tuple[int | None, Trace]:
    start = len(_START.match(data[:3])[0])  # type: ignore[index]
    cause = (
        f"there is no traceEvents in the first {LONGEST_PIECE >> 20} MiB. Is the file cut short?"
    )
    error = BadInput("header", 0, cause)
    for events in islice(_EVENTS.finditer(data, 0, LONGEST_PIECE), MOST_NAMESAKES):
        try:
            head = _decode(b"", data[start : events.end()], b"]}", Trace, start, sink)
            return events.end(), head
        except _Malformed as malformed:
            error = BadInput("header", malformed.byte_offset, malformed.cause)
    raise error


def _piece(data: memoryview, start: int, sink: Sink) -> tuple[int | None, Trace]:
    """The events from `start` on, and where the next begin."""
    size, limit = PIECE_BYTES, start + LONGEST_PIECE
    error = BadInput("traceEvents", start, f"an event takes over {LONGEST_PIECE >> 20} MiB")
    while cut := _CUT.search(data, start + size, limit):
        try:
            events = _decode(b"[", data[start : cut.start() + 1], b"]", list[Event], start, sink)
            return cut.end(), Trace(events)
        except _Malformed as malformed:
            error, size = malformed, 4 * (cut.end() - start)
    if len(data) > limit:
        raise error
    return None, _decode(b'{"traceEvents":[', data[start:], b"", Trace, start, sink)


def _decode(
    opening: bytes, text: memoryview, closing: bytes, type: type[_Decoded], start: int, sink: Sink
) -> _Decoded:
    document = b"".join((opening, text, closing))
    try:
        try:
            return msgspec.json.decode(document, type=type, strict=False)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            decoded = msgspec.json.decode(flaws.mended(document), type=type, strict=False)
            offset, cause = _explained(error, start - len(opening), start)
            sink.diagnose(codes.INVALID_JSON, f"the JSON was mended: {cause}", offset)
            return decoded
    except msgspec.ValidationError as error:
        raise BadInput("traceEvents", start, f"counting from here, {error}") from error
    except RecursionError as error:
        raise BadInput("traceEvents", start, "values are nested too deeply") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        end = start + len(text)
        raise _Malformed("traceEvents", *_explained(error, start - len(opening), end)) from error


def _explained(error: Exception, origin: int, otherwise: int) -> tuple[int, str]:
    """The offset in the file, and the cause."""
    if placed := _POSITION.fullmatch(str(error)):
        return origin + int(placed[2]), placed[1]
    if "truncated" in str(error):
        return otherwise, "the file is cut short. Was the profiler still writing it?"
    return otherwise, str(error)
