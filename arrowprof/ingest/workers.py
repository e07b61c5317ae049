"""Running conversion tasks side by side."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence

from arrowprof.errors import ArrowprofError
from arrowprof.ingest.convert import Result, Task

ATTEMPTS = 3


def default_jobs() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(tasks: Sequence[Task], jobs: int) -> Iterator[Result]:
    """Their results, in order."""
    if jobs == 1 or len(tasks) <= 1:
        return (task() for task in tasks)
    return _run_in_processes(deque(tasks), min(jobs, len(tasks)))


def _run_in_processes(tasks: deque[Task], jobs: int) -> Iterator[Result]:
    # Unlike multiprocessing, loky does not import the caller's script again in each worker.
    import loky

    deaths = 0
    while tasks:
        pool = loky.ProcessPoolExecutor(jobs, initializer=_serve, initargs=(os.getpid(),))
        try:
            for future in [pool.submit(task) for task in tasks]:
                yield future.result()
                tasks.popleft()
                deaths = 0
        except loky.BrokenProcessPool as error:
            deaths += 1
            if deaths == ATTEMPTS:
                first = next(iter(tasks[0].sources.values())).input.path
                raise ArrowprofError(
                    f"a worker died {ATTEMPTS} times at or after {first}, perhaps for lack of "
                    "memory. What was committed stays; try again with fewer --jobs."
                ) from error
        finally:
            pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
