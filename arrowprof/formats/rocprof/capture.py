"""What the three readers have in common: giving dispatches their keys, and writing rows."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from operator import is_
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.core.schema import Table
from arrowprof.formats.rocprof import codes
from arrowprof.formats.rocprof.recognition import pass_number
from arrowprof.formats.rocprof.tables import AGENTS, DISPATCHES, READINGS, REUSED_ID_STEP
from arrowprof.lake.write.sink import Sink

Integers = NDArray[np.int64]
Record = Mapping[str, Any]

IDENTITY = ("guid", "process_id", "agent_id", "kernel_name", "grid_size")
"""Rows with one dispatch id are the same dispatch only if they agree in these."""

Execution = tuple[object, ...]
"""The values of `IDENTITY`, and then the start."""

_REUSED_AGENT_STEP = 1000
_REUSED_IDS = (
    "some dispatch ids come again with another process, agent, kernel or grid. Those count as "
    "other dispatches, with 10^12 added to the id"
)
NOT_FINITE = "a counter has the value {}, which will spread to the metrics that use it"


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
        self._firsts: dict[int, Execution] = {}
        self._starts: dict[int, dict[object, int]] = {}
        """For the dispatches that came again, the number of the execution with each start."""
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
            # The caches are hundreds of entries, on which no formula draws.
            kept = {name: value for name, value in properties.items() if name != "caches"}
            self.write(AGENTS, [Agent.of(agent_id, type, kept)._asdict()])
        return agent_id

    def add_dispatches(self, rows: dict[str, pa.Array]) -> Keys:
        """Write those of the rows that are new.

        An id may come again: with the same start, as more of that execution; with another start,
        as another pass or a replay; from another process or kernel, as another dispatch.
        """
        recorded_ids = rows["dispatch_id"].to_pylist()
        if None in recorded_ids or max(recorded_ids, default=0) >= REUSED_ID_STEP:
            raise BadInput("dispatches", None, "a dispatch id is missing, or is over 10^12")
        columns = (_values(rows.get(name)) for name in (*IDENTITY, "start_timestamp"))
        executions = list(zip(*columns, strict=False))
        # Nearly every id is met for the first time, and this tells which without a Python loop.
        firsts = map(self._firsts.setdefault, recorded_ids, executions)
        keys = np.zeros((3, len(executions)), np.int64)
        ids, numbers, new = keys
        ids[:], new[:] = recorded_ids, list(map(is_, firsts, executions))
        if again := np.flatnonzero(new == 0).tolist():
            keys.T[again] = [self._met_again(recorded_ids[at], executions[at]) for at in again]
        if not self._has_reused_ids and ids.max(initial=0) >= REUSED_ID_STEP:
            self._has_reused_ids = True
            self.sink.diagnose(codes.REUSED_DISPATCH_IDS, _REUSED_IDS)
        fresh = np.flatnonzero(new)
        if len(fresh) < len(ids):
            rows = dict(zip(rows, pa.record_batch(rows).take(fresh).columns, strict=True))
        self.sink.write(
            DISPATCHES, {**rows, "dispatch_id": ids[fresh], "execution": numbers[fresh] + 1}
        )
        return Keys(ids, numbers + self._first_pass)

    def _met_again(self, dispatch_id: int, execution: Execution) -> tuple[int, int, bool]:
        """The id to give it, its number among that dispatch's executions, and whether it is new."""
        while (first := self._firsts.setdefault(dispatch_id, execution))[:-1] != execution[:-1]:
            dispatch_id += REUSED_ID_STEP
        starts = self._starts.setdefault(dispatch_id, {first[-1]: 0})
        is_new = first is execution or execution[-1] not in starts
        return dispatch_id, starts.setdefault(execution[-1], len(starts)), is_new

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
        if len(odd := values[~np.isfinite(values)]):
            self.sink.diagnose(codes.NOT_FINITE, NOT_FINITE.format(odd[0]))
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


def _values(column: pa.Array | None) -> Iterable[Any]:
    if column is None:
        return repeat(None)
    if column.type != pa.string():
        return cast(list[Any], column.to_pylist())
    encoded = column.dictionary_encode(null_encoding="encode")  # Kernel names are long, and few.
    return map(encoded.dictionary.to_pylist().__getitem__, encoded.indices.to_pylist())
