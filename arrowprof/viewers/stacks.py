"""What `pprof` and `folded` share: the choice of metrics, and their stacks."""

from typing import NamedTuple

from arrowprof.analysis.selection import require_metrics
from arrowprof.core.errors import QueryError
from arrowprof.lake.completeness import warn_of_incomplete_inputs
from arrowprof.lake.connection import Connection
from arrowprof.viewers.queries import load_costs, run_script


class Metric(NamedTuple):
    name: str
    unit: str


def choose_metrics(connection: Connection, glob: str, inline: bool) -> list[Metric]:
    """The metrics that match, the best default first."""
    load_costs(connection, inline)
    if not connection.fetch("FROM _viewer_costs LIMIT 1"):
        raise QueryError("nothing to export: no source gives a function or kernel any cost")
    require_metrics(connection, [glob], "_viewer_costs")
    matching = "SELECT metric, unit FROM _viewer_metrics WHERE matches_glob(metric, $glob)"
    return [Metric(*row) for row in connection.fetch(f"{matching} ORDER BY rank", glob=glob)]


def gather_stacks(connection: Connection, metrics: list[Metric]) -> None:
    """Fill the table `_viewer_stacks`."""
    run_script(connection, "stacks", metrics=[metric.name for metric in metrics])
    formats = """SELECT DISTINCT unnest(formats) FROM _viewer_metrics
                 WHERE list_contains(getvariable('metrics'), metric) ORDER BY 1"""
    for (format,) in connection.fetch(formats):
        warn_of_incomplete_inputs(connection, format)
