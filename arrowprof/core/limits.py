"""What `--jobs` and `--memory` allow. The environment carries both, to libraries and workers."""

import os
import re

from arrowprof.core.errors import UsageError

JOBS_VARIABLE, MEMORY_VARIABLE = "ARROWPROF_JOBS", "ARROWPROF_MEMORY"
POOL_VARIABLES = ("OMP_NUM_THREADS", "POLARS_MAX_THREADS")
"""Arrow and Polars read these as they load."""
PROCESS_BYTES = 250 * 10**6
"""What a process takes beside its queries: the libraries, and batches on their way."""
WORKER_BYTES = 600 * 10**6
"""The least that is set aside for each worker of an ingest."""
LEAST_BYTES = 400 * 10**6

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([MGT])(i?)B?", re.IGNORECASE)


def jobs() -> int | None:
    if not (text := os.environ.get(JOBS_VARIABLE)):
        return None
    if not (text.isdecimal() and int(text)):
        raise UsageError(f"{JOBS_VARIABLE} takes a number from 1 up, and not {text!r}")
    return int(text)


def memory() -> int | None:
    """In bytes."""
    text = os.environ.get(MEMORY_VARIABLE)
    return parse_memory(text) if text else None


def parse_memory(text: str) -> int:
    if parts := _SIZE.fullmatch(text.strip()):
        power = "MGT".index(parts[2].upper()) + 2
        if (size := int(float(parts[1]) * (1024 if parts[3] else 1000) ** power)) >= LEAST_BYTES:
            return size
    raise UsageError(f"--memory takes a size from 400MB up, such as 2GB, and not {text!r}")


def share_among(workers: int) -> dict[str, str]:
    """The variables that keep each of so many workers to its part of the limits."""
    variables: dict[str, str] = {}
    if threads := jobs():
        variables |= dict.fromkeys((JOBS_VARIABLE, *POOL_VARIABLES), str(threads // workers or 1))
    if size := memory():
        share = max(WORKER_BYTES, (size - PROCESS_BYTES) // workers)
        variables[MEMORY_VARIABLE] = f"{share // 10**6}MB"
    return variables


def cores() -> int:
    """How many cores this process may run on. A container's quota may allow less."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
