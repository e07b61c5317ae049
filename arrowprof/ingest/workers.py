"""Where tasks run: on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from arrowprof.core import limits
from arrowprof.core.errors import ArrowprofError, missing_extra
from arrowprof.ingest import worker_process
from arrowprof.ingest.fetch import Scratch
from arrowprof.ingest.identify import Contents, IdentifyTask
from arrowprof.io.scratch import ScratchFolder
from arrowprof.lake.engine import Allowance
from arrowprof.lake.store.base import QUIET_WAIT_SECONDS

log = logging.getLogger(__name__)

T = TypeVar("T")
Task = Callable[[Scratch], T]

ATTEMPTS = 3
CONNECT_SECONDS = 15
EXPECTED_WORKERS = 8
"""How many workers the work is divided for, on a cluster that has none yet."""
MANY_FILES = 3000
"""Identifying this many is mostly Python, in which threads only get in each other's way."""
_KEEPS_DYING = (
    "a task's worker died again and again, perhaps for lack of memory. "
    "What was committed stays; run the ingest again with fewer workers."
)


def worker_count(jobs: int | None, allowed: Allowance) -> int:
    """As many as were asked for, or else as there are cores and memory for. --memory caps both."""
    jobs = jobs or limits.jobs()
    if jobs and not limits.memory():
        return jobs
    wanted = jobs or min(limits.cores(), allowed.threads)
    return max(1, min(wanted, allowed.memory_bytes // limits.WORKER_BYTES))


class Workers(ABC):
    """Both methods give the tasks' results in order. A task may be run more than once."""

    count: int
    spread: Callable[[Sequence[Task[Any]]], Iterator[Any]] | None = None
    """Runs tasks on other machines, if there are any."""

    @abstractmethod
    def rest(self) -> None:
        """Give back the memory that workers hold on this machine."""

    def would_run_here(self, tasks: int) -> bool:
        """Whether `convert` would run so many tasks in the command's own process."""
        return False

    @abstractmethod
    def identify(
        self, tasks: Sequence[IdentifyTask], scratch: Scratch
    ) -> Iterator[list[Contents]]: ...

    @abstractmethod
    def convert(self, tasks: Sequence[Task[T]], scratch: Scratch) -> Iterator[T]: ...


@contextmanager
def start_workers(jobs: int, scheduler: str | None) -> Iterator[Workers]:
    if scheduler is None:
        with closing(_Cores(jobs)) as cores:
            yield cores
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("--scheduler", "dask") from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ArrowprofError(f"cannot reach the Dask scheduler {scheduler}: {error}") from error
    with client:
        yield _Cluster(client)


@contextmanager
def new_scratch() -> Iterator[Scratch]:
    with ScratchFolder() as folder:
        yield Scratch(folder)


class _Cores(Workers):
    """Processes are started when first needed, and kept for later tasks."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: Any = None
        self._pool_size = 0
        self._folder = ScratchFolder()

    def identify(self, tasks: Sequence[IdentifyTask], scratch: Scratch) -> Iterator[list[Contents]]:
        files = sum(len(task.inputs) for task in tasks)
        if files >= MANY_FILES or self.would_run_here(len(tasks)):
            yield from self.convert(tasks, scratch)
            return
        # Hashing, inflating and downloading all let other threads run, so threads will do.
        pool = ThreadPoolExecutor(self.count)
        try:
            with _reporting_no_start():
                results = pool.map(lambda task: task(scratch), tasks)
            yield from results
        finally:
            pool.shutdown(cancel_futures=True)

    def convert(self, tasks: Sequence[Task[T]], scratch: Scratch) -> Iterator[T]:
        if self.would_run_here(len(tasks)):
            return (task(scratch) for task in tasks)
        return self._in_processes(deque(tasks), scratch.root)

    def would_run_here(self, tasks: int) -> bool:
        return self.count == 1 or tasks <= 1

    def close(self) -> None:
        self.rest()
        self._folder.close()

    def rest(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = None

    def _in_processes(self, tasks: deque[Task[T]], scratch: Path) -> Iterator[T]:
        from loky import BrokenProcessPool

        if self._pool_size < min(self.count, len(tasks)):
            self.rest()
            self._pool_size = min(self.count, len(tasks))
        deaths = 0
        while tasks:
            try:
                for future in self._submit(tasks, scratch):
                    yield future.result()
                    tasks.popleft()
                    deaths = 0
            except BrokenProcessPool as error:
                deaths += 1
                if deaths == ATTEMPTS:
                    raise ArrowprofError(_KEEPS_DYING + self._last_words()) from error
            finally:
                if tasks:
                    self.rest()

    def _submit(self, tasks: Iterable[Task[T]], scratch: Path) -> list[Future[T]]:
        # Unlike multiprocessing, loky does not import the caller's script again in each worker.
        from loky import ProcessPoolExecutor

        with _reporting_no_start(), _ctrl_c_deferred():
            _start_quiet_tracker()
            self._pool = self._pool or ProcessPoolExecutor(
                self._pool_size,
                initializer=worker_process.serve,
                initargs=(os.getpid(), self._folder.path, self._pool_size),
            )
            return [self._pool.submit(_run_in, scratch, task) for task in tasks]

    def _last_words(self) -> str:
        with suppress(OSError, IndexError):
            text = (self._folder.path / worker_process.LOG).read_text(errors="replace")
            return f" A worker said: {text.strip().splitlines()[-1].strip()}"
        return ""


class _Cluster(Workers):
    """Each task brings its inputs to a scratch folder of its own, on its worker."""

    def __init__(self, client: Any) -> None:
        self._client, self.spread = client, self._run
        # An adaptive cluster starts empty, and grows only as far as it has tasks.
        self.count = self._threads() or EXPECTED_WORKERS

    def convert(self, tasks: Sequence[Task[T]], scratch: Scratch) -> Iterator[T]:
        return self._run(tasks)

    identify = convert

    def _run(self, tasks: Sequence[Task[T]]) -> Iterator[T]:
        from distributed import KilledWorker

        futures = [self._client.submit(_run_alone, task, pure=False) for task in tasks]
        try:
            for future in futures:
                self._wait_for(future)
                yield future.result()
                future.release()  # Or Dask would run it again when its worker is lost.
            self.count = max(self.count, self._threads())
        except KilledWorker as error:
            raise ArrowprofError(_KEEPS_DYING) from error
        except (CancelledError, OSError) as error:
            raise ArrowprofError(f"the Dask cluster failed: {error!r}") from error

    def rest(self) -> None:
        """A cluster's workers hold none of this machine's memory."""

    def _wait_for(self, future: Any) -> None:
        while not future.done():
            try:
                future.exception(timeout=QUIET_WAIT_SECONDS)
            except TimeoutError:
                if not self._threads():
                    log.info("Waiting for the Dask cluster, which has no workers.")
                    return

    def _threads(self) -> int:
        return sum(self._client.nthreads().values())


@contextmanager
def _reporting_no_start() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor:
        raise
    except (OSError, RuntimeError) as error:  # A thread that cannot start is a RuntimeError.
        raise ArrowprofError(
            f"cannot start a worker: {error}. Is there a limit on memory or processes? "
            "What was committed stays; run the ingest again with --jobs 1."
        ) from error


def _start_quiet_tracker() -> None:
    """loky's resource tracker removes a killed command's semaphores, and would warn of each."""
    from loky.backend import resource_tracker

    sys.warnoptions.append("ignore:resource_tracker")  # The tracker inherits our options.
    try:
        resource_tracker.ensure_running()
    finally:
        sys.warnoptions.pop()


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """A pool that is half started cannot be shut down, and a worker would print a traceback."""
    from multiprocessing import resource_tracker

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    resource_tracker.ensure_running()  # Left to the first worker's start, this undoes the mask.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # Workers inherit it.
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if pressed:
        signal.raise_signal(signal.SIGINT)


_scratch_at = lru_cache(maxsize=1)(Scratch)
"""The tasks of a process share one `Scratch`, which remembers what has been fetched."""


def _run_in(scratch: Path, task: Task[T]) -> T:
    return task(_scratch_at(scratch))


def _run_alone(task: Task[T]) -> T:
    with new_scratch() as scratch:
        return task(scratch)
