"""The options that commands have in common."""

from functools import partial
from pathlib import Path

import click

from arrowprof.api import DEFAULT_LAKE, LAKE_VARIABLE, Lake
from arrowprof.cli.output import ROW_FORMATS
from arrowprof.lake.store.manifest import RETENTION_HOURS

lake_option = click.option(
    "--lake",
    metavar="FOLDER|s3://URL",
    callback=lambda context, option, location: Lake(location),
    help=f"The lake. Default: ${LAKE_VARIABLE}, else {DEFAULT_LAKE}.",
)
select_option = click.option(
    "--select",
    metavar="KEY=VALUE",
    multiple=True,
    help="Keep to sources with this label, or with source_id=N. Repeat for all of several keys, "
    "or any of their values.",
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
    default=RETENTION_HOURS,
    show_default=True,
    help="Keep files that left the lake this long, for open shells. 0 frees all space now.",
)
format_option = click.option(
    "--format",
    "row_format",
    type=click.Choice(ROW_FORMATS, case_sensitive=False),
    help="How to write the rows. Default: by the suffix of -o, else table. spreadsheet is CSV "
    "with an apostrophe before text that looks like a formula, and integers that would be rounded.",
)
_output = partial(
    click.option, "-o", "--output", type=click.Path(dir_okay=False, readable=False, path_type=Path)
)
output_option = _output(help="Write to this file instead of standard output.")
required_output_option = partial(_output, required=True)
