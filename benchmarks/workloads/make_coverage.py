#!/usr/bin/env python3
"""Write a large, made-up program with a coverage mapping, and the raw profiles of many runs of it.

    make_coverage.py OUTDIR --functions 50000 --runs 200

Needs numpy and a C compiler, which links the sections. The profiles are those of make_profraws.py,
as a front end's. A function is a row of `if` statements, one for each counter after the first.
Every fourth is in a macro, every fifth returns early, and every third has a comment after it.
As in googletest and regex-syntax, that makes about four regions and four lines to a counter.
"""

import argparse
import hashlib
import random
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from make_profraws import NAMES_PER_CHUNK, make_program, make_run, pad8, uleb128

VERSION_10_FRONT_END = struct.pack("<Q", 10)
MAPPING_VERSION_7 = 6
SUBTRACT, EXPANSION, SKIPPED, BRANCH, GAP = 2, 4, 2 << 3, 4 << 3, 1 << 31
SOURCE, HEADER = 1, 2
MOST_EARLY_RETURNS = 3


def numbers(values: list[int]) -> bytes:
    return b"".join(map(uleb128, values))


def unit(index: int) -> bytes:
    paths = [b"/src", b"part%d/unit%d.cpp" % (index // 20, index), b"checks.h"]
    plain = b"".join(uleb128(len(path)) + path for path in paths)
    return numbers([len(paths), len(plain), 0]) + plain


def function(counters: int, first_line: int, rnd: random.Random) -> tuple[bytes, int]:
    """Its mapping, and its last line. A region is a head, a line, a column, and where it ends."""
    last_line = first_line + 4 * counters
    own, macros, operands = [([1], first_line, 12, last_line, 2)], [], []
    reached, returns = 1, 0
    for counter in range(1, counters):
        line, taken = first_line + 4 * counter - 3, 4 * counter + 1
        not_taken = 4 * (len(operands) // 2) + SUBTRACT
        operands += [reached, taken]
        branch = [BRANCH, taken, not_taken]
        if rnd.random() < 1 / 4:
            at = 1 + 2 * rnd.randrange(50)
            whole, body = ([reached], at, 18, at, 60), ([taken], at, 32, at, 58)
            macros.append([whole, (branch, at, 22, at, 30), body])
            own.append(([len(macros) << 3 | EXPANSION], line, 3, line, 8))
            continue
        own += [([reached], line, 7, line, 20), (branch, line, 7, line, 20)]
        own += [([taken], line, 21, line, 22 | GAP), ([taken], line, 22, line + 2, 4)]
        if rnd.random() < 1 / 5 and returns < MOST_EARLY_RETURNS:
            reached, returns = not_taken, returns + 1
            own.append(([reached], line + 2, 4, line + 3, 3 | GAP))
            own.append(([reached], line + 3, 3, last_line, 2))
        elif rnd.random() < 1 / 3:
            own.append(([SKIPPED], line + 3, 1, line + 3, 40))
    values = [1 + len(macros), SOURCE, *[HEADER] * len(macros), len(operands) // 2, *operands]
    for regions in (own, *macros):
        values.append(len(regions))
        previous = 0
        for head, line, column, end_line, end_column in regions:
            values += [*head, line - previous, column, end_line - line, end_column]
            previous = line
    return numbers(values), last_line


def mapping(records: np.ndarray, rnd: random.Random) -> tuple[bytes, bytes]:
    covmap, covfun = [], []
    fields = records[["name_ref", "func_hash", "num_counters"]].tolist()
    for index, (name_ref, func_hash, counters) in enumerate(fields):
        if index % NAMES_PER_CHUNK == 0:
            files, line = unit(index // NAMES_PER_CHUNK), 0
            covmap.append(pad8(struct.pack("<4I", 0, len(files), 0, MAPPING_VERSION_7) + files))
        regions, line = function(counters, line + 2, rnd)
        header = struct.pack("<QIQ", name_ref, len(regions), func_hash)
        covfun.append(pad8(header + hashlib.md5(files).digest()[:8] + regions))
    return b"".join(covmap), b"".join(covfun)


def link(binary: Path, build_id: bytes, sections: dict[str, bytes]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source = [".globl _start", "_start:"]
        for name, content in sections.items():
            Path(scratch, name).write_bytes(content)
            source += [f".section {name}", ".balign 8", f'.incbin "{scratch}/{name}"']
        command = ["cc", "-nostdlib", f"-Wl,--build-id=0x{build_id.hex()}", "-xassembler", "-"]
        text = "\n".join([*source, ""])
        subprocess.run([*command, "-o", binary], input=text, text=True, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a program's coverage mapping and runs.")
    parser.add_argument("outdir", type=Path)
    parser.add_argument("--functions", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=200)
    args = parser.parse_args()

    program = make_program(args.functions, seed=1)
    program.records["num_sites"] = 0
    program.callers.clear()
    # No branch is taken more often than it is reached, or differences would fall below 0.
    firsts = np.flatnonzero(np.diff(program.owner, prepend=-1))
    program.mean_count[firsts] = 20 * np.add.reduceat(np.ceil(program.mean_count), firsts) + 1000
    (args.outdir / "runs").mkdir(parents=True, exist_ok=True)
    covmap, covfun = mapping(program.records, random.Random(1))
    sections = {"__llvm_covmap": covmap, "__llvm_covfun": covfun, "__llvm_prf_names": program.names}
    link(args.outdir / "program", program.build_id, sections)
    for run in range(args.runs):
        data = make_run(program, np.random.default_rng([1, run + 1]))
        profile = data[:8] + VERSION_10_FRONT_END + data[16:]
        (args.outdir / "runs" / f"run-{run:05d}.profraw").write_bytes(profile)


if __name__ == "__main__":
    main()
