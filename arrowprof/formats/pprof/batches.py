"""A profile's records, decoded by the protobuf library a bounded batch of one kind at a time.

Any run of a message's fields is itself such a message, so a batch is a small Profile.
"""

from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.formats.pprof.framing import records
from arrowprof.formats.pprof.proto import MESSAGES, NAMES, PROFILE, profile_class

LARGEST_PROFILE_BYTES = 2**31 - 1
"""protobuf's own limit on a message."""
LARGEST_RECORD_BYTES = 4 * 2**20
MOST_RECORDS = 20_000_000
BATCH_BYTES = 2**20

_TYPES = {"uint64": np.uint64, "int64": np.int64, "bool": np.bool_}

Numbers = NDArray[Any]


class Batch(NamedTuple):
    """Messages of one type."""

    section: str
    type: str
    messages: Sequence[Any]
    offsets: Numbers
    """For each, where in the file its record starts."""

    def column(self, field: str) -> Numbers:
        kind = _TYPES[MESSAGES[self.type][field].type]
        return np.fromiter(map(attrgetter(field), self.messages), kind, len(self.messages))

    def lists(self, field: str) -> tuple[Numbers, Numbers]:
        """How many numbers each has in a repeated field, and all of them end to end."""
        lengths, items = self._repeated(field)
        return lengths, np.fromiter(items, _TYPES[MESSAGES[self.type][field].type], lengths.sum())

    def children(self, field: str) -> tuple[Numbers, "Batch"]:
        """How many messages each has in a repeated field, and all of them."""
        lengths, items = self._repeated(field)
        type = MESSAGES[self.type][field].type
        return lengths, Batch(self.section, type, list(items), self.offsets.repeat(lengths))

    def _repeated(self, field: str) -> tuple[Numbers, Iterator[Any]]:
        lists = list(map(attrgetter(field), self.messages))
        return np.fromiter(map(len, lists), np.int32, len(lists)), chain.from_iterable(lists)


class Records:
    """The records of a file, by the name of their field."""

    def __init__(self, data: memoryview) -> None:
        if len(data) > LARGEST_PROFILE_BYTES:
            raise BadInput("profile", 0, "it is over protobuf's limit of 2 GiB")
        self._data = data
        self.first_unknown: int | None = None
        """The offset of the first record that profile.proto has no field for."""
        bounds = {number: array("I") for number in NAMES}
        for count, (tag, start, _, end) in enumerate(records(data)):
            if count == MOST_RECORDS:
                raise BadInput("profile", start, f"more than the limit of {count:,} records")
            if end - start > LARGEST_RECORD_BYTES:
                cause = f"a record is over the limit of {LARGEST_RECORD_BYTES:,} bytes"
                raise BadInput("profile", start, cause)
            if tag >> 3 in bounds:
                bounds[tag >> 3].extend((start, end))
            elif self.first_unknown is None:
                self.first_unknown = start
        self._bounds = {
            NAMES[number]: np.frombuffer(own, np.uint32).reshape(-1, 2)
            for number, own in bounds.items()
        }

    def offsets(self, name: str) -> Numbers:
        return self._bounds[name][:, 0]

    def batches(self, name: str) -> Iterator[Batch]:
        """The records of a repeated field of messages or strings."""
        bounds = self._bounds[name]
        batch_numbers = (bounds[:, 1] - bounds[:, 0]).cumsum() // BATCH_BYTES
        for own in np.split(bounds, np.flatnonzero(np.diff(batch_numbers)) + 1):
            if len(own):
                messages = list(getattr(self._decode(name, own), name))
                yield Batch(name, PROFILE[name].type, messages, own[:, 0])

    def merged(self, *names: str) -> Any:
        """A Profile with all the records of these fields, which must be few."""
        bounds = np.concatenate([self._bounds[name] for name in names])
        if (bounds[:, 1] - bounds[:, 0]).sum() > LARGEST_RECORD_BYTES:
            cause = f"its header fields are over the limit of {LARGEST_RECORD_BYTES:,} bytes"
            raise BadInput("profile", bounds[0, 0], cause)
        return self._decode("header", bounds)

    def _decode(self, section: str, bounds: Numbers) -> Any:
        content = b"".join([self._data[start:end] for start, end in bounds.tolist()])
        try:
            return profile_class().FromString(content)
        except DecodeError:
            if len(bounds) > 1:  # Narrow it down to the first record that is bad.
                for half in np.array_split(bounds, 2):
                    self._decode(section, half)
            cause = "its content is not well-formed protobuf, or is nested too deeply"
            raise BadInput(section, bounds[0, 0], cause) from None
