"""What a format gives arrowprof, and what it is given. docs/adding-a-format.md is the guide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import click

from arrowprof.core.schema import Table

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.core.diagnostics import Finding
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
    collection: Path | None = None
    """A path that the sources of one run have in common, such as their folder. Need not exist."""
    guess: bool = False
    """The file has no signature, so any other format's verdict goes first."""
    lookalike: bytes | None = None
    """Equal for files that mostly repeat each other's shared rows, and so are quick to convert."""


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
class Report:
    """`arrowprof report NAME`: `run(connection, **options)` gives the rows.

    The docstring of `run` is the help, and ends with an example.
    """

    name: str
    run: Callable[..., DuckDBPyRelation]
    options: tuple[click.Option, ...] = ()
    brief: tuple[str, ...] = ()
    """The columns to show on a screen, if all of them would not fit."""


@dataclass(frozen=True)
class Export:
    """`arrowprof export KIND`: `run(connection, **options)` gives the file's bytes, in pieces.

    The docstring of `run` is the help, and ends with an example.
    """

    name: str
    run: Callable[..., Iterable[bytes | memoryview]]
    options: tuple[click.Option, ...] = ()


class Format(ABC):
    """A family of profile files.

    Every command loads every format, so a format's `__init__` and what that imports stay clear of
    NumPy, Arrow, Polars and DuckDB; `read` imports the reader when it is called.
    """

    name: ClassVar[str]
    """The value of `sources.format`, and the folder under `sql/`."""
    tables: ClassVar[tuple[Table, ...]]
    sql: ClassVar[tuple[str, ...]]
    """Its SQL files, without the suffix, each after those that it uses."""
    feeds: ClassVar[Mapping[Table, str]] = {}
    """Its view that goes into each union, such as those of `arrowprof.tables.UNIONS`."""
    reports: ClassVar[tuple[Report, ...]] = ()
    exports: ClassVar[tuple[Export, ...]] = ()
    ingest_options: ClassVar[tuple[click.Option, ...]] = ()
    runs_can_be_identical: ClassVar[bool] = False
    """Whether equal bytes at another path are another run, rather than a copy."""
    rewritten_header_bytes: ClassVar[int] = 0
    """How much of the start of an unfinished file its writer may still change."""

    def neighbours(self, file: Path) -> str | None:
        """A regular expression for the names that `probe` or `read` may look for beside a file.

        They are brought along when a file of this name is downloaded or decompressed.
        """
        return None

    @abstractmethod
    def probe(self, candidate: Candidate) -> Profile | Skip | None:
        """Tell by content whether the file is this format's. May raise `BadInput`."""

    @abstractmethod
    def read(self, source: Source, sink: Sink) -> None:
        """Write the source's rows, a bounded batch at a time, or raise `BadInput`."""

    def finish_ingest(self, connection: Connection, options: Options) -> Iterable[Finding]:
        """Do what needs the stored rows, and return warnings and refusals for the summary.

        The connection keeps to this format's sources among the inputs, new or known, and the
        earlier ones of their runs. An ingest with no paths, only this format's options, gets all.
        """
        return ()
