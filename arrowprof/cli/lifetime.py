"""A command's process, from start to exit. However it fails, the user gets one line."""

import atexit
import ctypes
import errno
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from arrowprof.core import process
from arrowprof.core.errors import ArrowprofError, cause_of
from arrowprof.core.text import megabytes

DEBUG_VARIABLE = "ARROWPROF_DEBUG"
FAILED, INTERRUPTED = 1, 130

_LOADER_GAVE_UP = 127
_PR_SET_PDEATHSIG = 1  # From linux/prctl.h.


def run(command: Callable[[], object]) -> NoReturn:
    status = FAILED
    # The first to be registered runs last, when scratch folders and workers have been cleared.
    atexit.register(lambda: _leave(status))
    threading.excepthook = lambda hook: _report(hook.exc_value)
    sys.unraisablehook = lambda hook: _report(hook.exc_value)
    try:
        process.require_supported_platform()
        process.tune()
        if process.memory_limit():
            _continue_in_a_child()
        command()
        status = 0
    except SystemExit as exit:
        status = int(exit.code or 0)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BaseException as error:  # A panic in Polars is no Exception.
        _report(error)
    sys.exit(status)


def _leave(status: int) -> NoReturn:
    """Python would take 30 ms to free objects and unload libraries, which the kernel does too."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            status = status or FAILED
    os._exit(status)


def _report(error: BaseException | None) -> None:
    if error is None or isinstance(error, SystemExit | KeyboardInterrupt):
        return
    with suppress(OSError, MemoryError):
        if os.environ.get(DEBUG_VARIABLE):
            traceback.print_exception(error)
        print(f"error: {_in_one_line(error)}", file=sys.stderr)


def _in_one_line(error: BaseException) -> str:
    if isinstance(error, ArrowprofError):
        return str(error)
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return _out_of_memory()
    if isinstance(error, OSError):
        return f"{error.filename}: {cause_of(error)}" if error.filename else cause_of(error)
    if isinstance(error, UnicodeError):
        return f"a name or a query is not in UTF-8: {error}"
    # NumPy wraps a library that could not be mapped in a page of advice, which ends with the cause.
    lines = str(error).strip().splitlines() or [""]
    what = f"{type(error).__name__}: {lines[-1 if isinstance(error, ImportError) else 0]}"
    if process.memory_limit():  # Libraries then fail to load, and threads to start, in many ways.
        return f"{what.rstrip('.')}. This is probably {_out_of_memory()}"
    return f"unexpected {what.rstrip('.')}. Please report this; {DEBUG_VARIABLE}=1 shows more."


def _out_of_memory() -> str:
    if limit := process.memory_limit():
        return f"out of memory, under a limit of {megabytes(limit)}. Raise ulimit -v or -d."
    return "out of memory. Give --memory a size below what is free."


def _continue_in_a_child() -> None:
    """Native code aborts where it cannot allocate, so only another process can say what happened.

    The parent stays here until the child ends.
    """
    child = os.fork()
    if not child:
        if prctl := getattr(ctypes.CDLL(None), "prctl", None):
            prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        return
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: os.kill(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    crashes = (-signal.SIGABRT, -signal.SIGSEGV, -signal.SIGBUS, -signal.SIGILL, _LOADER_GAVE_UP)
    if status in crashes:
        raise ArrowprofError(f"the command crashed. This is probably {_out_of_memory()}")
    sys.exit(status if status >= 0 else 128 - status)
