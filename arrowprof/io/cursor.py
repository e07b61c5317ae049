"""Reading one value after another, with no length taken on trust: for what cannot be gathered."""

import re
import struct
from typing import NoReturn

from arrowprof.core.errors import BadInput
from arrowprof.io import leb128
from arrowprof.io.gather import decode

_UP_TO_ZERO = re.compile(rb"[^\0]*+(?=\0)")


class Cursor:
    """Errors name `section`, and count offsets from `base`, where the data starts in its file."""

    def __init__(
        self, data: bytes | memoryview, section: str, position: int = 0, base: int = 0
    ) -> None:
        self.data, self.section, self.position, self._base = data, section, position, base

    @property
    def remaining(self) -> int:
        return max(len(self.data) - self.position, 0)

    def fail(self, cause: str) -> NoReturn:
        raise BadInput(self.section, self._base + min(self.position, len(self.data)), cause)

    def skip(self, size: int) -> int:
        """Pass over `size` bytes, and return where they start."""
        start = self.position
        if size and not 0 < size <= len(self.data) - start:
            self.fail(f"needs {size:,} bytes, {self.remaining:,} remain (truncated file?)")
        self.position = start + size
        return start

    def take(self, size: int) -> bytes:
        return bytes(self.data[self.skip(size) : self.position])

    def part(self, size: int) -> "Cursor":
        """Pass over `size` bytes, and return a cursor that keeps within them."""
        start = self.skip(size)
        return Cursor(self.data[start : self.position], self.section, base=self._base + start)

    def integer(self, size: int) -> int:
        """An unsigned, little-endian integer of `size` bytes."""
        return int.from_bytes(self.data[self.skip(size) : self.position], "little")

    def words(self, count: int, order: str = "<") -> tuple[int, ...]:
        """Unsigned 64-bit integers."""
        return struct.unpack(f"{order}{count}Q", self.data[self.skip(8 * count) : self.position])

    def leb128(self) -> int:
        try:
            if (value := self.data[self.position]) < 0x80:
                self.position += 1
                return value
            value, self.position = leb128.read_unsigned(self.data, self.position)
        except IndexError:
            self.fail("a number does not end")
        return value

    def signed_leb128(self) -> int:
        start, value = self.position, self.leb128()
        bits = 7 * (self.position - start)
        return value - (value >> bits - 1 << bits)

    def terminated_text(self) -> str:
        data, start = self.data, self.position
        if not (start < len(data) and (match := _UP_TO_ZERO.match(data, start))):
            self.fail("a string does not end")
        self.position = match.end() + 1
        return decode(match[0])

    def padded_text(self, size: int) -> str:
        return decode(self.take(size).partition(b"\0")[0])
