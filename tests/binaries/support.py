"""Reading binaries without a lake, and recordings of them."""

import numpy as np

from arrowprof.binaries.builds import Binary, Build
from arrowprof.binaries.elf import Elf
from arrowprof.binaries.finder import Finder
from arrowprof.binaries.sources import NO_TIME, Hits
from arrowprof.binaries.supplements import Supplements
from tests.formats.perf import writer as w

BASE = 2**32


def hits(offsets):
    offsets = np.array(offsets, np.uint64)
    return Hits(offsets, np.full_like(offsets, NO_TIME))


def read_build(build, every=1):
    """The binary's own rows, and those of its units."""
    if not isinstance(build, Build):
        build = Build((Elf(build),))
    segments = build.segments(0)
    start, _, size, _ = segments[0]
    offsets = [(start + offset) % 2**64 for offset in range(0, min(size, 2**22), 16)]
    names = Binary(build, segments, Supplements(build, Finder(()))).read(hits(offsets))
    own, *units = names.shares.values()
    return own(), [unit() for unit in units[::every]]


def recording_of(binary, folder, path=None):
    """Samples on every byte of a small binary's code."""
    elf = Elf(binary)
    (code,) = elf.segments
    mapping = w.mmap(str(path or binary), BASE, code.size, code.file_offset, build_id=elf.build_id)
    samples = (w.sample(BASE + offset) for offset in range(code.size))
    return w.save(folder, [w.file([mapping, *samples])])
