"""Decoding JSON into typed records, a bounded batch at a time, with errors that say where."""

from collections.abc import Iterator
from typing import TypeVar

import msgspec
from msgspec import Raw

from arrowprof.core.errors import BadInput

BATCH_BYTES = 4 * 2**20
SHOWN_BYTES = 20

T = TypeVar("T")


def decode_batches(text: Raw | bytes, kind: str, type: type[list[T]]) -> Iterator[list[T]]:
    batch: list[Raw] = []
    size = 0
    records = decode(text, list[Raw], kind)
    for count, record in enumerate(records, 1):
        batch.append(record)
        size += len(record)
        if size >= BATCH_BYTES or count == len(records):
            section = f"{kind}, from record {count - len(batch)}"
            yield decode(b"[%b]" % b",".join(batch), type, section)
            batch, size = [], 0


def decode(text: Raw | bytes | memoryview, type: type[T], section: str, start: int = 0) -> T:
    """`start` is the offset of `text`. Only the whole file can be malformed, so parts need none."""
    try:
        return msgspec.json.decode(text, type=type, strict=False)
    except RecursionError as error:
        raise BadInput(section, None, "it nests too deeply") from error
    except (msgspec.MsgspecError, UnicodeError) as error:
        cause, _, offset = str(error).partition(" (byte ")
        if not offset:
            raise BadInput(section, None, cause) from error
        at = int(offset.rstrip(")"))
        near = bytes(memoryview(text)[max(at - SHOWN_BYTES, 0) : at + SHOWN_BYTES])
        raise BadInput(section, start + at, f"{cause}, near {near!r}") from error
