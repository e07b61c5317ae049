"""Tables and views as plain Parquet, a folder for each, for engines without the catalog."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from arrowprof.core.errors import ArrowprofError, UsageError, cause_of
from arrowprof.core.quoting import literal
from arrowprof.core.sums import for_parquet
from arrowprof.core.text import counted
from arrowprof.io.paths import utf8_name
from arrowprof.lake.catalog.describe import listing
from arrowprof.lake.connection import Connection
from arrowprof.lake.engine import frugally

log = logging.getLogger(__name__)

FILE_NAME = "arrowprof.parquet"
"""No other file in the folder is ever replaced or deleted."""


def write_folders(connection: Connection, folder: Path, globs: Sequence[str]) -> None:
    """Nothing is replaced until all is written. An earlier export's other tables then go."""
    known = _names(connection, globs or ["*"], everything=True)
    held = _names(connection, ["*"], everything=False)
    names = [name for name in known if name in held or name in globs]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=folder) as temporary:
            aside = Path(utf8_name(temporary))
            for name in names:
                frugally(connection.database, partial(_write, connection, name, aside / name))
            for name in names:
                (folder / name).mkdir(exist_ok=True)
                (aside / name).replace(folder / name / FILE_NAME)
        for stale in (folder / name for name in known if name not in names):
            if (stale / FILE_NAME).is_file():
                (stale / FILE_NAME).unlink()
                if not any(stale.iterdir()):
                    stale.rmdir()
    except OSError as error:
        raise ArrowprofError(f"cannot write {folder}: {cause_of(error)}") from error
    log.info("Wrote %s to %s.", counted(len(names), "table"), folder)


def _write(connection: Connection, name: str, file: Path) -> None:
    target = f"{literal(str(file))} (FORMAT parquet, COMPRESSION zstd)"
    for_parquet(connection.relation(name)).query("_rows", f"COPY _rows TO {target}")


def _names(connection: Connection, globs: Sequence[str], everything: bool) -> list[str]:
    names: list[str] = []
    for glob in globs:
        rows = listing(connection, glob, everything).filter("kind <> 'macro'").project("name")
        if not (found := rows.fetchall()) and everything:
            raise UsageError(f"no table or view matches {glob!r}; `arrowprof tables` lists them")
        names += (name for (name,) in found)
    return list(dict.fromkeys(names))
