"""Compiler and GPU profiles as Parquet tables, queried with DuckDB and Polars.

What is named here is public. docs/using.md says what else is.
"""

from arrowprof.api import Lake
from arrowprof.errors import ArrowprofError, LakeError, MetricsRefused, QueryError, UsageError
from arrowprof.findings import Finding
from arrowprof.ingest.summary import IngestSummary
from arrowprof.outcomes import Checkup, Compaction, Relabelled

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
