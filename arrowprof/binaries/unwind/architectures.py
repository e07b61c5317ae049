"""What unwinding needs to know of a processor. Registers go by their DWARF numbers."""

from typing import NamedTuple

from arrowprof.binaries.unwind.expressions import UNDEFINED
from arrowprof.binaries.unwind.rules import Rule


class Architecture(NamedTuple):
    machine: str
    """e_machine of its ELF files."""
    frame_pointer: int
    sp: int
    pc: int
    """The highest number that is in use."""
    at_entry: Rule
    """For a function's first instruction, and so for a PLT stub that has no FDE."""
    by_frame_pointer: Rule
    """For other code without an FDE, such as V8's builtins."""
    after_signal: Rule | None = None
    """For the vDSO's `__kernel_rt_sigreturn`, if that has no FDE."""
    address_mask: int = -1
    """The bits of a return address that are not its signature."""

    @property
    def outermost(self) -> Rule:
        """For code that has no caller."""
        return self.at_entry._replace(registers=((self.at_entry.return_column, UNDEFINED),))


_RBP, _RSP, _RIP = 6, 7, 16
X86_64 = Architecture(
    "EM_X86_64",
    _RBP,
    _RSP,
    _RIP,
    at_entry=Rule(_RSP, 8, ((_RIP, -8),), _RIP),
    by_frame_pointer=Rule(_RBP, 16, ((_RBP, -16), (_RIP, -8)), _RIP),
)

_X29, _X30, _SP, _PC = 29, 30, 31, 32
_SIGCONTEXT_REGS = 312
"""Where struct rt_sigframe has x0 to x30, sp and pc."""
AARCH64 = Architecture(
    "EM_AARCH64",
    _X29,
    _SP,
    _PC,
    at_entry=Rule(_SP, 0, (), _X30),
    # The frame record may be anywhere in the frame, so it does not tell the caller's sp.
    by_frame_pointer=Rule(_X29, 16, ((_X29, -16), (_X30, -8), (_SP, UNDEFINED)), _X30),
    after_signal=Rule(
        _SP,
        0,
        tuple((number, _SIGCONTEXT_REGS + 8 * number) for number in range(_PC + 1)),
        _PC,
        is_signal_frame=True,
    ),
    address_mask=2**48 - 1,
)
