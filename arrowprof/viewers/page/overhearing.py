"""What an analysis says while the page runs it belongs on the page, beside its figures."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def overheard_warnings() -> Iterator[list[str]]:
    """The list fills with the warnings of `analysis`, none of whose messages is passed on."""
    warnings: list[str] = []

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warnings.append(record.getMessage())

    logger, listener = logging.getLogger("arrowprof.analysis"), Listener(logging.WARNING)
    logger.addHandler(listener)
    logger.propagate = False
    try:
        yield warnings
    finally:
        logger.propagate = True
        logger.removeHandler(listener)
