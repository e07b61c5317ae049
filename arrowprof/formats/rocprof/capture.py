"""What the readers have in common: writing records, and the values that belong to them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.core.schema import Table
from arrowprof.formats.rocprof import codes
from arrowprof.formats.rocprof.recognition import pass_number
from arrowprof.formats.rocprof.tables import AGENTS, DISPATCH_RECORDS, VALUE_RECORDS
from arrowprof.io.typed_columns import typed_columns
from arrowprof.lake.write.sink import Sink

Integers = NDArray[np.int64]
Record = Mapping[str, Any]

NOT_FINITE = "a counter has the value {}, which will spread to the metrics that use it"


class Keys(NamedTuple):
    """For each value of a counter, the keys of its dispatch record."""

    row_indexes: Integers
    dispatch_ids: Integers

    def at(self, indices: Integers) -> "Keys":
        return Keys(self.row_indexes[indices], self.dispatch_ids[indices])


class Readings(NamedTuple):
    """Values of counters: totals, or else instances in hardware order."""

    keys: Keys
    counters: pa.Array
    values: pa.Array
    passes: pa.Array | None = None
    """None stands for the pass that the file's folder names."""


class Agent(NamedTuple):
    agent_id: int | None
    guid: str | None
    type: str | None
    name: str | None
    product_name: str | None
    properties: str

    @classmethod
    def of(
        cls, agent_id: int | None, guid: str | None, type: str | None, properties: Record
    ) -> "Agent":
        name, product = (str(properties.get(key) or "") or None for key in ("name", "product_name"))
        # The caches are hundreds of entries, on which no formula draws.
        kept = {key: value for key, value in properties.items() if key != "caches"}
        return cls(agent_id, guid, type, name, product, json.dumps(kept))


class Capture:
    """One file's rows on their way to the sink."""

    def __init__(self, file: Path, sink: Sink) -> None:
        self.sink = sink
        self.first_pass = pass_number(file)
        self._records = 0

    def write(self, table: Table, records: Sequence[Record]) -> None:
        if records:
            self.sink.write(table, columns_of(table, records))

    def add_agents(self, agents: Sequence[Agent]) -> None:
        self.write(AGENTS, [agent._asdict() for agent in agents])

    def add_records(self, table: Table, rows: Mapping[str, pa.Array]) -> Integers:
        """Write rows that have a `row_index`, and return those. All tables share one count."""
        first = self._records
        self._records += len(next(iter(rows.values())))
        row_indexes = np.arange(first, self._records)
        self.sink.write(table, {**rows, "row_index": row_indexes})
        return row_indexes

    def add_dispatches(self, rows: Mapping[str, pa.Array]) -> Keys:
        if rows["dispatch_id"].null_count:
            raise BadInput("dispatches", None, "a dispatch has no id")
        return Keys(self.add_records(DISPATCH_RECORDS, rows), rows["dispatch_id"].to_numpy())

    def add_totals(self, totals: Readings) -> None:
        self._write_values(totals, {})

    def add_instances(self, instances: Readings) -> None:
        """Gather a row per instance into a row per counter. `counters` is dictionary-encoded."""
        keys, counters, values, passes = instances
        if not len(values := values.to_numpy()):
            return
        if len(odd := values[~np.isfinite(values)]):
            self.sink.diagnose(codes.NOT_FINITE, NOT_FINITE.format(odd[0]))
        groups = keys.row_indexes
        if passes is not None:
            numbers = passes.fill_null(0).to_numpy()
            groups = groups * (int(numbers.max()) + 1) + numbers
        groups = groups * len(counters.dictionary) + counters.indices.to_numpy()
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        edges, values, firsts = np.append(starts, len(order)), values[order], order[starts]
        totals = Readings(
            keys.at(firsts),
            counters.take(firsts).dictionary_decode(),
            np.add.reduceat(values, starts),
            None if passes is None else passes.take(firsts),
        )
        lists = pa.ListArray.from_arrays(edges.astype(np.int32), values)
        self._write_values(totals, {"instances": np.diff(edges), "values": lists})

    def _write_values(self, totals: Readings, details: Record) -> None:
        columns = {
            "row_index": totals.keys.row_indexes,
            "dispatch_id": totals.keys.dispatch_ids,
            "pass": self.first_pass if totals.passes is None else totals.passes,
            "counter": totals.counters,
            "value": totals.values,
        }
        self.sink.write(VALUE_RECORDS, {**columns, **details})


def columns_of(table: Table, records: Sequence[Record]) -> dict[str, pa.Array]:
    """Records, all with the same keys, as columns of the table's types."""
    names = (column.name for column in table.fields if column.name in records[0])
    return typed_columns(table, {name: [record[name] for record in records] for name in names})
