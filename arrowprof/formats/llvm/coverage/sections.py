"""The two sections of a coverage mapping, in versions 4 (LLVM 11) to 7. Records are aligned to 8.

__llvm_covmap, per translation unit:  0 | size | 0 | version - 1 | file names
__llvm_covfun, per function:          md5(name) | size | hash | md5(file names) | regions
"""

import posixpath
import struct
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.formats.llvm.names import MOST_INFLATION, name_refs, read_chunk
from arrowprof.formats.llvm.signatures import padded
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import (
    Bytes,
    Offsets,
    decode,
    gather,
    gather_leb128,
    require,
    run_starts,
    structure,
)

COVMAP, COVFUN = "__llvm_covmap", "__llvm_covfun"
VERSIONS = range(4, 8)
RELATIVE_PATHS_FROM = 6

_HEADER = structure(
    [(0, "name_ref", "u8"), (8, "size", "u4"), (12, "func_hash", "u8"), (20, "unit_ref", "u8")], 28
)
_SIZE = struct.Struct("<8xI")


class Units(NamedTuple):
    """The files of the translation units."""

    refs: NDArray[np.uint64]
    """The hash by which functions name each unit, ascending."""
    sizes: Offsets
    files: Offsets
    """The units' files end to end, as indexes of `paths`."""
    paths: list[str]

    def look_up(self, refs: NDArray[np.uint64], indexes: Offsets, offsets: Offsets) -> Offsets:
        """The file that each index stands for in its unit."""
        lacking = f"a function has a file that {COVMAP} lacks"
        require(np.isin(refs, self.refs), COVFUN, offsets, lambda _: lacking)
        units = self.refs.searchsorted(refs)
        require(indexes < self.sizes[units], COVFUN, offsets, lambda _: lacking)
        files: Offsets = self.files[run_starts(self.sizes)[units] + indexes]
        return files


class Records(NamedTuple):
    headers: NDArray[np.void]
    starts: Offsets
    """Where each one's regions start in the section."""


def read_units(covmap: bytes) -> Units:
    cursor, paths = Cursor(covmap, COVMAP), dict[str, int]()
    units: dict[int, list[int]] = {}
    while cursor.remaining:
        _, size, _, version = (cursor.integer(4) for _ in range(4))
        if version + 1 not in VERSIONS:
            cause = f"mapping version {version + 1} is not read, only 4 (LLVM 11) to 7 (LLVM 18 on)"
            raise BadInput(COVMAP, cursor.position - 4, cause)
        packed = cursor.part(size)
        files = [paths.setdefault(path, len(paths)) for path in _paths(packed, version + 1)]
        units[name_refs([bytes(packed.data)]).item()] = files
        cursor.position = padded(cursor.position)
    refs = sorted(units)
    return Units(
        np.array(refs, np.uint64),
        np.array([len(units[ref]) for ref in refs], np.int64),
        np.array([file for ref in refs for file in units[ref]], np.int64),
        list(paths),
    )


def _paths(packed: Cursor, version: int) -> list[str]:
    count, data = packed.leb128(), memoryview(packed.data)
    try:
        plain, _ = read_chunk(data, packed.position, MOST_INFLATION * len(data))
    except (IndexError, ValueError, zlib.error) as error:
        packed.fail(f"the file names are damaged: {error}")
    names = Cursor(plain, f"file names in {COVMAP}")
    paths = [decode(names.take(names.leb128())) for _ in range(count)]
    if version < RELATIVE_PATHS_FROM:
        return paths
    # The first is the compiler's working directory.
    return [
        path if posixpath.isabs(path) else posixpath.normpath(posixpath.join(paths[0], path))
        for path in paths
    ]


def read_records(covfun: Bytes) -> Records:
    """One for each name, in the order of the names' first records."""
    data, position, found = covfun.data, 0, []
    while position + _HEADER.itemsize <= len(data):
        found.append(position)
        position = padded(position + _HEADER.itemsize + _SIZE.unpack_from(data, position)[0])
    if position < len(data):
        raise BadInput(COVFUN, position, "a function's header is cut short")
    offsets = np.array(found, np.int64)
    headers, starts = gather(covfun, offsets, _HEADER), offsets + _HEADER.itemsize
    is_inside = starts + headers["size"] <= len(data)
    require(is_inside, COVFUN, offsets, lambda _: "a function runs past the end of the section")
    names = headers["name_ref"]
    _, firsts = np.unique(names, return_index=True)
    by_name = np.lexsort((_are_dummies(covfun, Records(headers, starts)), names))
    kept = by_name[np.unique(names[by_name], return_index=True)[1]][firsts.argsort()]
    return Records(headers[kept], starts[kept])


def _are_dummies(covfun: Bytes, records: Records) -> NDArray[np.bool_]:
    """A unit that sees an inline function and does not use it leaves one region, of count zero."""
    files, at = gather_leb128(covfun, records.starts)
    _, at = gather_leb128(covfun, at)
    expressions, at = gather_leb128(covfun, at)
    regions, at = gather_leb128(covfun, at)
    head, _ = gather_leb128(covfun, at)
    is_bare = (files == 1) & (expressions == 0) & (regions == 1) & (head == 0)
    are_dummies: NDArray[np.bool_] = is_bare & (records.headers["func_hash"] == 0)
    return are_dummies
