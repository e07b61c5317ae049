"""What `catalog.duckdb` holds: views, macros and comments, and no data.

Each stored table is a view over a macro, `_files_TABLE(root)`, which reads the manifest's files or,
if there are none, gives an empty result of the right types. So a commit replaces only macros, whose
parameter keeps DuckDB from opening the files.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from arrowprof.core.quoting import identifier, literal
from arrowprof.core.schema import SOURCE_ID, Model, Table
from arrowprof.lake.catalog.definitions import Definitions, Module
from arrowprof.lake.store.manifest import FORMAT_VERSION
from arrowprof.lake.tables import FAILURES

if TYPE_CHECKING:
    import duckdb

    from arrowprof.lake.store.manifest import DataFile, Manifest

# A view cannot name a path relative to its database. But `temp_directory` defaults to the
# database's path plus ".tmp", which gives the lake's folder wherever it has been moved.
# Characters that read_parquet would take for a glob are then bracketed.
_ROOT = r"""
CREATE MACRO _without_glob(path) AS regexp_replace(path, '[\[*?]', '[\0]', 'g');
CREATE MACRO _lake_root() AS _without_glob(coalesce(
    getvariable('lake_root'),
    regexp_replace(current_setting('temp_directory'), '[^/\\]*$', '') || '.'))
"""

# A connection replaces `_is_marked` with a macro of its own, to select very many sources.
_SELECTION = """
CREATE MACRO _is_listed(item, items) AS items IS NULL OR list_contains(items, item);
CREATE MACRO _is_marked(id) AS true;
CREATE MACRO _is_selected(id) AS _is_listed(id, getvariable('selected_sources')) AND _is_marked(id);
CREATE MACRO _is_unselected_format(name) AS
    list_contains(getvariable('unselected_formats')::VARCHAR[], name)
