"""The names that the ROCm runtime gives device profiles, and the logs that lie beside them.

Each drain writes `TARGET.HOST`, beside the process's own profile `HOST`. TARGET is `ARCH` or
`ARCH.N` for linked kernels, `ARCH.N` for a loaded module, and `ARCH.hsaN` for the closing sweep.
"""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from arrowprof.formats.base import HEAD_BYTES
from arrowprof.formats.llvm.signatures import RAW_MAGICS
from arrowprof.io.folders import once_per_folder

DEVICE_NAME = re.compile(
    r"((?:gfx[\w-]+|amdgpu)(?::\w+[+-])*)\.((?:(hsa)?(\d{1,9})\.)?(.+))", re.ASCII
)
_PROFILE_SUFFIXES = (".profraw", ".profdata", ".proftext")
LOG_MARK = "LLVM Profile Note: "


class DeviceFile(NamedTuple):
    arch: str
    is_sweep: bool
    number: int | None
    host_name: str


class Folder(NamedTuple):
    logs: tuple[Path, ...]
    device_files: dict[str, list[DeviceFile]]
    """By the name of the host's profile."""


def parse_name(file: Path) -> DeviceFile | None:
    if not (match := DEVICE_NAME.fullmatch(file.name)):
        return None
    arch, rest, sweep, number, host_name = match.groups()
    # Under a pattern such as %p.profraw, the number is the start of the host's name.
    if number is None or (not sweep and (host_name == "profraw" or (file.parent / rest).exists())):
        return DeviceFile(arch, False, None, rest)
    return DeviceFile(arch, bool(sweep), int(number), host_name)


def is_log(head: bytes) -> bool:
    # An instrumented executable has the mark too.
    return LOG_MARK.encode() in head and b"\0" not in head


@once_per_folder
def list_folder(folder: Path) -> Folder:
    logs, device_files = [], defaultdict(list)
    for file in sorted(folder.iterdir()):
        if (device_file := parse_name(file)) and _head(file, 8) in RAW_MAGICS:
            device_files[device_file.host_name].append(device_file)
        elif file.suffix not in _PROFILE_SUFFIXES and is_log(_head(file, HEAD_BYTES)):
            logs.append(file)
    return Folder(tuple(logs), dict(device_files))


def _head(file: Path, size: int) -> bytes:
    # A neighbour that cannot be read is reported when its own turn comes.
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(size)
    return b""
