"""Writing out what an archive or a compressed file holds, within limits.

No member becomes a symbolic link, and no name with `..` is written, so nothing can land outside.
"""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from arrowprof.core.errors import BadInput
from arrowprof.ingest.inputs import Failure, Input, Skipped
from arrowprof.ingest.mirror import Trees, folded
from arrowprof.io import archives
from arrowprof.io.paths import path_text
from arrowprof.io.scratch import reporting_full_scratch

# Limits on what one input may hold, with everything nested in it.
MOST_MEMBERS = 1_000_000
DEEPEST_NESTING = 4
LARGEST_EXPANSION = 1000
EXPANSION_ALLOWANCE_BYTES = 2 * 2**30
"""An input may unpack to this much, plus `LARGEST_EXPANSION` times its size."""

COMPRESSION_SUFFIXES = (".gz", ".xz", ".zst", ".zstd", ".bz2")

_REPLACED = "replaced by a later member of the same name"

Unpacked = Input | Skipped | Failure


def spare_name(scratch: Path) -> Path:
    return scratch / f"{uuid4().hex}.tmp"


class _Content(NamedTuple):
    """The input, or something in it."""

    name: str
    """Its path in the input; empty for the input itself, decompressed or not."""
    location: str
    """The path to mirror it at, which has lost a suffix such as .gz once it is decompressed."""
    modified_ns: int | None


class Unpacking:
    """One input, and whatever is nested in it."""

    def __init__(self, scratch: Path, origin: Input, location: str, tree: str) -> None:
        self._scratch, self._origin, self._location = scratch, origin, location
        self._trees = Trees(tree)
        self._most_bytes = EXPANSION_ALLOWANCE_BYTES + LARGEST_EXPANSION * origin.size
        self._bytes = self._members = 0
        self._files: dict[str, Input | Failure] = {}
        self._skipped: list[Skipped] = []

    def run(self, file: Path, siblings: Collection[str]) -> list[Unpacked]:
        """What `file` holds, by sorted path. `siblings` are the folded names in its folder."""
        self._unpack(file, _Content("", self._location, self._origin.modified_ns), siblings, 1)
        return [*(self._files[name] for name in sorted(self._files)), *self._skipped]

    def _unpack(self, file: Path, packed: _Content, siblings: Collection[str], depth: int) -> None:
        if depth > DEEPEST_NESTING:
            raise BadInput("archive", None, f"nested deeper than the limit of {DEEPEST_NESTING}")
        written: dict[str, tuple[_Content, Path]] = {}
        for member in archives.members(file):
            if member.name is None:
                content = _decompressed(packed, member, siblings)
                written[""] = content, self._put_in_place(self._write(member), content)
            elif inside := self._accept(member, packed.name, written):
                target = _inside(member.hard_link_to or "")
                aside = self._link(written[target][1]) if target else self._write(member)
                if inside in written:
                    self._trees.free(written[inside][1])
                name, location = _below(packed.name, inside), f"{packed.location}/{inside}"
                content = _Content(name, location, member.modified_ns)
                written[inside] = content, self._put_in_place(aside, content)
        listings: dict[Path, set[str]] = defaultdict(set)
        for _, place in written.values():
            listings[place.parent].add(folded(place.name))
        for content, place in written.values():
            self._add(content, place, listings[place.parent], depth)

    def _accept(self, member: archives.Member, within: str, written: Collection[str]) -> str | None:
        """The member's path inside its archive, if it is a file to write."""
        self._members += 1
        if self._members > MOST_MEMBERS:
            raise BadInput("archive", None, f"more than the limit of {MOST_MEMBERS:,} members")
        inside = _inside(member.name or "")
        name = _below(within, inside or (member.name or "").lstrip("/"))
        target = _inside(member.hard_link_to or "")
        if not inside or (member.hard_link_to and not target):
            self._fail(name, "the member's name leads out of its archive, so it was not unpacked")
        elif not (member.content or target):
            self._skip(name, "a link or a device in an archive")
        elif target and target not in written:
            self._fail(name, "it is a link to a file that the archive lacks")
        elif target != inside:  # tar makes a link to itself of a file that it was given twice.
            if inside in written:
                self._skip(name, _REPLACED)
            return inside
        return None

    def _write(self, member: archives.Member) -> Path:
        self._require_room(member.declared_bytes)
        aside = spare_name(self._scratch)
        with aside.open("wb") as file:
            for piece in member.content or ():
                self._require_room(len(piece))
                self._bytes += file.write(piece)
        return aside

    def _link(self, original: Path) -> Path:
        aside = spare_name(self._scratch)
        aside.hardlink_to(self._scratch / original)
        return aside

    def _put_in_place(self, aside: Path, content: _Content) -> Path:
        """In one step, as another thread may be reading an earlier copy as a sidecar."""
        place = self._trees.place(content.location)
        try:
            aside.replace(target := self._scratch / place)
        except FileNotFoundError:  # The first of its folder.
            target.parent.mkdir(parents=True, exist_ok=True)
            aside.replace(target)
        return place

    def _require_room(self, size: int) -> None:
        if self._bytes + size > self._most_bytes:
            cause = f"it unpacks to more than the limit of {self._most_bytes:,} bytes for its size"
            raise BadInput("archive", None, f"{cause}. If that is meant, unpack it first.")

    def _add(self, content: _Content, place: Path, siblings: Collection[str], depth: int) -> None:
        file = self._scratch / place
        if not archives.is_packed(file):
            if isinstance(self._files.get(content.name), Input):  # As in a.tar and in a.tar/.
                self._skip(content.name, _REPLACED)
            found = self._origin.unpacked(path_text(content.name), place, file.stat().st_size)
            self._files[content.name] = found._replace(modified_ns=content.modified_ns)
            return
        packed = file.replace(spare_name(self._scratch))
        self._trees.free(place)
        try:
            with reporting_full_scratch():
                self._unpack(packed, content, siblings, depth + 1)
        except (OSError, BadInput) as error:
            if self._members > MOST_MEMBERS or not content.name:
                raise
            self._fail(content.name, error)
        packed.unlink()

    def _skip(self, name: str, reason: str) -> None:
        self._skipped.append(Skipped(f"{self._origin.path}/{path_text(name)}", reason))

    def _fail(self, name: str, cause: Exception | str) -> None:
        error = BadInput("archive", None, cause) if isinstance(cause, str) else cause
        member = self._origin.unpacked(path_text(name), Path(), 0)
        self._files[name] = Failure.of(member, None, error)


def _below(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _inside(name: str) -> str | None:
    """A member's name as a relative path, as tar makes it; None if it would lead outside."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    return None if ".." in parts else "/".join(parts)


def without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSION_SUFFIXES) else name


def _decompressed(packed: _Content, member: archives.Member, siblings: Collection[str]) -> _Content:
    """Without its suffix, as formats expect it, unless another file has or could take that name."""
    folder, _, name = packed.location.rpartition("/")
    plain = without_suffix(name)
    rivals = {folded(plain + suffix) for suffix in ("", *COMPRESSION_SUFFIXES)} - {folded(name)}
    if plain and without_suffix(plain) == plain and not any(rival in siblings for rival in rivals):
        packed = packed._replace(location=f"{folder}/{plain}")
    # gzip's header is of use only if it is earlier than the file's own time, which is more exact.
    inner, outer = member.modified_ns, packed.modified_ns
    if inner and (outer is None or inner // 10**9 < outer // 10**9):
        return packed._replace(modified_ns=inner)
    return packed
