"""`top`: the costliest symbols of each metric, or the costliest threads, binaries or lines."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from arrowprof.analysis.selection import require_label_key, require_metrics
from arrowprof.analysis.stacks.choice import (
    SAMPLE_ARGUMENTS,
    Samples,
    explain_no_rows,
    keep_metrics,
    warn_of_missing_callers,
)
from arrowprof.core.errors import UsageError, choices_hint
from arrowprof.core.options import Texts, as_list
from arrowprof.lake.completeness import warn_of_incomplete_inputs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

KEYS = {
    "symbol": ("symbol", "binary", "namesake"),
    "binary": ("binary",),
    "file": ("file",),
    "line": ("file", "line"),
    "address": ("binary", "address"),
    "thread": ("thread",),
    "tid": ("tid", "thread"),
    "process": ("process",),
    "pid": ("pid", "process"),
}
"""What a row can be, and the columns that then name it."""


def top(
    connection: Connection,
    *,
    by: str | None = None,
    metrics: Texts = (),
    filter: str = "*",
    limit: int = 10,
    inclusive: bool = False,
    rows: Texts = "symbol",
    inline: bool = True,
    in_binary: str | None = None,
    thread: str | int | None = None,
    process: str | int | None = None,
    time: str | None = None,
) -> DuckDBPyRelation:
    """The costliest symbols of each metric, and of each value of the label `by`.

    A `limit` of 0 is none. Ranks and percentages are among all symbols. The arguments from
    `inclusive` on are for sampled call stacks, and leave out the sources of other kinds.
    """
    if limit < 0:
        raise UsageError("--limit takes a number of symbols, or 0 for all")
    keys, samples = _keys(rows), Samples.of(thread, process, time)
    require_label_key(connection, by, or_property=True)
    if keys == ["symbol"] and inline and not inclusive and in_binary is None and samples.are_all:
        return _top_symbols(connection, by, as_list(metrics), filter, limit)

    # Without a column of symbols to filter, the filter chooses the frames that count.
    in_symbol = None if filter == "*" or "symbol" in keys else filter
    ranked = connection.compute(
        f"""FROM top_samples($keys, $inclusive, $inline, $by, $in_symbol, $in_binary,
                             {SAMPLE_ARGUMENTS})""",
        keys=keys,
        inclusive=inclusive,
        inline=inline,
        by=by,
        in_symbol=in_symbol,
        in_binary=in_binary,
        **samples._asdict(),
    )
    ranked = keep_metrics(connection, ranked, metrics)
    if inclusive:
        warn_of_missing_callers(connection)
    first = _first(connection, ranked, ["*"], "*" if in_symbol else filter, limit)
    if len(first):
        _warn_of_unknown_keys(connection, ranked, keys)
    elif len(ranked):
        _warn_of_filter(filter)
    else:
        within = "" if in_binary is None else f" within a binary that matches {in_binary!r}"
        explain_no_rows(connection, samples, in_symbol, f"no chosen sample has a cost{within}")
    return first.project(", ".join(f'"{name}"' for name in _columns(ranked, keys, inclusive)))


def _keys(rows: Texts) -> list[str]:
    keys = [key.strip().lower() for text in as_list(rows) for key in text.split(",")]
    if unknown := [key for key in keys if key not in KEYS]:
        raise UsageError(f"--rows cannot be {unknown[0]!r}.{choices_hint(unknown[0], KEYS)}")
    return list(dict.fromkeys(keys)) or ["symbol"]


def _top_symbols(
    connection: Connection, by: str | None, metrics: list[str], filter: str, limit: int
) -> DuckDBPyRelation:
    ranked = connection.compute("FROM top($by)", by=by)
    require_metrics(connection, metrics, ranked.alias)
    warn_of_incomplete_inputs(connection)
    first = _first(connection, ranked, metrics or ["*"], filter, limit)
    if not len(ranked):
        log.warning("no rows: no source has samples, counts or timed dispatches")
    elif not len(first):
        _warn_of_filter(filter)
    return first


def _first(
    connection: Connection, ranked: DuckDBPyRelation, metrics: list[str], glob: str, limit: int
) -> DuckDBPyRelation:
    return connection.compute(
        f"""FROM {ranked.alias}
            WHERE _matches_any(metric, $metrics) AND ($glob = '*' OR matches_glob(symbol, $glob))
            QUALIFY $limit = 0
                OR row_number() OVER (PARTITION BY label, metric, unit ORDER BY rank) <= $limit
            ORDER BY label, metric, unit, rank""",
        metrics=metrics,
        glob=glob,
        limit=limit,
    )


def _warn_of_filter(filter: str) -> None:
    log.warning("no rows: no symbol's whole name matches --filter %r", filter)


def _warn_of_unknown_keys(
    connection: Connection, ranked: DuckDBPyRelation, keys: list[str]
) -> None:
    counts = ", ".join(f'count("{key}")' for key in keys)
    [known] = connection.fetch(f"SELECT {counts} FROM {ranked.alias}")
    for key in (key for key, count in zip(keys, known, strict=True) if not count):
        needs = ", which takes a binary with debug information" if "file" in KEYS[key] else ""
        log.warning("no sample has its %s recorded%s", key, needs)


def _columns(ranked: DuckDBPyRelation, keys: list[str], inclusive: bool) -> list[str]:
    """The columns that these options fill, with the keys first."""
    named = [column for key in keys for column in KEYS[key]]
    unused = {column for columns in KEYS.values() for column in columns}.difference(named)
    if not inclusive:
        unused.add("self")
    if not inclusive or "symbol" not in keys:
        unused.add("is_inlined")
    leading = [name for name in named if name in keys or name not in KEYS["symbol"]]
    order = dict.fromkeys(["label", "metric", "unit", "rank", *leading, *ranked.columns])
    return [name for name in order if name not in unused]
