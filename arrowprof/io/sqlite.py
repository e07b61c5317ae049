"""SQLite files, read without a write or a lock in the folder that holds them."""

import re
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from arrowprof.core.errors import BadInput
from arrowprof.io.scratch import ScratchFolder

# From https://sqlite.org/fileformat.html.
MAGIC = b"SQLite format 3\0"
_HEADER_BYTES = 100
_PAGE_SIZE, _CHANGE_COUNTER, _PAGE_COUNT = slice(16, 18), slice(24, 28), slice(28, 32)
_VERSION_VALID_FOR = slice(92, 96)

BATCH_ROWS = 20_000

JOURNAL_SUFFIXES = ("-wal", "-journal")
"""A write-ahead log holds the latest commits. A rollback journal undoes an unfinished one."""


def journal_of(file: Path) -> Path | None:
    journals = (file.with_name(file.name + suffix) for suffix in JOURNAL_SUFFIXES)
    return next((path for path in journals if path.is_file() and path.stat().st_size), None)


def journal_names(file: Path) -> str:
    """A regular expression for the names that the file's journal can have."""
    return "|".join(re.escape(file.name + suffix) for suffix in JOURNAL_SUFFIXES)


@contextmanager
def open_database(
    file: Path, section: str, journal: Path | None = None
) -> Iterator[sqlite3.Connection]:
    """Damage, whenever it is met, is a `BadInput` of `section`."""
    with ExitStack() as stack:
        try:
            if journal:
                file = _recovered(file, journal, stack.enter_context(ScratchFolder()) / "copy")
            else:
                _require_whole(file)
            yield stack.enter_context(closing(sqlite3.connect(read_only_uri(file), uri=True)))
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise BadInput(section, None, str(error)) from error


def _recovered(file: Path, journal: Path, copy: Path) -> Path:
    """A copy with the journal applied, which SQLite does only where it may write."""
    shutil.copyfile(file, copy)
    shutil.copyfile(journal, f"{copy}{journal.name.removeprefix(file.name)}")
    with closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")  # Also empties a write-ahead log.
    return copy


def read_only_uri(file: Path) -> str:
    return f"{file.absolute().as_uri()}?mode=ro&immutable=1"


def table_names(file: Path) -> set[str] | None:
    """Views too. None if the schema cannot be read."""
    with suppress(BadInput), open_database(file, "schema") as database:
        return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    return None


def column_batches(
    rows: sqlite3.Cursor, size: int = BATCH_ROWS
) -> Iterator[dict[str, Sequence[object]]]:
    names = [column[0] for column in rows.description]
    while batch := rows.fetchmany(size):
        yield dict(zip(names, zip(*batch, strict=True), strict=True))


def _require_whole(file: Path) -> None:
    """SQLite calls a file that lacks pages malformed, and reads a last page that lacks its end."""
    with file.open("rb") as stream:
        header, size = stream.read(_HEADER_BYTES), file.stat().st_size
    if size < _HEADER_BYTES:
        raise BadInput("SQLite header", size, "the file is cut short")
    page_size = int.from_bytes(header[_PAGE_SIZE])
    expected = int.from_bytes(header[_PAGE_COUNT]) * (2**16 if page_size == 1 else page_size)
    if header[_CHANGE_COUNTER] == header[_VERSION_VALID_FOR] and size < expected:
        cause = f"the file is cut short: its header gives it {expected:,} bytes"
        raise BadInput("SQLite database", size, cause)


def has(file: Path, text: bytes) -> bool:
    """Search a file whose schema cannot be read. No page spans two of the pieces that are read."""
    with file.open("rb") as stream:
        return any(text in piece for piece in iter(lambda: stream.read(2**20), b""))
