"""A binary's rule for each place in its code, from whichever section has one."""

from functools import cache, cached_property
from threading import Lock

from cachetools import LRUCache, cached

from arrowprof.binaries.builds import Build
from arrowprof.binaries.elf import Elf
from arrowprof.binaries.unwind.architectures import Architecture
from arrowprof.binaries.unwind.rules import Rule
from arrowprof.binaries.unwind.sections import DEBUG_FRAME, EH_FRAME, FrameSection
from arrowprof.core.errors import BadInput

_PLT_SECTIONS = (".plt", ".plt.sec", ".plt.got", ".iplt")
KEPT_BUILDS = 32


class FrameInfo:
    """Of a build whose code is at hand, as a debug file has no .eh_frame."""

    def __init__(self, build: Build, architecture: Architecture) -> None:
        assert build.code
        self._code, self._architecture = build.code, architecture
        holders = [(self._code, EH_FRAME), *((elf, DEBUG_FRAME) for elf in build.files)]
        self._holders = [(elf, name) for elf, name in holders if elf.has(name)]
        self._open = cache(self._open_section)
        self.problem = "a rule cannot be followed"
        """Why `rule_at` has had no answer."""
        if self._code.machine != architecture.machine:
            self._holders, self.problem = [], "it is for another processor"
        elif not self._holders:
            self.problem = f"it has neither {EH_FRAME} nor {DEBUG_FRAME}"

    def rule_at(self, file_offset: int) -> Rule | None:
        for segment in self._code.segments if self._holders else ():
            if 0 <= file_offset - segment.file_offset < segment.size:
                try:
                    return self._rule_of(file_offset - segment.file_offset + segment.address)
                except (BadInput, OSError) as error:
                    self.problem = str(error)
        return None

    def _rule_of(self, address: int) -> Rule | None:
        for elf, name in self._holders:
            if not (section := self._open(elf, name)):
                return None
            if rule := section.rule_at(address % 2**63):
                return rule
        if any(address in span for span in self._plt_spans):
            return self._architecture.at_entry
        return self._architecture.by_frame_pointer

    @cached_property
    def _plt_spans(self) -> list[range]:
        starts = {name: self._code.section_address(name) for name in _PLT_SECTIONS}
        return [range(at, at + len(self._code.section(name))) for name, at in starts.items()]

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
