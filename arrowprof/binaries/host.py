"""What this machine can tell of a recording that was made on it."""

from __future__ import annotations

import os
import platform
import re
import struct
from contextlib import suppress
from functools import cache
from pathlib import Path

from arrowprof.binaries.elf import Elf, build_id_in
from arrowprof.binaries.paths import DELETED, VDSO, module_name, padded
from arrowprof.binaries.sources import MappedFile, Recording
from arrowprof.core.errors import BadInput

KALLSYMS = Path("/proc/kallsyms")
SECOND_NS = 10**9
_FS_IOC_GETVERSION = 0x80087601
_VDSO_MAPPING = re.compile(r"^(\w+)-(\w+) .*\[vdso\]$", re.MULTILINE)


def build_id_cache() -> Path:
    """Where `perf record` keeps a copy of what it had samples in."""
    return Path(os.environ.get("PERF_BUILDID_DIR") or Path.home() / ".debug")


def is_running(kernel: MappedFile) -> bool:
    if kernel.build_id:
        return _has_build_id(Path("/sys/kernel/notes"), kernel.build_id)
    return _is_this_system(kernel.recording)


def is_loaded(module: MappedFile) -> bool:
    notes = Path("/sys/module", module_name(module.path), "notes/.note.gnu.build-id")
    return not module.build_id or _has_build_id(notes, module.build_id)


def vdso(file: MappedFile) -> Elf | None:
    """This process's own, if it is the one that was recorded."""
    if not ((own := _own_vdso()) and own.build_id):
        return None
    if file.build_id:
        return own if padded(own.build_id) == padded(file.build_id) else None
    return own if _is_this_system(file.recording) else None


def recorded_place(file: MappedFile) -> Path | None:
    return Path(file.path.removesuffix(DELETED)) if file.path.startswith("/") else None


def is_at_recorded_path(file: MappedFile, path: Path) -> bool:
    with suppress(OSError, ValueError):
        return (place := recorded_place(file)) is not None and place.samefile(path)
    return False


def is_same_inode(file: MappedFile, path: Path) -> bool:
    """Devices are not compared, as btrfs and overlayfs tell perf another than they tell stat."""
    if file.inode != path.stat().st_ino:
        return False
    # A new file often gets the number of the one that it replaces, but never its generation.
    return not file.inode_generation or _generation(path) in (None, file.inode_generation)


def is_as_recorded(file: MappedFile, elf: Elf) -> bool:
    """Whether a file that was not replaced is the very one that was mapped."""
    if elf is _own_vdso():
        return True
    return is_at_recorded_path(file, elf.path) and is_same_inode(file, elf.path)


def was_replaced(file: MappedFile, path: Path) -> bool:
    """Whether the file at the recorded path is evidently not the one that was mapped."""
    recording = file.recording
    if ended := recording.modified_ns:
        slack = 0 if ended % SECOND_NS else 2 * SECOND_NS  # Archives round times down.
        if path.stat().st_mtime_ns > ended + slack:
            return True
    is_from_here = recording.hostname in (None, platform.node())
    return bool(file.inode) and is_from_here and not is_same_inode(file, path)


def is_trusted(path: Path) -> bool:
    """Anyone can write to /tmp. Like perf, take only this user's files there, or root's."""
    with suppress(OSError, ValueError):
        return path.is_file() and (path.stat().st_uid in (0, os.geteuid()) or os.geteuid() == 0)
    return False


def _is_this_system(recording: Recording) -> bool:
    return (recording.hostname, recording.os_release) == (platform.node(), platform.release())


def _has_build_id(notes: Path, build_id: str) -> bool:
    with suppress(OSError, BadInput):
        return padded(build_id_in(notes.read_bytes()) or "") == padded(build_id)
    return False


def _generation(path: Path) -> int | None:
    with suppress(OSError, ImportError), path.open("rb") as file:
        from fcntl import ioctl

        return int(struct.unpack_from("I", ioctl(file, _FS_IOC_GETVERSION, bytes(8)))[0])
    return None


@cache
def _own_vdso() -> Elf | None:
    import ctypes

    with suppress(OSError, BadInput):
        if mapping := _VDSO_MAPPING.search(Path("/proc/self/maps").read_text(errors="replace")):
            start, end = (int(digits, 16) for digits in mapping.groups())
            return Elf(Path(VDSO), ctypes.string_at(start, end - start))
    return None
