"""The project that a command is run in: its lake and its settings, found from any subfolder."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arrowprof.core.errors import UsageError, cause_of, choices_hint

DEFAULT_LAKE = "profiles.lake"
LAKE_VARIABLE = "ARROWPROF_LAKE"
SETTINGS_FILE = "arrowprof.toml"
FLAGS = {
    "ingest": ("layout", "binary"),
    "diff": (
        "base", "by", "latest", "pool", "metric", "filter", "fail-above", "more-is-worse",
        "less-is-worse", "min-impact", "significance",
    ),
}  # fmt: skip
"""For each command, the flags that the settings may give. None names a server or an output."""


@dataclass(frozen=True)
class Settings:
    file: Path
    lake: str = DEFAULT_LAKE
    flags: dict[str, dict[str, Any]] = field(default_factory=dict)

    def located(self, path: str) -> str:
        """Paths in the file start from its folder."""
        return path if "://" in path else str(self.file.parent / Path(path).expanduser())


def default_lake() -> str:
    if location := os.environ.get(LAKE_VARIABLE):
        return location
    for folder in _folders():
        if os.path.isfile(folder / SETTINGS_FILE):  # noqa: PTH113 - Path's raises on EACCES.
            settings = _read(folder / SETTINGS_FILE)
            return settings.located(settings.lake)
        if os.path.isdir(folder / DEFAULT_LAKE):  # noqa: PTH112
            return str(folder / DEFAULT_LAKE)
    return DEFAULT_LAKE


def find_settings() -> Settings | None:
    files = (folder / SETTINGS_FILE for folder in _folders())
    return next(map(_read, filter(os.path.isfile, files)), None)


def _folders() -> Iterator[Path]:
    """From here up to the repository's root, and never into a folder that all share, as /tmp."""
    yield (folder := Path())
    while os.access(folder / os.pardir, os.X_OK) and not os.path.lexists(folder / ".git"):
        below, folder = folder, folder / os.pardir
        if folder.samefile(below) or folder.stat().st_mode & stat.S_ISVTX:
            return
        yield folder


def _read(file: Path) -> Settings:
    import tomllib

    try:
        flags = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{file}: {cause_of(error)}") from error
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from error
    if not isinstance(lake := flags.pop("lake", DEFAULT_LAKE), str):
        raise UsageError(f"{file}: lake takes a folder or an s3:// URL, in quotes")
    for command, given in flags.items():
        if command not in FLAGS or not isinstance(given, dict):
            owners = [f"[{owner}]" for owner in FLAGS if command in FLAGS[owner]]
            hint = f"It goes under {owners[0]}." if owners else "It takes lake, [ingest], [diff]."
            raise UsageError(f"{file} cannot have {command!r} at its top. {hint}")
        if unknown := [flag for flag in given if flag not in FLAGS[command]]:
            hint = choices_hint(unknown[0], FLAGS[command])
            raise UsageError(f"{file}: [{command}] cannot set {unknown[0]!r}.{hint}")
    return Settings(file, lake, flags)
