"""The rules of docs/development.md and docs/adding-a-format.md that a program can check."""

import ast
import re
import sys

import click
import pytest

from arrowprof.formats import FORMATS
from arrowprof.lake.catalog.definitions import names_read_by
from arrowprof.lake.catalog.describe import columns_of
from arrowprof.lake.tables import READER_DIAGNOSTICS, SHARED_SETS
from arrowprof.models.counters import DISPATCHES, KERNEL_SUMS
from arrowprof.registry import DEFINITIONS
from tests.support import DATA, ROOT, named_commands, run

PACKAGE = ROOT / "arrowprof"
MODULES = {module.name: module for module in DEFINITIONS.modules}


def imported_names(file):
    """Those of arrowprof, without that prefix. Imports in functions and for typing count too."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (module + alias.name for alias in node.names)
            yield from (name.partition(".")[2] for name in names if name.startswith("arrowprof."))


def python_files(folder):
    return (PACKAGE / folder).rglob("*.py")


def imported_by(folder):
    return sorted({name for file in python_files(folder) for name in imported_names(file)})


# Imports run down this list, and never along a row.
LAYERS = (
    ("__main__", "__init__"),
    ("cli",),
    ("api",),
    ("session",),
    ("migrations",),
    ("ingest",),
    ("registry",),
    ("viewers",),
    ("analysis", "formats"),
    ("feedback",),
    ("formats.base", "formats.llvm_summary"),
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
        holders = [layer for layer in rows if f"{name}.".startswith(f"{layer}.")]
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
    parts = [imported.split(".") for imported in imported_by(f"formats/{name}")]
    assert {part[1] for part in parts if part[0] == "formats"} <= {name, "base", "llvm_summary"}


def test_commands_go_through_the_lake():
    behind_it = ("analysis", "viewers", "ingest", "migrations", "lake", "binaries", "api.opened")
    assert [name for name in imported_by("cli") if name.startswith(behind_it)] == []
    private = re.compile(r"\b(?:lake|session)\._\w+")
    assert [use for file in python_files("cli") for use in private.findall(file.read_text())] == []


def test_analysis_and_viewers_name_no_format():
    """Neither a format's tables, nor its name or its codes as values."""
    names = "|".join(FORMATS)
    codes = {code.name for format in FORMATS.values() for code in format.codes}
    values = "|".join({*FORMATS, *codes} - {"pprof"})  # That is also the name of an export.
    mention = re.compile(rf"""\b_?(?:{names})_\w+|formats\.(?:{names})\b|['"](?:{values})['"]""")
    found = {
        str(file.relative_to(ROOT)): mentions
        for folder in ("arrowprof/analysis", "arrowprof/viewers", "sql/analysis", "sql/viewers")
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".py", ".sql", ".js", ".html")
        if (mentions := set(mention.findall(file.read_text())))
    }
    assert found == {}


def test_a_modules_sql_uses_only_the_modules_that_it_needs():
    def within_reach(module):
        return {module}.union(*(within_reach(MODULES[name]) for name in module.needs))

    owners = {}
    for module in MODULES.values():
        owners |= {own.name: module for own in (*module.stored, *module.models, *module.statements)}
        owners |= {f"_fed_{model.name}": module for model in module.models}
    strays = {
        (module.name, name)
        for module in MODULES.values()
        for query in (*(own.code for own in module.statements), *(d.query for d in module.derived))
        for name in names_read_by(query) & owners.keys()
        if owners[name] not in within_reach(module)
    }
    assert strays == set()


@pytest.mark.parametrize("derived", DEFINITIONS.derived, ids=lambda derived: derived.table.name)
def test_a_derived_table_reads_only_what_a_workers_batch_has(derived):
    reached = set(DEFINITIONS.names_used_by(f"{derived.query} {derived.sizes}"))
    late = {table for name in ("core", "binaries", "metrics") for table in MODULES[name].tables}
    assert reached & DEFINITIONS.tables.keys()
    assert not reached & {table.name for table in late - {READER_DIAGNOSTICS, SHARED_SETS}}


def test_whatever_has_dispatches_has_their_sums():
    assert DEFINITIONS.models[KERNEL_SUMS].keys() == DEFINITIONS.models[DISPATCHES].keys()


def test_no_group_of_a_pattern_is_possessive():
    """Before Python 3.11.5, those match wrongly. An atomic group around the repeat does not."""
    possessive = re.compile(r"\)(?:[*+?]|\{[\d,]+\})\+")
    assert [file.name for file in python_files(".") if possessive.search(file.read_text())] == []


def test_every_command_has_an_example():
    assert [name for name, command in named_commands() if "Example" not in command.help] == []


def test_flags_are_in_kebab_case():
    options = (option for _, command in named_commands() for option in command.params)
    flags = {flag for option in options if isinstance(option, click.Option) for flag in option.opts}
    assert [flag for flag in flags if not re.fullmatch(r"-[a-z]|-(-[a-z0-9]+)+", flag)] == []


def test_a_formats_names_have_its_prefix():
    entries = [entry for entry in DEFINITIONS.entries if entry.module in FORMATS]
    assert [entry.name for entry in entries if not entry.name.startswith(f"{entry.module}_")] == []


def test_every_public_name_and_column_has_a_meaning(lake):
    lake.ingest(DATA / "iree" / "mlp_cpu.ireeprof")
    entries = DEFINITIONS.entries
    assert [entry.name for entry in entries if not entry.meaning] == []
    with lake._opened() as connection:
        unexplained = """SELECT table_name, column_name FROM duckdb_columns
            WHERE database_name = 'lake' AND table_name IN $public AND comment IS NULL"""
        assert connection.fetch(unexplained, public=[entry.name for entry in entries]) == []
        views = {entry.name for entry in entries if entry.kind == "view"}
        macros = (entry for entry in entries if entry.kind == "macro" and entry.name not in views)
        columns = [(macro.name, *row) for macro in macros for row in columns_of(connection, macro)]
    assert [column for column in columns if not column[-1]] == []
