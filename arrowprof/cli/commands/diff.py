from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arrowprof.api import Lake
from arrowprof.cli.figures import by_option, metric_option, pool_option
from arrowprof.cli.files import Files, or_files
from arrowprof.cli.options import default_of, lake_option, output_option, select_option
from arrowprof.cli.output import ROW_FORMATS, TABLE_FORMATS, Look, chosen_format, print_rows, write
from arrowprof.cli.settings import Configured, is_from_settings
from arrowprof.core.errors import GATE_FAILED
from arrowprof.core.text import printable
from arrowprof.session import Comparison, InconclusiveGate

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

log = logging.getLogger(__name__)

TABLE_ROWS = 25
COMMENT_ROWS = 10
_COLUMNS = ("symbol", "base", "head", "change_percent", "verdict", "95% interval")
_HEADINGS = ("label", "metric", "unit")
_ON_SCREEN = """* EXCLUDE (change_low_percent, change_high_percent, fails_gate, why)
    REPLACE (verdict || if(fails_gate, ', fails', '') AS verdict),
    if(verdict <> 'vanished' AND change_low_percent < change_high_percent,
       printf('%+.0f%% to %+.0f%%', change_low_percent, change_high_percent), NULL)
        AS "95% interval" """
_REASONS = "'Why: ' || left(symbol, 60) || ' (' || concat_ws(', ', label, metric) || '): ' || why"


def _worth_reading(rows: DuckDBPyRelation, are_chosen: bool) -> DuckDBPyRelation:
    """Beside costs, only the figures that changed, unless the user has chosen the metrics."""
    symbols = rows.filter("NOT is_total")
    if not are_chosen and len(rows.filter("kind = 'cost'")):
        symbols = symbols.filter("kind = 'cost' OR is_significant")
    return symbols.limit(TABLE_ROWS).union(rows.filter("is_total"))


def _ingest_sides(files: Files, options: dict[str, Any]) -> None:
    """A file that both sides have is one run, which can take a key from each but only one value.

    `side` keeps a file of the head from superseding one of the base that it seems to continue.
    """
    context = click.get_current_context()
    for name in ("base", "by", "latest", "pool"):  # These name labels of the project's lake.
        if is_from_settings(context, name):
            options[name] = None if name == "by" else ()
    if len(files.paths) != 2 or options["base"] or options["head"]:
        raise click.UsageError("Give two paths, BASE and HEAD, or else --base and --head.")
    for side, path in zip(("base", "head"), files.paths, strict=True):
        options[side] = {side: printable(path)}
        files.ingest([path], options[side] | {"side": side})
    options["pool"] += ("side",)


@or_files("[BASE HEAD]", _ingest_sides)
@click.command(cls=Configured)
@click.option("--base", metavar="KEY=VALUE", multiple=True, help="The runs to compare with.")
@click.option("--head", metavar="KEY=VALUE", multiple=True, help="The runs to judge.")
@by_option
@click.option(
    "--latest",
    metavar="KEY",
    multiple=True,
    help="Take only a side's newest value of this label, as of commit, date and version.",
)
@pool_option
@metric_option
@click.option(
    "--filter", metavar="GLOB", default="*", help="Show, and gate on, only these symbols."
)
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
    help=f"Rows to print; 0 for all. Default: in a table, {TABLE_ROWS} of the costs and other "
    f"changes, and the totals; {COMMENT_ROWS} in Markdown; else all.",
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

    --base and --head take conditions, as --select does. Each side keeps to its newest commit, and
    workloads are compared like with like, per iteration.

    Given two files, folders or archives instead, it compares those and needs no lake.

    \b
    Example:
      arrowprof diff before/ after/
      arrowprof diff --base branch=main --head branch=fix --fail-above 10
    """
    if missing := [f"--{side}" for side in ("base", "head") if not options[side]]:
        raise click.UsageError(f"Give {' and '.join(missing)}, or else two paths.")
    if not row_format and output and output.suffix.lower() == ".md":
        row_format = "markdown"
    shown_as = chosen_format(row_format, output)

    def show(comparison: Comparison) -> None:
        if shown_as == "markdown":
            write([comparison.markdown(COMMENT_ROWS if limit is None else limit).encode()], output)
        else:
            rows = shown = comparison.rows
            if limit:
                shown = rows.limit(limit)
            elif limit is None and shown_as in TABLE_FORMATS:
                shown = _worth_reading(rows, are_chosen=bool(options["metrics"]))
            if shown_as == "table":
                reasons = shown.project(_REASONS).fetchall()
                look = Look(_COLUMNS, _HEADINGS, conclusions=[why for (why,) in reasons if why])
                print_rows(shown.project(_ON_SCREEN), row_format, output, look)
            else:
                print_rows(shown, row_format, output, Look())
            if len(shown) < len(rows):
                log.info("These are %d of %d rows; --limit 0 gives all.", len(shown), len(rows))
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
