"""Walking the sections of a binary profile, with no length taken on trust."""

import struct

from arrowprof.binary import Bytes
from arrowprof.errors import BadInput


def padded(size: int) -> int:
    return size + -size % 8


class Cursor:
    def __init__(self, data: Bytes, position: int = 0, order: str = "<") -> None:
        self.data, self.position, self.order = data, position, order

    @property
    def remaining(self) -> int:
        return max(len(self.data) - self.position, 0)

    def skip(self, size: int, section: str) -> int:
        """Pass over `size` bytes, and return where they start."""
        start = self.position
        if start + size > len(self.data):
            cause = f"needs {size:,} bytes, {self.remaining:,} remain (truncated file?)"
            raise BadInput(section, min(start, len(self.data)), cause)
        self.position += size
        return start

    def take(self, size: int, section: str) -> Bytes:
        return self.data[self.skip(size, section) : self.position]

    def words(self, count: int, section: str) -> tuple[int, ...]:
        start = self.skip(8 * count, section)
        return struct.unpack_from(f"{self.order}{count}Q", self.data.data, start)

    def word(self, section: str) -> int:
        return self.words(1, section)[0]

    def binary_ids(self, size: int) -> list[str]:
        """A section in which each id is a length, the bytes, and zeros to a multiple of 8."""
        start = self.skip(size, "binary ids")
        section, ids = Cursor(self.data[: self.position], start, self.order), []
        while section.remaining:
            length = section.word("binary ids")
            if length == 0:
                raise BadInput("binary ids", section.position - 8, "an id has no bytes")
            ids.append(section.take(padded(length), "binary ids")[:length].tobytes().hex())
        return ids
