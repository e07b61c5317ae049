"""A lake that cannot be written, with a scratch folder laid over it to take one upgrade."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.lake.store.base import COMMIT_LOCK, CannotWrite, Store
from arrowprof.lake.store.folder import FolderStore
from arrowprof.lake.store.manifest import Manifest

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection


class Overlay(FolderStore):
    def __init__(self, lake: Store, manifest: Manifest, folder: Path) -> None:
        super().__init__(str(folder))
        self.name, self.root = lake.name, lake.root
        self._lake = lake
        self._written: dict[str, str] = {}
        self.refusal: CannotWrite | None = None
        """Once set, what further changes meet: they would be lost with the folder."""
        self.initialize(lambda: manifest)

    def open(self, path: str) -> pa.NativeFile:
        return super().open(path) if path in self._written else self._lake.open(path)

    def create(self, path: str) -> pa.NativeFile:
        self._written[path] = str(self.folder / path)
        return super().create(path)

    def elsewhere(self) -> dict[str, str]:
        return self._written

    @contextmanager
    def lock(self, path: str = COMMIT_LOCK) -> Iterator[None]:
        if self.refusal:
            raise self.refusal
        with super().lock(path):
            yield

    def open_to(self, database: DuckDBPyConnection) -> None:
        self._lake.open_to(database)
