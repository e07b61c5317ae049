"""The options that commands have in common."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from arrowprof.api import Lake
from arrowprof.cli.output import ROW_FORMATS
from arrowprof.core.project import DEFAULT_LAKE, LAKE_VARIABLE
from arrowprof.io.output import descriptor_at


def default_of(method: Callable[..., object], parameter: str) -> object:
    """An option's default is that of the method which its command calls."""
    return inspect.signature(method).parameters[parameter].default


def _checked_output(context: click.Context, _: click.Parameter, file: Path | None) -> Path | None:
    """A descriptor that is not open now may later be one of the command's own files."""
    if file and descriptor_at(file) and not file.exists():
        raise click.BadParameter(f"{file} is not open.")
    return file


ANY_PATH = click.Path(readable=False)
"""Checks nothing, as it may be a glob or a URL, but has the shell complete file names."""
LAYOUT_OPTION = click.Option(
    ["--layout"], metavar="PATTERN", help="Read labels off each path, as in '{branch}/{commit}/**'."
)
lake_option = click.option(
    "--lake",
    metavar="FOLDER|s3://URL",
    callback=lambda context, option, location: Lake(location),
    help=f"The lake. Default: ${LAKE_VARIABLE}, else the nearest {DEFAULT_LAKE}, here or above.",
)
select_option = click.option(
    "--select",
    metavar="KEY=VALUE",
    multiple=True,
    help="Keep to sources with this label, run_id, source_id or recorded_at. Takes globs, and "
    "!=, <, <=, > and >= too. Repeat for all of several keys, or any of a key's values.",
)
source_option = click.option(
    "--source",
    "source_ids",
    type=click.IntRange(1),
    metavar="ID",
    multiple=True,
    help="Keep to this source_id.",
)
keep_hours_option = click.option(
    "--keep-hours",
    type=click.FloatRange(0),
    metavar="HOURS",
    default=default_of(Lake.compact, "keep_hours"),
    show_default=True,
    help="Keep files that left the lake this long, for open shells. 0 frees all space now.",
)
format_option = click.option(
    "--format",
    "row_format",
    type=click.Choice(ROW_FORMATS, case_sensitive=False),
    help="How to write the rows. Default: by the suffix of -o, else table. wide is a table "
    "with every column and whole names. spreadsheet is CSV with an apostrophe before all text that "
    "starts as a formula does, and before integers that would be rounded.",
)
file_option = partial(
    click.option,
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    callback=_checked_output,
)
output_option = file_option(help="Write to this file instead of standard output.")
