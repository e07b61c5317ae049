"""Writing out what an archive or a compressed file holds, within limits.

No member becomes a symbolic link, and no name with `..` is written, so nothing can land outside.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from errno import EDQUOT, ENOSPC
from pathlib import Path, PurePosixPath
from uuid import uuid4

from arrowprof.core.errors import ArrowprofError, BadInput, cause_of
from arrowprof.ingest.inputs import Failure, Input, Skipped
from arrowprof.io import archives
from arrowprof.io.paths import path_text

# Limits on what one input may hold, with everything nested in it.
MOST_MEMBERS = 1_000_000
DEEPEST_NESTING = 4
LARGEST_EXPANSION = 1000
EXPANSION_ALLOWANCE_BYTES = 2 * 2**30
"""It may unpack to this much, plus `LARGEST_EXPANSION` times its size."""

COMPRESSION_SUFFIXES = (".gz", ".xz", ".zst", ".zstd", ".bz2")

Unpacked = Input | Skipped | Failure


class ScratchFull(ArrowprofError):
    """No fault of the input that was being unpacked, so it is not recorded as one."""


@contextmanager
def reporting_full_scratch(scratch: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (ENOSPC, EDQUOT):
            raise
        raise ScratchFull(
            f"cannot unpack in {scratch.parent}: {cause_of(error)}. Point TMPDIR at more space, "
            "and run the ingest again. What was committed stays."
        ) from error


def spare_name(scratch: Path) -> Path:
    return scratch / f"{uuid4().hex}.tmp"


class Unpacking:
    """One input, and whatever is nested in it."""

    def __init__(self, scratch: Path, origin: Input) -> None:
        self._scratch, self._origin = scratch, origin
        self._most_bytes = EXPANSION_ALLOWANCE_BYTES + LARGEST_EXPANSION * origin.size
        self._bytes = self._members = 0
        self._files: dict[str, Input | Failure] = {}
        self._skipped: list[Skipped] = []
        self._modified: dict[str, int | None] = {}

    def results(self) -> list[Unpacked]:
        return [*(self._files[name] for name in sorted(self._files)), *self._skipped]

    def unpack(
        self, file: Path, place: Path, name: str, siblings: Collection[str], depth: int
    ) -> None:
        """Write out what `file` holds, as if `file` were at `place` and called `name`."""
        if depth > DEEPEST_NESTING:
            raise BadInput("archive", None, f"nested deeper than the limit of {DEEPEST_NESTING}")
        written: dict[str, Path] = {}
        for member in archives.members(file):
            if member.name is None:
                written[name] = place.with_name(_decompressed_name(place.name, siblings))
                self._write(member, written[name])
            elif inside := self._accept(member, name, written):
                member_name = str(PurePosixPath(name, inside))
                written[member_name] = self._place(member, place, inside)
                self._modified[member_name] = member.modified_ns
        listings: dict[Path, set[str]] = {}
        for target in written.values():
            listings.setdefault(target.parent, set()).add(target.name)
        for member_name, target in written.items():
            self._add(member_name, target, listings[target.parent], depth)

    def _accept(self, member: archives.Member, within: str, written: Collection[str]) -> str | None:
        """The member's path inside its archive, if it is a file to write."""
        self._members += 1
        if self._members > MOST_MEMBERS:
            raise BadInput("archive", None, f"more than the limit of {MOST_MEMBERS:,} members")
        inside = _inside(member.name or "")
        name = str(PurePosixPath(within, inside or (member.name or "").lstrip("/")))
        if not inside or (member.hard_link_to and not _inside(member.hard_link_to)):
            cause = "the member's name leads out of its archive, so it was not unpacked"
            self._fail(name, BadInput("archive", None, cause))
        elif not (member.content or member.hard_link_to):
            self._skip(name, "a link or a device in an archive")
        else:
            if name in written:
                self._skip(name, "replaced by a later member of the same name")
            return inside
        return None

    def _place(self, member: archives.Member, folder: Path, inside: str) -> Path:
        target = folder / inside
        target.parent.mkdir(parents=True, exist_ok=True)
        if member.hard_link_to is None:
            self._write(member, target)
        elif (original := folder / (_inside(member.hard_link_to) or "")) != target:
            target.unlink(missing_ok=True)
            target.hardlink_to(original)
        return target

    def _write(self, member: archives.Member, target: Path) -> None:
        self._require_room(member.declared_bytes)
        aside = spare_name(self._scratch)  # Another thread may be reading it as a sidecar.
        with aside.open("wb") as file:
            for piece in member.content or ():
                self._require_room(len(piece))
                self._bytes += file.write(piece)
        aside.replace(target)

    def _require_room(self, size: int) -> None:
        if self._bytes + size > self._most_bytes:
            cause = f"it unpacks to more than the limit of {self._most_bytes:,} bytes for its size"
            raise BadInput("archive", None, f"{cause}. If that is meant, unpack it first.")

    def _add(self, name: str, file: Path, siblings: Collection[str], depth: int) -> None:
        if not archives.is_packed(file):
            relative, size = file.relative_to(self._scratch), file.stat().st_size
            modified = self._modified.get(name)
            self._files[name] = self._origin.unpacked(path_text(name), relative, size, modified)
            return
        packed = file.replace(spare_name(self._scratch))
        try:
            with reporting_full_scratch(self._scratch):
                self.unpack(packed, file, name, siblings, depth + 1)
        except (OSError, BadInput) as error:
            if self._members > MOST_MEMBERS or not name:
                raise
            self._fail(name, error)
        packed.unlink()

    def _skip(self, name: str, reason: str) -> None:
        self._skipped.append(Skipped(f"{self._origin.path}/{path_text(name)}", reason))

    def _fail(self, name: str, error: Exception) -> None:
        self._files[name] = Failure.of(
            self._origin.unpacked(path_text(name), Path(), 0), None, error
        )


def _inside(name: str) -> str | None:
    """A member's name as a relative path, as tar makes it; None if it would lead outside."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    return None if ".." in parts else "/".join(parts)


def without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSION_SUFFIXES) else name


def _decompressed_name(name: str, siblings: Collection[str]) -> str:
    """Without its suffix, as formats expect it, unless another file has or could take that name."""
    plain = without_suffix(name)
    rivals = {plain + suffix for suffix in ("", *COMPRESSION_SUFFIXES)} - {name}
    return plain if plain and not any(rival in siblings for rival in rivals) else name
