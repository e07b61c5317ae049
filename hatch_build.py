"""Puts the catalog of an empty lake in the wheel, so that no first command has to build it."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class EmptyCatalog(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # Its SQL is about to change.
            return
        sys.path.insert(0, self.root)
        from arrowprof.lake.catalog import cache, statements
        from arrowprof.lake.catalog.build import Catalog
        from arrowprof.lake.engine import new_database
        from arrowprof.registry import DEFINITIONS

        self._scratch = TemporaryDirectory()
        folder = Path(self._scratch.name)
        content = Catalog(DEFINITIONS, new_database(), folder).empty()
        file = folder / cache.file_name(statements.fingerprint(DEFINITIONS), content)
        file.write_bytes(content)
        build_data["force_include"][str(file)] = str(
            cache.SHIPPED.relative_to(self.root) / file.name
        )
