"""Telling AMD's files by their content, and from their paths which of them belong together.

[pmc_N/][host/]NAME_counter_collection.csv    beside NAME_agent_info.csv
[pmc_N/][host/]NAME_results.json or .db       complete in themselves
workload/pmc_perf.csv, and single passes      beside sysinfo.csv
"""

import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from arrowprof.formats.base import Candidate, Profile, Skip
from arrowprof.formats.rocprof.csv import header
from arrowprof.io.folders import once_per_folder

SIGNATURE_BYTES = 1024
SYSTEM_FILE = "sysinfo.csv"
MERGED_FILE = "pmc_perf.csv"

_RESULTS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"rocprofiler-sdk-tool"\s*:')
_HEADER_WORDS = re.compile(rb"kernel.?name|agent.?type|ip.?blocks")
_COUNTER_FILE = re.compile(r"counter_collection.*", re.IGNORECASE)
_PASS_FOLDER = re.compile(r"(?:pmc|pass)_(\d{1,6})")
_NAMED_BY_PROCESS = re.compile(r"(\d+)(_.*)")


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
        return Profile(collection=_passes(file))
    if b"\0" in head[:SIGNATURE_BYTES] or not _HEADER_WORDS.search(head.lower()):
        return None
    if found := header.find_header(head, header.is_counters):
        return _counter_file(candidate, header.classify(found.names))
    if header.find_header(head, lambda names: header.is_agents(names) or header.is_system(names)):
        return Skip("agent and system files, which go in as part of the counter file beside them")
    return None


def neighbours(file: Path) -> str | None:
    """The sidecars, and in a pass the other ranks, by whose order this one is paired."""
    names = [r".*agent_info\.csv", SYSTEM_FILE, MERGED_FILE] * (file.suffix.lower() == ".csv")
    if _pass_folder(file) and (numbered := _NAMED_BY_PROCESS.fullmatch(file.name)):
        names.append(r"\d+" + re.escape(numbered[2]))
    return "|".join(names) or None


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
        return Profile((agents,), _passes(file))
    if not (system := file.with_name(SYSTEM_FILE)).is_file():
        return Profile(collection=_passes(file))
    has_counters = columns.counters or columns.is_long
    if not (has_counters or candidate.named) and file.with_name(MERGED_FILE).is_file():
        return Skip(f"their timestamps are in the {MERGED_FILE} beside them")
    return Profile((system,), file.parent)


def _pass_folder(file: Path) -> Path | None:
    return next((it for it in file.parents[:2] if _PASS_FOLDER.fullmatch(it.name)), None)


def _passes(file: Path) -> Path | None:
    """What a process's files have in common over the passes: their path, less pass and process id.

    Each pass is a new process, so ranks that are named by process id are paired by their order.
    """
    if not (folder := _pass_folder(file)):
        return None
    place = folder.parent.resolve() / file.relative_to(folder)
    if numbered := _NAMED_BY_PROCESS.fullmatch(file.name):
        return place.with_name(f"process-{_ranks(file.parent).get(file.name, 0)}{numbered[2]}")
    return place


@once_per_folder
def _ranks(folder: Path) -> dict[str, int]:
    """For each name, its place among those that differ from it only in the process id."""
    alike = defaultdict(list)
    for file in folder.iterdir():
        if numbered := _NAMED_BY_PROCESS.fullmatch(file.name):
            alike[numbered[2]].append((int(numbered[1]), file.name))
    return {name: rank for names in alike.values() for rank, (_, name) in enumerate(sorted(names))}
