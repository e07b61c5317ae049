"""What an ELF file says of itself. pyelftools reads the headers, and NumPy the symbols."""

import hashlib
import io
import lzma
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial, reduce
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile
from numpy.typing import NDArray

from arrowprof.binaries.symbols import Binding, Symbol
from arrowprof.core.errors import BadInput
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import structure

NOT_LINKED = "none is executable, so this is no linked binary"
MAGIC = b"\x7fELF"
LARGEST_SECTION_BYTES = 4 * 2**30
"""What a compressed section may unpack to. 32-bit DWARF can address no more."""
LARGEST_SYMBOL_FILE_BYTES = 2**28

_SYMBOL_NAMES = ("st_name", "st_value", "st_size", "st_info", "st_other", "st_shndx")
_SYMBOL = {
    32: structure(zip((0, 4, 8, 12, 13, 14), _SYMBOL_NAMES, "IIIBBH", strict=True), 16),
    64: structure(zip((0, 8, 16, 4, 5, 6), _SYMBOL_NAMES, "IQQBBH", strict=True), 24),
}
_STT_NOTYPE, _STT_FUNC, _STT_FILE, _STT_GNU_IFUNC = 0, 2, 4, 10
_STV_INTERNAL, _STV_HIDDEN = 1, 2
_SHN_XINDEX = 0xFFFF
_BINDINGS = {0: Binding.LOCAL, 2: Binding.WEAK}
_FUNCTION_PART = re.compile(r"\.(cold|__part\.\d+)\Z")
"""The suffixes of a function's parts, to which compilers give no symbol type."""
_NO_NAME = re.compile(r"\Z|\$[adtx](\.|rv|\Z)|\.L")
"""Arm's and RISC-V's marks of where code and data start, and an assembler's own labels."""
_SOURCE_FILE = re.compile(r"\.[a-zA-Z+]{1,3}\Z")
"""Tells a source file from a unit of code generation, whose name changes with each build."""
_ZLIB, _ZSTD = 1, 2
_NT_GNU_BUILD_ID = 3
_NOWHERE = range(0)


class Segment(NamedTuple):
    file_offset: int
    address: int
    size: int
    alignment: int


class Debuglink(NamedTuple):
    name: str
    crc: int


