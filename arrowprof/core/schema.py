"""How tables are declared.

One declaration gives the Arrow schema, the Parquet encodings, the DuckDB comments and the schema
page. Declarations import no heavy library, so every command can afford to load them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pyarrow as pa

Encoding = Literal["BYTE_STREAM_SPLIT", "DELTA_BINARY_PACKED", "DICTIONARY", "PLAIN"]

# For integers that are constant or climb steadily, such as ids and timestamps.
DELTA: Encoding = "DELTA_BINARY_PACKED"


@dataclass(frozen=True)
class Type:
    """A column type, under its DuckDB name and its Arrow one."""

    sql: str
    alias: str
    encoding: Encoding = "BYTE_STREAM_SPLIT"
    item: Type | None = None

    @cached_property
    def arrow(self) -> pa.DataType:
        import pyarrow as pa

        return pa.list_(self.item.arrow) if self.item else pa.type_for_alias(self.alias)


U8 = Type("UTINYINT", "uint8")
U16 = Type("USMALLINT", "uint16")
U32 = Type("UINTEGER", "uint32")
U64 = Type("UBIGINT", "uint64")
I32 = Type("INTEGER", "int32")
I64 = Type("BIGINT", "int64")
F64 = Type("DOUBLE", "float64")
# For what queries compute, since a sum is this wide. No stored table may have it.
I128 = Type("HUGEINT", "")
TIME = Type("TIMESTAMP", "timestamp[us]", DELTA)
BOOL = Type("BOOLEAN", "bool", "PLAIN")
TEXT = Type("VARCHAR", "string", "DICTIONARY")
BYTES = Type("BLOB", "binary", "PLAIN")


def list_of(item: Type) -> Type:
    return Type(f"{item.sql}[]", "list", item.encoding, item)


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    meaning: str
    unit: str | None = None
    absent: int | None = None
    """The format's own value for "none", which is stored as NULL."""
    encoding: Encoding | None = None
    """Overrides the type's Parquet encoding."""
    required: bool = False
    """Never NULL. Worth saying in a large table, as Parquet then skips a pass over the column."""

    @property
    def comment(self) -> str:
        return f"{self.meaning} Unit: {self.unit}." if self.unit else self.meaning

    def named(self, name: str, meaning: str | None = None) -> Column:
        """The same kind of column under another name."""
        return replace(self, name=name, meaning=meaning or self.meaning, required=False)


SOURCE_ID = Column(
    "source_id", U32, "The profile that the row is from; see sources.", required=True
)


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    meaning: str
    """What one row is."""
    fields: tuple[Column, ...]
    """The columns that a reader supplies."""
    key: tuple[str, ...] = ()
    """The fields that, with the owner, identify a row."""
    owner: Column = SOURCE_ID
    """What a row comes and goes with: a source, or rows that sources share (`Sink.share`)."""
    is_storage: bool = False
    """True for an internal table, which `tables`, the manual and tests/surface.txt leave out."""
    is_annotation: bool = False
    """True if a source is whole without these rows, so that a repair need not drop the source."""
    former_name: str | None = None
    """Its name in lakes of an earlier format. Migrations see its old rows under today's name."""

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return (self.owner, *self.fields)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(self.types)

    @cached_property
    def types(self) -> dict[str, Type]:
        return {column.name: column.type for column in self.columns}

    @property
    def is_shared(self) -> bool:
        """Whether the owner is a share id, which alone among owners is a 64-bit hash."""
        return self.owner.type == U64

    @property
    def comment(self) -> str:
        key = ", ".join((self.owner.name, *self.key))
        return f"{self.meaning} Key: {key}." if self.key else self.meaning

    @cached_property
    def arrow(self) -> pa.Schema:
        import pyarrow as pa

        return pa.schema([pa.field(c.name, c.type.arrow, not c.required) for c in self.columns])


@dataclass(frozen=True, eq=False)
class Model(Table):
    """A view that stacks the rows of others, which formats or other models feed it."""

    counts_once: bool = True
    """Whether it leaves out the sources that repeat another. `_fed_NAME` has those too."""


@dataclass(frozen=True, eq=False)
class Derived:
    """A stored table that a query fills.

    A worker runs the query over its own batch, so the rows commit with their source. The query
    therefore sees only what readers wrote, and earlier derived tables, and a source's rows must not
    depend on another source. When the query or anything that it uses changes, the table is rebuilt.
    """

    table: Table
    query: str
    """Gives the table's columns, by name."""
    sizes: str | None = None
    """To bound memory: a query for each `source_id` and its number of records. `query` is then run
    for a range of records at a time, which it gets as `{first}` and `{last}`. It is not run for
    a source that this leaves out."""
    requires: Table | None = None
    """If this table is empty, so is the result, and the query is not even planned."""
    joins_as_written: bool = False
    """Hash the right side of each join, for a query whose sizes DuckDB misjudges."""


@dataclass(frozen=True, eq=False)
class Index:
    """A derived table that is made with NumPy, as each row group of another table is written.

    It is for a table so large that a query would cost as much as the rest of the ingest, just by
    decoding it again. It too commits with its source, and is rebuilt when its version changes.
    """

    table: Table
    of: Table
    context: Table
    """A small table, of which `function` needs the rows of the same sources."""
    function: Callable[[pa.Table, pa.Table], Iterable[pa.Table]]
    """From some rows of `of`, and rows of `context`, to the index's."""
    version: int
