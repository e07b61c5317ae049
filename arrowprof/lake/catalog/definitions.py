"""Everything a catalog defines: declared tables, and the views and macros in `sql/`.

The comment above a statement documents it. Its indented `name: meaning` lines describe columns:

    -- One row per kernel.
    --   total_ns: Time over all of its dispatches.
    CREATE VIEW ...

`*suffix` stands for every column that ends so. A column without a line keeps the meaning it has in
the first table, view or macro that the statement names and that has such a column. A name that
starts with `_` is internal.
"""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from arrowprof.core.schema import Table

_PACKAGE = Path(__file__).parents[2]
# A wheel has sql/ inside the package; a checkout has it at the top level.
SQL_FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"

_STATEMENT = re.compile(r"((?:^--.*\n)*)^CREATE (VIEW|MACRO) (\w+)((?s:.*?));$", re.MULTILINE)
_COLUMN_LINE = re.compile(r"\n--   (\*?\w+): ")
_MACRO_HEAD = re.compile(r"\((.*?)\) AS(\s+TABLE\b)?", re.DOTALL)
_LINE_COMMENT = re.compile(r"--.*")


@dataclass(frozen=True)
class Subject:
    """The tables and SQL files of one format, or of none."""

    name: str
    tables: Sequence[Table]
    sql: Sequence[str]

    @cached_property
    def scripts(self) -> list[str]:
        folder = {"core": "core", "across": "analysis"}.get(self.name, f"formats/{self.name}")
        return [(SQL_FOLDER / folder / f"{name}.sql").read_text("utf-8") for name in self.sql]


@dataclass(frozen=True)
class Entry:
    """The documentation of a table, view or macro."""

    name: str
    kind: str
    subject: str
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
        families = (it for it in self.columns if it[0] == "*" and column.endswith(it[1:]))
        return self.columns.get(column) or self.columns.get(max(families, key=len, default=""))


@dataclass(frozen=True, eq=False)
class Definitions:
    """The parts of a catalog, each of which may use those before it."""

    core: Subject
    formats: Sequence[Subject]
    unions: Mapping[Table, Mapping[str, str]]
    """Views that stack the rows of others, which are named by format."""
    across: Subject

    @cached_property
    def tables(self) -> dict[str, Table]:
        subjects = (self.core, *self.formats, self.across)
        return {table.name: table for subject in subjects for table in subject.tables}

    @cached_property
    def entries(self) -> list[Entry]:
        entries: list[Entry] = []
        meanings: dict[str, Mapping[str, str]] = {}

        def note(entry: Entry) -> None:
            entries.append(entry)
            meanings[entry.name] = entry.columns

        for subject in (self.core, *self.formats, self.across):
            if subject is self.across:
                for union in self.unions:
                    note(_declared(union, "view", subject))
            for table in subject.tables:
                note(_declared(table, "table", subject))
            for entry in _scripted(subject, meanings):
                note(entry)
        return [entry for entry in entries if not entry.name.startswith("_")]


def _declared(table: Table, kind: str, subject: Subject) -> Entry:
    columns = {column.name: column.comment for column in table.columns}
    return Entry(table.name, kind, subject.name, table.comment, columns)


def _scripted(subject: Subject, known: Mapping[str, Mapping[str, str]]) -> Iterator[Entry]:
    for comment, kind, name, body in _STATEMENT.findall("\n\n".join(subject.scripts)):
        parts = _COLUMN_LINE.split(comment)
        meaning, *columns = (" ".join(re.sub(r"(?m)^--", "", part).split()) for part in parts)
        own = dict(zip(columns[::2], columns[1::2], strict=True))
        words = dict.fromkeys(re.findall(r"\w+", _LINE_COMMENT.sub("", body)))
        if "query_table" in words:  # What it reads may be named only in its comment.
            words |= dict.fromkeys(re.findall(r"\w+", meaning))
        inherited = (dict(known[word]) for word in words if word in known)
        entry = Entry(name, kind.lower(), subject.name, meaning, dict(ChainMap(own, *inherited)))
        if head := _MACRO_HEAD.match(body):
            entry = replace(entry, parameters=" ".join(head[1].split()), has_rows=bool(head[2]))
        yield entry
