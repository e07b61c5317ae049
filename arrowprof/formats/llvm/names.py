"""Names: the chunks that hold them, the hashes that stand for them, and their rows."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowprof.binaries.demangle import demangle
from arrowprof.core.errors import BadInput
from arrowprof.io import leb128
from arrowprof.io.gather import Bytes, decode

if TYPE_CHECKING:
    from arrowprof.lake.write.columns import Rows

SEPARATOR = b"\x01"
# Mangled names shrink about tenfold.
MOST_INFLATION = 256
MOST_NAME_BYTES = 2**30


class Names(NamedTuple):
    names: list[bytes]
    chunks: int


def read_names(section: Bytes, byte_offset: int, title: str) -> Names:
    """Each chunk is a plain length, a compressed length or 0, and names joined by `SEPARATOR`."""
    data, position, names, chunks = section.data, 0, [], 0
    allowance = min(MOST_INFLATION * len(data), MOST_NAME_BYTES)
    while position < len(data):
        if data[position] == 0:  # The linker pads between chunks.
            position += 1
            continue
        try:
            plain, end = read_chunk(data, position, allowance)
        except (IndexError, ValueError, zlib.error) as error:
            raise BadInput(title, byte_offset + position, f"a chunk is damaged: {error}") from error
        names += plain.split(SEPARATOR)
        position, chunks, allowance = end, chunks + 1, allowance - len(plain)
    return Names(names, chunks)


def read_chunk(data: memoryview, position: int, allowance: int) -> tuple[bytes, int]:
    plain_size, position = leb128.read_unsigned(data, position)
    packed_size, position = leb128.read_unsigned(data, position)
    end = position + (packed_size or plain_size)
    if plain_size > allowance or end > len(data):
        raise ValueError(f"it claims {plain_size:,} bytes of names, more than the section can hold")
    stored = data[position:end]
    if not packed_size:
        return bytes(stored), end
    inflater = zlib.decompressobj()
    plain = inflater.decompress(stored, plain_size + 1)
    if len(plain) != plain_size or not inflater.eof:
        raise ValueError(f"it does not inflate to the {plain_size:,} bytes that it claims")
    return plain, end


def plain_chunk(names: Collection[bytes]) -> bytes:
    joined = SEPARATOR.join(names)
    return leb128.unsigned(len(joined)) + leb128.unsigned(0) + joined if names else b""


def name_refs(names: Iterable[bytes]) -> NDArray[np.uint64]:
    digests = b"".join([hashlib.md5(name, usedforsecurity=False).digest() for name in names])
    return np.frombuffer(digests, "<u8")[::2].copy()


def name_rows(names: Iterable[bytes], vtable_names: Iterable[bytes]) -> Rows:
    is_vtable = dict.fromkeys(names, False) | dict.fromkeys(vtable_names, True)
    originals = pa.array(list(is_vtable), pa.binary())
    texts = list(map(decode, is_vtable))
    shown = pa.array(texts, pa.string())
    return {
        "name_ref": name_refs(is_vtable),
        "name": shown,
        "demangled": pa.array(list(map(_demangle_with_file, texts)), pa.string()),
        "raw_name": pc.if_else(pc.equal(originals, shown), None, originals),
        "is_vtable": np.fromiter(is_vtable.values(), np.bool_),
    }


def _demangle_with_file(name: str) -> str:
    # A local function is FILE;NAME in IR profiles since clang 18, and FILE:NAME in all others.
    file, separator, symbol = name.rpartition(";" if ";" in name else ":")
    return file + separator + demangle(symbol)
