"""Compiler and GPU profiles as Parquet tables, queried with DuckDB and Polars."""

from arrowprof.api import Lake
from arrowprof.errors import ArrowprofError, LakeError, QueryError, UsageError
from arrowprof.ingest.summary import IngestSummary
from arrowprof.metrics.errors import MetricsRefused

__all__ = [
    "ArrowprofError",
    "IngestSummary",
    "Lake",
    "LakeError",
    "MetricsRefused",
    "QueryError",
    "UsageError",
]
