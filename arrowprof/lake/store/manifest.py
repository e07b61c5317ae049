"""The manifest: the list of live files, and the lake's only commit point."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

from arrowprof.core.errors import LakeError

FORMAT_VERSION = 1
RETENTION_HOURS = 24.0
"""How long a file outlives its removal, for the shells that were opened before."""


class DataFile(NamedTuple):
    """One table's rows in one batch."""

    path: str
    """Relative to the lake."""
    rows: int
    size_bytes: int
    first_source: int | None
    last_source: int | None
    """The range of its source ids; None where rows do not belong to sources."""


@dataclass
class Manifest:
    tables: dict[str, list[DataFile]] = field(default_factory=dict)
    retired: dict[str, float] = field(default_factory=dict)
    """Files that have left but that an open shell may still read, with the Unix time they left."""
    next_source_id: int = 1
    commit: str = field(default_factory=lambda: uuid4().hex)

    def files(self, table: str) -> list[DataFile]:
        return self.tables.get(table, [])

    def live_paths(self) -> set[str]:
        return {file.path for files in self.tables.values() for file in files}

    def encode(self) -> bytes:
        tables = {name: [file._asdict() for file in files] for name, files in self.tables.items()}
        document = {"format_version": FORMAT_VERSION, **vars(self), "tables": tables}
        return json.dumps(document).encode()

    @classmethod
    def decode(cls, text: bytes, lake: str) -> Manifest:
        try:
            document = json.loads(text)
            version = document["format_version"]
            if version > FORMAT_VERSION:
                raise LakeError(
                    f"{lake} has lake format {version}, and this arrowprof reads up to format "
                    f"{FORMAT_VERSION}. Upgrade arrowprof to open it."
                )
            tables = {
                name: [DataFile(**file) for file in files]
                for name, files in document["tables"].items()
            }
            return cls(tables, document["retired"], document["next_source_id"], document["commit"])
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LakeError(f"the manifest of {lake} is damaged: {error!r}") from error
