"""Checking spans of addresses against llvm-symbolizer, for the perf benchmark and tests."""

import json
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

_LISTS = ("functions", "start_lines", "lines", "discriminators", "source_files")


def disagreements(tool: str, binary: Path, units: Iterable[Mapping[str, Any]]) -> Iterator[object]:
    """Ask about the first and last byte of each span, in columns of perf_address_spans."""
    ours = {}
    for unit in units:
        columns = {name: unit[name] for name in ("start_address", "end_address", *_LISTS)}
        for span in pa.table(columns).to_pylist():
            stack = _comparable(zip(*(span[name] for name in _LISTS), strict=True))
            ours[span["start_address"]] = ours[span["end_address"] - 1] = stack
    answers = subprocess.run(
        [tool, f"--obj={binary}", "--output-style=JSON", "--inlines", "--no-demangle"],
        input="".join(f"{address:#x}\n" for address in ours),
        capture_output=True,
        text=True,
        check=True,
    ).stdout.splitlines()
    keys = ("FunctionName", "StartLine", "Line", "Discriminator", "FileName")
    for (address, stack), answer in zip(ours.items(), answers, strict=True):
        theirs = _comparable([frame[key] for key in keys] for frame in json.loads(answer)["Symbol"])
        if stack != theirs:
            yield hex(address), stack, theirs


def _comparable(frames: Iterable[Any]) -> list[list[Any]]:
    stack = [[*numbers, (file or "").rpartition("/")[2]] for *numbers, file in frames]
    stack[-1][0] = None  # llvm-symbolizer names the outermost frame after the ELF symbol.
    return stack
