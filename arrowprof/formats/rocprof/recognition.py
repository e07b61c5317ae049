"""Telling AMD's files by their content, and from their paths which of them belong together.

[pmc_N/][host/]NAME_counter_collection.csv    beside NAME_agent_info.csv
[pmc_N/][host/]NAME_kernel_trace.csv          and the other traces and statistics of that NAME
[pmc_N/][host/]NAME_results.json or .db       complete in themselves, but for a database's journal
workload/pmc_perf.csv, and single passes      beside sysinfo.csv
NAME.csv, NAME.db, NAME.stats.csv             rocprof v1's
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Candidate, Profile, Skip
from arrowprof.formats.rocprof import workloads
from arrowprof.formats.rocprof.csv import header, layouts
from arrowprof.formats.rocprof.names import TRACE_PARTS, parse_name
from arrowprof.formats.rocprof.workloads import ROOFS_FILE, SYSTEM_FILE
from arrowprof.io import sqlite

SIGNATURE_BYTES = 1024
MERGED_FILE = "pmc_perf.csv"
DISPATCH_TABLE = "rocpd_kernel_dispatch"
V1_TABLES = ("KERN", "OPS", "COPY", "HIP", "HSA", "rocTX")

_LEVEL_PASS = r"SQ_LEVEL_WAVES|SQ_IFETCH_LEVEL|SQ_INST_LEVEL_\w+|SQC_\w+_INFLIGHT_LEVEL"
_WORKLOAD_FILE = rf"((results_)?pmc_perf(_\d+|_\w+_ACCUM)?|{_LEVEL_PASS})\.csv"
FILE_NAMES = "|".join(
    (
        r".*counter_collection(_trace)?\.csv",
        rf".*_{TRACE_PARTS}\.csv",
        r".*pc_sampling_(host_trap|stochastic)\.csv|stats_ui_output_agent_\w+\.csv",
        r"\d+_results\.(db|json)",
        _WORKLOAD_FILE,
    )
)

_JSON_START = b'{"rocprofiler-sdk-tool":'
_RESULTS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"rocprofiler-sdk-tool"\s*:')
_V1_JSON = re.compile(rb'\s*\{\s*"traceEvents"\s*:\s*\[\s*\{\s*\}\s*,.*"sort_index"', re.DOTALL)
_RESULTS_FILE = re.compile(r"(.*_)results\.(db|json)")
_DATABASE_HELPER = re.compile(rf".*\.db(-shm|{'|'.join(sqlite.JOURNAL_SUFFIXES)})")
# As one pattern, with alternatives, these would take ten times as long to search for.
_HEADER_WORDS = [
    re.compile(word)
    for word in b"kernel.?name agent.?type ip.?blocks timestamp total.?duration vaddr".split()
]
_PART_ONWARD = re.compile(rf"(counter_collection|{TRACE_PARTS}).*", re.IGNORECASE)
_PASS_FOLDER = re.compile(r"(?:pmc|pass)_(\d{1,6})")
_PROCESS_ID = re.compile(r"^\d+(?=_)")
_FORMAT_ENDING = re.compile(r"_?(counter_collection.*|results\.(json|db).*)", re.IGNORECASE)


def is_results_json(head: bytes) -> bool:
    return bool(_RESULTS_JSON.match(head[:SIGNATURE_BYTES]))


def is_v1_json(head: bytes) -> bool:
    """A Chrome trace as only rocprof v1 starts one: with an empty event, then sorted sections."""
    return bool(_V1_JSON.match(head[:SIGNATURE_BYTES]))


def is_v1_database(file: Path) -> bool:
    query = f"""SELECT 1 FROM sqlite_master
                WHERE name IN {V1_TABLES} AND (sql LIKE '%BeginNs%' OR sql LIKE '%KernelName%')"""
    with suppress(BadInput, OSError), sqlite.open_database(file, "schema") as connection:
        return bool(connection.execute(query).fetchall())
    return False


def recognize(candidate: Candidate) -> Profile | Skip | None:
    file, head = candidate.file, candidate.head
    if is_results_json(head):
        return in_pass(file)
    if is_v1_json(head):
        if not candidate.named and is_v1_database(file.with_suffix(".db")):
            return Skip("rocprof's JSON traces, which repeat the database beside them")
        return in_execution(file)
    if head.startswith(sqlite.MAGIC):
        return _database(candidate) or (in_execution(file) if is_v1_database(file) else None)
    if _DATABASE_HELPER.fullmatch(file.name):
        return Skip("SQLite's journals, which go in as part of the database beside them")
    if _ends_in_signature(candidate):
        cause = "the file is cut short" if head else "the file is empty"
        raise BadInput("header", len(head), f"{cause}. Did the profiler die while writing it?")
    if skip := workloads.recognize_other(candidate):
        return skip
    text = b"" if b"\0" in head[:SIGNATURE_BYTES] else head.lower()
    if not any(word.search(text) for word in _HEADER_WORDS):
        return None
    if found := layouts.find_columns(head):
        profile = (_counter_file if found[1].is_of_counters else _trace_file)(candidate, found[1])
        return replace(profile, may_grow=True) if isinstance(profile, Profile) else profile
    if header.find_header(head, lambda names: header.is_agents(names) or header.is_system(names)):
        return Skip("agent and system files, which go in as part of the profile beside them")
    return None


def neighbours(file: Path) -> str | None:
    if file.suffix.lower() == ".csv":
        return rf".*agent_info\.csv|{SYSTEM_FILE}|{ROOFS_FILE}|{MERGED_FILE}"
    if file.suffix.lower() == ".db":
        return sqlite.journal_names(file)
    return None


def pass_number(file: Path) -> int:
    folder = _pass_folder(file)
    return int(folder.name.partition("_")[2]) if folder else 1


def in_pass(file: Path, sidecars: tuple[Path, ...] = ()) -> Profile:
    """A process's files have their path in common, less the pass, process id and file format."""
    if not (folder := _pass_folder(file)):
        return Profile(sidecars)
    place = folder.parent.resolve() / file.relative_to(folder)
    name = _FORMAT_ENDING.sub("", _PROCESS_ID.sub("PID", file.name))
    return Profile(sidecars, collection=place.with_name(name or "_"), slot=folder.name)


