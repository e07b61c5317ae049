"""A profile by pseudo-probes. They are read from the binary, and only for functions that ran."""

from __future__ import annotations

import pyarrow as pa

from arrowprof.binaries import pseudo_probes
from arrowprof.core.errors import BadInput, QueryError
from arrowprof.feedback.choice import Candidate, Choice, missing_file
from arrowprof.lake.connection import Connection


def probe_nodes(connection: Connection, choice: Choice) -> str:
    """The query for the profile."""
    chosen, use_branches = choice.table, choice.use_branches
    parts = connection.compute(f"FROM _fdo_function_parts('{chosen}', 'probes')").alias
    counts = connection.compute(
        f"""WITH observations AS (FROM _fdo_observations('{chosen}', {use_branches}, true))
            FROM _fdo_counts_in_parts('observations', '{parts}')"""
    ).alias
    kept = connection.compute(
        f"FROM _fdo_parts_that_ran('{counts}', '{parts}', {use_branches})"
    ).alias
    probes, nodes = zip(
        *(_read(connection, choice, binary, kept) for binary in choice.binaries), strict=True
    )
    connection.database.register("_probes", pa.concat_tables(probes))
    connection.database.register("_probe_nodes", pa.concat_tables(nodes))
    tables = f"'{counts}', '{kept}', '_probes', '_probe_nodes'"
    return f"FROM _fdo_probe_profile({tables}, {use_branches})"


def _read(connection: Connection, choice: Choice, binary: Candidate, kept: str) -> list[pa.Table]:
    files = choice.files_of(binary).files
    if not (elf := next((elf for elf in files if elf.has(pseudo_probes.PROBES)), None)):
        if files:
            raise QueryError(f"{binary.name} was built with pseudo-probes, which were stripped")
        raise missing_file(binary, "pseudo-probes are read from the binary")
    starts = connection.fetch(
        f"""SELECT name, address FROM perf_symbols AS symbol
            SEMI JOIN {kept} AS own ON symbol.binary_id = own.binary_id AND address = part
            WHERE binary_id = $id""",
        id=binary.binary_id,
    )
    try:
        sections = elf.section(pseudo_probes.DESCRIPTORS), elf.section(pseudo_probes.PROBES)
        tables = pseudo_probes.read_probes(*sections, starts)
    except BadInput as error:
        raise QueryError(f"{elf.path}: {error}") from error
    binary_id = pa.scalar(binary.binary_id, pa.uint64())
    return [table.append_column("binary_id", pa.repeat(binary_id, len(table))) for table in tables]
