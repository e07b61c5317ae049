import logging
from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.figures import by_option, metric_option, print_figures
from arrowprof.cli.options import default_of, lake_option, output_option, select_option
from arrowprof.cli.output import ROW_FORMATS, chosen_format, write
from arrowprof.session import Comparison, InconclusiveGate

log = logging.getLogger(__name__)

GATE_FAILED = 3
ROWS_SHOWN = 25
_BRIEF = (
    "label",
    "symbol",
    "metric",
    "unit",
    "base",
    "base_stddev",
    "head",
    "head_stddev",
    "change_percent",
    "impact_percent",
    "verdict",
)


@click.command()
@click.option(
    "--base", metavar="KEY=VALUE", multiple=True, required=True, help="The runs to compare with."
)
@click.option(
    "--head", metavar="KEY=VALUE", multiple=True, required=True, help="The runs to judge."
)
@by_option
@metric_option
@click.option(
    "--fail-above",
    type=float,
    metavar="PERCENT",
    help="Exit with status 3 if a symbol, or a metric's total, got worse by more than this.",
)
@click.option(
    "--more-is-worse", metavar="GLOB", multiple=True, help="Gate these metrics too, as costs are."
)
@click.option(
    "--less-is-worse", metavar="GLOB", multiple=True, help="Gate a fall in these metrics."
)
@click.option(
    "--min-impact",
    metavar="PERCENT",
    default=default_of(Lake.diff, "min_impact"),
    show_default=True,
    help="A change of less than this part of its metric's total is negligible.",
)
@click.option(
    "--significance",
    metavar="P",
    default=default_of(Lake.diff, "significance"),
    show_default=True,
    help="The accepted chance, for each metric, of taking noise for a change.",
)
@click.option(
    "--allow-incomplete",
    is_flag=True,
    help="Let the gate pass even though an input failed, was cut short or lost records.",
)
@click.option("--totals", is_flag=True, help="Add rows for each metric's totals.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(0),
    help=f"Rows to print; 0 for all. Default: {ROWS_SHOWN} in a table or Markdown, else all.",
)
@select_option
@click.option(
    "--format",
    "row_format",
    type=click.Choice((*ROW_FORMATS, "markdown"), case_sensitive=False),
    help="How to write the rows. Default: by the suffix of -o, else table.",
)
@output_option
@lake_option
def diff(
    limit: int | None,
    select: tuple[str, ...],
    row_format: str | None,
    output: Path | None,
    lake: Lake,
    **options: Any,
) -> None:
    """Compare two sets of runs, and tell change from noise.

    --base and --head can be repeated, as --select can.

    \b
    Example:
      arrowprof diff --base branch=main --head branch=fix --fail-above 10
    """
    if not row_format and output and output.suffix.lower() == ".md":
        row_format = "markdown"
    if limit is None:
        limit = ROWS_SHOWN if chosen_format(row_format, output) in ("markdown", "table") else 0

    def show(comparison: Comparison) -> None:
        if row_format == "markdown":
            write([comparison.markdown(limit).encode()], output)
        else:
            rows = comparison.rows
            brief = _BRIEF if comparison.fail_above is None else (*_BRIEF, "fails_gate")
            shown = rows.limit(limit) if limit else rows
            print_figures(shown, row_format, output, brief, is_labelled=bool(options["by"]))
            if 0 < limit < len(rows):
                log.info(
                    "These are the first %d of %d rows; --limit 0 gives all.", limit, len(rows)
                )
        log.info("%s. Base: %s. Head: %s.", comparison.outcome, comparison.base, comparison.head)

    with lake.session(select) as session:
        try:
            comparison = session.diff(**options)
        except InconclusiveGate as refusal:
            show(refusal.comparison)
            raise
        show(comparison)
        if len(comparison.failures):
            raise click.exceptions.Exit(GATE_FAILED)
