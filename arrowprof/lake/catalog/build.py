"""A command's own copy of `catalog.duckdb`, which it queries, and edits for its commits.

Binding all the views takes far longer than a commit should. So a copy starts from the lake's
catalog, or from the cached one of an empty lake, and only the lists of files in it are replaced.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import duckdb

from arrowprof.core.errors import ArrowprofError, LakeError, cause_of
from arrowprof.core.quoting import literal
from arrowprof.lake.catalog import cache, statements
from arrowprof.lake.catalog.definitions import Definitions
from arrowprof.lake.store.manifest import Manifest

log = logging.getLogger(__name__)

SEARCH_PATH = "SET search_path = 'memory.main,lake.main'"


class Catalog:
    """A file in `folder`, which `database` has attached as `lake` from the first `show` on."""

    def __init__(
        self, definitions: Definitions, database: duckdb.DuckDBPyConnection, folder: Path
    ) -> None:
        self.definitions = definitions
        self._database = database
        self._files = (folder / f"catalog-{number}.duckdb" for number in count())
        self._file = next(self._files)
        self._is_read_only = False
        self.manifest: Manifest | None = None
        """The commit that the views show."""

    def adopt(self, content: bytes, manifest: Manifest) -> bool:
        """Become a copy of a lake's catalog, if that is of this commit and these definitions.

        The copy is read-only until it must show another commit, so users' DDL there is refused.
        """
        self.manifest = None
        with suppress(duckdb.Error):
            self._attach(content, read_only=True)
            stamp = self._database.execute("SELECT _catalog_stamp()").fetchall()
            if stamp == [(statements.stamp(self.definitions, manifest),)]:
                self.manifest = manifest
        return self.manifest is not None

    def show(self, manifest: Manifest, elsewhere: Mapping[str, str]) -> None:
        with _reporting_errors():
            if self.manifest is None:
                self._attach(self.empty())
                self.manifest = Manifest()
            if self.manifest.commit != manifest.commit:
                changes = statements.changes(self.definitions, self.manifest, manifest, elsewhere)
                if self._is_read_only:
                    self._attach(self._file.read_bytes())
                with self._editing():
                    self._database.execute(changes)
        self.manifest = manifest

    def empty(self) -> bytes:
        """The catalog of an empty lake: the shipped or cached one, or else built and cached."""
        fingerprint = statements.fingerprint(self.definitions)
        if not (content := cache.cached(fingerprint)):
            cache.keep(fingerprint, content := self._build_empty())
        return content

    def preload(self) -> None:
        """Show an empty lake, as a first `show` would, unless its catalog is yet to be built."""
        if content := cache.cached(statements.fingerprint(self.definitions)):
            with _reporting_errors():
                self._attach(content)
            self.manifest = Manifest()

    def content(self) -> bytes:
        if not self._is_read_only:
            with _reporting_errors():
                self._database.execute("CHECKPOINT lake")
        return self._file.read_bytes()

    def copy(self) -> Path:
        """A file for another process to attach, as this one's is locked."""
        return self._write(self.content())

    def _build_empty(self) -> bytes:
        log.info("Preparing the views, which takes some seconds once.")
        self.manifest = None
        self._attach(None)
        with _reporting_errors(), self._editing():
            statements.define(self.definitions, self._database)
        return self.content()

    def _attach(self, content: bytes | None, read_only: bool = False) -> None:
        self._is_read_only = read_only
        mode = "READ_ONLY" if read_only else "BLOCK_SIZE 16384, RECOVERY_MODE no_wal_writes"
        self._file = next(self._files) if content is None else self._write(content)
        self._database.execute(
            f"""USE memory; DETACH DATABASE IF EXISTS lake;
                ATTACH {literal(str(self._file))} AS lake (TYPE duckdb, {mode});
                {SEARCH_PATH}"""
        )

    def _write(self, content: bytes) -> Path:
        file = next(self._files)
        try:
            file.write_bytes(content)
        except OSError as error:
            raise ArrowprofError(
                f"cannot write in the temporary folder {file.parents[1]}: {cause_of(error)}. "
                "Point TMPDIR at more space."
            ) from error
        return file

    @contextmanager
    def _editing(self) -> Iterator[None]:
        self._database.execute("USE lake; BEGIN")
        try:
            yield
        except BaseException:
            with suppress(duckdb.Error):
                self._database.execute(f"ROLLBACK; USE memory; {SEARCH_PATH}")
            raise
        self._database.execute(f"COMMIT; USE memory; {SEARCH_PATH}")


@contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        raise LakeError(f"cannot build the catalog: {error}") from error
