"""unitrace's kernel-properties files, which say where each kernel's code lies.

There is one per device and traced process, beside the raw file. A record has a line per field.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.formats.eu_stall import codes
from arrowprof.formats.eu_stall.generations import GROUP
from arrowprof.formats.eu_stall.tables import KERNEL_PROPERTIES
from arrowprof.io.folders import once_per_folder
from arrowprof.io.text import Line, numbered_lines

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink

_DEVICE, _PID = r"(?P<device>[0-9]{1,9})", r"(?P<pid>[0-9]{1,9})"
RAW_NAME = re.compile(rf"\.?{_DEVICE}\.(?P<group>\w+)\.{_PID}\.t")
PROPERTIES_NAME = re.compile(rf"\.?kprops[._]{_DEVICE}\.{_PID}\.txt", re.IGNORECASE)

_NUMBERS = ("base_address", "size_bytes")
_NUMBERS_SINCE_MID_2026 = ("base_address", "kernel_id", "module_id")
_DECIMAL = re.compile(r"[0-9]{1,20}")


def find_kernel_properties(raw: Path, device: str, pid: str) -> tuple[Path, ...]:
    """The files of a raw file's device.

    Their pids are the traced processes' and the raw file's is unitrace's, so these need not agree.
    But where several runs were copied into one folder, the pid is all that tells them apart.
    """
    raw_files, properties = _listing(raw.parent)
    is_only_run = len(raw_files[device]) <= 1
    names = (name[0] for name in properties[device] if is_only_run or name["pid"] == pid)
    return tuple(raw.parent / name for name in names)


_ByDevice = dict[str, list[re.Match[str]]]


@once_per_folder
def _listing(folder: Path) -> tuple[_ByDevice, _ByDevice]:
    raw_files: _ByDevice = defaultdict(list)
    properties: _ByDevice = defaultdict(list)
    for file in sorted(folder.iterdir()):
        if (name := RAW_NAME.fullmatch(file.name)) and name["group"] == GROUP:
            raw_files[name["device"]].append(name)
        elif name := PROPERTIES_NAME.fullmatch(file.name):
            properties[name["device"]].append(name)
    return raw_files, properties


def read_kernel_properties(files: Sequence[Path], sink: Sink) -> None:
    records = [record for file in files for record in _records(file, sink)]
    columns = {
        field.name: [record.get(field.name) for record in records]
        for field in KERNEL_PROPERTIES.fields
    }
    sink.write(KERNEL_PROPERTIES, columns | {"kernel_index": list(range(len(records)))})
    if not records:
        message = (
            "no kernel properties were found for it, so its samples are in no kernel. Give each "
            "run a folder with its .kprops.DEVICE.PID.txt files, and ingest again with --replace."
        )
        sink.diagnose(codes.NO_KERNEL_PROPERTIES, message)
    elif None in columns["size_bytes"]:
        message = (
            "this version of unitrace records no kernel sizes, so the samples cannot be placed in "
            "kernels. Its CSV output has them placed."
        )
        sink.diagnose(codes.NO_KERNEL_SIZES, message)


def _records(file: Path, sink: Sink) -> Iterator[dict[str, str | int]]:
    lines = list(numbered_lines(file.read_bytes(), file.name))
    # A kernel's name is never a number, so the fourth line tells how long a record is.
    is_recent = len(lines) > 3 and _DECIMAL.fullmatch(lines[3].text)
    fields = _NUMBERS_SINCE_MID_2026 if is_recent else _NUMBERS
    pid = int(file.stem.rpartition(".")[2])
    for first in range(0, len(lines), 1 + len(fields)):
        name, *numbers = lines[first : first + 1 + len(fields)]
        if len(numbers) < len(fields):
            message = f"{file.name} ends inside the record of {name.text}, which was left out"
            sink.diagnose(codes.CUT_KERNEL_PROPERTIES, message)
            return
        kernel = name.text.removeprefix('"').removesuffix('"')
        values = {field: _number(line, field) for field, line in zip(fields, numbers, strict=True)}
        yield {"kernel": kernel, "pid": pid, **values}
    if lines and not lines[-1].is_ended:
        sink.diagnose(codes.UNENDED_LINE, lines[-1].may_be_cut())


def _number(line: Line, field: str) -> int:
    if not _DECIMAL.fullmatch(line.text) or int(line.text) >= 2**64:
        raise line.error(f"{field} is {line.text[:40]!r}, not a decimal number of 64 bits")
    return int(line.text)