class Elf:
    """Any ELF file. It is not kept open, as a folder may hold thousands."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        """With `content`, the path is only a name."""
        self.path, self._in_memory = path, content
        with self._open() as file, _reporting_damage():
            if file.read(len(MAGIC)) != MAGIC:
                raise BadInput("ELF header", 0, "this is not an ELF file")
            self._size = file.seek(0, io.SEEK_END)
            elf: Any = ELFFile(file)
            if not elf.little_endian:
                raise BadInput("ELF header", 5, "big-endian binaries are not read")
            self.bits, self.machine = int(elf.elfclass), str(elf["e_machine"])
            self._headers = list(self._table(elf["e_shoff"], elf.num_sections(), elf, "Shdr"))
            segments = list(self._table(elf["e_phoff"], elf.num_segments(), elf, "Phdr"))
            names = self._content(self._headers[elf.get_shstrndx()], "") if self._headers else b""
        self._sections: dict[str, list[Any]] = defaultdict(list)
        self._code: dict[int, range] = {}
        self.is_module = b"\0.gnu.linkonce.this_module\0" in names and not segments
        """Whether it is a module of the kernel, which is linked only as it is loaded."""
        for index, header in enumerate(self._headers):
            name = Cursor(names, "section names", header.sh_name).terminated_text()
            self._sections[name].append(header)
            is_freed = self.is_module and name.startswith(".init")
            if header.sh_flags & SH_FLAGS.SHF_EXECINSTR and not is_freed:
                start = self._next_place(header) if self.is_module else header.sh_addr
                self._code[index] = range(start, min(start + header.sh_size, 2**64 - 1))
        code = [
            segment
            for segment in segments
            if segment.p_type == "PT_LOAD" and segment.p_flags & P_FLAGS.PF_X
        ]
        self.segments = [
            Segment(segment.p_offset, segment.p_vaddr, segment.p_memsz, segment.p_align)
            for segment in code
        ]
        """The executable segments. Only a program, library, module or debug file has any."""
        if self.is_module:
            self.segments = [Segment(0, 0, self.code_span.stop, 1)]
        self.has_code = any(segment.p_filesz for segment in code) and not self._is_hollow(".text")
        """False for a separate debug file, whose segments' offsets cannot be trusted."""
        self.build_id = self._build_id(segments)

    @cached_property
    def identity(self) -> str:
        if self.build_id:
            return self.build_id
        digest = hashlib.blake2s()
        for piece in self._pieces():
            digest.update(piece)
        return digest.hexdigest()[:32]

    @cached_property
    def crc(self) -> int:
        """What a .gnu_debuglink has of this file."""
        return reduce(lambda crc, piece: zlib.crc32(piece, crc), self._pieces(), 0)

    @cached_property
    def debuglink(self) -> Debuglink | None:
        with suppress(BadInput):
            name, _, rest = self.section(".gnu_debuglink").partition(b"\0")
            if name and len(rest) >= 4:
                return Debuglink(Path(os.fsdecode(name)).name, int.from_bytes(rest[-4:], "little"))
        return None

    @property
    def code_span(self) -> range:
        """From the first address of code to the last."""
        start = min((section.start for section in self._code.values()), default=0)
        return range(start, max((section.stop for section in self._code.values()), default=0))

    def has(self, name: str) -> bool:
        return (name in self._sections and not self._is_hollow(name)) or self._is_zipped(name)

    def section(self, name: str) -> bytes:
        """A section's content, unpacked if need be; empty if there is none."""
        if self._is_zipped(name):
            packed = Cursor(self.section(f".z{name[1:]}"), name, len(b"ZLIB"))
            return _unpack(packed, _ZLIB, int.from_bytes(packed.take(8), "big"))
        # gcc gives each unit of a .dwo file a section of its own, all of one name.
        headers = self._sections[name] if self.has(name) else ()
        if sum(header.sh_size for header in headers) > self._size and len(headers) > 1:
            raise BadInput(name, None, "the sections of this name overlap")
        return b"".join(self._content(header, name) for header in headers)

    def section_address(self, name: str) -> int:
        """A section's link-time address; 0 if there is none."""
        return int(self._sections[name][0].sh_addr) if name in self._sections else 0

    def code_at(self, address: int, size: int) -> bytes:
        """The bytes at a link-time address; none if no segment of code holds them all."""
        for segment in self.segments:
            if 0 <= (offset := address - segment.address) <= segment.size - size:
                return self._bytes(segment.file_offset + offset, size, "code")
        return b""

    def mini_debug_info(self) -> "Elf | None":
        """The symbols that Fedora's and Android's stripped binaries keep, packed."""
        if not (packed := self.section(".gnu_debugdata")):
            return None
        try:
            content = lzma.LZMADecompressor().decompress(packed, LARGEST_SYMBOL_FILE_BYTES)
        except lzma.LZMAError as error:
            raise BadInput(".gnu_debugdata", None, str(error)) from error
        return Elf(self.path, content)

    def symbols(self, table: str) -> Iterator[Symbol]:
        """The functions and labels in code, of .symtab or .dynsym, in their order."""
        entries, names = self._entries(table), Cursor(self._names(table), f"names of {table}")
        kinds = entries["st_info"] & 15
        is_hidden = np.isin(entries["st_other"] & 3, (_STV_INTERNAL, _STV_HIDDEN))
        # annobin's notes are hidden labels.
        is_label = (kinds == _STT_NOTYPE) & ~(is_hidden & (entries["st_size"] == 0))
        is_code = np.isin(entries["st_shndx"], [*self._code, _SHN_XINDEX])
        is_code &= is_label | np.isin(kinds, (_STT_FUNC, _STT_GNU_IFUNC))
        wanted, source_file = entries[is_code | (kinds == _STT_FILE)], None
        for name_at, address, size, info, _, index in wanted.tolist():
            names.position = name_at
            name, kind = names.terminated_text(), info & 15
            if kind == _STT_FILE:
                source_file = name.rpartition("/")[2] if _SOURCE_FILE.search(name) else None
                continue
            section = self._code.get(index, _NOWHERE)
            if self.is_module:
                address += section.start
            if kind == _STT_FUNC and self.machine == "EM_ARM":
                address &= ~1  # The lowest bit only marks Thumb code.
            if _NO_NAME.match(name) or not section.start <= address < 2**64 - size:
                continue
            is_function = size > 0 and (kind == _STT_FUNC or bool(_FUNCTION_PART.search(name)))
            binding = _BINDINGS.get(info >> 4, Binding.GLOBAL)
            file = source_file if binding == Binding.LOCAL else None
            yield Symbol(address, size, name, is_function, binding, section.stop, file)

    def dynamic_names(self, indexes: Iterable[int]) -> dict[int, str]:
        """The names of some entries of .dynsym, if it has them."""
        starts, names = self._entries(".dynsym")["st_name"], self._names(".dynsym")
        return {
            index: Cursor(names, "names of .dynsym", starts.item(index)).terminated_text()
            for index in indexes
            if 0 < index < len(starts)
        }

    def address_of(self, name: str) -> int | None:
        """The address of a symbol of any kind, data included."""
        for table in (".symtab", ".dynsym"):
            # A name may be the end of a longer one.
            ends = re.finditer(re.escape(f"{name}\0".encode()), self._names(table))
            if starts := [match.start() for match in ends]:
                entries = self._entries(table)
                for address in entries["st_value"][np.isin(entries["st_name"], starts)]:
                    return int(address)
        return None

    def _open(self) -> IO[bytes]:
        return self.path.open("rb") if self._in_memory is None else io.BytesIO(self._in_memory)

    def _pieces(self) -> Iterator[bytes]:
        with self._open() as file:
            yield from iter(partial(file.read, 2**20), b"")

    def _next_place(self, header: Any) -> int:
        """The kernel lays a module's code out in the order of its sections."""
        end = next(reversed(self._code.values()), _NOWHERE).stop
        return int(end + -end % max(header.sh_addralign, 1))

    def _entries(self, table: str) -> NDArray[np.void]:
        layout, content = _SYMBOL[self.bits], self.section(table)
        return np.frombuffer(content, layout, len(content) // layout.itemsize)

    def _is_zipped(self, name: str) -> bool:
        """Whether a section is compressed as .zdebug_*, which Go wrote until 1.18."""
        return name.startswith(".debug_") and f".z{name[1:]}" in self._sections

    def _is_hollow(self, name: str) -> bool:
        return name in self._sections and self._sections[name][0].sh_type == "SHT_NOBITS"

    def _names(self, table: str) -> bytes:
        if not self.has(table):
            return b""
        if (link := self._sections[table][0].sh_link) >= len(self._headers):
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
        with self._open() as file:
            file.seek(start)
            return file.read(size)

    def _content(self, header: Any, name: str) -> bytes:
        content = self._bytes(header.sh_offset, header.sh_size, name or "section names")
        if not header.sh_flags & SH_FLAGS.SHF_COMPRESSED:
            return content
        cursor, word = Cursor(content, name, base=header.sh_offset), self.bits // 8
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
        ids = (build_id_in(self._bytes(start, size, "ELF note"), start) for start, size in notes)
        return next(filter(None, ids), None)


def build_id_in(notes: bytes, start: int = 0) -> str | None:
    cursor = Cursor(notes, "ELF note", base=start)
    while cursor.remaining >= 12:
        name_size, value_size, kind = (cursor.integer(4) for _ in range(3))
        name = cursor.data[cursor.position : cursor.position + name_size]
        cursor.position += name_size + -name_size % 4
        if (name, kind) == (b"GNU\0", _NT_GNU_BUILD_ID):
            return cursor.take(value_size).hex()
        cursor.position += value_size + -value_size % 4
    return None


def read_elves(paths: Iterable[Path]) -> Iterator[Elf]:
    """The ELF files among the paths. A recording may name anything, such as a device."""
    for path in paths:
        with suppress(BadInput, OSError, ValueError):
            if path.is_file():
                yield read_elf(path)


def read_elf(path: Path) -> Elf:
    """Recordings mostly map the same files, so the headers of those that are unchanged are kept."""
    status = path.stat()
    return _read_elf(path, (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=1024)
def _read_elf(path: Path, _stamp: tuple[int, ...]) -> Elf:
    return Elf(path)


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
