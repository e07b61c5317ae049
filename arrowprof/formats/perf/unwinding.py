"""The user stacks of `--call-graph dwarf`, unwound while their dumps are at hand."""

from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowprof.binaries.finder import Finder
from arrowprof.binaries.sources import MappedFile, Recording
from arrowprof.binaries.unwind.architectures import AARCH64, X86_64, Architecture
from arrowprof.binaries.unwind.expressions import Values
from arrowprof.binaries.unwind.frame_info import FrameInfo, frame_info
from arrowprof.binaries.unwind.rule_table import NO_FILE
from arrowprof.binaries.unwind.rules import Rule
from arrowprof.binaries.unwind.unwinder import Dumps, Stacks, Unwinder
from arrowprof.core.text import counted, listed
from arrowprof.formats.base import Source
from arrowprof.formats.perf import codes
from arrowprof.formats.perf.address_spaces import History
from arrowprof.formats.perf.callchains import Chains, UserParts
from arrowprof.formats.perf.header import Description
from arrowprof.formats.perf.samples import Samples
from arrowprof.formats.perf.tables import SAMPLE_DETAILS, SAMPLES
from arrowprof.lake.write.sink import Sink

PERF_SAMPLE_REGS_ABI_64 = 2
NEGLIGIBLE_SHARE = 0.01
"""Nearly every recording has a few stacks that end early, as in the midst of an exec."""


class _Processor(NamedTuple):
    architecture: Architecture
    usual_mask: int
    """sample_regs_user as perf sets it, which tells the processor if the features are lost."""
    columns: tuple[int | None, ...]
    """The DWARF number of each register of asm/perf_regs.h."""

    def by_dwarf_number(self, registers: pa.ListArray, mask: int) -> Values:
        """From lists that have a value for each bit of `mask`."""
        bits = [bit for bit in range(mask.bit_length()) if mask >> bit & 1]
        values = registers.flatten().to_numpy().view(np.int64).reshape(len(registers), len(bits))
        ordered = np.zeros((len(registers), self.architecture.pc + 1), np.int64)
        for place, bit in enumerate(bits):
            if bit < len(self.columns) and self.columns[bit] is not None:
                ordered[:, self.columns[bit]] = values[:, place]
        return ordered


_X86_64 = _Processor(X86_64, 0xFF0FFF, (0, 3, 2, 1, 4, 5, 6, 7, 16, *[None] * 7, *range(8, 16)))
_AARCH64 = _Processor(AARCH64, 2**33 - 1, tuple(range(33)))
_PROCESSORS = {"x86_64": _X86_64, "aarch64": _AARCH64, "arm64": _AARCH64}


