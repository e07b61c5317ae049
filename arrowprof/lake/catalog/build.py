"""Making the `statements.duckdb` of a commit, quickly.

Binding all the views takes far longer than a commit should, so the catalog of an empty lake is
built once and kept in the user's cache. A commit edits a copy of that, a draft. Starting DuckDB and
attaching a catalog are slow too, so an ingest keeps one draft open for all that it does.
"""

from __future__ import annotations

import logging
import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from arrowprof.core.errors import LakeError
from arrowprof.core.quoting import literal
from arrowprof.lake.catalog import statements
from arrowprof.lake.catalog.definitions import Definitions
from arrowprof.lake.engine import new_database
from arrowprof.lake.store.manifest import Manifest

if TYPE_CHECKING:
    import duckdb

log = logging.getLogger(__name__)

CATALOGS_CACHED = 16
"""Each version of arrowprof, of sql/ or of DuckDB has its own, of about 1 MB."""

_kept: ContextVar[Future[Draft] | None] = ContextVar("kept_draft", default=None)


class Draft:
    """A catalog file, and a DuckDB that has it attached as `lake`. It starts as an empty lake's."""

    def __init__(self, definitions: Definitions, folder: str) -> None:
        self._definitions = definitions
        self._file = Path(folder, "statements.duckdb")
        self._file.write_bytes(_empty_catalog(definitions))
        self.database = _attached(self._file)
        self.manifest = Manifest({})
        """The commit that it shows."""

    def bring_to(self, manifest: Manifest) -> bytes:
        with _editing(self.database):
            self.database.execute(statements.changes(self._definitions, self.manifest, manifest))
        self.manifest = manifest
        return self._file.read_bytes()

    def close(self) -> None:
        self.database.close()


def build(definitions: Definitions, manifest: Manifest) -> bytes:
    """The content of the catalog for one commit."""
    if kept := _kept.get():
        return kept.result().bring_to(manifest)
    with _scratch() as folder, closing(Draft(definitions, folder)) as draft:
        return draft.bring_to(manifest)


@contextmanager
def keeping_one(definitions: Definitions) -> Iterator[None]:
    """Open a draft on another thread, for the block's commits and then for its first connection."""
    with _scratch() as folder, ThreadPoolExecutor(1) as background:
        token = _kept.set(background.submit(Draft, definitions, folder))
        try:
            yield
        finally:
            _kept.reset(token)


def take_kept() -> Draft | None:
    """The kept draft, if there is one. No commit edits it from now on."""
    kept = _kept.get()
    _kept.set(None)
    return kept.result() if kept else None


@cache
def _empty_catalog(definitions: Definitions) -> bytes:
    import duckdb

    name = f"{statements.fingerprint(definitions)}-{duckdb.__version__}.duckdb"
    cached = user_cache_path("arrowprof") / name
    with suppress(OSError):
        return cached.read_bytes()
    log.info("Preparing the views, which takes some seconds once.")
    with _scratch() as folder:
        file = Path(folder, name)
        with _attached(file) as database, _editing(database):
            statements.define(definitions, database)
        with suppress(OSError):  # A home that is read-only costs time, and nothing else.
            cached.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, cached.with_name(file.parent.name)).replace(cached)
            by_age = sorted(cached.parent.glob("*.duckdb"), key=lambda it: -it.stat().st_mtime)
            for old in by_age[CATALOGS_CACHED:]:
                old.unlink()
        return file.read_bytes()


def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="arrowprof-")


def _attached(file: Path) -> duckdb.DuckDBPyConnection:
    with _reporting_errors():
        database = new_database()
        database.execute(f"ATTACH {literal(str(file))} AS lake (BLOCK_SIZE 16384)")
        return database


@contextmanager
def _editing(database: duckdb.DuckDBPyConnection) -> Iterator[None]:
    with _reporting_errors():
        database.execute("USE lake; BEGIN")
        yield
        database.execute("COMMIT; CHECKPOINT lake; USE memory")


@contextmanager
def _reporting_errors() -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        raise LakeError(f"cannot build the catalog: {error}") from error
