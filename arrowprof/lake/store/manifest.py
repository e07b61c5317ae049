"""The manifest: the list of live files, and the lake's only commit point."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

from arrowprof.core.errors import LakeError

FORMAT_VERSION = 2
RETENTION_HOURS = 24.0
"""How long a file outlives its removal, for the shells that were opened before."""


class DamagedManifest(LakeError):
    pass


class DataFile(NamedTuple):
    """One table's rows in one batch."""

    path: str
    """Relative to the lake."""
    rows: int
    size_bytes: int
    first_source: int | None
    last_source: int | None
    """The range of its source ids; None where rows do not belong to sources."""
    digest: str | None = None
    """XXH3-64 of the file; None if it was written in format 1."""

    @property
    def source_ids(self) -> range:
        return range(self.first_source or 1, (self.last_source or 0) + 1)


@dataclass
class Manifest:
    tables: dict[str, list[DataFile]] = field(default_factory=dict)
    retired: dict[str, float] = field(default_factory=dict)
    """Files that have left but that an open shell may still read, with the Unix time they left."""
    next_source_id: int = 1
    commit: str = field(default_factory=lambda: uuid4().hex)
    """Names the content of the tables."""
    derived: dict[str, str] = field(default_factory=dict)
    """For each derived table, the version of the query that filled it."""
    fingerprint: str = ""
    """Of all the writer's SQL. A reader with the same need not work out those versions."""
    sequence: int = 0
    """Rises with each manifest that is written."""
    bypassed: list[str] = field(default_factory=list)
    """The copies in history/ of commits that this one does not descend from. See `History`."""
    removed: list[int] = field(default_factory=list)
    """The sources that have left since, which a repair is not to bring back from those."""
    format_version: int = FORMAT_VERSION

    def files(self, table: str) -> list[DataFile]:
        return self.tables.get(table, [])

    def live_paths(self) -> set[str]:
        return {file.path for files in self.tables.values() for file in files}

    def named_paths(self) -> set[str]:
        return self.live_paths() | self.retired.keys()

    def encode(self) -> bytes:
        tables = {name: [file._asdict() for file in files] for name, files in self.tables.items()}
        return json.dumps({"format_version": None, **vars(self), "tables": tables}).encode()

    @classmethod
    def decode(cls, text: bytes, lake: str) -> Manifest:
        try:
            document = json.loads(text)
            if (version := document["format_version"]) > FORMAT_VERSION:
                raise LakeError(
                    f"{lake} has lake format {version}, and this arrowprof reads up to format "
                    f"{FORMAT_VERSION}. Upgrade arrowprof to open it."
                )
            tables = {
                name: [DataFile(**file) for file in files]
                for name, files in document["tables"].items()
            }
            return cls(**document | {"tables": tables, "commit": document["commit"]})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DamagedManifest(
                f"the manifest of {lake} is damaged ({error!r}). `arrowprof check --repair` "
                "restores it."
            ) from error
