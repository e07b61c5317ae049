"""Asking about files with no lake: they go into a temporary one, for the length of the command."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from arrowprof.api import Lake
from arrowprof.cli import settings
from arrowprof.cli.findings import print_findings
from arrowprof.cli.options import ANY_PATH, LAYOUT_OPTION
from arrowprof.core.codes import LABELS_KEPT
from arrowprof.core.errors import ArrowprofError
from arrowprof.core.labels import Labels
from arrowprof.registry import INGEST_OPTIONS

_OPTIONS = (LAYOUT_OPTION, *INGEST_OPTIONS)


@dataclass
class Files:
    """The paths that a command was given, and the lake that they go into."""

    lake: Lake
    paths: Sequence[str]
    options: dict[str, Any]
    have_failed: bool = False

    def ingest(self, paths: Sequence[str], labels: Labels = None) -> None:
        """A folder is searched for binaries too."""
        folders = [path for path in map(Path, paths) if path.is_dir()]
        options: dict[str, Any] = self.options | {"binary": [*self.options["binary"], *folders]}
        summary = self.lake.ingest(paths, labels=labels, progress=sys.stderr.isatty(), **options)
        warnings = (warning for warning in summary.warnings if warning.code != LABELS_KEPT.name)
        print_findings(warnings, summary.failures)
        self.have_failed |= bool(summary.failures)
        if summary.failures and not (summary.added or summary.copies or summary.unchanged):
            raise click.exceptions.Exit(ArrowprofError.exit_status)


def _ingest_all(files: Files, _: dict[str, Any]) -> None:
    files.ingest(files.paths)


def or_files(
    metavar: str = "[PATH]...", ingest: Callable[[Files, dict[str, Any]], None] = _ingest_all
) -> Callable[[click.Command], click.Command]:
    """Let a command take profiles in place of its `lake`. If one cannot be read, the status is 1.

    `ingest` gets the command's arguments too, and may change them.
    """

    def extend(command: click.Command) -> click.Command:
        own, ask = {parameter.name for parameter in command.params}, command.callback
        added = [option for option in _OPTIONS if option.name not in own]
        paths = click.Argument(["paths"], nargs=-1, metavar=metavar, type=ANY_PATH)
        command.params += [paths, *added]

        def run(paths: Sequence[str], **arguments: Any) -> None:
            assert ask
            context = click.get_current_context()
            options = {str(option.name): arguments.pop(str(option.name)) for option in added}
            if not paths:
                _refuse(context, added, "is for profiles that are named as arguments")
                ask(**arguments)
                return
            lake_option = [option for option in command.params if option.name == "lake"]
            _refuse(context, lake_option, "is not for profiles that are named as arguments")
            options["binary"] = options.get("binary") or arguments.get("binary") or _binaries()
            with Lake.temporary() as arguments["lake"]:
                ingest(files := Files(arguments["lake"], paths, options), arguments)
                ask(**arguments)
            if files.have_failed and not arguments.get("allow_incomplete"):
                context.exit(ArrowprofError.exit_status)

        command.callback = run
        return command

    return extend


def _refuse(context: click.Context, options: Sequence[click.Parameter], reason: str) -> None:
    for option in options:
        if context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} {reason}.")


def _binaries() -> list[str]:
    """The project's, as far as they have been built."""
    named = settings.defaults("ingest", list(INGEST_OPTIONS)).get("binary", [])
    return [path for path in named if Path(path).exists()]
