"""Evaluating a report's metrics, for every dispatch of the kernels that were asked for."""

from __future__ import annotations

import glob
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from arrowprof.analysis.bottlenecks import advice
from arrowprof.analysis.metrics.definitions.built_in import Gpu
from arrowprof.analysis.metrics.definitions.model import DURATION
from arrowprof.analysis.metrics.derive import warn_of_gaps
from arrowprof.analysis.metrics.evaluation import Evaluation, Slice
from arrowprof.analysis.metrics.layouts import find_layouts, layouts_without_counters
from arrowprof.analysis.metrics.planning import plans_of
from arrowprof.analysis.metrics.request import Request
from arrowprof.analysis.metrics.scope import Scope
from arrowprof.analysis.metrics.spool import spool

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

Schema = dict[str, type[pl.DataType]]

SLICE_ROWS = 2**13
"""How many dispatches get their own rows at a time. Each takes kilobytes meanwhile."""

_KERNEL: Schema = {"run_id": pl.UInt32, "kernel": pl.String}
_DISPATCH: Schema = {"source_id": pl.UInt32, "dispatch_id": pl.UInt64}
_CONTEXT: Schema = {"dispatches": pl.UInt32, "total_ns": pl.Int64, "arch": pl.String}


class Analysis(NamedTuple):
    columns: Schema
    metrics: Callable[[Gpu], list[str]]
    """The metrics that `summarize` reads."""
    to_collect: Callable[[Gpu], list[list[str]]]
    """The metrics that users are told to collect, in groups that are of no use but together."""
    summarize: Callable[[Gpu, pl.DataFrame], pl.DataFrame]
    """From a row per dispatch, with a column per metric, to `columns` for each `group`."""


def report(
    connection: Connection,
    analysis: Analysis,
    *,
    filter: str,
    rows: str,
    limit: int,
    gpu: str | None,
    arch: str | None,
    constants: Sequence[str],
    approximate: bool,
) -> DuckDBPyRelation:
    request = Request(
        arch=arch, constants=constants, approximate=approximate, gpu=gpu, may_use_rocm=False
    )
    keys = _KERNEL | _DISPATCH if rows == "dispatch" else _KERNEL
    evaluation = _evaluation(connection, analysis, request, filter)
    parts = _summaries(connection, evaluation, analysis, list(keys)) if evaluation else ()
    file = spool(connection, pl.Schema(keys | analysis.columns | _CONTEXT), parts)
    table = _longest_first(connection, file, list(keys), limit)
    if not len(table):
        log.warning("no rows: %s", _why_empty(connection, filter))
    return table


def _evaluation(
    connection: Connection, analysis: Analysis, request: Request, kernels: str
) -> Evaluation | None:
    layouts = find_layouts(connection, kernels) or layouts_without_counters(connection)
    scopes = [Scope(layout, request) for layout in layouts]
    plans = [
        plan
        for scope in scopes
        if scope.gpu
        for plan in plans_of(scope, dict.fromkeys((DURATION, *analysis.metrics(scope.gpu))))
    ]
    warn_of_gaps(connection, plans)
    advice.warn_of_what_is_missing(scopes, plans, analysis.to_collect)
    metrics = [plan.formulas for plan in plans if plan.formulas and plan.scope.readings]
    return Evaluation(connection, metrics) if metrics else None


def _summaries(
    connection: Connection, evaluation: Evaluation, analysis: Analysis, keys: list[str]
) -> Iterator[pl.DataFrame]:
    runs = pl.DataFrame(connection.sql("SELECT source_id, run_id FROM sources"))
    served = dict.fromkeys(evaluation.formulas, 0)
    for part in map(_with_counters, evaluation.slices(whole_kernels=True)):
        for formula, rows in part.served.items():
            served[formula] += len(rows)
        for gpu, dispatches in _per_dispatch(part, analysis):
            dispatches = dispatches.join(runs, "source_id", maintain_order="left")
            size = SLICE_ROWS if "dispatch_id" in keys else len(dispatches) or 1
            for some in dispatches.iter_slices(size):
                yield _summary(analysis, gpu, some, keys)
    advice.warn_of_estimates(served)


