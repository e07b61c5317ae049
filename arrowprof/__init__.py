"""Compiler and GPU profiles as Parquet tables, queried with DuckDB and Polars.

What is named here is public. docs/using.md says what else is.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from arrowprof.api import Lake
from arrowprof.errors import ArrowprofError, LakeError, MetricsRefused, QueryError, UsageError
from arrowprof.findings import Finding
from arrowprof.ingest.summary import IngestSummary

if TYPE_CHECKING:
    from arrowprof.curation import Relabelled
    from arrowprof.lake.upkeep import Checkup, Compaction
else:
    # These modules import DuckDB and Arrow, which `--help` does without.
    _LATE = {"Checkup": "lake.upkeep", "Compaction": "lake.upkeep", "Relabelled": "curation"}

    def __getattr__(name):
        if name not in _LATE:
            raise AttributeError(f"module 'arrowprof' has no attribute {name!r}")
        return getattr(import_module(f"arrowprof.{_LATE[name]}"), name)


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
    "UsageError",
]
