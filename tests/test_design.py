"""The rules of docs/development.md and docs/adding-a-format.md that a program can check."""

import ast
import re
import sys

import click
import pytest

from arrowprof.api import opened
from arrowprof.formats import FORMATS
from arrowprof.lake.catalog.describe import columns_of
from arrowprof.registry import DEFINITIONS
from tests.support import DATA, ROOT, named_commands, run

PACKAGE = ROOT / "arrowprof"


def imported_names(file):
    """Those of arrowprof, without that prefix. Imports in functions and for typing count too."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (module + alias.name for alias in node.names)
            yield from (it.partition(".")[2] for it in names if it.startswith("arrowprof."))


# Imports run down this list, and never along a row.
LAYERS = (
    ("__main__", "__init__"),
    ("cli",),
    ("api",),
    ("migrations",),
    ("ingest",),
    ("registry",),
    ("viewers",),
    ("analysis", "formats"),
    ("formats.base",),
    ("binaries",),
    ("models",),
    ("lake",),
    ("io",),
    ("core",),
)


def test_help_starts_without_the_heavy_libraries():
    script = """if True:
        import sys
        from arrowprof.cli import arrowprof
        arrowprof(["--help"], standalone_mode=False)
        print(*sys.modules)"""
    help_text, _, modules = run(sys.executable, "-c", script).rstrip().rpartition("\n")
    assert "ingest" in help_text
    assert not {"numpy", "pyarrow", "polars", "duckdb", "lark", "yaml"} & set(modules.split())


def test_imports_run_down_the_layers():
    rows = {name: row for row, names in enumerate(LAYERS) for name in names}

    def part(name):
        holders = [it for it in rows if f"{name}.".startswith(f"{it}.")]
        return max(holders, key=len)

    upward = [
        (module, name)
        for file in PACKAGE.rglob("*.py")
        for module in [".".join(file.relative_to(PACKAGE).with_suffix("").parts)]
        for name in imported_names(file)
        if part(name) != part(module) and rows[part(name)] <= rows[part(module)]
    ]
    assert upward == []


@pytest.mark.parametrize("name", FORMATS)
def test_formats_do_not_import_each_other(name):
    files = (PACKAGE / "formats" / name).rglob("*.py")
    names = {it for file in files for it in imported_names(file) if it.startswith("formats.")}
    assert {it.split(".")[1] for it in names} <= {name, "base", "llvm_summary"}


def test_every_command_has_an_example():
    assert [name for name, it in named_commands() if "Example" not in it.help] == []


def test_flags_are_in_kebab_case():
    options = (it for _, command in named_commands() for it in command.params)
    flags = {flag for it in options if isinstance(it, click.Option) for flag in it.opts}
    assert [it for it in flags if not re.fullmatch(r"-[a-z]|-(-[a-z0-9]+)+", it)] == []


def test_a_formats_names_have_its_prefix():
    entries = [entry for entry in DEFINITIONS.entries if entry.module in FORMATS]
    assert [it.name for it in entries if not it.name.startswith(f"{it.module}_")] == []


def test_every_public_name_and_column_has_a_meaning(lake):
    lake.ingest(DATA / "iree" / "mlp_cpu.ireeprof")
    assert [entry.name for entry in DEFINITIONS.entries if not entry.meaning] == []
    with opened(lake) as connection:
        unexplained = """SELECT table_name, column_name FROM duckdb_columns
            WHERE database_name = 'lake' AND table_name NOT GLOB '_*' AND comment IS NULL"""
        assert connection.fetch(unexplained) == []
        views = {it.name for it in DEFINITIONS.entries if it.kind == "view"}
        macros = (it for it in DEFINITIONS.entries if it.kind == "macro" and it.name not in views)
        columns = [(it.name, *column) for it in macros for column in columns_of(connection, it)]
    assert [column for column in columns if not column[-1]] == []
