from pathlib import Path
from shutil import get_terminal_size

import click

from arrowprof.api import Lake
from arrowprof.cli.options import format_option, lake_option, output_option, select_option
from arrowprof.cli.output import VERBATIM, print_rows, write


@click.command()
@click.argument("name", required=False)
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="List what is empty too, and the macros that give one value.",
)
@select_option
@format_option
@output_option
@lake_option
def tables(
    name: str | None,
    everything: bool,
    select: tuple[str, ...],
    row_format: str | None,
    output: Path | None,
    lake: Lake,
) -> None:
    """List the tables, views and macros, or explain one's columns.

    Stored tables have a row count. Views and macros are computed when they are queried.

    \b
    Example:
      arrowprof tables hotspots
    """
    with lake.session(select) as session:
        rows = session.tables(name, all=everything)
        if row_format or output:
            print_rows(rows, row_format, output, VERBATIM)
            return
        # Meanings are sentences, which read better wrapped, as in a help page, than in a box.
        page = click.HelpFormatter(width=get_terminal_size((120, 0)).columns - 1)
        if name:
            terms = "\"column\" || ' ' || lower(type)"
            for meaning in session.meanings(name):
                page.write_text(meaning)
                page.write_paragraph()
        else:
            size = "format('{:,} row{}', rows, if(rows = 1, '', 's'))"
            terms = f"name || ' (' || coalesce({size}, kind) || ')'"
        if definitions := rows.project(f"{terms}, meaning").fetchall():
            page.write_dl(definitions, col_max=44)
        write([f"{page.getvalue().rstrip()}\n".encode()], None)
