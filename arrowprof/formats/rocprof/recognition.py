"""Telling AMD's files by their content, and from their paths which of them belong together.

[pmc_N/][host/]NAME_counter_collection.csv    beside NAME_agent_info.csv
[pmc_N/][host/]NAME_results.json or .db       complete in themselves
workload/pmc_perf.csv, and single passes      beside sysinfo.csv
"""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from arrowprof.formats.base import Candidate, Profile, Skip
from arrowprof.formats.rocprof.csv import header

SIGNATURE_BYTES = 1024
SYSTEM_FILE = "sysinfo.csv"
MERGED_FILE = "pmc_perf.csv"

_RESULTS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"rocprofiler-sdk-tool"\s*:')
_HEADER_WORDS = re.compile(rb"kernel.?name|agent.?type|ip.?blocks")
_COUNTER_FILE = re.compile(r"counter_collection.*", re.IGNORECASE)
_PASS_FOLDER = re.compile(r"(?:pmc|pass)_(\d{1,6})")
_PROCESS_ID = re.compile(r"^\d+(?=_)")
_FORMAT_ENDING = re.compile(r"_?(counter_collection.*|results\.(json|db).*)", re.IGNORECASE)


def is_sqlite(head: bytes) -> bool:
    return head.startswith(b"SQLite format 3\0")


def is_results_json(head: bytes) -> bool:
    return bool(_RESULTS_JSON.match(head[:SIGNATURE_BYTES]))


def open_database(file: Path) -> closing[sqlite3.Connection]:
    """Immutable, so that SQLite leaves no lock or journal in the user's archive."""
    return closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro&immutable=1", uri=True))


def recognize(candidate: Candidate) -> Profile | Skip | None:
    file, head = candidate.file, candidate.head
    if is_results_json(head) or (is_sqlite(head) and _is_rocpd(candidate)):
        return in_pass(file)
    if b"\0" in head[:SIGNATURE_BYTES] or not _HEADER_WORDS.search(head.lower()):
        return None
    if found := header.find_header(head, header.is_counters):
        profile = _counter_file(candidate, header.classify(found.names))
        return replace(profile, may_grow=True) if isinstance(profile, Profile) else profile
    if header.find_header(head, lambda names: header.is_agents(names) or header.is_system(names)):
        return Skip("agent and system files, which go in as part of the counter file beside them")
    return None


def neighbours(file: Path) -> str | None:
    is_csv = file.suffix.lower() == ".csv"
    return rf".*agent_info\.csv|{SYSTEM_FILE}|{MERGED_FILE}" if is_csv else None


def pass_number(file: Path) -> int:
    folder = _pass_folder(file)
    return int(folder.name.partition("_")[2]) if folder else 1


def _is_rocpd(candidate: Candidate) -> bool:
    query = "SELECT 1 FROM sqlite_master WHERE name = 'rocpd_kernel_dispatch'"
    try:
        with open_database(candidate.file) as database:
            return bool(database.execute(query).fetchall())
    except (sqlite3.Error, UnicodeDecodeError):
        return b"rocpd_" in candidate.head  # Damaged: the reader will say how.


def _counter_file(candidate: Candidate, columns: header.Columns) -> Profile | Skip:
    file = candidate.file
    agents = file.with_name(_COUNTER_FILE.sub("agent_info.csv", file.name))
    if agents != file and agents.is_file():
        return in_pass(file, (agents,))
    if not (system := file.with_name(SYSTEM_FILE)).is_file():
        return in_pass(file)
    has_counters = columns.counters or columns.is_long
    if not (has_counters or candidate.named) and file.with_name(MERGED_FILE).is_file():
        return Skip(f"their timestamps are in the {MERGED_FILE} beside them")
    return Profile((system,), collection=file.parent)


def _pass_folder(file: Path) -> Path | None:
    return next((it for it in file.parents[:2] if _PASS_FOLDER.fullmatch(it.name)), None)


def in_pass(file: Path, sidecars: tuple[Path, ...] = ()) -> Profile:
    """A process's files have their path in common, less the pass, process id and file format."""
    if not (folder := _pass_folder(file)):
        return Profile(sidecars)
    place = folder.parent.resolve() / file.relative_to(folder)
    name = _FORMAT_ENDING.sub("", _PROCESS_ID.sub("PID", file.name))
    return Profile(sidecars, collection=place.with_name(name or "_"), slot=folder.name)
