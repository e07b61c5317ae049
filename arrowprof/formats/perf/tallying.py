"""Storing the tallies of new recordings, so that later queries need not read every branch."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from arrowprof.formats.perf.derived_tables import ADDRESS_TALLIES, BRANCH_TALLIES
from arrowprof.lake.connection import Connection

SLICE_RECORDS = 2**19
"""How many records one query takes, which bounds its memory."""

_UNTALLIED = "FROM _perf_untallied ORDER BY source_id"


class _Slice(NamedTuple):
    source_ids: list[int]
    first_record: int = 0


def tally(connection: Connection) -> None:
    if not connection.fetch(_UNTALLIED):
        return
    with connection.amend() as change:
        # Asked again under the lock, since another ingest may have done the work meanwhile.
        for source_ids, first in _slices(connection.fetch(_UNTALLIED)):
            query = f"FROM _perf_tally({first}, {first + SLICE_RECORDS - 1}) ORDER BY source_id"
            with connection.narrowed(source_ids):
                rows = connection.sql(query).to_arrow_table()
            for table, measure in ((BRANCH_TALLIES, "count"), (ADDRESS_TALLIES, "samples")):
                own = rows.select(table.arrow.names).filter(rows[measure].is_valid())
                change.writer.write_arrow(table, own)


def _slices(recordings: list[tuple[int, int]]) -> Iterator[_Slice]:
    """Small recordings share a slice, and a large one has several."""
    small: list[int] = []
    total = 0
    for source_id, records in recordings:
        if small and total + records > SLICE_RECORDS:
            yield _Slice(small)
            small, total = [], 0
        if records > SLICE_RECORDS:
            yield from (_Slice([source_id], first) for first in range(0, records, SLICE_RECORDS))
        else:
            small.append(source_id)
            total += records
    if small:
        yield _Slice(small)