class Unwinding:
    """Unwinds the samples of one recording, once all its other records have been read."""

    def __init__(self, source: Source, description: Description, history: History) -> None:
        self._description = description
        self._files, self._spaces = list(history.files), history.replay(description.is_timed)
        self._finder = Finder.of(source.options)
        machine = map(description.feature_text, ("hostname", "osrelease"))
        self._recording = Recording(source.file.parent, source.file.stat().st_mtime_ns, *machine)
        self._infos: dict[int, FrameInfo | None] = {}
        self._unwinder = cache(self._new_unwinder)
        self._stacks = self._unsupported = self._too_large = self._dump_bytes = 0
        self._last_files: Counter[int] = Counter()
        """How many stacks ended in each file for want of a rule."""

    def complete(self, samples: Samples, chains: pa.ListArray) -> pa.ListArray:
        """The samples' chains, with the user parts that their dumps give."""
        assert samples.dumps
        data, starts, sizes = samples.dumps
        details, mask = samples.rows[SAMPLE_DETAILS], samples.event.values["sample_regs_user"]
        # A kernel thread has no user stack, and simpleperf drops the dumps that it has unwound.
        abi = np.where(sizes > 0, details["user_regs_abi"], 0)
        processor = self._processor(mask)
        is_chosen = (abi == PERF_SAMPLE_REGS_ABI_64) & (processor is not None)
        (chosen,) = is_chosen.nonzero()
        dumped = int(np.count_nonzero(abi))
        self._stacks += dumped
        self._unsupported += dumped - len(chosen)
        if not (processor and len(chosen)):
            return chains

        sizes, places = sizes[chosen], self._spaces.place(samples.rows[SAMPLES]).take(chosen)
        valid_sizes = np.minimum(details["user_stack_bytes"][chosen], sizes.astype(np.uint64))
        stacks = self._unwinder(processor.architecture).unwind(
            processor.by_dwarf_number(details["user_regs"].take(chosen), mask),
            Dumps(data, starts[chosen], valid_sizes.astype(np.int64)),
            lambda own, addresses: self._spaces.locate(places.take(own), addresses),
        )
        self._last_files.update(stacks.last_files[stacks.lacks_rule].tolist())
        self._too_large += int(stacks.outgrows_dump[valid_sizes == sizes].sum())
        self._dump_bytes = max(self._dump_bytes, sizes.max())
        return Chains(chains).with_user_parts(is_chosen, self._without_stray_words(stacks))

    def _without_stray_words(self, stacks: Stacks) -> UserParts:
        """A stack that has gone astray ends in some word of its dump, which is not to be stored."""
        (with_callers,) = (stacks.depths > 1).nonzero()
        lasts = np.cumsum(stacks.depths)[with_callers] - 1
        is_stray = ~self._spaces.is_code(stacks.pcs[lasts])
        depths, strays = stacks.depths.copy(), lasts[is_stray]
        depths[with_callers[is_stray]] -= 1
        pcs, is_exact = np.delete(stacks.pcs, strays), np.delete(stacks.is_exact, strays)
        return UserParts(depths, pcs.view(np.uint64), is_exact)

    def report(self, sink: Sink) -> None:
        """Say why stacks lack their outer callers, and what would help."""
        missing: Counter[str] = Counter()
        causes = Counter({"in code that is neither x86-64 nor AArch64": self._unsupported})
        for file, count in self._last_files.items():
            if file == NO_FILE:
                causes["in code of no file, such as a JIT's"] += count
            elif info := self._infos.get(file):
                causes[f"in {self._files[file].path} ({info.problem})"] += count
            else:
                missing[self._files[file].path] += count
        if missing:
            sink.diagnose(
                codes.UNWINDING_NEEDS_BINARY,
                f"{self._lacking(missing.total())}, as these files were not found: "
                f"{listed(path for path, _ in missing.most_common())}. Stack dumps are not stored, "
                "so ingest the recording again with `--replace --binary FILE`",
            )
        if causes.total() > NEGLIGIBLE_SHARE * self._stacks:
            worst = listed(f"{count:,} {cause}" for cause, count in (+causes).most_common())
            sink.diagnose(
                codes.NOT_UNWOUND,
                f"{self._lacking(causes.total())}: {worst}. "
                "If that code keeps frame pointers, record with `--call-graph fp`",
            )
        if self._too_large > NEGLIGIBLE_SHARE * self._stacks:
            sink.diagnose(
                codes.STACK_DUMP_TOO_SMALL,
                f"{self._lacking(self._too_large)}, as only {self._dump_bytes:,} bytes of each "
                "were dumped. Record more, up to `--call-graph dwarf,65528`",
            )

    def _lacking(self, count: int) -> str:
        return f"outer callers are missing from {count:,} of {counted(self._stacks, 'stack')}"

    def _processor(self, mask: int) -> _Processor | None:
        if arch := self._description.feature_text("arch"):
            return _PROCESSORS.get(arch)
        return next((known for known in _PROCESSORS.values() if known.usual_mask == mask), None)

    def _new_unwinder(self, architecture: Architecture) -> Unwinder:
        def rule_at(file: int, offset: int) -> Rule | None:
            if file not in self._infos:
                self._infos[file] = self._find(file, architecture)
            return info.rule_at(offset) if (info := self._infos[file]) else None

        return Unwinder(architecture, rule_at)

    def _find(self, number: int, architecture: Architecture) -> FrameInfo | None:
        file = self._files[number]
        build_id = file.build_id or self._description.build_id_of(file.path)
        build = self._finder.find(
            MappedFile(file.path, build_id, file.inode, file.inode_generation, self._recording)
        )
        return frame_info(build, architecture) if build and build.code else None
