"""Compiler and GPU profiles as Parquet tables, queried with DuckDB and Polars.

What is named here is public. docs/using.md says what else is.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from arrowprof.core.diagnostics import Finding
from arrowprof.core.errors import ArrowprofError, LakeError, MetricsRefused, QueryError, UsageError
from arrowprof.core.results import Checkup, Compaction, IngestSummary, Relabelled

if TYPE_CHECKING:
    from arrowprof.api import Lake
    from arrowprof.session import Session
else:
    _LAZY = {"Lake": "arrowprof.api", "Session": "arrowprof.session"}

    def __getattr__(name: str) -> type:
        # These load every format, and a command has better things to start before that.
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *_LAZY]


__all__ = [
    "ArrowprofError",
    "Checkup",
    "Compaction",
    "Finding",
    "IngestSummary",
    "Lake",
    "LakeError",
    "MetricsRefused",
    "QueryError",
    "Relabelled",
    "Session",
    "UsageError",
]
