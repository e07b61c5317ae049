"""Telling an export by its tables, and the report that it was made of by its signature."""

import re
import shlex
from pathlib import Path

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Candidate, Profile, Skip
from arrowprof.io import sqlite
from arrowprof.io.folders import once_per_folder

REPORT_MAGIC = b"NVIDIA Tegra Profiler Report"
REPORT_SUFFIXES = (".nsys-rep", ".qdrep")
EXPORT_SUFFIX = ".sqlite"
FILE_NAMES = r"report\d+\.sqlite"

STRINGS = "StringIds"
"""nvprof's databases have tables of CUPTI's too, but a StringTable."""
_OWN_TABLES = ("CUPTI_ACTIVITY_KIND_", "NVTX_EVENTS", "TARGET_INFO_", "META_DATA_")


def recognize(candidate: Candidate) -> Profile | Skip | None:
    file, head = candidate.file, candidate.head
    if head.startswith(sqlite.MAGIC):
        journal = sqlite.journal_of(file)
        sidecars = (journal,) if journal else ()
        return Profile(sidecars, journal) if _is_export(candidate) else None
    if head.startswith(REPORT_MAGIC) or file.suffix.lower() in REPORT_SUFFIXES:
        return _report(candidate)
    return None


def neighbours(file: Path) -> str | None:
    if file.suffix.lower() in REPORT_SUFFIXES:
        return re.escape(file.stem + EXPORT_SUFFIX)
    return sqlite.journal_names(file) if file.suffix.lower() == EXPORT_SUFFIX else None


def _is_export(candidate: Candidate) -> bool:
    """A damaged database is taken on any sign, so that the reader says what is wrong."""
    if (tables := sqlite.table_names(candidate.file)) is None:
        return sqlite.has(candidate.file, STRINGS.encode())
    return STRINGS in tables and any(str(name).startswith(_OWN_TABLES) for name in tables)


def _report(candidate: Candidate) -> Profile | Skip:
    """A report that the user names stands for its export."""
    file, export = candidate.file, candidate.file.with_suffix(EXPORT_SUFFIX)
    if export != file and export.is_file() and candidate.named:
        return Profile((export,), journal=export)
    if export != file and export.name in _exports(file.parent):
        return Skip("Nsight Systems reports, whose SQLite exports lie beside them")
    name = f"./{file.name}" if file.name.startswith("-") else file.name
    cause = (
        "only Nsight Systems can read its own reports. In that folder, run "
        f"`nsys export --type sqlite {shlex.quote(name)}`, and ingest the {EXPORT_SUFFIX} file"
    )
    raise BadInput("report", None, cause)


@once_per_folder
def _exports(folder: Path) -> set[str]:
    """The names of the exports in a folder, without any suffix of compression."""
    files = folder.glob(f"*{EXPORT_SUFFIX}*")
    return {file.name if file.suffix == EXPORT_SUFFIX else file.stem for file in files}
