"""Coverage mappings from readable values, and binaries that hold them."""

import hashlib
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from arrowprof.io.leb128 import unsigned
from tests.formats.llvm.writer import pad
from tests.support import run, tool

SKIPPED, BRANCH, GAP = 2 << 3, 4 << 3, 1 << 31


def counter(index):
    return 4 * index + 1


def difference(index):
    return 4 * index + 2


def total(index):
    return 4 * index + 3


def expansion(file_id):
    return file_id << 3 | 4


class Region(NamedTuple):
    head: list
    line: int
    column: int
    end_line: int
    end_column: int


@dataclass
class Function:
    name: str
    files: list
    """For each virtual file, its index among the paths, and its regions."""
    expressions: list = field(default_factory=list)
    func_hash: int = 1

    def encoded(self):
        numbers = [len(self.files), *(index for index, _ in self.files), len(self.expressions)]
        numbers += [operand for pair in self.expressions for operand in pair]
        for _, regions in self.files:
            numbers.append(len(regions))
            previous = 0
            for head, line, column, end_line, end_column in regions:
                numbers += [*head, line - previous, column, end_line - line, end_column]
                previous = line
        return b"".join(map(unsigned, numbers))


def sections(paths, functions, version=7):
    """From version 6 on, the first path is the working directory."""
    listed = b"".join(unsigned(len(path.encode())) + path.encode() for path in paths)
    unit = unsigned(len(paths)) + unsigned(len(listed)) + b"\0" + listed
    names = b"\1".join(function.name.encode() for function in functions)
    records = (
        pad(_md5(f.name.encode()) + struct.pack("<IQ", len(data), f.func_hash) + _md5(unit) + data)
        for f in functions
        for data in [f.encoded()]
    )
    return {
        "__llvm_covmap": pad(struct.pack("<4I", 0, len(unit), 0, version - 1) + unit),
        "__llvm_covfun": b"".join(records),
        "__llvm_prf_names": unsigned(len(names)) + b"\0" + names,
    }


def _md5(data):
    return hashlib.md5(data).digest()[:8]


class Sections:
    """Stands in for an ELF file."""

    path, build_id = Path("program"), None

    def __init__(self, contents):
        self.section = lambda name: contents.get(name, b"")


def link(binary, contents):
    """A program with those sections, and no build id."""
    source = [".globl _start", "_start: .byte 0"]
    for name, content in contents.items():
        source += [f".section {name}", ".balign 8", f".byte {','.join(map(str, content))}"]
    command = [tool("clang-22"), "-nostdlib", "-Wl,--build-id=none", "-xassembler", "-"]
    run(*command, "-o", binary, input="\n".join([*source, ""]))
    return binary
