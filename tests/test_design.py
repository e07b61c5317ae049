"""The rules of docs/adding-a-format.md that a program can check."""

import ast
import sys

import click
import pytest

from arrowprof.api import opened
from arrowprof.cli import arrowprof as command_line
from arrowprof.formats import FORMATS
from arrowprof.lake.contents import columns_of
from arrowprof.registry import DEFINITIONS
from tests.support import DATA, ROOT, rows, run


def imported_modules(folder):
    for file in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


def all_commands(command):
    yield command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from all_commands(command.get_command(context, name))


def test_help_starts_without_the_heavy_libraries():
    script = """if True:
        import sys
        from arrowprof.api import opened
from arrowprof.lake.contents import columns_of
from arrowprof.cli import arrowprof
        arrowprof(["--help"], standalone_mode=False)
        print(*sys.modules)"""
    help_text, _, modules = run(sys.executable, "-c", script).rstrip().rpartition("\n")
    assert "ingest" in help_text
    assert not {"numpy", "pyarrow", "polars", "duckdb", "lark", "yaml"} & set(modules.split())


@pytest.mark.parametrize("name", FORMATS)
def test_formats_do_not_import_each_other(name):
    modules = imported_modules(ROOT / "arrowprof" / "formats" / name)
    packages = {it.split(".")[2] for it in modules if it.startswith("arrowprof.formats.")}
    assert packages <= {name, "base"}


def test_storage_knows_no_format():
    above = ("formats", "analysis", "registry", "ingest", "api", "cli")
    prefixes = tuple(f"arrowprof.{name}" for name in above)
    assert not [it for it in imported_modules(ROOT / "arrowprof/lake") if it.startswith(prefixes)]


def test_every_command_has_an_example():
    assert [it.name for it in all_commands(command_line) if "Example" not in it.help] == []


def test_every_public_name_and_column_has_a_meaning(lake):
    lake.ingest(DATA / "iree" / "mlp_cpu.ireeprof")
    assert [entry.name for entry in DEFINITIONS.entries if not entry.meaning] == []
    with opened(lake) as connection:
        views = {it.name for it in DEFINITIONS.entries if it.kind == "view"}
        macros = (it for it in DEFINITIONS.entries if it.kind == "macro" and it.name not in views)
        columns = [(it.name, *column) for it in macros for column in columns_of(connection, it)]
    assert [it for it in columns if not it[-1]] == []
    unexplained = """SELECT table_name, column_name FROM duckdb_columns
        WHERE database_name = 'lake' AND table_name NOT GLOB '_*' AND comment IS NULL"""
    assert rows(lake, unexplained) == []
