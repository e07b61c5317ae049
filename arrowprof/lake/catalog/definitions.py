"""Everything a catalog defines: declared tables, and the views and macros in `sql/`.

The comment above a statement documents it. Its indented `name: meaning` lines describe columns:

    -- One row per kernel.
    --   total_ns: Time over all of its dispatches.
    CREATE VIEW ...

`*suffix` stands for every column that ends so. A column without a line keeps the meaning it has in
the first table, view or macro that the statement names and that has such a column. A name that
starts with `_` is internal.

Planning takes most of a query's time on small data, and most of a format's tables are empty in
most lakes. So an internal view may name the tables or models of which it needs one to have rows:

    -- Empty without: rocprof_statistics.

Where none has, an empty stand-in is planned in its place.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from graphlib import TopologicalSorter
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import xxhash

from arrowprof.core.diagnostics import Code
from arrowprof.core.schema import Derived, Index, Model, Table

_PACKAGE = Path(__file__).parents[2]
# A wheel has sql/ inside the package; a checkout has it at the top level.
SQL_FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"

_STATEMENT = re.compile(r"((?:^--.*\n)*)^CREATE (VIEW|MACRO) (\w+)((?:.*(?<!;)\n)*.*);$", re.M)
_EMPTY_WITHOUT = re.compile(r"^-- Empty without: (.*)\.$", re.MULTILINE)
_COLUMN_LINE = re.compile(r"\n--   (\*?\w+): ")
_MACRO_HEAD = re.compile(r"\((.*?)\) AS(\s+TABLE\b)?", re.DOTALL)
_LINE_COMMENT = re.compile(r"--.*")
_WORD = re.compile(r"\w+")
_READ = re.compile(r"(?:FROM|JOIN)\s+(\w+)|\b(\w+)\(|[(,]\s*'(\w+)'")
_CTE = re.compile(r"(?:WITH|RECURSIVE|\),)\s+(\w+) AS (?:NOT )?(?:MATERIALIZED )?\(")


@dataclass(frozen=True, eq=False)
class Module:
    """A part of the catalog. Its tables and models come first, and then its SQL."""

    name: str
    needs: Sequence[str] = ()
    """The modules whose names it uses. It also follows each module that feeds one of its models."""
    tables: Sequence[Table] = ()
    derived: Sequence[Derived] = ()
    """More stored tables, each after those that its query reads."""
    indexes: Sequence[Index] = ()
    models: Sequence[Model] = ()
    sql: Sequence[str] = ()
    """Files under `sql/`, without the suffix, each after those that it uses."""
    feeds: Mapping[Model, str] = field(default_factory=dict)
    """Its view that goes into each model, by column name."""
    codes: Sequence[Code] = ()

    @cached_property
    def stored(self) -> tuple[Table, ...]:
        indexes = (index.table for index in self.indexes)
        return (*self.tables, *indexes, *(derived.table for derived in self.derived))

    @cached_property
    def scripts(self) -> list[str]:
        return [(SQL_FOLDER / f"{name}.sql").read_text("utf-8") for name in self.sql]

    @cached_property
    def statements(self) -> list[Statement]:
        return list(map(Statement._make, _STATEMENT.findall("\n\n".join(self.scripts))))


class Statement(NamedTuple):
    comment: str
    kind: str
    name: str
    body: str

    @property
    def code(self) -> str:
        return _LINE_COMMENT.sub("", self.body)

    @property
    def empty_without(self) -> list[str]:
        return [
            name for names in _EMPTY_WITHOUT.findall(self.comment) for name in names.split(", ")
        ]


@dataclass(frozen=True)
class Entry:
    """The documentation of a table, view or macro."""

    name: str
    kind: str
    module: str
    meaning: str
    columns: Mapping[str, str]
    """Meanings by column name. For a view, these include names that it does not pass on."""
    parameters: str | None = None
    """A macro's, with their defaults."""
    has_rows: bool = True
    """False for a macro that gives one value."""

    @property
    def usage(self) -> str:
        return self.name if self.parameters is None else f"{self.name}({self.parameters})"

    @property
    def parameter_names(self) -> list[str]:
        return re.findall(r"(?:^|, )(\w+)(?= :=|,|$)", self.parameters or "")

    @property
    def required_parameters(self) -> int:
        return len(self.parameter_names) - self.usage.count(":=")

    def meaning_of(self, column: str) -> str | None:
        families = (key for key in self.columns if key[0] == "*" and column.endswith(key[1:]))
        return self.columns.get(column) or self.columns.get(max(families, key=len, default=""))


