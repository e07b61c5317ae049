"""The process: where it can run, what it may use, and settings for one that is arrowprof's own."""

import ctypes
import gc
import os
import sys

from arrowprof.core import limits
from arrowprof.core.errors import ArrowprofError

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8
_WITHOUT_FILE_LOCKS = ("win32", "emscripten", "wasi")
_BYTES_PER_THREAD = 2**29
"""Under a memory limit. Each library has a pool, and each thread a stack and buffers."""


class _WithoutPandas:
    """Where pandas is installed, pyarrow imports it to rule out its types, which takes 0.25 s."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def require_supported_platform() -> None:
    if os.name != "posix" or sys.platform in _WITHOUT_FILE_LOCKS:
        raise ArrowprofError(
            f"arrowprof runs on Linux and macOS, and this is {sys.platform}. On Windows, use WSL."
        )


def memory_limit() -> int | None:
    """What `ulimit -v` or `ulimit -d` allows. Both count what is reserved, used or not."""
    import resource

    soft = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((limit for limit in soft if limit != resource.RLIM_INFINITY), default=None)


def threads_within(limit: int) -> int:
    return max(1, min(limits.cores(), limit // _BYTES_PER_THREAD))


def tune() -> None:
    """Set up the process of a command or a worker. A library caller's is left as it is."""
    # NumPy would start a BLAS thread per core, here and in every worker, and nothing needs one.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps freed blocks per thread, so that a long ingest creeps upward.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    sys.meta_path.insert(0, _WithoutPandas())
    if limit := memory_limit():
        _reserve_little(limit)
    else:
        keep_freed_memory()
    # Imports and waiting rows make most of our objects, and none of them is garbage.
    gc.set_threshold(100_000)


def keep_freed_memory() -> None:
    """glibc would hand each batch's memory back to the kernel, which clears it for the next."""
    _mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
    _mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)
    _mallopt(_M_TOP_PAD, 64 * 2**20)  # Each growth of a heap holds up the other threads.


def release_memory() -> None:
    """Between two stages, hand back what glibc keeps for reuse. DuckDB has its own allocator."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)


def _reserve_little(limit: int) -> None:
    threads = threads_within(limit)
    _mallopt(_M_ARENA_MAX, threads)  # Each arena but the first reserves 64 MiB.
    for pool in limits.POOL_VARIABLES:
        os.environ.setdefault(pool, str(threads))


def _mallopt(parameter: int, value: int) -> None:
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(parameter, value)