def in_execution(file: Path, sidecars: tuple[Path, ...] = ()) -> Profile:
    """For a file that holds a part of an execution. Its slot is EXECUTION/PART.

    A run has several executions if it has passes, and its timeline is made of the parts of one.
    """
    prefix, part = parse_name(file.name) or (file.stem, file.suffix.lower())
    if file.with_name(SYSTEM_FILE).is_file():
        return Profile(sidecars, collection=file.parent, slot=f"{prefix}/{part}")
    if not _pass_folder(file):
        return Profile(sidecars, collection=file.with_name(f"{prefix}_"), slot=f"/{part}")
    profile = in_pass(file.with_name(f"{prefix}_counter_collection.csv"), sidecars)
    return replace(profile, slot=f"{profile.slot}/{part}")


def _database(candidate: Candidate) -> Profile | None:
    """A damaged database is taken for rocpd on any sign, so that the reader says what is wrong."""
    file, table = candidate.file, DISPATCH_TABLE.encode()
    journal = sqlite.journal_of(file)
    if (tables := sqlite.table_names(file)) is not None:
        is_rocpd = DISPATCH_TABLE in tables
    else:
        has_rocpd_name = _RESULTS_FILE.fullmatch(file.name)
        is_rocpd = bool(has_rocpd_name) or b"rocpd_" in candidate.head or sqlite.has(file, table)
    if not (is_rocpd or (journal and sqlite.has(journal, table))):
        return None
    return replace(in_pass(file, (journal,) if journal else ()), journal=journal)


def _ends_in_signature(candidate: Candidate) -> bool:
    """Whether a results file was cut within its signature.

    Many tools write a `results.json`, so a JSON file needs another sign of rocprofv3.
    """
    file, head = candidate.file, candidate.head
    if not (name := _RESULTS_FILE.fullmatch(file.name)):
        return False
    if name[2] == "db":
        return sqlite.MAGIC.startswith(head)
    if not _JSON_START.startswith(re.sub(rb"\s", b"", head)):
        return False
    siblings = (file.with_name(name[1] + ending) for ending in ("agent_info.csv", "results.db"))
    return b'"rocp' in head or bool(_pass_folder(file)) or any(map(Path.is_file, siblings))


def _counter_file(candidate: Candidate, columns: header.Columns) -> Profile | Skip:
    file = candidate.file
    if columns.is_streamed:
        return Skip("streamed counter samples, which are not kept")
    if agents := _agent_file(file):
        return in_pass(file, agents) if _pass_folder(file) else in_execution(file, agents)
    is_timing = not (columns.counters or columns.is_long) and file.name != MERGED_FILE
    is_timing = is_timing and file.with_name(MERGED_FILE).is_file()
    if is_timing and not candidate.named:
        return Skip(f"their timestamps are in the {MERGED_FILE} beside them")
    if sidecars := workloads.sidecars(file):
        return Profile(sidecars, collection=file.parent)
    if is_timing or (re.fullmatch(_WORKLOAD_FILE, file.name) and not _pass_folder(file)):
        return Profile(collection=file.parent)
    return in_pass(file) if _pass_folder(file) else in_execution(file)


def _trace_file(candidate: Candidate, columns: header.Columns) -> Profile:
    file = candidate.file
    return in_execution(file, _agent_file(file) if "agent_id" in columns.fields else ())


def _agent_file(file: Path) -> tuple[Path, ...]:
    agents = file.with_name(_PART_ONWARD.sub("agent_info.csv", file.name))
    return (agents,) if agents != file and agents.is_file() else ()


def _pass_folder(file: Path) -> Path | None:
    return next((path for path in file.parents[:2] if _PASS_FOLDER.fullmatch(path.name)), None)
