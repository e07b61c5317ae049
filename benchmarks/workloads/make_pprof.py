"""A synthetic CPU profile: make_pprof.py OUTPUT STACKS THREADS.

Each stack is a random walk over a call graph, so nearly all are distinct, and some recur.
"""

import gzip
import sys
from pathlib import Path

import numpy as np

from arrowprof.formats.pprof.proto import profile_class

FUNCTIONS, SITES_EACH, CALLEES_EACH = 5000, 8, 2
SHALLOWEST, DEEPEST = 10, 40
PERIOD_NS = 10_000_000


def make(stacks: int, threads: int) -> bytes:
    random, profile = np.random.default_rng(1), profile_class()(time_nanos=1, period=PERIOD_NS)

    def string(text: str) -> int:
        profile.string_table.append(text.encode())
        return len(profile.string_table) - 1

    string("")
    profile.sample_type.add(type=string("samples"), unit=string("count"))
    profile.sample_type.add(type=string("cpu"), unit=string("nanoseconds"))
    profile.mapping.add(id=1, filename=string("server"), has_functions=True)
    for function in range(1, FUNCTIONS + 1):
        name = string(f"example.com/server/p{function % 97}.F{function}")
        profile.function.add(id=function, name=name, filename=string(f"f{function}.go"))
    for site in range(FUNCTIONS * SITES_EACH):
        location = profile.location.add(id=site + 1, mapping_id=1, address=0x400000 + 16 * site)
        if site % 4 == 0:
            location.line.add(function_id=int(random.integers(FUNCTIONS)) + 1, line=3)
        location.line.add(function_id=site // SITES_EACH + 1, line=10 + site % SITES_EACH)

    callees = random.integers(FUNCTIONS, size=(FUNCTIONS * SITES_EACH, CALLEES_EACH))
    walks, functions = np.empty((stacks, DEEPEST), np.int32), np.zeros(stacks, np.int32)
    for depth in range(DEEPEST):
        walks[:, depth] = functions * SITES_EACH + random.integers(SITES_EACH, size=stacks)
        functions = callees[walks[:, depth], random.integers(CALLEES_EACH, size=stacks)]
    key, names = string("thread"), [string(f"worker-{number}") for number in range(threads)]
    for index, depth in enumerate(random.integers(SHALLOWEST, DEEPEST + 1, size=stacks)):
        ids = (walks[index, :depth][::-1] + 1).tolist()
        sample = profile.sample.add(location_id=ids, value=[1, PERIOD_NS])
        sample.label.add(key=key, str=names[index % threads])
    return profile.SerializeToString()


if __name__ == "__main__":
    output, stacks, threads = sys.argv[1:]
    Path(output).write_bytes(gzip.compress(make(int(stacks), int(threads)), 1))
