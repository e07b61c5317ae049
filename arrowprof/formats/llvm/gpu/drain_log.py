"""What the runtime prints under LLVM_PROFILE_VERBOSE=1, and which file each drain went to.

The log has the bounds of every drain but names neither its file nor its process. So the drains are
tied to files by their order, and only when they account for every file of the process.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from arrowprof.formats.llvm.gpu.files import LOG_MARK, DeviceFile, Folder

Route = Literal["linked", "module", "sweep"]

_POINTER = r"(0x[0-9a-fA-F]{1,16}|[0-9a-fA-F]{16}|\(nil\))"
_PATTERN = re.compile(r'Set profile file path to "(.*)" via')
_NEW_PATTERN = re.compile(r'Override old profile path .* to "(.*)" via')
_LINKED = re.compile(r"Collecting static profile data from device \d+ \((.*)\)")
_BOUNDS = re.compile(
    rf"Section pointers: Cnts=\[{_POINTER},\S+\s+Data=\[{_POINTER},\S+\s+Names=\[{_POINTER},"
)
_SIZES = re.compile(
    r"Copied device sections: Counters=(\d{1,20}), Data=(\d{1,20}), Names=(\d{1,20})"
)
_SPECIFIER = re.compile(r"(%\d*m|%[a-z])")
_EXPANSIONS = {"p": r"\d+", "m": r"\d+_\d+", "c": ""}


class AmbiguousLog(Exception):
    """The log does not say beyond doubt which drain a file is; the message says why."""


class Drain(NamedTuple):
    route: Route
    arch: str | None
    """Known for linked kernels only."""
    module_load: int
    """0 for code that stays loaded."""
    order: int
    bounds: tuple[int, ...]
    """The addresses of the counters, the records and the names."""
    sizes: tuple[int, ...]
    """The sizes of those three sections as copied, and so as in the file."""


@dataclass
class Process:
    pattern: str
    drains: list[Drain] = field(default_factory=list)
    is_garbled: bool = False

    def could_write(self, host_name: str) -> bool:
        parts = _SPECIFIER.split(re.split(r"[/\\]", self.pattern)[-1])
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = (_EXPANSIONS.get(specifier[-1], ".*") for specifier in parts[1::2])
        return re.fullmatch("".join(parts), host_name) is not None


def find_drain(file: DeviceFile, folder: Folder, logs: Sequence[Path]) -> Drain:
    logged = (process for log in logs for process in _read_log(log, log.stat().st_mtime_ns))
    processes = [
        process for process in logged if process.drains and process.could_write(file.host_name)
    ]
    if not processes:
        raise AmbiguousLog(f"it has no drain by a process that wrote {file.host_name}")
    first = processes[0]
    if any(process.is_garbled for process in processes):
        raise AmbiguousLog("lines of a drain are missing, or mixed with those of another process")
    if any(process != first for process in processes):
        raise AmbiguousLog("it has several processes, and does not say which wrote which file")
    hosts = sum(map(first.could_write, folder.device_files))
    if hosts != len(processes):
        raise AmbiguousLog(
            f"it has the drains of {len(processes)} processes, and the folder of {hosts}"
        )
    return _pair_up(first.drains, folder.device_files.get(file.host_name, [file]))[file]


def _pair_up(drains: Sequence[Drain], files: Sequence[DeviceFile]) -> dict[DeviceFile, Drain]:
    series: dict[tuple[Route, str | None], list[Drain]] = defaultdict(list)
    for drain in drains:
        series[drain.route, drain.arch].append(drain)
    unnumbered = {file.arch for file in files if file.number is None}
    for arch in unnumbered:  # Each such drain overwrote the one before.
        series["linked", arch] = series["linked", arch][-1:]

    written: dict[tuple[Route, str | None], list[DeviceFile]] = defaultdict(list)
    for file in sorted(files, key=lambda file: file.number or 0):
        is_linked = file.number is None or (
            ("linked", file.arch) in series and file.arch not in unnumbered
        )
        if file.is_sweep:
            written["sweep", None].append(file)
        else:
            written[("linked", file.arch) if is_linked else ("module", None)].append(file)
    if any(len(series[key]) != len(written[key]) for key in {*series, *written}):
        raise AmbiguousLog(
            f"its {len(drains)} drains do not match the process's {len(files)} files"
        )
    return {
        file: drain for key in series for file, drain in zip(written[key], series[key], strict=True)
    }


@lru_cache(maxsize=16)
def _read_log(log: Path, _modified_ns: int) -> list[Process]:
    with log.open(encoding="utf-8", errors="replace") as lines:
        # The program's own output may be mixed in, and a CI system may put a time before each line.
        return _parse(line.partition(LOG_MARK)[2] for line in lines if LOG_MARK in line)


def _parse(notes: Iterable[str]) -> list[Process]:
    processes = [Process("")]
    route: tuple[Route, str | None, int] | None = None
    bounds = sizes = None
    loads = 0
    for note in notes:
        process = processes[-1]
        if match := _PATTERN.match(note):
            processes.append(Process(match[1]))
            route, bounds, sizes, loads = None, None, None, 0
        elif match := _NEW_PATTERN.match(note):
            process.pattern = match[1]
        elif match := _LINKED.match(note):
            route = ("linked", match[1], 0)
        elif note.startswith("walking executable"):
            route = ("sweep", None, 0)
        elif note.startswith("Unregistering module"):
            loads += 1
            route = ("module", None, loads)
        elif match := _BOUNDS.match(note):
            process.is_garbled |= sizes is not None
            bounds = tuple(0 if text == "(nil)" else int(text, 16) for text in match.groups())
        elif match := _SIZES.match(note):
            sizes = tuple(map(int, match.groups()))
        elif note.startswith("Successfully wrote device profile"):
            if route and bounds and sizes:
                process.drains.append(Drain(*route, len(process.drains), bounds, sizes))
            else:
                process.is_garbled = True
            bounds = sizes = None
    return processes
