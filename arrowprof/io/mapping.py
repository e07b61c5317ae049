"""Mapping files that their producer may truncate meanwhile.

To touch a page that a file no longer has raises SIGBUS, which would end the process and with it the
work on every other file. So while any map is alive, a handler puts zeros in place of the maps of
files that have changed, and notes that what was read of them is worthless.
"""

import ctypes
import mmap
import os
import signal
import threading
import weakref
from functools import cache
from typing import NamedTuple

import numpy as np

from arrowprof.io.gather import Bytes

_MAP_FIXED = 0x10  # In sys/mman.h of Linux and macOS alike.
_SIGACTION_BYTES = 256  # Room for any platform's struct sigaction, which is only handed back.


class _Map(NamedTuple):
    descriptor: int
    size: int
    changed_ns: int
    lost: threading.Event


_maps: dict[int, _Map] = {}
"""By address."""
_lock = threading.RLock()
_earlier_action = ctypes.create_string_buffer(_SIGACTION_BYTES)


def map_file(descriptor: int, size: int, lost: threading.Event) -> Bytes:
    """The first `size` bytes. `lost` is set if some of them were gone when they were wanted."""
    own = os.dup(descriptor)
    try:
        mapped = mmap.mmap(own, size, access=mmap.ACCESS_READ)
    except BaseException:
        os.close(own)
        raise
    data = np.frombuffer(mapped, np.uint8)
    address = data.ctypes.data
    with _lock:
        if not _maps:
            _libc().sigaction(signal.SIGBUS, None, _earlier_action)
            _libc().signal(signal.SIGBUS, _on_bus_error)
        _maps[address] = entry = _Map(own, size, os.fstat(own).st_ctime_ns, lost)
    weakref.finalize(mapped, _forget, address, entry)
    return data


def _forget(address: int, entry: _Map) -> None:
    with _lock:
        if _maps.get(address) is entry:  # A later map may have been given its address.
            del _maps[address]
        os.close(entry.descriptor)
        if not _maps:
            _restore_handler()


@ctypes.CFUNCTYPE(None, ctypes.c_int)  # type: ignore[untyped-decorator]
def _on_bus_error(_: int) -> None:
    """Runs on the thread that faulted, which then repeats its access."""
    maps = _maps.copy()
    changed = {address: entry for address, entry in maps.items() if _has_changed(entry)}
    if not changed:  # The fault is not ours, and takes its usual course.
        _restore_handler()
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANON | _MAP_FIXED
    for address, entry in changed.items():
        entry.lost.set()
        if _libc().mmap(address, entry.size, mmap.PROT_READ, flags, -1, 0) != address:
            _restore_handler()


def _has_changed(entry: _Map) -> bool:
    try:
        status = os.fstat(entry.descriptor)
    except OSError:  # As on NFS, when another machine has deleted it.
        return True
    return status.st_size < entry.size or status.st_ctime_ns != entry.changed_ns


def _restore_handler() -> None:
    _libc().sigaction(signal.SIGBUS, _earlier_action, None)


@cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_void_p
    libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
    return libc
