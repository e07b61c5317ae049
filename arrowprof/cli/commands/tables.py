from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

import click

from arrowprof.api import Lake
from arrowprof.cli.options import format_option, lake_option, output_option, select_option
from arrowprof.cli.output import VERBATIM, print_rows, screen_width, write

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

MOST_LINES = 50
_HINT = "\n`arrowprof tables NAME` explains one, and a glob such as '*' lists all.\n"
_TERMS = 44
"""The widest that a column's name and type can be, with its meaning beside it."""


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

    The models come first, and then what this lake holds of each format, which a glob lists in full.
    Stored tables have a row count. Views and macros are computed when they are queried.

    \b
    Example:
      arrowprof tables 'perf_*'
      arrowprof tables hotspots
    """
    with lake.session(select) as session:
        rows = session.tables(name, all=everything)
        if output or row_format not in (None, "table"):
            print_rows(rows, row_format, output, VERBATIM)
            return
        # Meanings are sentences, which read better as in a help page than in a table.
        page = click.HelpFormatter(width=screen_width() - 1)
        if name and "column" in rows.columns:
            for meaning in session.meanings(name):
                page.write_text(meaning)
                page.write_paragraph()
            columns = rows.project("\"column\" || ' ' || lower(type), meaning").fetchall()
            if columns:
                page.write_dl([(_cut(term, page.width), text) for term, text in columns], _TERMS)
        else:
            _write_listing(page, rows, is_whole=bool(name or everything))
        write([f"{page.getvalue().rstrip()}\n".encode()], None)


def _write_listing(page: click.HelpFormatter, rows: DuckDBPyRelation, is_whole: bool) -> None:
    size = "format('{:,} row{}', rows, if(rows = 1, '', 's'))"
    fetched = rows.project(f'"group", name, coalesce({size}, kind), meaning').fetchall()
    if not fetched:
        page.write_text("Nothing of that name has rows here; --all lists what is empty too.")
        return
    groups = defaultdict(list)
    for group, name, size, meaning in fetched:
        groups[group].append((f"{name} ({size})", meaning.partition(". ")[0].rstrip(".") + "."))
    # The largest formats give way first, then the analyses, and the models never.
    for group in sorted([*groups][1:], key=lambda name: ("*" not in name, -len(groups[name]))):
        if not is_whole and sum(map(len, groups.values())) > MOST_LINES - _HINT.count("\n"):
            names = ", ".join(name for of, name, *_ in fetched if of == group)
            groups[group] = [(f"{group} ({len(groups[group])} of them)", names)]
    lines = [line for lines in groups.values() for line in lines]
    terms = max(len(term) for term, _ in lines)
    room = page.width - terms - 2
    page.write("".join(f"{term:{terms}}  {_cut(text, room)}\n" for term, text in lines))
    if not is_whole:
        page.write(_HINT)


def _cut(text: str, width: int) -> str:
    return shorten(text, max(width, 1), placeholder="…")
