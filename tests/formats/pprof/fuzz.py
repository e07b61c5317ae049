"""What tests/fuzz needs of this format."""

import gzip

from tests.formats.pprof.writer import Sample, profile
from tests.support import DATA


def seeds():
    """The reader gets a profile once it is unpacked."""
    made = profile(Sample("a:1;b>c;d", [1], {"tid": 7, "thread": "t"}), drop_frames="c|d")
    real = (gzip.decompress(file.read_bytes()) for file in sorted(DATA.glob("pprof/*.pprof")))
    return [made.SerializeToString(), *real]
