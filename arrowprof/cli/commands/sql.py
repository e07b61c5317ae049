import sys
from pathlib import Path

import click

from arrowprof.api import Lake
from arrowprof.cli.options import format_option, lake_option, output_option, select_option
from arrowprof.cli.output import VERBATIM, print_rows


@click.command()
@click.argument("query")
@select_option
@format_option
@output_option
@lake_option
def sql(
    query: str, select: tuple[str, ...], row_format: str | None, output: Path | None, lake: Lake
) -> None:
    """Run DuckDB SQL on the lake.

    Prints the rows of the last statement. With - as QUERY, it is read from standard input.

    \b
    Example:
      arrowprof sql "SELECT format, count(*) FROM sources GROUP BY ALL"
    """
    with lake.session(select, wide_sums=True) as session:
        rows = session.sql(sys.stdin.read() if query == "-" else query)
        if rows is not None:
            print_rows(rows, row_format, output, VERBATIM)
