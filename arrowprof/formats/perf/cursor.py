"""Reading one value after another, in bounds: for headers and DWARF, which cannot be gathered."""

from typing import NoReturn

from arrowprof import leb128
from arrowprof.binary import decode
from arrowprof.errors import BadInput


class Cursor:
    """Errors name `section`, and count offsets from `base`, where the data starts in its file."""

    def __init__(self, data: bytes, section: str, position: int = 0, base: int = 0) -> None:
        self.data, self.section, self.position, self._base = data, section, position, base

    @property
    def at_end(self) -> bool:
        return self.position >= len(self.data)

    def fail(self, cause: str) -> NoReturn:
        raise BadInput(self.section, self._base + self.position, cause)

    def take(self, size: int) -> bytes:
        taken = self.data[self.position : self.position + size]
        if len(taken) != size:
            self.fail(f"a field needs {size} bytes, and {len(taken)} remain")
        self.position += size
        return taken

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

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
        if (end := self.data.find(0, start := self.position)) < 0:
            self.fail("a string does not end")
        self.position = end + 1
        return decode(self.data[start:end])

    def padded_text(self, size: int) -> str:
        return decode(self.take(size).partition(b"\0")[0])
