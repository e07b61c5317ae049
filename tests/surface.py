"""What is public, a line for each promise. `just promise` adds new ones to surface.txt."""

import dataclasses
import inspect
import logging
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from click.testing import CliRunner

import arrowprof
from arrowprof.cli import arrowprof as command_line
from arrowprof.core.options import resolve
from arrowprof.formats import perf
from arrowprof.lake.catalog.describe import columns_of
from arrowprof.registry import CODES, REPORTS
from docs.write_reference import empty_lake
from tests.support import ROOT, named_commands

FILE = Path(__file__).with_suffix(".txt")
_OWNERS = {"core": "any", "binaries": "perf"}


def promised():
    return set(FILE.read_text().splitlines()) if FILE.exists() else set()


def current():
    with empty_lake() as connection:
        names = {*_python(), *_command_line(), *_catalog(connection), *_reports(connection)}
    return {*names, *_exit_statuses(), *_codes()}


def _codes():
    for owner, codes in CODES.items():
        yield from (f"code {_OWNERS.get(owner, owner)} {code.name}" for code in codes)


def _python():
    for name in arrowprof.__all__:
        kind = getattr(arrowprof, name)
        yield f"python {name}"
        if issubclass(kind, Exception):
            yield from (f"python {name} is a {base.__name__}" for base in kind.__mro__[1:-2])
        elif dataclasses.is_dataclass(kind):
            yield from (f"python {name}.{field.name}" for field in dataclasses.fields(kind))
        elif issubclass(kind, tuple):
            yield from (f"python {name}.{it} at {at}" for at, it in enumerate(kind._fields))
    yield from (f"python formats.perf.{it}" for it in perf.__all__ if it != "FORMAT")
    for name, member in vars(arrowprof.Lake).items():
        if name == "__init__" or not name.startswith("_"):
            yield f"python Lake.{name}"
            if callable(member):
                yield from (f"python Lake.{name}({it})" for it in _parameters(member))


def _parameters(method):
    _, *parameters = inspect.signature(method).parameters.values()
    for place, it in enumerate(parameters):
        spelled = str(it.replace(annotation=it.empty))
        is_placed = it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)
        yield f"{spelled} at {place}" if is_placed else spelled


def _command_line():
    for name, command in named_commands():
        yield f"command {name}"
        for option in (it for it in command.params if isinstance(it, click.Option)):
            values = ["", *(f" {it}" for it in getattr(option.type, "choices", ()))]
            yield from (f"command {name} {flag}{it}" for flag in option.opts for it in values)


def _exit_statuses():
    """Each is what a command really ends with."""
    captures = ROOT / "tests/analysis/captures/iree"
    with TemporaryDirectory() as lake:

        def status(when, words, *paths):
            arguments = [*words.split(), *map(str, paths), "--lake", lake]
            result = CliRunner().invoke(command_line, arguments, catch_exceptions=False)
            return f"status {result.exit_code} when {when}"

        ingest = "ingest --jobs 1"
        for side in ("base", "slow"):
            yield status("all went well", f"{ingest} --label side={side}", captures / side)
        yield status("an input was cut short", ingest, ROOT / "data/iree/mlp_cpu_killed.ireeprof")
        yield status("an input failed", ingest, FILE.with_suffix(".py"))
        yield status("a query failed", "sql nonsense")
        yield status("a figure was refused", "derive UNKNOWN")
        yield status("a flag is unknown", "top --unknown")
        yield status("a value is wrong", "top --limit -1")
        yield status("the gate tripped", "diff --base side=base --head side=slow --fail-above 10")
        next(Path(lake).rglob("*.parquet")).write_bytes(b"")
        yield status("the lake is damaged", "check")


def _catalog(connection):
    views = {it.name for it in connection.definitions.entries if it.kind != "macro"}
    for entry in connection.definitions.entries:
        if entry.kind == "macro":
            yield f"macro {entry.name}"
            parameters = enumerate(entry.parameter_names)
            yield from (f"macro {entry.name}({it} at {place})" for place, it in parameters)
        # Whether rows are stored or computed is no promise, so views are listed as tables.
        if entry.kind != "macro" or entry.name not in views:
            kind, columns = entry.kind.replace("view", "table"), columns_of(connection, entry)
            public = (column for column in columns if not column[0].startswith("_"))
            yield from (f"{kind} {entry.name}.{name} {type}" for name, type, _ in public)


def _reports(connection):
    for name, report in REPORTS.items():
        kinds = next((it.type.choices for it in report.options if it.name == "rows"), [None])
        for kind in kinds:
            command = f"{name} --rows {kind}" if kind else name
            with suppress(arrowprof.ArrowprofError):  # Some have no columns without data.
                options = resolve(report.options, {"rows": kind} if kind else {}, name)
                columns = report.run(connection, **options).columns
                yield from (f"report {command}: {column}" for column in columns)


if __name__ == "__main__":
    logging.disable()  # Each report says that the lake is empty.
    FILE.write_text("".join(f"{line}\n" for line in sorted(promised() | current())))
