"""Writing an indexed profile. indexed_sections.py has the layout."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowprof.formats.llvm import indexed_sections as sections
from arrowprof.formats.llvm.merged import WARM_MARK
from arrowprof.formats.llvm.merged_profile import MergedProfile
from arrowprof.formats.llvm.names import plain_chunk
from arrowprof.formats.llvm.signatures import INDEXED_MAGIC, Variant
from arrowprof.formats.llvm.values import HEADER_BYTES, PAIR_BYTES, VTABLE, Entries
from arrowprof.formats.llvm_summary import CUTOFFS_PER_MILLION, cutoffs
from arrowprof.io.gather import Offsets, run_places, run_starts, spread

CONTEXT_SENSITIVE_HASH = 1 << 60


class Part(NamedTuple):
    """One part of each record: all of them end to end, and the words in each."""

    words: NDArray[Any]
    sizes: Offsets


def write_indexed(profile: MergedProfile, version: int) -> Iterator[bytes | memoryview]:
    """What `version` cannot hold is left out."""
    flags = profile.flags if version >= sections.TRACES_FROM else profile.flags & ~Variant.TEMPORAL
    fields = sections.header_fields(version)
    summaries = _summaries(profile)
    start = 8 * len(fields) + len(summaries)
    buckets, table = _hash_table(profile, _records(profile, version), start)
    ending = {
        "table": table,
        "binary_ids": _sized(b"".join(map(_sized, profile.binary_ids))),
        "vtable_names": _sized(plain_chunk(profile.vtable_names.values())),
        "traces": _traces(profile) if Variant.TEMPORAL in flags else b"",
    }
    ending = {name: section for name, section in ending.items() if section and name in fields}
    header = {"magic": int.from_bytes(INDEXED_MAGIC, "little"), "version": version | flags}
    padding = bytes(-len(buckets) % 8)
    position = start + len(buckets) + len(padding)
    for name, section in ending.items():
        header[name] = position
        position += len(section)
    yield from (_words(*(header.get(name, 0) for name in fields)), summaries, buckets, padding)
    yield from ending.values()


def _words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}Q", *words)


def _sized(content: bytes) -> bytes:
    return _words(len(content)) + content + bytes(-len(content) % 8)


def _traces(profile: MergedProfile) -> bytes:
    traces = (_words(weight, len(names), *names.tolist()) for weight, names in profile.traces)
    return _words(len(profile.traces), profile.traces_seen) + b"".join(traces)


def _summaries(profile: MergedProfile) -> bytes:
    unmarked = profile.first_counts < WARM_MARK
    # As in LLVM, this holds even for front-end hashes, which have the bit by chance.
    second = profile.func_hashes & CONTEXT_SENSITIVE_HASH != 0
    summary = _summary(profile, unmarked & ~second)
    if Variant.CONTEXT_SENSITIVE in profile.flags:
        summary += _summary(profile, unmarked & second)
    return summary


def _summary(profile: MergedProfile, chosen: NDArray[np.bool_]) -> bytes:
    counts = profile.counts[np.repeat(chosen, profile.num_counters)]
    firsts = run_starts(profile.num_counters[chosen])
    distinct, times = np.unique(counts, return_counts=True)
    histogram = list(zip(distinct[::-1].tolist(), times[::-1].tolist(), strict=True))
    fields = (
        len(firsts),
        len(counts),
        *(int(part.max(initial=0)) for part in (counts[firsts], counts, np.delete(counts, firsts))),
        min(sum(count * times for count, times in histogram), 2**64 - 1),
    )
    steps = (word for cutoff in cutoffs(histogram) for word in cutoff)
    return _words(len(fields), len(CUTOFFS_PER_MILLION), *fields, *steps)


def _records(profile: MergedProfile, version: int) -> Part:
    one = np.ones_like(profile.num_counters)
    parts = [Part(profile.func_hashes, one), Part(profile.num_counters, one)]
    parts.append(Part(profile.counts, profile.num_counters))
    if version >= sections.BITMAPS_FROM:
        parts += Part(profile.num_bitmap_bytes, one), Part(profile.bitmap, profile.num_bitmap_bytes)
    if version >= sections.UNIFORMITY_FROM:
        num_bytes, bits = _uniformity(profile)
        parts += Part(num_bytes, one), bits
    site_counts, entries = profile.site_counts, profile.entries
    if version < sections.VTABLES_FROM:
        site_counts = site_counts[:, :VTABLE]
        entries = Entries(*(column[entries.value_kind < VTABLE] for column in entries))
    return _interleave([*parts, _value_blocks(site_counts, entries)])


def _interleave(parts: Sequence[Part]) -> Part:
    sizes = np.sum([part.sizes for part in parts], axis=0)
    words, positions = np.empty(sizes.sum(), "<u8"), run_starts(sizes)
    for part in parts:
        words[spread(positions, part.sizes, 1)] = part.words
        positions += part.sizes
    return Part(words, sizes)


def _uniformity(profile: MergedProfile) -> tuple[Offsets, Part]:
    """How many bytes each record has, and the bytes: a bit per counter, with spare bits set."""
    function, counter = run_places(profile.num_counters)
    known = np.isin(np.arange(len(profile.names)), function[profile.uniformity >= 0])
    num_bytes = (profile.num_counters + 7) // 8 * known
    sizes = (num_bytes + 7) // 8
    bits = np.zeros(64 * sizes.sum(), np.bool_)
    bits[spread(64 * run_starts(sizes), 8 * num_bytes, 1)] = True
    bits[(64 * run_starts(sizes)[function] + counter)[profile.uniformity == 0]] = False
    return num_bytes, Part(np.packbits(bits, bitorder="little").view("<u8"), sizes)


def _value_blocks(site_counts: Offsets, entries: Entries) -> Part:
    """values.py has the layout. A group is one kind of one function; entries are in their order."""
    function, kind = np.nonzero(site_counts)
    sites = site_counts[function, kind]
    group_of = np.zeros_like(site_counts)
    group_of[function, kind] = np.arange(len(sites))
    entry_group = group_of[entries.record, entries.value_kind]

    site_words = (sites + 7) // 8
    site_places = 8 * run_starts(site_words)[entry_group] + entries.site
    per_site = np.bincount(site_places, minlength=8 * site_words.sum()).astype(np.uint8)
    pairs = np.stack([entries.value, entries.times], axis=1).ravel()
    groups = _interleave(
        [
            Part(kind | sites << 32, np.ones_like(sites)),
            Part(per_site.view("<u8"), site_words),
            Part(pairs, PAIR_BYTES // 8 * np.bincount(entry_group, minlength=len(sites))),
        ]
    )
    sizes = np.bincount(function, groups.sizes, len(site_counts)).astype(np.int64)
    headers = HEADER_BYTES + 8 * sizes | np.count_nonzero(site_counts, axis=1) << 32
    return _interleave([Part(headers, np.ones_like(sizes)), Part(groups.words, sizes)])


def _hash_table(profile: MergedProfile, records: Part, start: int) -> tuple[memoryview, bytes]:
    """The buckets, which begin at `start` in the file, and the table of their offsets."""
    _, firsts = np.unique(profile.name_refs, return_index=True)
    names, name_refs = profile.names.take(firsts).cast(pa.large_binary()), profile.name_refs[firsts]
    data_sizes = 8 * np.diff(run_starts(records.sizes)[firsts], append=len(records.words))
    name_sizes = pc.binary_length(names).to_numpy()
    headers = np.stack([name_refs, name_sizes, data_sizes], axis=1, dtype="<u8", casting="unsafe")

    num_buckets = 1 << (len(names) * 4 // 3).bit_length()
    bucket = (name_refs % num_buckets).astype(np.int64)
    order = np.argsort(bucket, kind="stable")
    used, leaders, lengths = np.unique(bucket[order], return_index=True, return_counts=True)
    prefix_sizes = np.zeros(len(names), np.int64)
    prefix_sizes[leaders] = 2  # The first item of a bucket follows the number of its items.
    items = (_split(headers, np.full(len(names), 24)), names, _split(records.words, data_sizes))
    joined = pc.binary_join_element_wise(
        _split(lengths.astype("<u2"), prefix_sizes),
        *(part.take(order) for part in items),
        pa.scalar(b"", pa.large_binary()),
    )
    item_sizes = pc.binary_length(joined).to_numpy()
    offsets = np.zeros(num_buckets, "<u8")
    offsets[used] = start + run_starts(item_sizes)[leaders]
    content = memoryview(joined.buffers()[2] or b"")[: item_sizes.sum()]
    return content, _words(num_buckets, len(names)) + offsets.tobytes()


def _split(content: NDArray[Any], sizes: Offsets) -> pa.LargeBinaryArray:
    edges = np.concatenate([[0], np.cumsum(sizes)])
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.large_binary(), len(sizes), buffers)
