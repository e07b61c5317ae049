"""Fuzz targets and seeds for sample profiles, text ranges and pseudo-probes."""

import struct
import zlib
from contextlib import suppress
from hashlib import md5

from arrowprof.binaries.pseudo_probes import read_probes
from arrowprof.core.errors import BadInput
from arrowprof.feedback import extbinary
from arrowprof.feedback.extbinary import Section
from arrowprof.io import leb128

PROBED = """\
main:2959:0
 1: 0
 5: 630 even:438 odd:192
 6.2: _ZL5weighj.__uniq.3229:908
  1: 300
  !CFGChecksum: 72617220756
  !Attributes: 6
 !CFGChecksum: 563106061330489
even:1624:411
 1: 411
 !CFGChecksum: 281479271677951
"""
RANGES = """\
2
250-260:600
284-294:200
1
250:7
2
260->250:599
294->0:199
// build_id: 0x0a9774db4068558ff5beb2dd92b35fc4110eb72a
// /data/local/tmp/app
"""


def numbers(*values):
    return b"".join(map(leb128.unsigned, values))


def sectioned(*sections):
    """An extbinary profile of sections, each a type, flags and content."""
    header = extbinary.EXTBINARY_MAGIC + numbers(103) + struct.pack("<Q", len(sections))
    table, body = b"", b""
    for kind, flags, content in sections:
        at = len(header) + 32 * len(sections) + len(body)
        table, body = table + struct.pack("<4Q", kind, flags, at, len(content)), body + content
    return header + table + body


def packed(content):
    return numbers(len(content), len(zlib.compress(content))) + zlib.compress(content)


NAMES = numbers(2) + b"f\0g\0"
FUNCTION = numbers(5, 0, 30, 1, 1, 0, 10, 1, 1, 4, 1, 2, 0, 1, 20, 0, 0)


def binary_seeds():
    described = extbinary.IS_PROBE_BASED | extbinary.HAS_ATTRIBUTE
    return [
        extbinary.BINARY_MAGIC + numbers(103, 1, 1, 1, 1, 1, 1, 9, 9, 9) + NAMES + FUNCTION,
        sectioned(
            (Section.NAMES, extbinary.MD5_NAME | extbinary.FIXED_LENGTH_MD5, b"\2" + bytes(16)),
            (Section.PROFILES, extbinary.COMPRESS, packed(FUNCTION)),
            (Section.METADATA, described, numbers(0, 77, 0, 1, 2, 0, 1, 88, 2, 0)),
            (Section.SYMBOL_LIST, 0, b"cold\0"),
        ),
        sectioned(
            (Section.SUMMARY, extbinary.FULL_CONTEXT, b""),
            (Section.NAMES, 0, NAMES),
            (Section.CONTEXT_NAMES, 0, numbers(1, 2, 0, 3, 1, 1, 0, 0)),
            (Section.PROFILES, 0, FUNCTION),
        ),
    ]


def text_seeds():
    return [PROBED.encode(), b"[main:3.1 @ f]:10:1\n 1: 10 a b:c:5\n !Flat\n"]


def range_seeds():
    return [RANGES.encode(), 2 * RANGES.encode()]


def guid(name):
    return md5(name.encode()).digest()[:8]


DESCRIPTORS = b"".join(guid(name) + bytes(8) + b"\1" + name.encode() for name in "fg")


def probes(content, _):
    """As either of the two sections."""
    with suppress(BadInput):
        read_probes(content, b"", [])
    read_probes(DESCRIPTORS, content, [("f", 0x1000), ("f.cold", 0x2000)])


def probe_seeds():
    inlined = b"\3" + guid("g") + b"\1\0" + b"\1\xc2\x7f\5"
    return [
        guid("f") + b"\2\1" + b"\0\x20" + guid("f.cold") + b"\1\x80\4" + inlined,
        guid("f") + b"\1\1" + b"\1\0" + struct.pack("<Q", 0x1000) + inlined,
        DESCRIPTORS,
    ]