def _with_counters(part: Slice) -> Slice:
    """A dispatch that was only traced has a duration and peaks, and is no part of a report."""
    has_counters = np.zeros(len(part.dispatches), bool)
    for formula, rows in part.served.items():
        has_counters[rows["row"].to_numpy()] |= bool(formula.counters)
    served = {
        formula: rows.filter(has_counters[rows["row"].to_numpy()])
        for formula, rows in part.served.items()
    }
    return part._replace(served=served)


def _per_dispatch(part: Slice, analysis: Analysis) -> Iterator[tuple[Gpu, pl.DataFrame]]:
    """For each kind of GPU, a row per dispatch. A metric that was refused is a column of NULLs."""
    by_kind = defaultdict(list)
    for formula, rows in part.served.items():
        by_kind[formula.scope.gpu, formula.scope.device.arch].append((formula.metric, rows))
    count = len(part.dispatches)
    for (gpu, arch), served in by_kind.items():
        assert gpu, "only such a scope has plans"
        is_own = np.zeros(count, bool)
        columns = {name: np.full(count, np.nan) for name in (DURATION, *analysis.metrics(gpu))}
        for metric, rows in served:
            places = rows["row"].to_numpy()
            is_own[places], columns[metric][places] = True, rows["value"].to_numpy()
        wide = part.dispatches.hstack(pl.DataFrame(columns, nan_to_null=True)).filter(is_own)
        yield gpu, wide.with_columns(pl.col("kernel").cast(pl.String), arch=pl.lit(arch, pl.String))


def _summary(
    analysis: Analysis, gpu: Gpu, dispatches: pl.DataFrame, keys: list[str]
) -> pl.DataFrame:
    group = pl.struct(*keys, "arch").rank("dense")
    dispatches = dispatches.with_columns(group=group)
    duration = pl.col(DURATION)
    context = dispatches.group_by("group").agg(
        pl.col(*keys, "arch").first(),
        dispatches=pl.len(),
        total_ns=pl.when(duration.count() > 0).then(duration.sum().cast(pl.Int64)),
    )
    summary = analysis.summarize(gpu, dispatches).sort("group", maintain_order=True)
    return summary.join(context, "group", maintain_order="left")


def _longest_first(
    connection: Connection, file: Path, keys: list[str], limit: int
) -> DuckDBPyRelation:
    path = glob.escape(str(file))
    kernels = connection.compute(
        f"""SELECT run_id, kernel, row_number() OVER (
                PARTITION BY run_id ORDER BY coalesce(sum(total_ns), 0) DESC, kernel) AS rank
            FROM (SELECT DISTINCT {", ".join(keys)}, arch, total_ns
                  FROM read_parquet($path, hive_partitioning = false))
            GROUP BY run_id, kernel""",
        path=path,
    )
    if limit and len(kernels.filter(f"rank > {limit}")):
        log.info("Each run's kernels stop at --limit %d.", limit)
    # As an enum, a kernel's long name is not copied into each of the rows that are sorted.
    name = f"{kernels.alias}_name"
    names = f"SELECT kernel FROM {kernels.alias} WHERE kernel IS NOT NULL"
    connection.fetch(f"CREATE TEMP TYPE {name} AS ENUM ({names})")
    ordered = connection.compute(
        f"""SELECT own.* EXCLUDE (file_row_number) REPLACE (own.kernel::{name} AS kernel)
            FROM read_parquet($path, hive_partitioning = false, file_row_number = true) AS own
            JOIN (FROM {kernels.alias} WHERE $limit = 0 OR rank <= $limit) USING (run_id, kernel)
            ORDER BY run_id, rank, {", ".join(keys[1:])}, arch NULLS FIRST, file_row_number""",
        path=path,
        limit=limit,
    )
    return ordered.project("* REPLACE (kernel::VARCHAR AS kernel)")


def _why_empty(connection: Connection, filter: str) -> str:
    if connection.fetch("SELECT 1 FROM _run_dispatches LIMIT 1"):
        return "no kernel has the counters that this report needs"
    if filter != "*" and connection.fetch("SELECT 1 FROM dispatches LIMIT 1"):
        return f"no kernel's whole name matches --filter {filter!r}"
    return "there are no kernels. Ingest a GPU capture that was made with hardware counters"
