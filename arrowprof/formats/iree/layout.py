"""How a kind of record is declared. One declaration gives its byte layout and its table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from arrowprof.core.schema import DELTA, U32, U64, Column, Table, Type

CONTENT_TYPE_PREFIX = "application/vnd.iree.hal.profile."

RECORD_INDEX = Column(
    "source_record_index", U32, "The file record that holds it, from 0.", encoding=DELTA
)
ROW_INDEX = Column(
    "row_index", U64, "Its place among its kind in the file, from 0.", encoding=DELTA
)


class Array(NamedTuple):
    """A fixed number of u32, stored as a list."""

    column: Column
    length: int


class Hexadecimal(NamedTuple):
    """Sixteen bytes of little-endian words, stored as text; NULL unless the record has flag 1."""

    column: Column
    word_bytes: int


class Extension(NamedTuple):
    """A number past the fixed part; NULL unless the record is long enough and has this flag."""

    column: Column
    flag: int


Field = Column | Array | Hexadecimal | Extension


def placed(fields: Mapping[int, Field]) -> Iterator[tuple[int, str, str]]:
    """The fields of a fixed part, as `gather.structure` takes them."""
    for at, field in fields.items():
        match field:
            case Column(name, kind):
                yield at, name, kind.alias
            case Array(column, length):
                yield at, column.name, f"({length},)u4"
            case Hexadecimal(column, size):
                yield at, f"{column.name}_words", f"({16 // size},)u{size}"


class Tail(NamedTuple):
    """Items that follow the fixed part, and the tails before."""

    count_at: int
    """Offset of the field that has their number."""
    into: Column | Items | None
    """A text or list column, a table of their own, or nothing for bytes that no query can use."""
    item_bytes: int = 1
    count_type: Type = U32


class Items(NamedTuple):
    """A tail of small structures, which become rows."""

    table: Table
    fields: Mapping[int, Column]


@dataclass(frozen=True, eq=False)
class Content:
    """One content type, whose payloads are runs of records that begin with a u32 length."""

    name: str
    fixed_bytes: int
    meaning: str
    fields: Mapping[int, Field]
    """By offset."""
    tails: tuple[Tail, ...] = ()
    from_chunk: tuple[Column, ...] = ()
    """Columns that the records lack and their file record's header has."""
    one_per_chunk: bool = False
    """The record's length leaves out its tail, which runs to the end of the payload."""

    @cached_property
    def flagged(self) -> dict[int, Hexadecimal | Extension]:
        fields = self.fields.items()
        return {at: field for at, field in fields if isinstance(field, Hexadecimal | Extension)}

    @cached_property
    def table(self) -> Table:
        fixed = (RECORD_INDEX, ROW_INDEX, *self.from_chunk, *self.fields.values())
        columns = [_number(field) if isinstance(field, Column) else field.column for field in fixed]
        columns += [tail.into for tail in self.tails if isinstance(tail.into, Column)]
        name = f"iree_{self.name.replace('-', '_')}"
        return Table(name, self.meaning, tuple(columns), (ROW_INDEX.name,))


def _number(column: Column) -> Column:
    """Every record has the fixed fields, so only one with an "absent" sentinel can be NULL."""
    return replace(column, required=column.absent is None)
