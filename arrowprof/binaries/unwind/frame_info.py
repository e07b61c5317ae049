"""A binary's rule for each place in its code, from whichever section has one."""

import re
from functools import cache, cached_property
from threading import Lock

from cachetools import LRUCache, cached

from arrowprof.binaries.builds import Build
from arrowprof.binaries.elf import Elf
from arrowprof.binaries.plt import PLT_SECTIONS
from arrowprof.binaries.unwind.architectures import Architecture
from arrowprof.binaries.unwind.rules import Rule
from arrowprof.binaries.unwind.sections import DEBUG_FRAME, EH_FRAME, FrameSection
from arrowprof.core.errors import BadInput

_SIGRETURN, _SIGRETURN_BYTES = "__kernel_rt_sigreturn", 8
# Go's FDEs do not tell that these start a stack, or switch to one that does not hold their callers.
_GO_OUTERMOST = re.compile(
    r"runtime\.(goexit|mstart|rt0_go|clone|systemstack|mcall|morestack|asmcgocall|sigtramp"
    r"|nanotime1|walltime)(\.abi0)?|time\.now(\.abi0)?"
)
KEPT_BUILDS = 32


class FrameInfo:
    """The rules of one build. Its binary must be at hand, as a debug file has no .eh_frame."""

    def __init__(self, build: Build, architecture: Architecture) -> None:
        assert build.code
        self._code, self._symbols, self._architecture = build.code, build.symbols, architecture
        self._is_go = build.code.has(".go.buildinfo")
        holders = [(self._code, EH_FRAME), *((elf, DEBUG_FRAME) for elf in build.files)]
        self._holders = [(elf, name) for elf, name in holders if elf.has(name)]
        self._open = cache(self._open_section)
        self.problem = "a rule cannot be followed"
        """Why `rule_at` has had no answer."""
        self._is_readable = self._code.machine == architecture.machine
        if not self._is_readable:
            self.problem = "it is for another processor"

    def rule_at(self, file_offset: int) -> Rule | None:
        for segment in self._code.segments if self._is_readable else ():
            if 0 <= file_offset - segment.file_offset < segment.size:
                try:
                    return self._rule_of(file_offset - segment.file_offset + segment.address)
                except (BadInput, OSError) as error:
                    self.problem = str(error)
        return None

    def _rule_of(self, address: int) -> Rule | None:
        if self._is_go and any(address in span for span in self._go_outermost):
            return self._architecture.outermost
        for elf, name in self._holders:
            if not (section := self._open(elf, name)):
                return None
            if rule := section.rule_at(address % 2**63):
                return rule
        known = (rule for span, rule in self._without_fdes if address in span)
        if rule := next(known, None):
            return rule
        if self._holders or self._is_go:  # Go keeps frame pointers, even when stripped of FDEs.
            return self._architecture.by_frame_pointer
        self.problem = f"it has neither {EH_FRAME} nor {DEBUG_FRAME}"
        return None

    @cached_property
    def _without_fdes(self) -> list[tuple[range, Rule]]:
        """PLT stubs and the signal trampoline, whose rules are known even without an FDE."""
        code, architecture, known = self._code, self._architecture, []
        for name in PLT_SECTIONS:
            start = code.section_address(name)
            known.append((range(start, start + len(code.section(name))), architecture.at_entry))
        if architecture.after_signal and (at := code.address_of(_SIGRETURN)):
            # As a return address, it is looked up one byte early.
            known.append((range(at - 1, at + _SIGRETURN_BYTES), architecture.after_signal))
        return known

    @cached_property
    def _go_outermost(self) -> list[range]:
        symbols = self._symbols.symbols(".symtab") if self._symbols else ()
        found = (symbol for symbol in symbols if _GO_OUTERMOST.fullmatch(symbol.name))
        return [range(symbol.address, symbol.address + symbol.size) for symbol in found]

    def _open_section(self, elf: Elf, name: str) -> FrameSection | None:
        try:
            return FrameSection(name, elf.section(name), elf.section_address(name))
        except (BadInput, OSError) as error:
            self.problem = str(error)
            return None


@cached(
    LRUCache(KEPT_BUILDS),
    key=lambda build, architecture: (build.identity, architecture, *(e.path for e in build.files)),
    lock=Lock(),
)
def frame_info(build: Build, architecture: Architecture) -> FrameInfo:
    """The recordings of an ingest tend to share their binaries, whose rules are then read once."""
    return FrameInfo(build, architecture)
