"""The command line: arguments and printing. Each module in `commands` is one command."""

import logging
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from arrowprof.cli import commands, lifetime, limits
from arrowprof.core.errors import ArrowprofError
from arrowprof.core.text import printable

HELP_OPTIONS = ("-h", "--help")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + printable(record.getMessage(), keep="\n"), err=True)


def _completed(command: click.Command) -> click.Command:
    """With the options of every command, and a summary that click does not cut off."""
    command.short_help = command.get_short_help_str(limit=sys.maxsize)
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _completed(subcommand)
    else:
        command.params += [option for option in limits.OPTIONS if option not in command.params]
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return _completed(command)

    def invoke(self, ctx: click.Context) -> Any:
        logger, notes = logging.getLogger("arrowprof"), _Notes()
        logger.setLevel(logging.INFO)
        logger.addHandler(notes)
        try:
            return super().invoke(ctx)
        except ArrowprofError as error:
            click.echo(printable(f"error: {error}", keep="\n"), err=True)
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(lifetime.INTERRUPTED)
        finally:
            logger.removeHandler(notes)


@click.group(cls=_Commands, context_settings={"help_option_names": HELP_OPTIONS})
@click.version_option(package_name="arrowprof")
def arrowprof() -> None:
    """Convert compiler and GPU profiles into a lake of Parquet tables, and query it.

    \b
    Example:
      arrowprof top perf.data
      arrowprof diff before/ after/ --fail-above 10
      arrowprof ingest captures/ --label branch=main
      arrowprof sql "FROM hotspots ORDER BY value DESC LIMIT 10"
    """


def main() -> None:
    lifetime.run(lambda: arrowprof(prog_name="arrowprof"))
