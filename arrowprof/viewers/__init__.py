"""The lake for people to look at: one HTML page, and files for the viewers that they use."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arrowprof.formats.base import Export, FolderExport

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection


def _pprof(connection: Connection, metric: str, inline: bool) -> Iterable[bytes | memoryview]:
    """A profile for pprof, with a sample type per metric.

    Sources without call stacks give a flat profile.

    \b
    Example:
      arrowprof export pprof -o profile.pb.gz --select branch=main
    """
    from arrowprof.viewers.pprof import profile

    return profile(connection, metric, inline)


def _folded(connection: Connection, metric: str, inline: bool) -> Iterable[bytes | memoryview]:
    """Folded stacks of one metric, for flamegraph.pl, inferno or speedscope.

    Sources without call stacks give a flat profile.

    \b
    Example:
      arrowprof export folded -o stacks.txt --metric cycles:u
    """
    from arrowprof.viewers.folded import lines

    return lines(connection, metric, inline)


def _perfetto(
    connection: Connection, counters: str, recorded_times: bool
) -> Iterable[bytes | memoryview]:
    """A trace for Perfetto: calls, the kernels that they launched, counters, memory and samples.

    \b
    Example:
      arrowprof export perfetto -o run.pftrace --counters 'SQ_*'
    """
    from arrowprof.viewers.perfetto import trace

    return trace(connection, counters, recorded_times)


def _parquet(connection: Connection, folder: Path, table: Sequence[str]) -> None:
    """A folder of Parquet for each table and view, for pandas, Spark and other engines.

    \b
    Example:
      arrowprof export parquet -o tables --table hotspots --table '*labels'
    """
    from arrowprof.viewers.parquet import write_folders

    write_folders(connection, folder, table)


def _metric_option(default: str) -> click.Option:
    return click.Option(
        ["--metric"],
        metavar="GLOB",
        default="*",
        help=f"Keep to these metrics. Default: {default}.",
    )


_INLINE = click.Option(
    ["--inline"],
    is_flag=True,
    help="Give inlined functions frames of their own, in perf recordings too.",
)
_PERFETTO_OPTIONS = (
    click.Option(
        ["--counters"],
        metavar="GLOB",
        default="*",
        help="Keep to these hardware counters; '' for none.",
    ),
    click.Option(
        ["--recorded-times"],
        is_flag=True,
        help="Keep the timestamps as recorded, to line up runs on one host. By default each "
        "run starts at 0.",
    ),
)
_TABLE = click.Option(
    ["--table"],
    metavar="GLOB",
    multiple=True,
    help="Keep to these tables and views. Default: all that `arrowprof tables '*'` lists.",
)
EXPORTS = (
    FolderExport("parquet", _parquet, (_TABLE,)),
    Export("pprof", _pprof, (_metric_option("all"), _INLINE)),
    Export(
        "folded",
        _folded,
        (_metric_option("one with call stacks if any has them, else a time"), _INLINE),
    ),
    Export("perfetto", _perfetto, _PERFETTO_OPTIONS),
)
