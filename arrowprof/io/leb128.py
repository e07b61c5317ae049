"""LEB128, the variable-length integers of LLVM's profiles and of DWARF."""

LONGEST_BYTES = 10
PATTERN = rb"[\x80-\xff]{0,9}+[\x00-\x7f]"
"""A regular expression for one number."""


def read_unsigned(data: bytes | memoryview, position: int) -> tuple[int, int]:
    """The value and the position after it. IndexError if it runs past the data or 64 bits."""
    value = 0
    for index in range(LONGEST_BYTES):
        byte = data[position + index]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise IndexError("a LEB128 number is longer than 64 bits")


def unsigned(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
