"""The parsers behind perf's call stacks, tracepoints and simpleperf's features."""

import numpy as np

from arrowprof.binaries.elf import Elf
from arrowprof.binaries.unwind.architectures import AARCH64, X86_64
from arrowprof.binaries.unwind.sections import DEBUG_FRAME, EH_FRAME, FrameSection
from arrowprof.binaries.unwind.unwinder import Dumps, Unwinder
from tests.formats.perf import test_callchains, test_events
from tests.formats.perf import writer as w
from tests.formats.perf.reading import Reading
from tests.support import DATA

PROGRAMS = [Elf(DATA / "perf" / "bin" / name) for name in ("shapes", "threads")]
SECTION_ADDRESS, SP, STACK_WORDS = 0x2000, 0x7FFF_0000, 64


def call_frames(content, _):
    """Unwind by the rules of a section, through a stack of addresses around it."""
    pcs = np.arange(1, 2 * SECTION_ADDRESS, 2 * SECTION_ADDRESS // STACK_WORDS)
    sizes = np.full(len(pcs), pcs.nbytes)
    is_debug_frame = content[4:8] == b"\xff" * 4
    name, architecture = (DEBUG_FRAME, AARCH64) if is_debug_frame else (EH_FRAME, X86_64)
    section = FrameSection(name, content, SECTION_ADDRESS)
    registers = np.full((len(pcs), architecture.pc + 1), SP)
    registers[:, architecture.pc] = pcs
    unwinder = Unwinder(architecture, lambda _, address: section.rule_at(address))
    dumps = Dumps(pcs.view(np.uint8), 0 * sizes, sizes)
    unwinder.unwind(registers, dumps, lambda stacks, addresses: (0 * stacks, addresses))


def call_frame_seeds():
    # A CIE for x30 and an FDE that saves it, as .debug_frame has them.
    cie = bytes.fromhex("0c000000 ffffffff 01 00 04 78 1e 0c1f00")
    fde = w.words(28, 0x100, 0x3000) + bytes.fromhex("41 0e10 9e01 000000")
    return [cie + fde, *(program.section(EH_FRAME) for program in PROGRAMS)]


def recording(content, folder):
    """With the binary at hand that the seeds' stack dumps need."""
    file = folder / "perf.data"
    file.write_bytes(content)
    Reading(file, [test_callchains.THREADS])


def recording_seeds():
    entry, tracepoint = test_callchains.ENTRY, w.Event(w.IP | w.RAW, type=2, config=7)
    processes = [test_callchains.mapped(), w.fork(2, 1, 5), w.comm("a", 2, 20, is_exec=True)]
    dumps = [test_callchains.dump(entry + 9, entry + 65, 0, pid=pid) for pid in (1, 2)]
    deferred = [w.sample(1, chain=(w.CONTEXT_DEFERRED, 7)), w.record(22, w.words(7, 1, 5, 1, 10))]
    calls = w.sample(1, branches=[(2, 3)], chain=(w.CONTEXT_USER, 1))
    features = {128: test_events.FILES, 129: b"event_type_info\0a,0,0\0", 132: test_events.FILES2}
    return [
        w.pipe([*processes, *dumps], [w.dwarf_event()]),
        w.pipe(deferred, [w.Event(flags=w.DEFER_CALLCHAIN)]),
        w.pipe([calls], [w.Event(branch_type=w.CALL_STACK)]),
        w.file([test_events.traced()], {1: test_events.TRACING}, event=tracepoint),
        w.file([w.sample(1)], features),
    ]
