"""The files that describe the GPUs of a CSV: rocprofv3's agent_info, or a workload's sysinfo and
roofline."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from arrowprof.core.errors import BadInput
from arrowprof.formats.rocprof import codes
from arrowprof.formats.rocprof.capture import Agent, columns_of
from arrowprof.formats.rocprof.csv import header, numbers
from arrowprof.formats.rocprof.tables import AGENTS
from arrowprof.formats.rocprof.workloads import ROOFS, is_roofs
from arrowprof.lake.write.sink import Sink

LARGEST_SIDECAR_BYTES = 2**20


class Agents(NamedTuple):
    columns: dict[str, pa.Array]
    unknown_ids: frozenset[int]
    """The agent ids that dispatches use, and no GPU has."""


def read_agents(
    file: Path, used: Collection[int], counts_gpus: bool, keep_arguments: bool
) -> Agents:
    """The agents, under the ids that dispatches use; `counts_gpus` if those read "GPU 0"."""
    try:
        return _converted(_content(file), frozenset(used), counts_gpus, keep_arguments)
    except (ValueError, csv.Error) as error:
        raise BadInput(file.name, None, str(error)) from error


def add_roofs(file: Path, sink: Sink) -> None:
    """The benchmarks run last and may die, which must not cost the workload its counters."""
    try:
        sink.write(ROOFS, _roofs(_content(file)))
    except (ValueError, csv.Error) as error:
        message = f"{file.name} is left out, so roofs will be theoretical: {error}"
        sink.diagnose(codes.UNREADABLE_ROOFS, message)


def _content(file: Path) -> bytes:
    if file.stat().st_size > LARGEST_SIDECAR_BYTES:
        raise ValueError(f"it is larger than {LARGEST_SIDECAR_BYTES:,} bytes")
    return file.read_bytes()


def _roofs(content: bytes) -> dict[str, pa.Array]:
    if not (found := header.find_header(content, is_roofs)):
        raise ValueError("it has no header with device and HBMBw")
    if not (rows := list(_rows(content, found))):
        raise ValueError("it has no rows")
    columns = dict(zip(map(header.plain, found.names), zip(*rows, strict=True), strict=True))
    roofs = {name: header.plain(name) for name in found.names}
    roofs = {name: key for name, key in roofs.items() if key.endswith(("bw", "ops"))}
    # The older files misspell one name.
    columns.setdefault("mfmai8opslow", columns.get("mfmafi8opslow", ("",) * len(rows)))

    def figures(suffix: str) -> pa.Array:
        cells = (columns.get(key + suffix, [""] * len(rows)) for key in roofs.values())
        return pa.array(chain.from_iterable(cells), pa.string())

    cells = {"value": figures(""), "low": figures("low"), "high": figures("high")}
    try:
        devices = numbers.integers(pa.array(columns["device"] * len(roofs)), pa.uint32())
        values = {name: numbers.reals(text, found.separator) for name, text in cells.items()}
    except numbers.BadCell as bad:
        raise ValueError(f"row {bad.index % len(rows) + 1} has a cell {bad.cause}") from None
    return {"device": devices, "roof": pa.array(name for name in roofs for _ in rows), **values}


@lru_cache(maxsize=64)  # A machine writes the same file beside each of its captures.
def _converted(
    content: bytes, used: frozenset[int], counts_gpus: bool, keep_arguments: bool
) -> Agents:
    agents = _agents(content, used, counts_gpus, keep_arguments)
    columns = columns_of(AGENTS, [agent._asdict() for agent in agents]) if agents else {}
    return Agents(columns, used - {agent.agent_id for agent in agents if agent.type == "GPU"})


def _agents(
    content: bytes, used: frozenset[int], counts_gpus: bool, keep_arguments: bool
) -> list[Agent]:
    if found := header.find_header(content, header.is_agents):
        processes = defaultdict(list)
        for record in _records(content, found):
            if record.get("agent_type"):
                processes[str(record.get("guid") or "") or None].append(record)
        return [
            agent
            for guid, records in processes.items()
            for agent in _numbered(records, guid, used, counts_gpus)
        ]
    if found := header.find_header(content, header.is_system):
        system = next(filter(_arch, _records(content, found)), {})
        if not keep_arguments:
            system.pop("command", None)
        return [_system(agent_id, system) for agent_id in sorted(used) if system]
    raise ValueError("it has no header with Agent_Type and Simd_Count, or with gpu_arch")


def _records(content: bytes, found: header.Header) -> list[dict[str, int | str]]:
    names = [re.sub(r"[\s-]+", "_", name.lower()) for name in found.names]
    typed = ([_typed(cell, found.separator) for cell in row] for row in _rows(content, found))
    return [dict(zip(names, values, strict=True)) for values in typed]


def _rows(content: bytes, found: header.Header) -> Iterator[list[str]]:
    text = io.StringIO(content[found.end :].decode(errors="replace"), newline="")
    lines = csv.reader(text, delimiter=found.separator, skipinitialspace=True)
    rows = ([cell.strip() for cell in line] for line in lines)
    for number, cells in enumerate((row for row in rows if any(row) and row[0][:1] != "#"), 1):
        if len(cells) != (width := len(found.names)):
            raise ValueError(f"row {number} has {len(cells)} cells, where the header has {width}")
        yield cells


def _typed(cell: str, separator: str) -> int | str:
    """These files hold whole numbers, so a mark before three digits groups them."""
    marks = ",\u00a0\u202f' " + ("." if separator == ";" else "")
    if re.fullmatch(rf"[1-9][0-9]{{0,2}}([{marks}][0-9]{{3}}){{1,6}}", cell):
        return int(re.sub(r"\D", "", cell))
    whole = re.fullmatch(r"([0-9]{1,20})(\.0+)?", cell)
    return int(whole[1]) if whole else cell


def _numbered(
    records: list[dict[str, int | str]], guid: str | None, used: frozenset[int], counts_gpus: bool
) -> list[Agent]:
    """Dispatches use logical node ids, unless rocprofv3 was given --agent-index."""
    types = [str(record.get("agent_type")).upper() for record in records]
    gpus = [index for index, type in enumerate(types) if type == "GPU"]
    logical, absolute = (
        [number if isinstance(number := record.get(name), int) else None for record in records]
        for name in ("logical_node_id", "node_id")
    )
    relative = [gpus.index(index) if index in gpus else None for index in range(len(records))]
    schemes = [relative] if counts_gpus else [logical, absolute]
    fitting = (ids for ids in schemes if used <= {ids[index] for index in gpus})
    return list(map(Agent.of, next(fitting, schemes[0]), repeat(guid), types, records))


def _arch(system: dict[str, int | str]) -> str:
    return str(system.get("gpu_arch") or system.get("gpu_soc") or "")


def _system(agent_id: int, system: dict[str, int | str]) -> Agent:
    product = str(system.get("gpu_model") or system.get("name") or "") or None
    return Agent.of(agent_id, None, "GPU", system)._replace(
        name=_arch(system), product_name=product
    )
