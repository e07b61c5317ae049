"""Settings for a process that is arrowprof's alone: a command, or a worker. Never a caller's."""

import ctypes
import gc
import os

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def tune() -> None:
    # NumPy would start a BLAS thread per core, here and in every worker, and nothing needs one.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps freed blocks per thread, so that a long ingest creeps upward.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # glibc would hand each batch's memory back to the kernel, which then clears it for the next.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)
        mallopt(_M_TOP_PAD, 64 * 2**20)  # Each growth of a heap holds up the other threads.
    # Imports and waiting rows make most of our objects, and none of them is garbage.
    gc.set_threshold(100_000)