class Definitions:
    """The modules of a catalog, each after those that it needs."""

    def __init__(self, *modules: Module) -> None:
        self.models = {
            model: {module: module.feeds[model] for module in modules if model in module.feeds}
            for owner in modules
            for model in owner.models
        }
        """For each model, the view that each module feeds it."""
        by_name = {module.name: module for module in modules}
        graph = {
            module: [
                *(by_name[name] for name in module.needs),
                *(feeder for model in module.models for feeder in self.models[model]),
            ]
            for module in modules
        }
        self.modules = tuple(TopologicalSorter(graph).static_order())
        self.tables = {table.name: table for module in self.modules for table in module.stored}
        self.renamed = {t.former_name: t.name for t in self.tables.values() if t.former_name}
        self.indexes = [index for module in self.modules for index in module.indexes]
        self.derived = [derived for module in self.modules for derived in module.derived]

    def names_used_by(self, query: str) -> list[str]:
        """The tables, views and macros that a query uses, directly or through others."""
        used: set[str] = set()
        pending = [query]
        while pending:
            for name in names_read_by(pending.pop()) - used:
                if name in self._code:
                    used.add(name)
                    pending.append(self._code[name])
        return sorted(used)

    @cached_property
    def needed_tables(self) -> dict[str, set[str]]:
        """For each view that says so, the stored tables without all of which it is empty."""
        needed = {name: {name} for name in self.tables}
        views: dict[str, set[str]] = {}
        for module in self.modules:
            for model in module.models:
                needed[model.name] = set()
                for feeder, view in self.models[model].items():
                    own = {table.name for table in feeder.tables}
                    needed[model.name] |= views.get(view) or own or self.tables.keys()
            for statement in module.statements:
                if names := statement.empty_without:
                    views[statement.name] = {table for name in names for table in needed[name]}
        return views

    @cached_property
    def inputs(self) -> dict[Derived, set[str]]:
        """The stored tables that each derived one is made of."""
        return {
            derived: self.tables.keys() & self.names_used_by(derived.query)
            for derived in self.derived
        }

    @cached_property
    def versions(self) -> dict[str, str]:
        """For each derived table, a digest of all the SQL that goes into it, less the comments."""
        versions = {index.table.name: str(index.version) for index in self.indexes}
        for derived in self.derived:
            used = (self._code[name] for name in self.names_used_by(derived.query))
            text = " ".join((derived.query, *derived.table.types, *used))
            versions[derived.table.name] = xxhash.xxh3_64_hexdigest("".join(text.split()).encode())
        return versions

    @cached_property
    def _code(self) -> dict[str, str]:
        """For each name, SQL that names all that it reads directly."""
        code = dict.fromkeys(self.tables, "")
        code |= {derived.table.name: derived.query for derived in self.derived}
        for model, feeds in self.models.items():
            stacked = " ".join(f"FROM {view}" for view in sorted(feeds.values()))
            code[f"_fed_{model.name}"] = stacked
            code[model.name] = f"{stacked} FROM _repeated_sources" if model.counts_once else stacked
        for module in self.modules:
            for statement in module.statements:  # A macro and a view may share a name.
                code[statement.name] = code.get(statement.name, "") + statement.code
        return code

    @cached_property
    def entries(self) -> list[Entry]:
        """The tables, views and macros that are for users: neither internal nor storage."""
        entries: list[Entry] = []
        meanings: dict[str, Mapping[str, str]] = {}
        for module in self.modules:
            declared = (_declared(table, module) for table in (*module.stored, *module.models))
            scripted = (_scripted(statement, module, meanings) for statement in module.statements)
            for entry in chain(declared, scripted):
                entries.append(entry)
                meanings[entry.name] = entry.columns
        storage = {name for name, table in self.tables.items() if table.is_storage}
        return [entry for entry in entries if entry.name[0] != "_" and entry.name not in storage]


@cache
def names_read_by(query: str) -> frozenset[str]:
    """A column or a CTE may have any name, so only what is read, called or quoted counts."""
    return frozenset(map("".join, _READ.findall(query))).difference(_CTE.findall(query))


def _declared(table: Table, module: Module) -> Entry:
    columns = {column.name: column.comment for column in table.columns}
    kind = "view" if isinstance(table, Model) else "table"
    return Entry(table.name, kind, module.name, table.comment, columns)


def _scripted(
    statement: Statement, module: Module, known: Mapping[str, Mapping[str, str]]
) -> Entry:
    parts = _COLUMN_LINE.split(statement.comment)
    meaning, *columns = (" ".join(re.sub(r"(?m)^--", "", part).split()) for part in parts)
    own = dict(zip(columns[::2], columns[1::2], strict=True))
    words = dict.fromkeys(word.removeprefix("_fed_") for word in _WORD.findall(statement.code))
    if "query_table" in words:  # What it reads may be named only in its comment.
        words |= dict.fromkeys(_WORD.findall(meaning))
    inherited = (dict(known[word]) for word in words if word in known)
    meanings = dict(ChainMap(own, *inherited))
    entry = Entry(statement.name, statement.kind.lower(), module.name, meaning, meanings)
    if head := _MACRO_HEAD.match(statement.body):
        return replace(entry, parameters=" ".join(head[1].split()), has_rows=bool(head[2]))
    return entry
