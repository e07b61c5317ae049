import logging
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from arrowprof.api import Lake, opened
from arrowprof.cli.options import lake_option, select_option

log = logging.getLogger(__name__)


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("duckdb_arguments", nargs=-1, type=click.UNPROCESSED)
@select_option
@lake_option
def shell(duckdb_arguments: tuple[str, ...], select: tuple[str, ...], lake: Lake) -> None:
    """Open the DuckDB shell on the lake.

    It has every table, view and macro, and sees the lake as it was when the shell started. What
    you create there lasts until you leave. Other arguments go to DuckDB.

    \b
    Example:
      arrowprof shell --select branch=main
    """
    with opened(lake, select) as connection, TemporaryDirectory(prefix="arrowprof-") as scratch:
        if not connection.store.folder:
            log.info("On S3 the shell needs DuckDB's httpfs and a secret; see docs/batch-etl.md.")
        script = Path(scratch, "lake.sql")
        script.write_text(connection.script(), "utf-8")
        command = [sys.executable, "-m", "duckdb_cli", "-cmd", f".read '{script}'"]
        with subprocess.Popen([*command, *duckdb_arguments]) as process:
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the shell's now.
            status = process.wait()
            signal.signal(signal.SIGINT, handler)
    sys.exit(status)
