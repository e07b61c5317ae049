import signal
import subprocess
import sys

import click

from arrowprof.api import Lake
from arrowprof.cli.options import lake_option, select_option
from arrowprof.io.scratch import ScratchFolder

_HINT = """\
DuckDB on {lake}. `SHOW TABLES;` lists what it holds, and Ctrl-D leaves. Try:
  FROM runs;    DESCRIBE hotspots;    FROM top() WHERE rank <= 5;"""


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
    with lake.session(select) as session, ScratchFolder() as scratch:
        script = scratch / "lake.sql"
        script.write_text(session.shell_script(), "utf-8")
        command = [sys.executable, "-m", "duckdb_cli", "-cmd", f".read '{script}'"]
        if not duckdb_arguments:
            click.echo(_HINT.format(lake=lake.location), err=True)
        with subprocess.Popen([*command, *duckdb_arguments]) as process:
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the shell's now.
            status = process.wait()
            signal.signal(signal.SIGINT, handler)
    sys.exit(status)
