"""Which file a process had at an address at a time, for unwinding, which cannot wait for a query.

The rules are those of sql/formats/perf/mappings.sql: every mapping, fork and exec is a *step* in
time order, and a *space* lasts from a fork or an exec to the next. Here only files hide each other,
so code that a program has copied onto huge pages is still its file's.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.binaries.unwind.rule_table import NO_FILE
from arrowprof.core.errors import BadInput
from arrowprof.formats.perf.framing import RecordType
from arrowprof.io.gather import Offsets, run_places
from arrowprof.lake.write.columns import Rows

MOST_PIECES = 2**24
"""Into how many pieces mappings of files may cut each other."""
PERF_RECORD_MISC_MMAP_DATA = 1 << 13
HOST_KERNEL_ID = -1

_NONE = -1
_NOT_FILES = ("//", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV")

_WHEN = [("pid", np.int64), ("time_ns", np.uint64), ("record_index", np.uint64)]
_MAPPING = np.dtype([*_WHEN, *((name, np.int64) for name in ("start", "end", "offset", "file"))])
_BIRTH = np.dtype([*_WHEN, ("parent_pid", np.int64), ("inherits", np.bool_)])
"""A fork or an exec."""


class File(NamedTuple):
    """What a mapping tells of its file."""

    path: str
    build_id: str | None
    inode: int | None
    inode_generation: int | None


class Places(NamedTuple):
    """Where samples are among the spaces and steps."""

    spaces: Offsets
    steps: Offsets

    def take(self, samples: Offsets) -> "Places":
        return Places(self.spaces[samples], self.steps[samples])


class History:
    """Collects a recording's mappings of code, forks and execs, in any order."""

    def __init__(self) -> None:
        self._mappings, self._births = [np.empty(0, _MAPPING)], [np.empty(0, _BIRTH)]
        self.files: dict[File, int] = {}
        """Numbered from 0."""

    def add(self, kind: RecordType, rows: Rows) -> None:
        """Take in the rows of side-band records."""
        if kind in (RecordType.MMAP, RecordType.MMAP2):
            self._add_mappings(rows)
        elif kind == RecordType.COMM:
            self._births.append(_timed(rows, _BIRTH)[rows["is_exec"]])
        elif kind == RecordType.FORK:
            births = _timed(rows, _BIRTH)
            births["parent_pid"], births["inherits"] = rows["parent_pid"], ~rows["is_exec"]
            self._births.append(births[rows["pid"] != rows["parent_pid"]])

    def replay(self, is_timed: bool) -> "AddressSpaces":
        mappings, births = np.concatenate(self._mappings), np.concatenate(self._births)
        return AddressSpaces(mappings, births, "time_ns" if is_timed else "record_index")

    def _add_mappings(self, rows: Rows) -> None:
        mappings = _timed(rows, _MAPPING)
        mappings["start"], mappings["offset"] = rows["start_address"], rows["file_offset"]
        mappings["end"] = rows["start_address"] + rows["size_bytes"]
        (code,) = np.nonzero(
            (rows["misc"] & PERF_RECORD_MISC_MMAP_DATA == 0)
            & (rows["pid"] != HOST_KERNEL_ID)
            & (mappings["start"] >= 0)
            & (mappings["start"] < mappings["end"])
        )
        mappings, unknown = mappings[code], pa.nulls(len(mappings))
        columns = (
            pa.array(rows.get(name, unknown)).take(code).to_pylist() for name in File._fields
        )
        mappings["file"] = [self._number_of(File(*file)) for file in zip(*columns, strict=True)]
        self._mappings.append(mappings)

    def _number_of(self, file: File) -> int:
        is_file = file.path.startswith(("/", "[vdso]")) and not file.path.startswith(_NOT_FILES)
        return self.files.setdefault(file, len(self.files)) if is_file else NO_FILE


def _timed(rows: Rows, layout: np.dtype[np.void]) -> NDArray[Any]:
    steps = np.zeros(len(rows["record_index"]), layout)
    for name, _ in _WHEN:
        steps[name] = rows.get(name, 0)
    return steps


