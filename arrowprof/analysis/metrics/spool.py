"""Frames that would not all fit in memory, gathered in a file."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import polars as pl
import pyarrow.parquet as pq

from arrowprof.io.scratch import reporting_full_scratch

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

_ROW_GROUP = 2**17


def spool(connection: Connection, schema: pl.Schema, frames: Iterable[pl.DataFrame]) -> Path:
    """A Parquet file with these columns of all the frames, for as long as the connection lasts."""
    file = connection.scratch / f"{uuid4().hex}.parquet"
    texts = [name for name, kind in schema.items() if kind in (pl.String, pl.Categorical)]
    with (
        reporting_full_scratch(),
        # Every row group has every metric, so statistics would prune little.
        pq.ParquetWriter(
            file,
            pl.DataFrame(schema=schema).to_arrow().schema,
            compression="zstd",
            use_dictionary=texts,
            write_statistics=False,
        ) as writer,
    ):
        for frame in frames:
            for rows in frame.select(schema.names()).cast(schema).iter_slices(_ROW_GROUP):
                writer.write_table(rows.to_arrow())
    return file
