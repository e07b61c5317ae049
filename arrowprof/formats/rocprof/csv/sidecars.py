"""The files that describe the GPUs of a CSV: rocprofv3's agent_info, or a workload's sysinfo."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from arrowprof.core.errors import BadInput
from arrowprof.formats.rocprof.capture import Agent, columns_of
from arrowprof.formats.rocprof.csv import header
from arrowprof.formats.rocprof.tables import AGENTS

LARGEST_SIDECAR_BYTES = 2**20


class Agents(NamedTuple):
    columns: dict[str, pa.Array]
    unknown_ids: frozenset[int]
    """Those that dispatches use, and no GPU has."""


def read_agents(
    file: Path, used: Collection[int], counts_gpus: bool, keep_arguments: bool
) -> Agents:
    """The agents, under the ids that dispatches use; `counts_gpus` if those read "GPU 0"."""
    if file.stat().st_size > LARGEST_SIDECAR_BYTES:
        raise BadInput(file.name, None, f"it is larger than {LARGEST_SIDECAR_BYTES:,} bytes")
    try:
        return _converted(file.read_bytes(), frozenset(used), counts_gpus, keep_arguments)
    except (ValueError, csv.Error) as error:
        raise BadInput(file.name, None, str(error)) from error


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
    text = io.StringIO(content[found.end :].decode(errors="replace"), newline="")
    records: list[dict[str, int | str]] = []
    for row in csv.reader(text, delimiter=found.separator, skipinitialspace=True):
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells[0].startswith("#"):
            continue
        if len(cells) != len(names):
            place = f"row {len(records) + 1}"
            raise ValueError(f"{place} has {len(cells)} cells, where the header has {len(names)}")
        values = (_typed(cell, found.separator) for cell in cells)
        records.append(dict(zip(names, values, strict=True)))
    return records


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
