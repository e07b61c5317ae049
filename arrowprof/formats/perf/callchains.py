"""Call chains whose user part the kernel did not put in the sample, made into ordinary ones.

    kernel marker, kernel addresses | user marker, where the thread was, return addresses

An address that follows a marker is exact. So the user marker is repeated before any other that is
no return address: a call in an LBR stack, or the place where a signal interrupted the code.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowprof.formats.perf.branches import Words
from arrowprof.formats.perf.events import WORD
from arrowprof.formats.perf.framing import Records, RecordType, capped
from arrowprof.io.gather import (
    Offsets,
    gather,
    gather_bytes,
    run_places,
    run_starts,
    spread,
    structure,
)

PERF_CONTEXT_USER = np.uint64(2**64 - 512)
PERF_CONTEXT_USER_DEFERRED = np.uint64(2**64 - 640)  # Linux 6.19. A cookie follows it.
PERF_CONTEXT_MAX = np.uint64(2**64 - 4095)
_DEFERRED_HEAD = structure([(8, "cookie", "u8"), (16, "nr", "u8")], 24)

Mask = NDArray[np.bool_]


class UserParts(NamedTuple):
    """The user parts of a batch of call chains, end to end."""

    depths: Offsets
    ips: Words
    is_exact: Mask


class Chains:
    """The call chains of a batch of samples, as they were recorded."""

    def __init__(self, lists: pa.ListArray) -> None:
        self._ips: Words = lists.values.to_numpy()
        edges = lists.offsets.to_numpy().astype(np.int64)
        self._starts, self._ends = edges[:-1], edges[1:]
        is_user = (self._ips == PERF_CONTEXT_USER) | (self._ips == PERF_CONTEXT_USER_DEFERRED)
        markers = np.append(np.flatnonzero(is_user), len(self._ips))
        self._user_starts = np.minimum(markers[np.searchsorted(markers, self._starts)], self._ends)

    def after(self, marker: np.uint64) -> tuple[Mask, Words]:
        """Which chains have a user part that starts with this marker, and their next entries."""
        has = self._user_starts + 1 < self._ends
        has[has] = self._ips[self._user_starts[has]] == marker
        return has, self._ips[self._user_starts[has] + 1]

    def with_user_parts(self, chosen: Mask, parts: UserParts) -> pa.ListArray:
        """`parts` has one for each chosen chain, to replace its own."""
        is_marked = parts.is_exact.copy()
        is_marked[run_starts(parts.depths)[parts.depths > 0]] = True
        ends = np.cumsum(1 + is_marked)
        marked = np.full(len(is_marked) + np.count_nonzero(is_marked), PERF_CONTEXT_USER)
        marked[ends - 1] = parts.ips

        added = np.zeros(len(chosen), np.int64)
        added[chosen] = np.diff(np.append(0, ends)[np.cumsum(parts.depths)], prepend=0)
        kept = np.where(chosen, self._user_starts, self._ends) - self._starts
        edges = np.append(0, np.cumsum(kept + added))
        ips = np.empty(edges[-1], np.uint64)
        ips[spread(edges[:-1], kept, 1)] = self._ips[spread(self._starts, kept, 1)]
        ips[spread(edges[:-1] + kept, added, 1)] = marked
        return pa.ListArray.from_arrays(edges, ips)


def with_lbr_stacks(lists: pa.ListArray, counts: Offsets, calls: Words) -> pa.ListArray:
    """For `--call-graph lbr`. `calls` has the `from` of each sample's `count` branches.

    The kernel's own user part is by frame pointers, so only its first address is to be trusted.
    """
    chains = Chains(lists)
    chosen, leaves = chains.after(PERF_CONTEXT_USER)
    samples, _ = run_places(counts)
    is_call = chosen[samples] & (calls > 0) & (calls < PERF_CONTEXT_MAX)
    depths = np.bincount(samples[is_call], minlength=len(counts))[chosen]
    ips = np.insert(calls[is_call], run_starts(depths), leaves)
    return chains.with_user_parts(chosen, UserParts(depths + 1, ips, np.ones(len(ips), np.bool_)))


class DeferredChains:
    """The user parts of `--call-graph fp,defer`, which the kernel writes when it leaves.

    Such a record is a cookie, a count and the addresses. The thread may have moved to another
    processor's buffer by then, so it can be anywhere in the file, before its samples too.
    """

    def __init__(self) -> None:
        self._cookies: list[Words] = []
        self._chains: list[pa.DictionaryArray] = []
        self.missing = 0
        """How many samples have asked for a cookie that no record has."""

    def add(self, records: Records) -> None:
        name, start = RecordType.CALLCHAIN_DEFERRED.name, _DEFERRED_HEAD.itemsize
        records.require_size(start, name)
        heads = gather(records.data, records.starts, _DEFERRED_HEAD)
        sizes = WORD * capped(heads["nr"])
        records.require_size(start + sizes, name)
        self._cookies.append(heads["cookie"].copy())
        # Most chains repeat, so this keeps little of a large recording.
        chains = gather_bytes(records.data, records.starts + start, sizes)
        self._chains.append(chains.dictionary_encode())

    def complete(self, lists: pa.ListArray) -> pa.ListArray:
        chains = Chains(lists)
        chosen, cookies = chains.after(PERF_CONTEXT_USER_DEFERRED)
        found = self._look_up(cookies)
        self.missing += found.null_count
        found = found.fill_null(b"")
        depths = pc.binary_length(found).to_numpy() // WORD
        ips = np.frombuffer(found.buffers()[2] or b"", "<u8", depths.sum())
        return chains.with_user_parts(chosen, UserParts(depths, ips, np.zeros(len(ips), np.bool_)))

    def _look_up(self, cookies: Words) -> pa.Array:
        """The bytes of each cookie's chain, or NULL."""
        if not self._cookies:
            return pa.nulls(len(cookies), pa.large_binary())
        known, numbers, distinct = self._index
        places = np.searchsorted(known, cookies).clip(max=len(known) - 1)
        return distinct.take(pa.array(numbers[places], mask=known[places] != cookies))

    @cached_property
    def _index(self) -> tuple[Words, NDArray[np.int32], pa.Array]:
        """The cookies in order, the number of each one's chain, and the distinct chains."""
        cookies, chains = np.concatenate(self._cookies), pa.concat_arrays(self._chains)
        order = np.argsort(cookies)
        return cookies[order], chains.indices.to_numpy()[order], chains.dictionary