"""


def stamp(definitions: Definitions, manifest: Manifest) -> str:
    """What `_catalog_stamp()` returns in a catalog that is not stale."""
    return f"{fingerprint(definitions)}-{manifest.commit}"


def is_current(definitions: Definitions, manifest: Manifest) -> bool:
    """Whether a lake needs no migration, and none of its derived tables is stale."""
    return manifest.format_version == FORMAT_VERSION and (
        manifest.fingerprint == fingerprint(definitions)
        or definitions.versions.items() <= manifest.derived.items()
    )


def define(definitions: Definitions, database: duckdb.DuckDBPyConnection) -> None:
    """Make the database the catalog of an empty lake."""
    database.execute(";".join((_ROOT, _SELECTION, _filled(()))))
    for module in definitions.modules:
        database.execute(";".join(_scripts(definitions, module)))
        for view in module.statements:
            if tables := definitions.needed_tables.get(view.name):
                database.execute(_with_stand_in(database.view(view.name), view.name, tables))
    database.execute(";".join(_comments(definitions, database)))


def changes(
    definitions: Definitions, before: Manifest, after: Manifest, elsewhere: Mapping[str, str]
) -> str:
    """The statements that turn one commit's catalog into another's.

    `elsewhere` has the full paths of any files that are not in the lake's own folder.
    """
    statements = [
        f"CREATE OR REPLACE MACRO _catalog_stamp() AS {literal(stamp(definitions, after))}",
        _filled(after.tables),
    ]
    for name, table in definitions.tables.items():
        if (files := after.files(name)) != before.files(name):
            statements.append(_files(name, _scan(files, elsewhere) if files else _no_rows(table)))
    for model in definitions.models:
        feeds = _feeds(definitions, model, after.tables)
        if feeds != _feeds(definitions, model, before.tables):
            statements.append(feeds)
    return ";".join(statements)


@cache
def fingerprint(definitions: Definitions) -> str:
    """A digest of all that goes into a catalog. Every command takes it, so no SQL is generated."""
    parts = [Path(__file__).read_text("utf-8")]
    parts += [script for module in definitions.modules for script in module.scripts]
    for table in (*definitions.tables.values(), *definitions.models):
        parts += table.name, table.comment, str(table.is_storage)
        parts += [f"{column.name}{column.type.sql}{column.comment}" for column in table.columns]
    for model, feeds in definitions.models.items():
        parts += str(model.counts_once), *feeds.values()
    parts += [derived.query for derived in definitions.derived]
    parts += [str(index.version) for index in definitions.indexes]
    return xxhash.xxh3_64_hexdigest("".join(parts).encode())


def _scripts(definitions: Definitions, module: Module) -> Iterator[str]:
    for table in module.stored:
        files = f"_files_{table.name}(_lake_root())"
        yield _files(table.name, _no_rows(table))
        yield f"CREATE VIEW {table.name} AS FROM {files} WHERE {_selected(table)}"
    for model in module.models:
        yield from _model(definitions, model)
    yield from module.scripts


def _filled(tables: Iterable[str]) -> str:
    listed = literal(",".join(sorted(tables)))
    return f"CREATE OR REPLACE MACRO _filled_tables() AS string_split({listed}, ',')"


def _with_stand_in(view: duckdb.DuckDBPyRelation, name: str, needed: Iterable[str]) -> str:
    """DuckDB would find an empty part of a plan too, but only after binding all of it."""
    columns = zip(view.types, view.columns, strict=True)
    nulls = ", ".join(f"NULL::{type} AS {identifier(column)}" for type, column in columns)
    may_have_rows = f"list_has_any(_filled_tables(), {sorted(needed)})"
    return f"""
        ALTER VIEW {name} RENAME TO _full{name};
        CREATE VIEW _no{name} AS SELECT {nulls} WHERE false;
        CREATE VIEW {name} AS FROM query_table(if({may_have_rows}, '_full{name}', '_no{name}'))"""


def _model(definitions: Definitions, model: Model) -> Iterator[str]:
    yield f"CREATE VIEW _no_{model.name} AS {_no_rows(model)}"
    yield _feeds(definitions, model, ())
    types = {identifier(column.name): column.type.sql for column in model.columns}
    columns = ", ".join(f"{name}::{type} AS {name}" for name, type in types.items())
    stacked = f"SELECT {columns} FROM query_table(_feeds_{model.name}(), true)"
    if model.counts_once:
        yield f"CREATE VIEW _fed_{model.name} AS {stacked}"
        repeated = "SELECT source_id FROM _repeated_sources"
        stacked = f"FROM _fed_{model.name} WHERE source_id NOT IN ({repeated})"
    yield f"CREATE VIEW {model.name} AS {stacked}"


def _feeds(definitions: Definitions, model: Model, filled: Container[str]) -> str:
    """A model leaves out the formats that have no rows, as their views are slow to plan."""
    views = (
        f"if(_is_unselected_format('{module.name}'), [], ['{view}'])"
        for module, view in definitions.models[model].items()
        if not module.tables or any(table.name in filled for table in module.tables)
    )
    listed = ", ".join((f"['_no_{model.name}']", *views))
    return f"CREATE OR REPLACE MACRO _feeds_{model.name}() AS flatten([{listed}])"


def _scan(files: Sequence[DataFile], elsewhere: Mapping[str, str]) -> str:
    own = ", ".join(literal(f"/{file.path}") for file in files if file.path not in elsewhere)
    paths = f"list_transform([{own}]::VARCHAR[], lambda path: root || path)"
    if others := [literal(elsewhere[file.path]) for file in files if file.path in elsewhere]:
        paths += f" || [{', '.join(f'_without_glob({path})' for path in others)}]"
    return f"FROM read_parquet({paths}, hive_partitioning = false)"


def _files(table: str, rows: str) -> str:
    return f"CREATE OR REPLACE MACRO _files_{table}(root) AS TABLE {rows}"


def _selected(table: Table) -> str:
    """How --select reaches every query: all views rest on these, which keep to a variable."""
    if table is FAILURES:
        return "_is_listed(path, getvariable('selected_failures'))"
    return "_is_selected(source_id)" if table.owner is SOURCE_ID else "true"


def _no_rows(table: Table) -> str:
    columns = ", ".join(f"NULL::{c.type.sql} AS {identifier(c.name)}" for c in table.columns)
    return f"SELECT {columns} WHERE false"


def _comments(definitions: Definitions, database: duckdb.DuckDBPyConnection) -> list[str]:
    query = "SELECT table_name, list(column_name) FROM duckdb_columns WHERE NOT internal GROUP BY 1"
    columns = dict(database.execute(query).fetchall())
    query = "SELECT function_name FROM duckdb_functions() WHERE function_type = 'table_macro'"
    table_macros = {name for (name,) in database.execute(query).fetchall()}
    statements = []
    for entry in definitions.entries:
        if entry.kind == "macro":
            kind = "MACRO TABLE" if entry.name in table_macros else "MACRO"
            statements.append(f"COMMENT ON {kind} {entry.name} IS {literal(entry.meaning)}")
            continue
        statements.append(f"COMMENT ON VIEW {entry.name} IS {literal(entry.meaning)}")
        statements += [
            f"COMMENT ON COLUMN {entry.name}.{identifier(name)} IS {literal(meaning)}"
            for name in columns[entry.name]
            if (meaning := entry.meaning_of(name))
        ]
    return statements
