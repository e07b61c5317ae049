"""What `pprof` and `folded` share: the choice of metrics, and their stacks."""

from typing import NamedTuple

from arrowprof.errors import QueryError, choices_hint
from arrowprof.health import warn_of_incomplete_inputs
from arrowprof.lake.connection import Connection
from arrowprof.viewers.queries import run_script


class Metric(NamedTuple):
    name: str
    unit: str


def choose_metrics(connection: Connection, name: str | None) -> list[Metric]:
    """The metric of this name or, without one, all: the best default first."""
    run_script(connection, "metrics")
    metrics = [Metric(*row) for row in connection.fetch("SELECT metric, unit FROM _viewer_metrics")]
    names = [metric.name for metric in metrics]
    if not metrics:
        raise QueryError("nothing to export: no source gives a function or kernel any cost")
    if name is None:
        return metrics
    if name not in names:
        hint = choices_hint(name, names)
        raise QueryError(f"nothing to export: no source has a cost in {name!r}.{hint}")
    return [metrics[names.index(name)]]


def gather_stacks(connection: Connection, metrics: list[Metric]) -> None:
    """Fill the table `_viewer_stacks`."""
    run_script(connection, "stacks", metrics=[metric.name for metric in metrics])
    formats = """SELECT DISTINCT unnest(formats) FROM _viewer_metrics
                 WHERE list_contains(getvariable('metrics'), metric) ORDER BY 1"""
    for (format,) in connection.fetch(formats):
        warn_of_incomplete_inputs(connection, format)
