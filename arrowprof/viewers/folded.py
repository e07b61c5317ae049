"""Folded stacks: a line for each, as `root;caller;leaf COST`."""

import logging
from collections.abc import Iterator

from arrowprof.core.errors import QueryError
from arrowprof.io import protobuf
from arrowprof.lake.connection import Connection
from arrowprof.viewers.queries import batches, run_script
from arrowprof.viewers.stacks import choose_metrics, gather_stacks

log = logging.getLogger(__name__)


def lines(connection: Connection, metric: str, inline: bool) -> Iterator[bytes]:
    chosen, *others = choose_metrics(connection, metric, inline)
    if others:
        log.warning(
            "folded stacks hold one metric: this is %s, in %s. --metric can choose %s",
            *chosen,
            ", ".join(other.name for other in others),
        )
    gather_stacks(connection, [chosen])
    if connection.fetch("FROM _viewer_stacks WHERE value < 0 LIMIT 1"):
        raise QueryError(
            f"{chosen.name} has negative costs, as a profile of differences does, and folded "
            "stacks have no signs. `export pprof` keeps them"
        )
    run_script(connection, "folded")
    return (protobuf.joined(batch["line"]) for batch in batches(connection, "FROM _folded_lines"))
