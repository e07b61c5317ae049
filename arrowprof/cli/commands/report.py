from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arrowprof.api import Lake
from arrowprof.cli.files import or_files
from arrowprof.cli.options import format_option, lake_option, output_option, select_option
from arrowprof.cli.output import TABLE_FORMATS, Look, chosen_format, print_rows
from arrowprof.core.errors import GATE_FAILED
from arrowprof.formats.base import Report, Screen
from arrowprof.registry import REPORTS

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation


def _print(
    report: Report, rows: DuckDBPyRelation, row_format: str | None, output: Path | None
) -> None:
    screen = Screen(rows)
    if report.on_screen and chosen_format(row_format, output) in TABLE_FORMATS:
        screen = report.on_screen(rows)
    look = Look(report.brief, report.headings, conclusions=screen.conclusions)
    print_rows(screen.table, row_format, output, look)


def _command(report: Report) -> click.Command:
    @or_files()
    @click.command(report.name, help=report.run.__doc__, params=list(report.options))
    @select_option
    @format_option
    @output_option
    @lake_option
    def command(
        select: tuple[str, ...],
        row_format: str | None,
        output: Path | None,
        lake: Lake,
        **options: Any,
    ) -> None:
        with lake.session(select, wide_sums=True) as session:
            rows = session.report(report.name, **options)
            # Without a limit, all the rows that were spilled would come back to be printed.
            session.frugally(partial(_print, report, rows, row_format, output))
            if "fails_gate" in rows.columns and len(rows.filter("fails_gate")):
                raise click.exceptions.Exit(GATE_FAILED)

    return command


@click.group(commands=[_command(report) for report in REPORTS.values()], subcommand_metavar="NAME")
def report() -> None:
    """Print what a vendor's tool would, for every source.

    Given paths of profiles, a report reads those and needs no lake.

    \b
    Example:
      arrowprof report iree-counter --filter 'SQ_*'
    """
