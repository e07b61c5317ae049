"""Telling apart the passes of a kernel replay, which rocpd files under one event.

A counter's instances follow each other, so a pass begins where a counter comes again. One that ends
a pass and begins the next is cut by the number of its instances, here two:

    counters   A A B B A A C C C C D D
    replays    0 0 0 0 1 1 1 1 2 2 2 2
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from arrowprof.core.errors import BadInput
from arrowprof.formats.rocprof.capture import Agent, Integers, Record
from arrowprof.io.gather import run_places

UNKNOWN = 0
MOST_INSTANCES = 2**16

_REPLAY_IS_ON = re.compile(r'"ROCPROF_KERNEL_REPLAY"\s*:\s*"(1|true|on|yes)"', re.IGNORECASE)
_ONE_REDUCTION = re.compile(r"reduce\(\w+, *\w+\)")
_L2_CHANNELS_PER_XCC = {"gfx908": 32, "gfx90a": 32} | {f"gfx{n}": 16 for n in (940, 941, 942, 950)}


def instances_per_pass(
    counters: Sequence[Record], agents: Sequence[Agent], process: Record
) -> Integers:
    """For each counter, where to cut its values: `UNKNOWN` for nowhere.

    The process's environment says whether it was replayed. Without that, it may have been.
    """
    environment = str(process.get("environment") or "{}")
    if environment != "{}" and not _REPLAY_IS_ON.search(environment):
        return np.full(len(counters), UNKNOWN)
    gpus = [_instances_by_block(agent) for agent in agents if agent.type == "GPU"]
    by_block = gpus[0] if gpus and all(gpu == gpus[0] for gpu in gpus) else {}
    widths = [
        1
        if _ONE_REDUCTION.fullmatch(str(counter["expression"]))
        else by_block.get(counter["block"], UNKNOWN)
        for counter in counters
    ]
    unknown = {each["counter"] for each, width in zip(counters, widths, strict=True) if not width}
    if inseparable := unknown & _between_passes(process):
        cause = (
            f"kernels were replayed with {min(inseparable)} in successive passes, whose values "
            "the database does not keep apart. Collect it in one pass, or as JSON or CSV"
        )
        raise BadInput("rocpd_pmc_event", None, cause)
    return np.array(widths, np.int64)


def _instances_by_block(gpu: Agent) -> dict[str, int]:
    """Of the blocks whose instances follow from an agent's properties."""
    properties, counts = json.loads(gpu.properties), {}
    with suppress(KeyError, TypeError, ValueError, ArithmeticError):
        xccs = int(properties["num_xcc"])
        counts = dict.fromkeys(("GRBM", "CPC", "CPF"), xccs)
        counts["TCC"] = xccs * _L2_CHANNELS_PER_XCC[str(gpu.name)]
        # Only an Instinct GPU gets here. Another has an SQ for each workgroup processor.
        counts["SQ"] = int(properties["array_count"]) // int(properties["simd_arrays_per_engine"])
    return {block: count for block, count in counts.items() if 0 < count <= MOST_INSTANCES}


def _between_passes(process: Record) -> set[str]:
    """The counters that may end a pass and begin the next: each is all that two passes share."""
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        groups = map(set, json.loads(process["extdata"])["counters"])
        shared = (first & second for first, second in pairwise(groups))
        return {name for names in shared if len(names) == 1 for name in names}
    return set()


def replays_of(owners: Integers, counters: Integers, widths: Integers) -> Integers | None:
    """For each value, how often its kernel had run before; None if no kernel was replayed."""
    pairs = owners * len(widths) + counters
    starts = np.flatnonzero(np.diff(pairs, prepend=-1))
    lengths, own_widths = np.diff(starts, append=len(pairs)), widths[counters[starts]]
    passes, rest = np.divmod(lengths, np.where(own_widths == UNKNOWN, lengths, own_widths))
    passes[rest > 0] = 1
    if (passes == 1).all() and np.diff(np.sort(pairs[starts])).all():
        return None
    runs, places = run_places(passes)
    starts = starts[runs] + places * own_widths[runs]
    seen: dict[int, list[set[int]]] = defaultdict(lambda: [set()])
    replays = []
    for owner, counter in zip(owners[starts].tolist(), counters[starts].tolist(), strict=True):
        if counter in seen[owner][-1]:
            seen[owner].append(set())
        seen[owner][-1].add(counter)
        replays.append(len(seen[owner]) - 1)
    return np.repeat(replays, np.diff(starts, append=len(pairs)))