class AddressSpaces:
    """A pair of numbers is searched for as one: `first * stride + second`."""

    def __init__(self, mappings: NDArray[Any], births: NDArray[Any], moment: str) -> None:
        """`moment` is the field that orders records."""
        self._moment = moment
        by_start = np.argsort(mappings["start"])
        self._code_starts = mappings["start"][by_start]
        self._code_ends = np.maximum.accumulate(np.append(0, mappings["end"][by_start]))
        mappings = mappings[mappings["file"] != NO_FILE]
        moments, indexes = (
            np.concatenate([mappings[name], births[name]]) for name in (moment, "record_index")
        )
        order = np.lexsort((indexes, moments))
        self._moments, self._stride = moments[order], len(order) + 1
        mapping_steps, birth_steps = np.split(np.argsort(order) + 1, [len(mappings)])

        # A process that was there before the recording has a space from step 0.
        birth_keys = births["pid"] * self._stride + birth_steps
        self._space_keys = np.union1d(mappings["pid"] * self._stride, birth_keys)
        mapping_spaces = self._spaces_at(mappings["pid"], mapping_steps)
        self._trace_forks(births, birth_steps, mapping_spaces)
        self._cut_into_pieces(mappings, mapping_spaces, mapping_steps)

    def place(self, samples: Rows) -> Places:
        when = _timed(samples, np.dtype(_WHEN))
        steps = np.searchsorted(self._moments, when[self._moment], "right")
        return Places(self._spaces_at(when["pid"], steps), steps)

    def locate(self, places: Places, addresses: Offsets) -> tuple[Offsets, Offsets]:
        """The file at each address, or `NO_FILE`, and the offset in it."""
        files, offsets = np.full(len(addresses), NO_FILE), np.zeros(len(addresses), np.int64)
        ranks = np.searchsorted(self._bounds, addresses, "right") - 1
        (wanted,) = (places.spaces != _NONE).nonzero()
        spaces, steps = places.spaces[wanted], places.steps[wanted]
        while len(wanted):
            keys = spaces * len(self._bounds) + ranks[wanted]
            pieces = np.searchsorted(self._piece_keys, keys, "right") - 1
            covers = _latest(self._cover_keys, pieces, steps, self._stride)
            is_found = covers != _NONE
            found, covers = wanted[is_found], covers[is_found]
            files[found] = self._files[covers]
            offsets[found] = addresses[found] + self._shifts[covers]
            # The others may have been inherited.
            goes_on = ~is_found & (self._parents[spaces] != _NONE)
            wanted, spaces = wanted[goes_on], spaces[goes_on]
            spaces, steps = self._parents[spaces], self._fork_steps[spaces]
        return files, offsets

    def is_code(self, addresses: Offsets) -> NDArray[np.bool_]:
        """Whether any process ever had code at each address, a JIT's included."""
        return addresses < self._code_ends[np.searchsorted(self._code_starts, addresses, "right")]

    def _spaces_at(self, pids: Offsets, steps: Offsets) -> Offsets:
        return _latest(self._space_keys, pids, steps, self._stride)

    def _trace_forks(self, births: NDArray[Any], steps: Offsets, mapping_spaces: Offsets) -> None:
        """Give each space the nearest ancestor that has mappings, and the step of leaving that."""
        self._parents, self._fork_steps = np.full((2, len(self._space_keys)), _NONE)
        forks = np.flatnonzero(births["inherits"])
        forks = forks[np.argsort(steps[forks])]
        children = self._spaces_at(births["pid"][forks], steps[forks])
        parents = self._spaces_at(births["parent_pid"][forks], steps[forks] - 1)
        with_mappings = {_NONE, *mapping_spaces.tolist()}
        for child, parent, step in np.stack([children, parents, steps[forks]]).T.tolist():
            if parent not in with_mappings:
                parent, step = self._parents[parent], self._fork_steps[parent]
            self._parents[child], self._fork_steps[child] = parent, step

    def _cut_into_pieces(self, mappings: NDArray[Any], spaces: Offsets, steps: Offsets) -> None:
        """Cut each space wherever one of its mappings starts or ends, and list what covers each."""
        self._bounds = np.union1d(mappings["start"], mappings["end"])
        start_keys, end_keys = (
            spaces * len(self._bounds) + np.searchsorted(self._bounds, mappings[edge])
            for edge in ("start", "end")
        )
        self._piece_keys = np.union1d(start_keys, end_keys)
        firsts = np.searchsorted(self._piece_keys, start_keys)
        counts = np.searchsorted(self._piece_keys, end_keys) - firsts
        if counts.sum() > MOST_PIECES:
            raise BadInput("MMAP records", None, f"they overlap in over {MOST_PIECES:,} pieces")
        owners, places = run_places(counts)
        keys = (firsts[owners] + places) * self._stride + steps[owners]
        order = np.argsort(keys)
        self._cover_keys, owners = keys[order], owners[order]
        self._files = mappings["file"][owners]
        self._shifts = (mappings["offset"] - mappings["start"])[owners]


def _latest(keys: Offsets, owners: Offsets, steps: Offsets, stride: int) -> Offsets:
    """The place in `keys` of each owner's last one up to a step, or `_NONE`."""
    if not len(keys):
        return np.full(len(owners), _NONE)
    places = np.searchsorted(keys, owners * stride + steps, "right") - 1
    return np.where((places >= 0) & (keys[places] >= owners * stride), places, _NONE)
