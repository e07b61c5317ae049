"""How control leaves each instruction of a function. capstone disassembles."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

import capstone


class Flow(Enum):
    NEXT = auto()
    NOP = auto()
    CALL = auto()
    CONDITIONAL = auto()
    JUMP = auto()
    RETURN = auto()
    TRAP = auto()


class Instruction(NamedTuple):
    address: int
    size: int
    flow: Flow
    target: int | None
    """That of a direct jump, conditional or not."""


_MODES = {
    "EM_X86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    "EM_AARCH64": (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
}
_MNEMONICS = {
    "EM_X86_64": {
        Flow.NOP: "nop",
        Flow.CALL: "l?call",
        Flow.JUMP: "l?jmp",
        Flow.CONDITIONAL: r"j\w+|loop\w*",
        Flow.RETURN: r"i?ret\w*",
        Flow.TRAP: "ud2",
    },
    "EM_AARCH64": {
        Flow.NOP: "nop",
        Flow.CALL: r"bl|blr\w*",
        Flow.JUMP: r"b|br|bra[ab]z?",
        Flow.CONDITIONAL: r"bc?\.\w+|[ct]bn?z",
        Flow.RETURN: r"e?ret\w*",
        Flow.TRAP: "brk|udf",
    },
}
_LAST_OPERAND = re.compile(r"(?:^|#)(0x[0-9a-f]+|\d+)$")
MACHINES = frozenset(_MODES)


def instructions(machine: str, code: bytes, address: int) -> Iterator[Instruction]:
    """Bytes that are no instruction count as one that leads to the next."""
    for at, size, mnemonic, operands in _disassembler(machine).disasm_lite(code, address):
        flow, target = _flow(machine, mnemonic), None
        if flow in (Flow.JUMP, Flow.CONDITIONAL) and (match := _LAST_OPERAND.search(operands)):
            target = int(match[1], 0)
        yield Instruction(at, size, flow, target)


@cache
def _disassembler(machine: str) -> capstone.Cs:
    disassembler = capstone.Cs(*_MODES[machine])
    disassembler.skipdata = True
    return disassembler


@cache
def _flow(machine: str, mnemonic: str) -> Flow:
    bare = mnemonic.rpartition(" ")[2]  # Without a prefix, such as notrack.
    matches = (flow for flow, own in _MNEMONICS[machine].items() if re.fullmatch(own, bare))
    return next(matches, Flow.NEXT)
