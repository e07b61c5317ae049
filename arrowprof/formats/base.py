"""What a format gives arrowprof, and what it is given. docs/adding-a-format.md is the guide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import click

from arrowprof.core.diagnostics import Code, Finding
from arrowprof.core.schema import Derived, Index, Model, Table
from arrowprof.lake.catalog.definitions import Module

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.binaries.finder import Finder
    from arrowprof.io.gather import Bytes
    from arrowprof.lake.connection import Connection
    from arrowprof.lake.write.sink import Sink

HEAD_BYTES = 64 * 1024

ALLOW_INCOMPLETE = click.Option(
    ["--allow-incomplete"],
    is_flag=True,
    help="Export even though an input of this kind failed or was cut short.",
)

Options = Mapping[str, Any]
"""The values of every format's `ingest_options`, by name."""
KEEP_ARGUMENTS = click.Option(
    ["--keep-arguments"],
    is_flag=True,
    help="Store the arguments of the programs that were profiled. They may hold secrets.",
)


@dataclass(frozen=True)
class Candidate:
    """A file whose format is to be told."""

    file: Path
    head: bytes
    """Its first `HEAD_BYTES`."""
    size: int
    named: bool
    """Whether the user named it, rather than a folder or an archive that holds it."""
    options: Options


@dataclass(frozen=True)
class Profile:
    """The verdict that a file is a profile of this format."""

    sidecars: tuple[Path, ...] = ()
    journal: Path | None = None
    """A sidecar that holds some of its records, and so is part of what identifies it."""
    collection: Path | None = None
    """A path that the sources of one run have in common, such as their folder. Need not exist."""
    slot: str | None = None
    """Its part in that run, which no other source of the run has. By default, the file's name."""
    may_grow: bool = False
    """Whether a later file may be this one continued, though this one reads as complete."""
    guess: bool = False
    """The file has no signature, so any other format's verdict goes first."""
    lookalike: bytes | None = None
    """A hint for scheduling: files with one key are from one binary, so one worker gets them."""


@dataclass(frozen=True)
class Skip:
    """The verdict that a file is this format's but no source: a sidecar, say."""

    reason: str
    """Ends the summary's "Skipped 3 files: "."""
    guess: bool = False
    """The file has no signature, so any other format's verdict goes first."""


@dataclass(frozen=True)
class Source:
    """A profile to convert. Its files are local, even if they came in an archive."""

    file: Path
    """May be a temporary copy with the same name and sidecars: its full path is not to be kept."""
    data: Bytes
    """The whole file, read-only, and mapped if it is large."""
    sidecars: tuple[Path, ...]
    options: Options


@dataclass(frozen=True)
class Screen:
    """A report as people read it."""

    table: DuckDBPyRelation
    conclusions: tuple[str, ...] = ()
    """Lines that follow the table."""


@dataclass(frozen=True)
class Report:
    """`arrowprof report NAME`: `run(connection, **options)` gives the rows.

    The docstring of `run` is the help, and ends with an example. If a row has a true `fails_gate`,
    the command exits with status 3.
    """

    name: str
    run: Callable[..., DuckDBPyRelation]
    options: tuple[click.Option, ...] = ()
    brief: tuple[str, ...] = ()
    """The columns that matter on a screen, the most needed first; without any, all."""
    headings: tuple[str, ...] = ()
    """On a screen, rows that agree in these columns are a table of their own."""
    on_screen: Callable[[DuckDBPyRelation], Screen] | None = None
    """What to show in the table format, where `brief` is not enough."""


@dataclass(frozen=True)
class Export:
    """`arrowprof export KIND`: `run(connection, **options)` gives the file's bytes, in pieces.

    The docstring of `run` is the help, and ends with an example.
    """

    name: str
    run: Callable[..., Iterable[bytes | memoryview]]
    options: tuple[click.Option, ...] = ()


@dataclass(frozen=True)
class FolderExport:
    """An `Export` of several files: `run(connection, folder, **options)` writes them itself."""

    name: str
    run: Callable[..., None]
    options: tuple[click.Option, ...] = ()


class Format(ABC):
    """A family of profile files.

    Every command loads every format, so a format's `__init__` and what that imports stay clear of
    NumPy, Arrow, Polars and DuckDB; `read` imports the reader when it is called.
    """

    name: ClassVar[str]
    """The value of `sources.format`, and the folder under `sql/formats/`."""
    tables: ClassVar[tuple[Table, ...]]
    sql: ClassVar[tuple[str, ...]]
    """Its SQL files, without the suffix, each after those that it uses."""
    derived: ClassVar[tuple[Derived, ...]] = ()
    indexes: ClassVar[tuple[Index, ...]] = ()
    needs: ClassVar[tuple[str, ...]] = ("core",)
    """The modules of the catalog whose names its SQL uses."""
    feeds: ClassVar[Mapping[Model, str]] = {}
    """Its view that goes into each of `arrowprof.models`."""
    codes: ClassVar[tuple[Code, ...]] = ()
    reports: ClassVar[tuple[Report, ...]] = ()
    exports: ClassVar[tuple[Export, ...]] = ()
    ingest_options: ClassVar[tuple[click.Option, ...]] = ()
    file_names: ClassVar[str] = "(?!)"
    """A regular expression for names that only its profiler gives. Such a file is never skipped."""
    runs_can_be_identical: ClassVar[bool] = False
    """Whether two runs can leave the same bytes, so that those alone do not make a copy."""
    slots_are_ranks: ClassVar[bool] = False
    """Whether the sources of a run are recorded side by side, where passes follow each other."""
    rewritten_header_bytes: ClassVar[int] = 0
    """How much of the start of an unfinished file its writer may still change."""

    @cached_property
    def module(self) -> Module:
        sql = [f"formats/{self.name}/{name}" for name in self.sql]
        return Module(
            self.name,
            self.needs,
            self.tables,
            self.derived,
            self.indexes,
            (),
            sql,
            self.feeds,
            self.codes,
        )

    def accumulates(self, name: str) -> bool:
        """Whether each run adds its counts to those that a file of this name has already."""
        return False

    def neighbours(self, file: Path) -> str | None:
        """A regular expression for the names that `probe` or `read` may look for beside a file.

        They are brought along when a file of this name is downloaded or decompressed.
        """
        return None

    def read_binaries(self, connection: Connection, finder: Callable[[], Finder]) -> list[Finding]:
        """After an ingest, store what the selected sources need of their binaries, names aside.

        Making the finder takes heavy imports, so `finder` is called only if there is work for it.
        """
        return []

    @abstractmethod
    def probe(self, candidate: Candidate) -> Profile | Skip | None:
        """Tell by content whether the file is this format's. May raise `BadInput`."""

    @abstractmethod
    def read(self, source: Source, sink: Sink) -> None:
        """Write the source's rows, a bounded batch at a time, or raise `BadInput`."""
