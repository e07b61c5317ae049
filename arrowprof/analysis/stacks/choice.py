"""Which samples a question is about, and why a choice has none."""

from __future__ import annotations

import logging
import re
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from arrowprof.analysis.selection import require_metrics
from arrowprof.core.errors import UsageError, did_you_mean
from arrowprof.core.options import Texts, as_list
from arrowprof.core.text import examples_of, listed
from arrowprof.lake.completeness import EXAMPLES, warn_of_incomplete_inputs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

_BOUND = re.compile(r"(\+?)(\d{1,19}(?:\.\d*)?|\.\d+) *(%|[mun]?s|)", re.IGNORECASE)
_EXPONENTS = {"": 0, "s": 0, "ms": -3, "us": -6, "ns": -9}

SAMPLE_ARGUMENTS = (
    "in_thread := $in_thread, in_process := $in_process, since := $since, until := $until"
)
"""How a query passes on the parameters of `Samples._asdict()`."""


class Samples(NamedTuple):
    """The arguments with which the SQL macros choose samples."""

    in_thread: str | None
    in_process: str | None
    since: str | None
    until: str | None

    @classmethod
    def of(cls, thread: str | int | None, process: str | int | None, time: str | None) -> Samples:
        in_thread, in_process = (None if name is None else str(name) for name in (thread, process))
        since, until = (None, None) if time is None else _window(time)
        return cls(in_thread, in_process, since, until)

    @property
    def are_all(self) -> bool:
        return all(argument is None for argument in self)


def _window(time: str) -> list[str | None]:
    """perf spells a window of percentages with a dash, as 10%-20%."""
    bounds = [bound.strip() for bound in re.split(r",|(?<=%) *-", time)]
    matches = [_BOUND.fullmatch(bound) for bound in bounds]
    if len(bounds) != 2 or not any(matches) or list(map(bool, matches)) != list(map(bool, bounds)):
        raise UsageError(
            f"--time takes START,END, and {time!r} is not that. Each is seconds on the recording's "
            "clock, +SECONDS after its first sample, a percentage or nothing, as in +0.5,+2"
        )
    return [_for_sql(*match.groups()) if match else None for match in matches]


def _for_sql(sign: str, number: str, unit: str) -> str:
    """The macros take percentages and seconds."""
    if unit == "%":
        return f"{number}%"
    return f"{sign}{Decimal(number).scaleb(_EXPONENTS[unit.lower()]):f}"


def keep_metrics(
    connection: Connection, rows: DuckDBPyRelation, metrics: Texts
) -> DuckDBPyRelation:
    """The rows of the metrics that match. Also warns of inputs that the rows lack."""
    warn_of_incomplete_inputs(connection)
    if not (globs := as_list(metrics)):
        return rows
    require_metrics(connection, globs, "stack_samples")
    return connection.compute(f"FROM {rows.alias} WHERE _matches_any(metric, $globs)", globs=globs)


def warn_of_missing_callers(connection: Connection) -> None:
    if flat := connection.fetch(
        f"""SELECT path, count(*) OVER () FROM counted_sources SEMI JOIN (
                SELECT source_id FROM _stacks GROUP BY 1 HAVING max(len(location_ids)) = 1
            ) USING (source_id) ORDER BY source_id LIMIT {EXAMPLES}"""
    ):
        log.warning(
            "no call stacks were recorded, so callers have no part in the costs of %s",
            examples_of(flat, "source"),
        )


def explain_no_rows(
    connection: Connection, samples: Samples, symbol: str | None, otherwise: str
) -> None:
    reason = _why_no_samples(connection, samples) or _why_no_function(connection, symbol)
    log.warning("no rows: %s", reason or otherwise)


def _why_no_samples(connection: Connection, samples: Samples) -> str | None:
    [(count, first_ns, last_ns)] = connection.fetch(
        "SELECT count(*), min(time_ns), max(time_ns) FROM stack_samples"
    )
    if not count:
        return "this needs a CPU or heap profile with samples, and no source is one"
    for name, id, pattern in (
        ("thread", "tid", samples.in_thread),
        ("process", "pid", samples.in_process),
    ):
        known = connection.fetch(
            f"""SELECT coalesce({name}, {id}::VARCHAR), bool_or(_is_named({name}, {id}, $pattern))
                FROM stack_samples WHERE {name} IS NOT NULL OR {id} IS NOT NULL
                GROUP BY 1 ORDER BY count(*) DESC, 1""",
            pattern=pattern,
        )
        if pattern is not None and not any(is_chosen for _, is_chosen in known):
            if not known:
                return f"no sample says which {name} it is from"
            return f"--{name} {pattern!r} matches none of {listed(text for text, _ in known)}"
    chosen = "SELECT 1 FROM _chosen_samples($in_thread, $in_process, $since, $until) LIMIT 1"
    if connection.fetch(chosen, **samples._asdict()):
        return None
    if not (samples.since or samples.until):
        return "that process has no such thread"
    if first_ns is None:
        return "no sample says when it was taken"
    return (
        f"no chosen sample is within --time. Samples run from {first_ns / 1e9:.6f} to "
        f"{last_ns / 1e9:.6f} seconds; +SECONDS counts from a source's first"
    )


def _why_no_function(connection: Connection, pattern: str | None) -> str | None:
    if pattern is None:
        return None
    symbols = connection.fetch(
        """SELECT symbol, bool_or(_is_function(symbol, mangled_name, $pattern))
           FROM _frames GROUP BY symbol ORDER BY len(symbol), symbol""",
        pattern=pattern,
    )
    if any(matches for _, matches in symbols):
        return None
    names = [symbol for symbol, _ in symbols]
    holders = listed(name for name in names if pattern.lower() in name.lower())
    hint = f" These have it in theirs: {holders}" if holders else did_you_mean(pattern, names)
    return f"no sampled function has the name {pattern!r}.{hint}"
