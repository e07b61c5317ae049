"""What a lake holds, as rows."""

import json
from collections.abc import Mapping, Sequence
from itertools import starmap

from duckdb import DuckDBPyRelation

from arrowprof.core.errors import UsageError, did_you_mean
from arrowprof.core.quoting import identifier, literal
from arrowprof.core.text import common_start
from arrowprof.lake.catalog.definitions import Definitions, Entry, Module
from arrowprof.lake.connection import Connection

MODELS, ANALYSES = "models", "analyses"
"""The groups that are common to all formats. Each other group is a glob, such as `iree_*`."""


def describe(connection: Connection, name: str | None, everything: bool) -> DuckDBPyRelation:
    """The columns of what has this name or, for a glob or none, the tables, views and macros."""
    if not name or "*" in name or "?" in name:
        return listing(connection, name or "*", everything)
    rows = columns_of(connection, entries_named(connection, name)[0])
    return _relation(connection, rows, column="VARCHAR", type="VARCHAR", meaning="VARCHAR")


def entries_named(connection: Connection, name: str) -> list[Entry]:
    """A macro may share its name with a view, whose rows it filters. The view comes first."""
    entries = connection.definitions.entries
    if named := [entry for entry in entries if entry.name == name]:
        return sorted(named, key=lambda entry: entry.kind == "macro")
    hint = did_you_mean(name, (entry.name for entry in entries))
    raise UsageError(f"there is no table, view or macro {name!r}.{hint}")


def columns_of(connection: Connection, entry: Entry) -> list[tuple[str, str, str | None]]:
    """The name, type and meaning of each. A macro that gives one value has none."""
    if not entry.has_rows:
        return []
    call = f"({', '.join(['NULL'] * entry.required_parameters)})" if entry.kind == "macro" else ""
    described = connection.fetch(f"DESCRIBE FROM {identifier(entry.name)}{call}")
    return [(name, type, entry.meaning_of(name)) for name, type, *_ in described]


def listing(connection: Connection, glob: str, everything: bool) -> DuckDBPyRelation:
    """The models come first, then the analyses, and then what each format has."""
    definitions = connection.definitions
    counts = {name: _count(connection, name) for name in definitions.tables}
    entries = definitions.entries if everything else _held(definitions, counts)
    groups = {module.name: _group(definitions, module) for module in definitions.modules}
    places = {MODELS: "0", ANALYSES: "1"}
    rows = [
        (entry.name, entry.kind, counts.get(entry.name), entry.meaning, entry.parameters, group)
        for group in sorted(set(groups.values()), key=lambda group: places.get(group, group))
        for entry in entries
        if groups[entry.module] == group
    ]
    types = {"name": "VARCHAR", "kind": "VARCHAR", "rows": "UBIGINT", "meaning": "VARCHAR"}
    every = _relation(connection, rows, **types, parameters="VARCHAR", group="VARCHAR")
    return every.filter(f"matches_glob(name, {literal(glob)})")


def _group(definitions: Definitions, module: Module) -> str:
    if module.name == "core" or not module.tables:
        return MODELS if module.models or module.tables else ANALYSES
    names = [entry.name for entry in definitions.entries if entry.module == module.name]
    return f"{common_start(names).rpartition('_')[0]}_*"


def _held(definitions: Definitions, counts: Mapping[str, int]) -> list[Entry]:
    """What may have rows, as far as can be told without running a view."""
    storing = {module for module in definitions.modules if module.tables and module.name != "core"}
    absent = {m.name for m in storing if not any(counts[table.name] for table in m.tables)}
    # The models that hold no measurements, such as those of `runs`, only add to other rows.
    modelling = (m for m in definitions.modules if any(model.counts_once for model in m.models))
    models = {model.name for module in modelling for model in module.models}
    empty = {name for name, count in counts.items() if not count}

    def is_void(module: Module, name: str) -> bool:
        """A module that stores nothing has only what it makes of the models."""
        if module.tables:
            return module.name in absent
        used = models.intersection(definitions.names_used_by(f"FROM {name}"))
        return bool(used) and used <= empty

    for module in definitions.modules:  # Each follows those that feed it.
        for model in module.models:
            if all(starmap(is_void, definitions.models[model].items())):
                empty.add(model.name)
    modules = {module.name: module for module in definitions.modules}
    return [
        entry
        for entry in definitions.entries
        if entry.has_rows and entry.name not in empty
        if not is_void(modules[entry.module], entry.name)
    ]


def _count(connection: Connection, table: str) -> int:
    stored = sum(file.rows for file in connection.manifest.files(table))
    if stored and connection.source_ids is not None:
        return int(connection.fetch(f"SELECT count(*) FROM {table}")[0][0])
    return stored


def _relation(
    connection: Connection, rows: Sequence[tuple[object, ...]], /, **types: str
) -> DuckDBPyRelation:
    columns = ", ".join(
        f"cells[{place}]::{type} AS {identifier(name)}"
        for place, (name, type) in enumerate(types.items(), 1)
    )
    return connection.sql(
        f"SELECT {columns} FROM unnest($rows::JSON::VARCHAR[][]) AS _(cells)", rows=json.dumps(rows)
    )
