"""What the three readers have in common: giving dispatches their keys, and writing rows."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.errors import BadInput
from arrowprof.formats.rocprof.recognition import pass_number
from arrowprof.formats.rocprof.tables import AGENTS, DISPATCHES, READINGS, REUSED_ID_STEP
from arrowprof.lake.sink import Sink
from arrowprof.schema import Table

Integers = NDArray[np.int64]
Record = Mapping[str, Any]

IDENTITY = ("guid", "process_id", "agent_id", "kernel_name", "grid_size")
"""Rows with one dispatch id are the same dispatch only if they agree in these."""

_REUSED_AGENT_STEP = 1000
_REUSED_IDS = (
    "some dispatch ids come again with another process, agent, kernel or grid. Those count as "
    "other dispatches, with 10^12 added to the id"
)


class Keys(NamedTuple):
    """The dispatch and the pass of each of some rows."""

    dispatch_ids: Integers
    passes: Integers

    def at(self, indices: Integers) -> "Keys":
        return Keys(self.dispatch_ids[indices], self.passes[indices])


class Agent(NamedTuple):
    agent_id: int | None
    type: str | None
    name: str | None
    product_name: str | None
    properties: str

    @classmethod
    def of(cls, agent_id: int | None, type: str | None, properties: Record) -> "Agent":
        name, product = (str(properties.get(it) or "") or None for it in ("name", "product_name"))
        return cls(agent_id, type, name, product, json.dumps(properties))


class Capture:
    """One file's rows on their way to the sink."""

    def __init__(self, file: Path, sink: Sink) -> None:
        self.sink = sink
        self._first_pass = pass_number(file)
        self._agents: dict[int, tuple[object, ...]] = {}
        self._launches: dict[tuple[object, ...], tuple[object, ...]] = {}
        self._launch_by_id: dict[int, tuple[object, ...]] = {}
        self._starts: dict[int, tuple[int | None, ...]] = {}
        self._has_reused_ids = False

    def write(self, table: Table, records: Sequence[Record]) -> None:
        if records:
            self.sink.write(table, columns_of(table, records))

    def add_agent(self, agent_id: int, type: str | None, properties: Record) -> int:
        """Returns its id, which differs only if another host's unlike agent has taken this one."""
        kind = (type, properties.get("name"), properties.get("simd_count"))
        while self._agents.get(agent_id, kind) != kind:
            agent_id += _REUSED_AGENT_STEP
        if agent_id not in self._agents:
            self._agents[agent_id] = kind
            self.write(AGENTS, [Agent.of(agent_id, type, properties)._asdict()])
        return agent_id

    def add_dispatches(self, rows: Mapping[str, pa.Array]) -> Keys:
        """Write those of the rows that are new.

        An id may come again: with the same start, as more of that execution; with another start,
        as another pass or a replay; from another process or kernel, as another dispatch.
        """
        recorded_ids = rows["dispatch_id"].to_pylist()
        if None in recorded_ids or max(recorded_ids, default=0) >= REUSED_ID_STEP:
            raise BadInput("dispatches", None, "a dispatch id is missing, or is over 10^12")
        launches = zip(*(_few_values(rows.get(name)) for name in IDENTITY), strict=False)
        starts = _values(rows.get("start_timestamp"))
        keys: list[int] = []
        for dispatch_id, launch, start in zip(recorded_ids, launches, starts, strict=False):
            launch = self._launches.setdefault(launch, launch)
            while self._launch_by_id.setdefault(dispatch_id, launch) is not launch:
                dispatch_id += REUSED_ID_STEP
            known = self._starts.get(dispatch_id, ())
            if is_new := start not in known:
                known = self._starts[dispatch_id] = (*known, start)
            keys += (dispatch_id, known.index(start), is_new)
        ids, executions, new = np.array(keys, np.int64).reshape(-1, 3).T
        if not self._has_reused_ids and ids.max(initial=0) >= REUSED_ID_STEP:
            self._has_reused_ids = True
            self.sink.diagnose("warning", "reused_dispatch_ids", _REUSED_IDS)
        fresh = np.flatnonzero(new)
        if len(fresh) == len(ids) - 1 and not new[0]:  # The last block ended within a dispatch.
            rows = {name: column[1:] for name, column in rows.items()}
        elif len(fresh) < len(ids):
            rows = {name: column.take(fresh) for name, column in rows.items()}
        self.sink.write(
            DISPATCHES, {**rows, "dispatch_id": ids[fresh], "execution": executions[fresh] + 1}
        )
        return Keys(ids, executions + self._first_pass)

    def add_totals(self, keys: Keys, counters: pa.Array, totals: pa.Array) -> None:
        columns = {"dispatch_id": keys.dispatch_ids, "pass": keys.passes, "counter": counters}
        self.sink.write(READINGS, columns | {"value": totals})

    def add_instances(
        self, keys: Keys, names: pa.Array, owners: Integers, counters: Integers, values: Any
    ) -> None:
        """Gather values, a row per instance in hardware order, into a row per counter.

        `owners` index `keys`, and `counters` index `names`.
        """
        if not len(values):
            return
        groups = owners * len(names) + counters
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        edges, values, firsts = np.append(starts, len(order)), values[order], order[starts]
        keys = keys.at(owners[firsts])
        columns = {
            "dispatch_id": keys.dispatch_ids,
            "pass": keys.passes,
            "counter": names.take(counters[firsts]),
            "value": np.add.reduceat(values, starts),
            "instances": np.diff(edges),
            "values": pa.ListArray.from_arrays(edges.astype(np.int32), values),
        }
        self.sink.write(READINGS, columns)


def columns_of(table: Table, records: Sequence[Record]) -> dict[str, pa.Array]:
    """Records, all with the same keys, as columns of the table's types."""
    columns = {}
    for column in table.fields:
        if column.name in records[0]:
            try:
                values = [record[column.name] for record in records]
                columns[column.name] = pa.array(values, column.type.arrow)
            except (pa.ArrowException, OverflowError, UnicodeError) as error:
                cause = f"a {column.name} does not fit {column.type.sql} ({error})"
                raise BadInput(table.name.removeprefix("rocprof_"), None, cause) from error
    return columns


def _few_values(column: pa.Array | None) -> Iterable[Any]:
    """`_values`, making each distinct one once: kernel names are long."""
    if column is None or column.type != pa.string():
        return _values(column)
    encoded = column.dictionary_encode(null_encoding="encode")
    return map(encoded.dictionary.to_pylist().__getitem__, encoded.indices.to_numpy().tolist())


def _values(column: pa.Array | None) -> Iterable[Any]:
    return repeat(None) if column is None else column.to_pylist()
