"""Splitting a segment of a raw profile into its sections, for versions 4 to 11.

    header | binary ids | records | counters | bitmap | uniform counters | names
           | vtables | vtable names | value data

Version 5 (LLVM 10) added padding, 6 binary ids, 9 (LLVM 18) the bitmap, 10 (LLVM 19) vtables, and
11 (LLVM 23) uniform counters. In 8 (LLVM 14), pointers became relative to their record.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.formats.llvm.binary_ids import read_binary_ids
from arrowprof.formats.llvm.signatures import RAW_MAGICS, Variant, padded, split_version
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import Bytes

VERSIONS = range(4, 12)
RELATIVE_POINTERS_FROM = 8

# The words after the magic and the version, each with the first version that has it.
HEADER_FIELDS = {
    "binary_ids_size": 7,
    "num_data": 4,
    "padding_before_counters": 5,
    "num_counters": 4,
    "padding_after_counters": 5,
    "num_bitmap_bytes": 9,
    "padding_after_bitmap": 9,
    "num_uniform_counters": 11,
    "padding_after_uniform": 11,
    "uniform_delta": 11,
    "names_size": 4,
    "counters_delta": 4,
    "bitmap_delta": 9,
    "names_delta": 4,
    "num_vtables": 10,
    "vtable_names_size": 10,
    "value_kind_last": 4,
}


def value_kinds(version: int) -> int:
    return 3 if version >= 10 else 2


@cache
def record_type(version: int, order: str, pointer_bytes: int) -> np.dtype[np.void]:
    pointer = f"u{pointer_bytes}"
    fields = (
        (4, "name_ref", "u8"),
        (4, "func_hash", "u8"),
        (4, "counter_ptr", pointer),
        (11, "uniform_ptr", pointer),
        (9, "bitmap_ptr", pointer),
        (4, "function_ptr", pointer),
        (4, "values_ptr", pointer),
        (4, "num_counters", "u4"),
        (4, "num_value_sites", f"({value_kinds(version)},)u2"),
        (11, "wave_size", "u2"),
        (9, "num_bitmap_bytes", "u4"),
    )
    return _c_struct([(name, kind) for since, name, kind in fields if version >= since], order)


@cache
def vtable_type(order: str, pointer_bytes: int) -> np.dtype[np.void]:
    return _c_struct([("name_ref", "u8"), ("start", f"u{pointer_bytes}"), ("size", "u4")], order)


def _c_struct(fields: list[tuple[str, str]], order: str) -> np.dtype[np.void]:
    return np.dtype(fields, align=True).newbyteorder("<" if order == "<" else ">")


class Section(NamedTuple):
    start: int
    data: Bytes


@dataclass(frozen=True)
class Segment:
    """All but the value data, whose size no header gives."""

    start: int
    order: str
    pointer_bytes: int
    version: int
    flags: Variant
    header: dict[str, int]
    binary_ids: list[str]
    record_bytes: Section
    counters: Section
    bitmap: Section
    uniform_counters: Section
    names: Section
    vtables: NDArray[np.void]
    vtable_names: Section

    @cached_property
    def records(self) -> NDArray[np.void]:
        return self.record_bytes.data.view(
            record_type(self.version, self.order, self.pointer_bytes)
        )


def read_segment(data: Bytes, start: int) -> tuple[Segment, int]:
    """The segment at `start`, and where its value data starts."""
    cursor = Cursor(data.data, "header", start)
    magic = data[start : start + 8].tobytes()
    if magic not in RAW_MAGICS or start % 8:
        place = "after the last segment there is" if start else "the file starts with"
        raise BadInput("header", start, f"{place} {magic!r}, which is no raw profile's magic")
    order, pointer_bytes = RAW_MAGICS[magic]
    _, version_word = cursor.words(2, order)
    version, flags = split_version(version_word, start + 8)
    if version not in VERSIONS:
        cause = f"raw version {version} is not read, only 4 (LLVM 3.9) to 11 (LLVM 23)"
        raise BadInput("header", start + 8, cause)
    fields = [name for name, since in HEADER_FIELDS.items() if version >= since]
    if version == 6:  # Between LLVM 12 and 13, the new field was last.
        fields.append("binary_ids_size")
    header = dict(zip(fields, cursor.words(len(fields), order), strict=True))
    _check_header(header, version, flags, start)

    def section(title: str, size: int, padding: str | None = None) -> Section:
        cursor.section = title
        at = cursor.skip(size + header.get(padding, 0) if padding else padded(size))
        return Section(at, data[at : at + size])

    record_bytes = header["num_data"] * record_type(version, order, pointer_bytes).itemsize
    counter_bytes = header["num_counters"] * (1 if Variant.BYTE_COVERAGE in flags else 8)
    uniform_bytes = header.get("num_uniform_counters", 0) * 8
    vtable = vtable_type(order, pointer_bytes)
    segment = Segment(
        start,
        order,
        pointer_bytes,
        version,
        flags,
        header,
        read_binary_ids(cursor, header.get("binary_ids_size", 0), order),
        section("function records", record_bytes, "padding_before_counters"),
        section("counters", counter_bytes, "padding_after_counters"),
        section("bitmap", header.get("num_bitmap_bytes", 0), "padding_after_bitmap"),
        section("uniform counters", uniform_bytes, "padding_after_uniform"),
        section("names", header["names_size"]),
        section("vtables", header.get("num_vtables", 0) * vtable.itemsize).data.view(vtable),
        section("vtable names", header.get("vtable_names_size", 0)),
    )
    return segment, cursor.position


def _check_header(header: dict[str, int], version: int, flags: Variant, start: int) -> None:
    kinds = header["value_kind_last"] + 1
    # LLVM 5 added the second kind, in what was padding, and kept the version.
    if kinds != value_kinds(version) and (version, kinds) != (4, 1):
        cause = f"its last value kind is {header['value_kind_last']}, unlike version {version}'s"
        raise BadInput("header", start, cause)
    if header["num_counters"] and not header["num_data"]:
        kind, option = ("binary", "--binary-file")
        if Variant.DEBUG_CORRELATED in flags:
            kind, option = ("debug-info", "--debug-info")
        cause = (
            f"it has counters only, as {kind} correlation leaves the function records in the "
            f"binary. Ingest what `llvm-profdata merge {option}=BINARY` makes of it"
        )
        raise BadInput("header", start, cause)
