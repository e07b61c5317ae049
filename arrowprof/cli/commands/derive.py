from __future__ import annotations

import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from arrowprof.api import Lake
from arrowprof.cli.options import format_option, lake_option, output_option, select_option
from arrowprof.cli.output import VERBATIM, Look, chosen_format, content_of, print_rows, write
from arrowprof.core.errors import QueryError

if TYPE_CHECKING:
    import polars as pl

_BY_DISPATCH = Look(headings=("metric", "source_id"))
_BY_KERNEL = Look(headings=("kernel", "source_id"))
_LISTING = Look(("sources", "arch", "metric", "basis", "reason"), is_verbatim=True)


@click.command()
@click.argument("metrics", nargs=-1, metavar="METRIC...")
@click.option(
    "--definitions",
    metavar="FILE",
    multiple=True,
    help="rocprofiler's YAML or XML; the first to define a name wins. Default: those of an "
    "installed ROCm.",
)
@click.option("--arch", metavar="ARCH", help="For sources that do not name theirs, such as gfx942.")
@click.option(
    "--constant",
    "constants",
    metavar="NAME=NUMBER",
    multiple=True,
    help="Set a property of the GPU, such as simd_count, or any other name.",
)
@click.option(
    "--dialect",
    type=click.Choice(["sdk", "legacy", "totals"], case_sensitive=False),
    help="The language of the formulas. Default: told from each file, and sdk for METRIC.",
)
@click.option(
    "--approximate",
    is_flag=True,
    help="Where a file has only the sum over the XCCs, take their mean for min, max and avr. "
    "Where a kernel's launches took turns at the counters, combine them. Where built-in bytes or "
    "FLOPs lack a counter, give their lower bound.",
)
@click.option("--all", "everything", is_flag=True, help="Every metric that the counters give.")
@click.option("--by-kernel", is_flag=True, help="Print a summary per kernel.")
@click.option("--save", is_flag=True, help="Also keep the values, in derived_metrics.")
@click.option(
    "--list", "listing", is_flag=True, help="List the counters, and which metrics they give."
)
@click.option("--explain", is_flag=True, help="Show expanded formulas, inputs and constants.")
@click.option(
    "--dump", type=click.Choice(["2023", "2025"]), help="Print trees as the SDK did then."
)
@select_option
@format_option
@output_option
@lake_option
def derive(
    metrics: tuple[str, ...],
    everything: bool,
    by_kernel: bool,
    save: bool,
    listing: bool,
    explain: bool,
    dump: Literal["2023", "2025"] | None,
    select: tuple[str, ...],
    row_format: str | None,
    output: Path | None,
    lake: Lake,
    **options: Any,
) -> None:
    """Compute built-in metrics, rocprofiler's or your own, from stored counters.

    METRIC is NAME or NAME=EXPRESSION, which may use duration_ns. One that the counters cannot give
    soundly is refused with the reason; the others are still printed, and the exit status is 1.

    \b
    Example:
      arrowprof derive VALUBusy 'hits=TCC_HIT_sum/(TCC_HIT_sum+TCC_MISS_sum)' --by-kernel
    """
    if sum((listing, explain, bool(dump), by_kernel or save)) > 1:
        raise click.UsageError("--list, --explain and --dump each stand alone.")
    if not (listing and not metrics) and bool(metrics) == everything:
        raise click.UsageError("Name some metrics, or pass --all or --list instead.")
    if dump and (everything or row_format or output):
        raise click.UsageError("--dump prints the metrics named, without --format or -o.")

    with lake.session(select) as session:
        asked = session.metrics(*metrics, **options)

        def show(rows: pl.DataFrame, look: Look) -> None:
            print_rows(session.database.from_arrow(rows), row_format, output, look)

        if dump:
            click.echo("\n".join(asked.dump(dump)))
        elif listing:
            show(asked.availability(), _LISTING)
        elif explain:
            show(asked.explain(), VERBATIM)
        else:
            file, row_count, refusals = asked.derive(by_kernel=by_kernel, save=save)
            if output and chosen_format(row_format, output) == "parquet":
                write(content_of(file), output)
            elif row_count or output or not refusals:
                rows = session.database.read_parquet(
                    glob.escape(str(file)), hive_partitioning=False
                )
                print_rows(rows, row_format, output, _BY_KERNEL if by_kernel else _BY_DISPATCH)
            if refusals:
                raise QueryError("\nerror: ".join(refusals))
