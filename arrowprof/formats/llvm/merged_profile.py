"""The result of a merge, laid out for the writers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.formats.llvm.merged import Merged, Trace
from arrowprof.formats.llvm.signatures import Variant
from arrowprof.formats.llvm.tables import SITE_COLUMNS
from arrowprof.formats.llvm.values import Entries
from arrowprof.io.gather import run_starts

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

# llvm-profdata's defaults.
MOST_TRACES = 100
LONGEST_TRACE = 10_000

SIZES = ("num_counters", "num_bitmap_bytes", *SITE_COLUMNS)


@dataclass(frozen=True, kw_only=True)
class MergedProfile(Merged):
    """Functions in order of name_ref and hash; entries by function, kind, site, falling count."""

    flags: Variant
    names: pa.BinaryArray
    name_refs: NDArray[np.uint64]
    uniformity: NDArray[np.int8]
    """By counter: 1 if uniform, 0 if not, -1 if not known."""
    vtable_names: dict[int, bytes]
    binary_ids: list[bytes]


def fetch_profile(connection: Connection, flags: Variant) -> MergedProfile:
    """From the tables that `merge` left."""
    functions = connection.sql(
        f"""SELECT id, name_ref, func_hash, {", ".join(SIZES)},
                   coalesce(raw_name, encode(name)) AS name
            FROM merge_output JOIN llvm_layout_names USING (layout_id, name_ref)"""
    ).to_arrow_table()
    functions = functions.take(np.argsort(functions["id"].to_numpy()))
    sizes = {name: functions[name].to_numpy().astype(np.int64) for name in SIZES}

    def dense(rows: str, index: str, value: str, size: str, blank: np.generic) -> NDArray[Any]:
        cells = connection.sql(
            f"SELECT id, {index}, {value} FROM {rows} JOIN merge_output USING (name_ref, func_hash)"
        )
        ids, indexes, values = cells.fetchnumpy().values()
        laid_out = np.full(sizes[size].sum(), blank)
        laid_out[run_starts(sizes[size])[ids] + indexes] = values
        return laid_out

    traces, traces_seen = _traces(connection) if Variant.TEMPORAL in flags else ([], 0)
    return MergedProfile(
        flags=flags,
        names=functions["name"].combine_chunks(),
        name_refs=functions["name_ref"].to_numpy(),
        func_hashes=functions["func_hash"].to_numpy(),
        num_counters=sizes["num_counters"],
        counts=dense("merge_counters", "counter", "count", "num_counters", np.uint64(0)),
        num_bitmap_bytes=sizes["num_bitmap_bytes"],
        bitmap=dense("merge_bitmaps", "byte", "bits", "num_bitmap_bytes", np.uint8(0)),
        site_counts=np.stack([sizes[name] for name in SITE_COLUMNS], axis=1),
        entries=_entries(connection),
        uniformity=dense("merge_uniformity", "counter", "is_uniform", "num_counters", np.int8(-1)),
        vtable_names=_vtable_names(connection),
        binary_ids=_binary_ids(connection),
        traces=traces,
        traces_seen=traces_seen,
    )


def _entries(connection: Connection) -> Entries:
    rows = connection.sql(
        """SELECT id, value_kind, site, entry, value, count
           FROM merge_values JOIN merge_output USING (name_ref, func_hash) ORDER BY ALL"""
    )
    return Entries(*map(np.asarray, rows.fetchnumpy().values()))


def _vtable_names(connection: Connection) -> dict[int, bytes]:
    return dict(
        connection.fetch(
            """SELECT DISTINCT name_ref, coalesce(raw_name, encode(name)) AS bytes
               FROM llvm_layout_names SEMI JOIN merge_segments USING (layout_id)
               WHERE is_vtable ORDER BY bytes"""
        )
    )


def _binary_ids(connection: Connection) -> list[bytes]:
    ids = connection.fetch(
        """SELECT DISTINCT unhex(unnest(binary_ids))
           FROM llvm_segments SEMI JOIN merge_segments USING (source_id, segment) ORDER BY 1"""
    )
    return [binary_id for (binary_id,) in ids]


def _traces(connection: Connection) -> tuple[list[Trace], int]:
    """A sample of the traces, the same each time, and how many it stands for."""
    sample = connection.fetch(
        f"""SELECT weight, name_refs[:{LONGEST_TRACE}]
            FROM (FROM merge_traces ORDER BY md5(source_id || '/' || trace) LIMIT {MOST_TRACES})
            ORDER BY source_id, trace"""
    )
    ((seen,),) = connection.fetch(
        """SELECT coalesce(sum(greatest(traces, traces_seen)), 0)
           FROM (SELECT source_id, count(*) AS traces FROM merge_traces GROUP BY ALL)
           JOIN llvm_segments USING (source_id) WHERE segment = 0"""
    )
    traces = [Trace(weight, np.array(name_refs, np.uint64)) for weight, name_refs in sample]
    return traces, min(seen, 2**64 - 1)
