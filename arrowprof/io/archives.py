"""Reading archives and compressed files as streams of members."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import stat
import struct
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa

from arrowprof.core.errors import BadInput

HEAD_BYTES = 512
LONGEST_TAR_HEADER_BYTES = 2**20
LONGEST_TAR_PADDING_BYTES = 2**26
_COPY_BYTES = 2**20
_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP_MAGIC = b"\x1f\x8b\x08"
_GZIP_MTIME = slice(4, 8)
_APPLE_DOUBLE_MAGIC = b"\x00\x05\x16\x07"
# The extra fields of a zip member that have a time in UTC, from Info-ZIP's extrafld.txt.
_EXTENDED_TIMESTAMP, _INFO_ZIP_UNIX, _NTFS = 0x5455, 0x5855, 0x000A
_NTFS_TICKS_PER_SECOND, _NTFS_SECONDS_AT_1970 = 10**7, 11_644_473_600
_FIRST_DOS_YEAR = 1980
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    _GZIP_MAGIC: gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    # pzstd, and the seekable format, begin with a frame that decoders skip.
    b"\x50\x2a\x4d\x18": lambda file: pa.CompressedInputStream(file, "zstd"),
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
# zipfile raises RuntimeError for a password, and its subclass for a method that it lacks.
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)
_DAMAGE_IN_ARCHIVES = (*_DAMAGE, tarfile.TarError, zipfile.BadZipFile, pa.ArrowException)


class Member(NamedTuple):
    name: str | None
    """As the archive has it, so not to be trusted. None for the content of a compressed file."""
    declared_bytes: int = 0
    content: Iterator[bytes] | None = None
    """To be read before the next member is asked for. None for a link or a device."""
    hard_link_to: str | None = None
    modified_ns: int | None = None


def is_packed(file: Path) -> bool:
    with file.open("rb", buffering=0) as stream:
        head = stream.read(HEAD_BYTES)
    return head.startswith((*_ZIP_MAGICS, *_DECOMPRESSORS)) or _is_tar(head)


def is_apple_double(head: bytes) -> bool:
    """macOS's tar and Finder put a file's attributes in one of these, called `._NAME`."""
    return head.startswith(_APPLE_DOUBLE_MAGIC)


def members(file: Path) -> Iterator[Member]:
    """The files in a packed one. Damage is a `BadInput`, at the offset that reading had reached."""
    with file.open("rb") as raw:
        head = raw.peek(HEAD_BYTES)
        with _reporting_damage(raw):
            if head.startswith(_ZIP_MAGICS):
                yield from _zip_members(raw)
                return
            stream = raw
            for magic, decompressor in _DECOMPRESSORS.items():
                if head.startswith(magic):
                    stream = io.BufferedReader(decompressor(raw), _COPY_BYTES)
            if _is_tar(stream.peek(HEAD_BYTES)):
                yield from _tar_members(stream, raw)
            else:
                yield Member(None, 0, _pieces(stream, raw), None, _nanoseconds(_gzip_time(head)))


def _gzip_time(head: bytes) -> int:
    return int.from_bytes(head[_GZIP_MTIME], "little") if head.startswith(_GZIP_MAGIC) else 0


def _is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\x00", b"ustar ")


def _zip_members(raw: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(raw) as archive:
        for info in archive.infolist():
            name = info.filename.replace("\\", "/")  # As some Windows tools write it.
            if stat.S_ISLNK(info.external_attr >> 16):
                yield Member(name)
            elif not name.endswith("/"):
                with archive.open(info) as stream:
                    modified = _nanoseconds(_zip_time(info))
                    yield Member(name, info.file_size, _pieces(stream, raw), None, modified)


def _zip_time(info: zipfile.ZipInfo) -> float:
    """From an extra field. The header's time is the writer's local one, and the last resort."""
    extra = info.extra
    with suppress(struct.error):
        while extra:
            kind, size = struct.unpack_from("<HH", extra)
            field, extra = extra[4 : 4 + size], extra[4 + size :]
            if kind == _EXTENDED_TIMESTAMP and field and field[0] & 1:  # Flag: has an mtime.
                return int(struct.unpack_from("<xI", field)[0])
            if kind == _INFO_ZIP_UNIX:
                return int(struct.unpack_from("<4xI", field)[0])
            if kind == _NTFS:
                ticks = int(struct.unpack_from("<8xQ", field)[0])
                return ticks // _NTFS_TICKS_PER_SECOND - _NTFS_SECONDS_AT_1970
    is_blanked = info.date_time[0] == _FIRST_DOS_YEAR  # As for reproducible builds.
    return 0 if is_blanked else time.mktime((*info.date_time, 0, 0, -1))


def _tar_members(stream: IO[bytes], raw: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictTarInfo, bufsize=2**16) as archive:
        for info in archive:
            modified = _nanoseconds(info.mtime)
            if info.isreg() and (content := archive.extractfile(info)):
                yield Member(info.name, info.size, _pieces(content, raw), None, modified)
            elif not info.isdir():
                yield Member(info.name, 0, None, info.linkname if info.islnk() else None, modified)
        _require_end(archive.fileobj)


def _nanoseconds(seconds: float) -> int | None:
    """Whole seconds are all that every archive keeps."""
    return int(seconds) * 10**9 if 0 < seconds < 2**32 else None


def _require_end(stream: Any) -> None:
    """Reading to the end also makes the decompressor verify its checksum."""
    for _ in range(LONGEST_TAR_PADDING_BYTES // _COPY_BYTES):
        if not (padding := stream.read(_COPY_BYTES)):
            return
        if padding.strip(b"\0"):
            raise tarfile.ReadError("more follows the end of the archive (were two concatenated?)")
    raise tarfile.ReadError(f"its padding is over the limit of {LONGEST_TAR_PADDING_BYTES} bytes")


class _StrictTarInfo(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        """tarfile takes a damaged or missing header for the end, and loses the rest quietly."""
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise tarfile.ReadError(f"{error} (truncated file?)") from None

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It reads an extended header whole, whatever its size."""
        if not self.isreg() and self.size > LONGEST_TAR_HEADER_BYTES:
            raise tarfile.ReadError(
                f"a header is over the limit of {LONGEST_TAR_HEADER_BYTES} bytes"
            )
        return super()._proc_member(archive)  # type: ignore[misc]


def _pieces(stream: IO[bytes], raw: IO[bytes]) -> Iterator[bytes]:
    with _reporting_damage(raw):
        while piece := stream.read(_COPY_BYTES):
            yield piece


@contextmanager
def _reporting_damage(raw: IO[bytes]) -> Iterator[None]:
    try:
        yield
    except _DAMAGE_IN_ARCHIVES as error:
        raise BadInput("archive", raw.tell(), str(error) or type(error).__name__) from error
