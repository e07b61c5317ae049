"""The error that callers of `derive` catch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arrowprof.errors import QueryError

if TYPE_CHECKING:
    import polars as pl


class MetricsRefused(QueryError):
    """Some metrics cannot be given. `rows` has the others."""

    def __init__(self, reasons: list[str], rows: pl.DataFrame) -> None:
        super().__init__("\n".join(reasons))
        self.reasons, self.rows = reasons, rows
