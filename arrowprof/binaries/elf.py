"""What an ELF file says of itself. pyelftools reads the headers, and NumPy the symbols."""

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile

from arrowprof.core.errors import BadInput
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import structure

MAGIC = b"\x7fELF"
LARGEST_SECTION_BYTES = 4 * 2**30
"""What a compressed section may unpack to. 32-bit DWARF can address no more."""

_SYMBOL = {
    32: structure([(0, "name", "u4"), (4, "at", "u4"), (8, "size", "u4"), (12, "info", "u1")], 16),
    64: structure([(0, "name", "u4"), (4, "info", "u1"), (8, "at", "u8"), (16, "size", "u8")], 24),
}
_NO_TYPE, _FUNCTION = 0, 2
_ZLIB, _ZSTD = 1, 2
_NT_GNU_BUILD_ID = 3


class Segment(NamedTuple):
    file_offset: int
    address: int
    size: int
    alignment: int


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


class Elf:
    """A program, a library or a debug file. It is not kept open, as a folder may hold thousands."""

    def __init__(self, path: Path) -> None:
        self.path, self._size = path, path.stat().st_size
        with path.open("rb") as file, _reporting_damage():
            if file.read(len(MAGIC)) != MAGIC:
                raise BadInput("ELF header", 0, "this is not an ELF file")
            elf: Any = ELFFile(file)
            if not elf.little_endian:
                raise BadInput("ELF header", 5, "big-endian binaries are not read")
            self._bits, self.machine = elf.elfclass, str(elf["e_machine"])
            self._headers = list(self._table(elf["e_shoff"], elf.num_sections(), elf, "Shdr"))
            segments = list(self._table(elf["e_phoff"], elf.num_segments(), elf, "Phdr"))
            names = self._content(self._headers[elf.get_shstrndx()], "") if self._headers else b""
        self._sections = {
            Cursor(names, "section names", header.sh_name).terminated_text(): header
            for header in self._headers
        }
        code = [
            segment
            for segment in segments
            if segment.p_type == "PT_LOAD" and segment.p_flags & P_FLAGS.PF_X
        ]
        self.segments = [
            Segment(segment.p_offset, segment.p_vaddr, segment.p_memsz, segment.p_align)
            for segment in code
        ]
        if not code:
            raise BadInput("ELF segments", None, "none is executable, so this is no linked binary")
        self.has_code = any(segment.p_filesz for segment in code) and not self._is_hollow(".text")
        """False of a separate debug file, whose segments' offsets cannot be trusted."""
        self.build_id = self._build_id(segments)

    @cached_property
    def identity(self) -> str:
        if self.build_id:
            return self.build_id
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "blake2s").hexdigest()[:32]

    @property
    def code_span(self) -> range:
        """From the first address of code to the last."""
        code = [header for header in self._headers if header.sh_flags & SH_FLAGS.SHF_EXECINSTR]
        end = max((header.sh_addr + header.sh_size for header in code), default=0)
        return range(min((header.sh_addr for header in code), default=0), min(end, 2**64 - 1))

    def has(self, name: str) -> bool:
        return name in self._sections and not self._is_hollow(name)

    def section(self, name: str) -> bytes:
        """Its content, unpacked if need be; empty if there is none."""
        return self._content(self._sections[name], name) if self.has(name) else b""

    def section_address(self, name: str) -> int:
        """Its link-time address; 0 if there is none."""
        return int(self._sections[name].sh_addr) if name in self._sections else 0

    def functions(self, table: str) -> Iterator[Symbol]:
        """The function symbols of .symtab or .dynsym, in their order."""
        layout, content, names = _SYMBOL[self._bits], self.section(table), self._names(table)
        symbols = np.frombuffer(content, layout, len(content) // layout.itemsize)
        kinds = symbols["info"] & 15
        symbols = symbols[(symbols["size"] > 0) & np.isin(kinds, (_FUNCTION, _NO_TYPE))]
        cursor = Cursor(names, f"names of {table}")
        for name_at, address, size, info in symbols[["name", "at", "size", "info"]].tolist():
            cursor.position = name_at
            name = cursor.terminated_text()
            if (info & 15 == _FUNCTION or name.endswith(".cold")) and 0 < address < 2**64 - size:
                # The low bit of an Arm function's address only says that it is Thumb code.
                yield Symbol(address & ~1 if self.machine == "EM_ARM" else address, size, name)

    def has_symbol(self, name: str) -> bool:
        ended = f"{name}\0".encode()
        return any(ended in self._names(table) for table in (".symtab", ".dynsym"))

    def _is_hollow(self, name: str) -> bool:
        return name in self._sections and self._sections[name].sh_type == "SHT_NOBITS"

    def _names(self, table: str) -> bytes:
        if not self.has(table):
            return b""
        if (link := self._sections[table].sh_link) >= len(self._headers):
            raise BadInput(table, None, f"its names are in section {link}, which does not exist")
        return self._content(self._headers[link], f"names of {table}")

    def _table(self, start: int, count: int, elf: Any, kind: str) -> Iterator[Any]:
        """Bare headers: pyelftools' own objects would each read their section, unchecked."""
        layout = getattr(elf.structs, f"Elf_{kind}")
        size = layout.sizeof()
        table = self._bytes(start, count * size, "ELF header table")
        return (layout.parse(table[at : at + size]) for at in range(0, len(table), size))

    def _bytes(self, start: int, size: int, name: str) -> bytes:
        if not size:
            return b""
        if start + size > self._size:
            raise BadInput(name, start, f"its {size} bytes run past the end (truncated file?)")
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(size)

    def _content(self, header: Any, name: str) -> bytes:
        content = self._bytes(header.sh_offset, header.sh_size, name or "section names")
        if not header.sh_flags & SH_FLAGS.SHF_COMPRESSED:
            return content
        cursor, word = Cursor(content, name, base=header.sh_offset), self._bits // 8
        method, size, _ = (cursor.integer(word) for _ in range(3))
        return _unpack(cursor, method & 0xFFFFFFFF, size)

    def _build_id(self, segments: list[Any]) -> str | None:
        notes = [
            (header.sh_offset, header.sh_size)
            for header in self._headers
            if header.sh_type == "SHT_NOTE"
        ]
        notes = notes or [
            (segment.p_offset, segment.p_filesz)
            for segment in segments
            if segment.p_type == "PT_NOTE"
        ]
        for start, size in notes:
            cursor = Cursor(self._bytes(start, size, "ELF note"), "ELF note", base=start)
            while cursor.position + 12 <= size:
                name_size, value_size, kind = (cursor.integer(4) for _ in range(3))
                name = cursor.data[cursor.position : cursor.position + name_size]
                cursor.position += name_size + -name_size % 4
                if (name, kind) == (b"GNU\0", _NT_GNU_BUILD_ID):
                    return cursor.take(value_size).hex()
                cursor.position += value_size + -value_size % 4
        return None


def _unpack(packed: Cursor, method: int, size: int) -> bytes:
    import zstandard

    if size > LARGEST_SECTION_BYTES:
        packed.fail(f"it would unpack to {size:,} bytes, over {LARGEST_SECTION_BYTES >> 30} GiB")
    payload = memoryview(packed.data)[packed.position :]
    try:
        if method == _ZLIB:
            content = zlib.decompressobj().decompress(payload, size + 1)
        elif method == _ZSTD:
            # In pieces, so that memory follows what is there rather than what is claimed.
            reader = zstandard.ZstdDecompressor().stream_reader(payload, read_across_frames=True)
            unpacked = bytearray()
            while len(unpacked) <= size and (piece := reader.read(2**24)):
                unpacked += piece
            content = bytes(unpacked)
        else:
            packed.fail(f"compression method {method} is neither zlib nor zstd")
    except (zlib.error, zstandard.ZstdError) as error:
        packed.fail(str(error))
    if len(content) != size:
        packed.fail(f"it does not unpack to the {size:,} bytes that it claims")
    return content


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    # pyelftools seeks to whatever offsets the file gives, and lets the failures through.
    except (ELFError, ConstructError, OSError, ValueError, OverflowError, LookupError) as error:
        raise BadInput("ELF headers", None, str(error)) from error
