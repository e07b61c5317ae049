"""The layout of LLVM's binary sample profiles, after llvm/ProfileData/SampleProf.h.

    magic, version, u64 n, n x (u64 type, flags, offset, size), and the sections

Numbers are ULEB128 unless called u64. The plain binary format has a summary, the names and the
profiles one after another, with no table.
"""

import struct
from enum import IntEnum

from arrowprof.io import leb128

_SPROF42 = int.from_bytes(b"SPROF42\0", "big")
EXTBINARY_MAGIC, BINARY_MAGIC, COMPACT_MAGIC = (
    leb128.unsigned(_SPROF42 | encoding) for encoding in (0x04, 0xFF, 0x02)
)
VERSION = 103
SECTION_ENTRY = struct.Struct("<4Q")
UNIQUE_SUFFIX = ".__uniq."


class Section(IntEnum):
    """In the order of the header's table."""

    SUMMARY = 1
    NAMES = 2
    CONTEXT_NAMES = 6
    OFFSETS = 4
    PROFILES = 32
    SYMBOL_LIST = 3
    METADATA = 5


# SecCommonFlags. The upper 32 bits mean something else in each section.
COMPRESS = 1 << 0
# SecProfSummaryFlags
PARTIAL, FULL_CONTEXT, FS_DISCRIMINATOR = 1 << 32, 1 << 33, 1 << 34
IS_PREINLINED, HAS_VTABLE_TYPE_PROF = 1 << 36, 1 << 37
# SecNameTableFlags
MD5_NAME, FIXED_LENGTH_MD5, UNIQ_SUFFIX = 1 << 32, 1 << 33, 1 << 34
# SecFuncMetadataFlags
IS_PROBE_BASED, HAS_ATTRIBUTE = 1 << 32, 1 << 33
