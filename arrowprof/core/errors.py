"""Errors that are the user's to act on. The command line prints them without a traceback."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

GATE_FAILED = 3
"""The exit status when a threshold that the user set is passed."""


class ArrowprofError(Exception):
    """The request cannot be met; the message says why."""

    exit_status = 1


class UsageError(ArrowprofError):
    """An argument is wrong, whatever the data."""

    exit_status = 2


class LakeError(ArrowprofError):
    """The lake is missing, damaged, too new or cannot be written."""


class QueryError(ArrowprofError):
    """A query failed, or its answer would not be sound."""


class MetricsRefused(QueryError):
    """Some metrics cannot be given, for these `reasons`. `rows` has the others."""

    def __init__(self, reasons: list[str], rows: pl.DataFrame) -> None:
        super().__init__(reasons, rows)
        self.reasons, self.rows = reasons, rows

    def __str__(self) -> str:
        return "\n".join(self.reasons)


class BadInput(ArrowprofError):
    """A profile cannot be read. Ingest adds the path, and goes on with the other files."""

    def __init__(self, section: str, byte_offset: int | None, cause: str) -> None:
        self.section = section
        self.byte_offset = None if byte_offset is None else int(byte_offset)
        self.cause = cause
        super().__init__(section, self.byte_offset, cause)

    def __str__(self) -> str:
        place = "" if self.byte_offset is None else f" at offset {self.byte_offset:#x}"
        return f"{self.section}{place}: {self.cause}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to end a message about an unknown name; empty when nothing is near."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    near = [by_lower_case[match] for match in get_close_matches(name.lower(), by_lower_case)]
    return f" Did you mean {' or '.join(near)}?" if near else ""


def choices_hint(name: str, known: Collection[str]) -> str:
    """`did_you_mean`, or else the choices."""
    return did_you_mean(name, known) or f" There are: {', '.join(known) or 'none'}."


def missing_extra(feature: str, extra: str) -> ArrowprofError:
    return ArrowprofError(
        f"{feature} needs the {extra} extra: run `pip install '.[{extra}]'` in arrowprof's folder."
    )


def cause_of(error: OSError) -> str:
    """What went wrong, without the error number or the path."""
    return error.strerror or str(error)
