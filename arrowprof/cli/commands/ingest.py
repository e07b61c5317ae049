import os
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Any, BinaryIO

import click

from arrowprof.api import Lake
from arrowprof.cli.findings import print_findings
from arrowprof.cli.options import ANY_PATH, LAYOUT_OPTION, lake_option
from arrowprof.cli.settings import Configured
from arrowprof.core.results import IngestSummary
from arrowprof.core.text import counted, megabytes
from arrowprof.registry import INGEST_OPTIONS


@click.command(cls=Configured, params=[*INGEST_OPTIONS, LAYOUT_OPTION])
@click.argument("paths", nargs=-1, metavar="PATH...", type=ANY_PATH)
@click.option(
    "--from-file",
    "listing",
    type=click.File("rb"),
    help="Read more paths from this file, or with - from standard input: one per line, or "
    "separated by NULs.",
)
@click.option("--label", "labels", metavar="KEY=VALUE", multiple=True, help="Label the sources.")
@click.option("--scheduler", metavar="ADDRESS", help="Convert on this Dask cluster.")
@click.option(
    "--replace",
    is_flag=True,
    help="Convert again, superseding the same content, or else the last run "
    "at each path that has this --run and these labels.",
)
@click.option(
    "--run",
    metavar="ID",
    help="Name the run. Passes with one name join wherever they lie; "
    "files with different names never do.",
)
@click.option(
    "--skip-identical",
    is_flag=True,
    help="Take LLVM profiles with equal bytes for copies, not for separate runs.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON too.")
@lake_option
def ingest(
    lake: Lake, paths: tuple[str, ...], listing: BinaryIO | None, as_json: bool, **options: Any
) -> None:
    """Convert profiles into the lake.

    Each PATH is a file, a folder, an archive, a glob or an s3:// URL. Formats are told by content,
    and what is in the lake already is not added again. If a file cannot be read, the others still
    go in and the exit status is 1.

    \b
    Example:
      arrowprof ingest nightly/ --label branch=main --label commit=4f2a9c1
    """
    if listing:
        paths += _listed_paths(listing.read())
    elif not paths and not any(options[str(option.name)] for option in INGEST_OPTIONS):
        raise click.UsageError("Missing argument 'PATH...'.")
    summary = lake.ingest(paths, progress=sys.stderr.isatty(), **options)
    print_findings(summary.warnings, summary.failures)
    for line in _closing(summary, lake):
        click.echo(line, err=True)
    if as_json:
        click.echo(summary.as_json())
    if summary.failures:
        sys.exit(1)


def _listed_paths(listing: bytes) -> tuple[str, ...]:
    # NULs are what `find -print0` writes, and the only way to list a name with a line break.
    lines = (
        listing.split(b"\0") if b"\0" in listing else listing.removeprefix(BOM_UTF8).splitlines()
    )
    return tuple(os.fsdecode(line) for line in lines if line.strip())


def _closing(summary: IngestSummary, lake: Lake) -> Iterator[str]:
    for reason, count in summary.skipped.items():
        path = summary.first_skipped[reason]
        which = f"such as {path}" if count > 1 else path
        yield f"Skipped {counted(count, 'file')}: {reason} ({which})."
    added = counted(summary.added.total(), "source")
    if summary.added:
        formats = ", ".join(f"{count:,} {name}" for name, count in summary.added.items())
        added += f" ({formats}; {megabytes(summary.added_bytes)})"
    others = {
        "partial": summary.partial,
        "not counted, as a repeat of another": summary.repeats,
        "superseded": summary.superseded,
        "already in the lake": summary.unchanged,
        "given new labels": summary.labelled,
        "recorded as a copy": summary.copies,
        "failed": len(summary.failures),
    }
    notes = "".join(f"; {count:,} {what}" for what, count in others.items() if count)
    yield f"Added {added} to {lake.location} in {summary.seconds:.1f} s{notes}."
