"""How a kind of record is declared. One declaration gives its byte layout and its table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from arrowprof.schema import DELTA, U32, U64, Column, Table, Type, list_of

CONTENT_TYPE_PREFIX = "application/vnd.iree.hal.profile."

RECORD_INDEX = Column(
    "source_record_index", U32, "The file record that holds it, from 0.", encoding=DELTA
)
ROW_INDEX = Column(
    "row_index", U64, "Its place among its kind in the file, from 0.", encoding=DELTA
)


class Field(NamedTuple):
    """A column that is more than one number that is always there."""

    column: Column
    items: int = 1
    hex_word_bytes: int = 0
    """If set, it is `items` little-endian words of this size, stored as hexadecimal text."""
    valid_if_flag: int = 0
    """If set, it is NULL unless the record has this flag and is long enough to hold it."""


def array(name: str, count: int, meaning: str) -> Field:
    return Field(Column(name, list_of(U32), meaning), count)


def placed(columns: Mapping[int, Column]) -> list[tuple[int, str, str]]:
    """Columns of single numbers, by offset, as `binary.structure` takes them."""
    return [(at, column.name, column.type.alias) for at, column in columns.items()]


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
    fields: Mapping[int, Column | Field]
    """By offset."""
    tails: tuple[Tail, ...] = ()
    from_chunk: tuple[Column, ...] = ()
    """Columns that the records lack and their file record's header has."""
    one_per_chunk: bool = False
    """The record's length leaves out its tail, which runs to the end of the payload."""

    @cached_property
    def plain_fields(self) -> dict[int, Field]:
        fields = self.fields.items()
        return {at: field if isinstance(field, Field) else Field(field) for at, field in fields}

    @cached_property
    def table(self) -> Table:
        columns = (
            RECORD_INDEX,
            ROW_INDEX,
            *self.from_chunk,
            *(field.column for field in self.plain_fields.values()),
            *(tail.into for tail in self.tails if isinstance(tail.into, Column)),
        )
        return Table(f"iree_{self.name.replace('-', '_')}", self.meaning, columns, ("row_index",))
