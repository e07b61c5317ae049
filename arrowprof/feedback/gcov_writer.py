"""A sample profile for GCC's -fauto-profile, as gcc/auto-profile.cc reads it.

    "adcg", version, 0, and then sections of a tag, a length in words, and a body

Version 1, up to GCC 11, pads strings to whole words. Version 2 does not.
"""

import struct
from collections.abc import Iterator, Mapping

from arrowprof.feedback.sample_profile import Location, Node, SampleProfile
from arrowprof.formats.llvm_summary import cutoffs

GCOV_TAG_AFDO_FILE_NAMES = 0xAA00_0000
GCOV_TAG_AFDO_FUNCTION = 0xAC00_0000
GCOV_TAG_AFDO_MODULE_GROUPING = 0xAE00_0000
GCOV_TAG_AFDO_WORKING_SET = 0xAF00_0000
NUM_GCOV_WORKING_SETS = 128
HIST_TYPE_INDIR_CALL_TOPN = 7
LARGEST_COUNT = 2**63 - 1


def as_gcov(profile: SampleProfile, version: int) -> bytes:
    names = ["", *sorted(profile.names)]
    indexes = {name: index for index, name in enumerate(names)}
    functions = (piece for own in profile.sorted_functions() for piece in _function(*own, indexes))
    sections = {
        GCOV_TAG_AFDO_FILE_NAMES: [_words(len(names)), *(_string(name, version) for name in names)],
        GCOV_TAG_AFDO_FUNCTION: [_words(len(profile.functions)), *functions],
        GCOV_TAG_AFDO_MODULE_GROUPING: [_words(0)],
        GCOV_TAG_AFDO_WORKING_SET: [*_working_set(profile)],
    }
    content = [b"adcg", _words(version, 0)]
    for tag, pieces in sections.items():
        content += (_words(tag, sum(map(len, pieces)) // 4), *pieces)
    return b"".join(content)


def _function(function: str, root: Node, indexes: Mapping[str, int]) -> Iterator[bytes]:
    for _, site, name, node in root.walk(function):
        yield _location(site) if site else _count(node.head)
        yield _words(indexes[name], len(node.lines), len(node.inlined))
        for location, line in sorted(node.lines.items()):
            yield _location(location) + _words(len(line.targets)) + _count(line.count)
            for target, count in line.sorted_targets():
                yield _words(HIST_TYPE_INDIR_CALL_TOPN) + _count(indexes[target]) + _count(count)


def _working_set(profile: SampleProfile) -> Iterator[bytes]:
    """For each share of all counts: how many of the hottest lines make it up, and the coldest."""
    steps = range(1, NUM_GCOV_WORKING_SETS + 1)
    shares = [1_000_000 * step // NUM_GCOV_WORKING_SETS for step in steps]
    for cutoff in cutoffs(profile.histogram(), shares):
        yield _words(cutoff.counts_taken) + _count(cutoff.min_count)


def _string(text: str, version: int) -> bytes:
    raw = f"{text}\0".encode()
    if version > 1:
        return _words(len(raw)) + raw
    raw += bytes(-len(raw) % 4)
    return _words(len(raw) // 4) + raw


def _location(location: Location) -> bytes:
    offset, discriminator = location
    return _words(offset << 16 | discriminator & 0xFFFF)


def _count(count: int) -> bytes:
    return struct.pack("<Q", min(count, LARGEST_COUNT))


def _words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)
