"""The rules of identity: what is a new source, what a copy, and what supersedes what.

`plan` is pure. An ingest calls it to see what to convert, and again under the commit lock, when the
files' content is known and other ingests may have run. docs/ingest.md has the rules in words.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from arrowprof.formats import FORMATS
from arrowprof.ingest.facts import ANY_HEAD, HEAD_DIGEST_BYTES, Facts
from arrowprof.ingest.growth import has_added_to, pairs_to_compare, starts_with, unfinished_beside
from arrowprof.ingest.identical import Namesakes

MOST_WHOLES_TRIED = 4
"""Sources of which a late file may be the start. Each costs a read of that source's own file."""


class New(NamedTuple):
    file: Facts
    supersedes: tuple[Facts, ...] = ()
    continues: bool = False
    """Whether those are earlier states of it, rather than what --replace discards."""


class Copy(NamedTuple):
    """The file is a source, or a copy of one or of its start, and is not counted again."""

    file: Facts
    original: Facts


Decision = New | Copy


@dataclass
class Command:
    """What an ingest was told of identity, and what it has done in its earlier commits."""

    replace: bool = False
    skip_identical: bool = False
    added: set[int] = field(default_factory=set)
    found: set[int] = field(default_factory=set)
    """The sources, of those that the lake had, that its files have turned out to be."""


def plan(known: Iterable[Facts], files: Sequence[Facts], command: Command) -> list[Decision]:
    """A decision for each file, in order. `known` has at least the sources that they could meet."""
    planner = _Planner(known, files, command)
    unfinished = unfinished_beside(files)

    def turn(file: Facts) -> tuple[bool, ...]:
        """Originals go before what may be copies of them, and no file takes another's source."""
        is_identical_run = FORMATS[file.format].runs_can_be_identical
        return (
            file in unfinished,
            not planner.is_at_its_path(file),
            is_identical_run and file.is_packed,
        )

    decisions: dict[Facts, Decision] = {}
    for file in sorted(files, key=turn):
        whole = decisions.get(unfinished[file]) if file in unfinished else None
        decisions[file] = planner.decide(file, whole)
    return [decisions[file] for file in files]


class Questions(NamedTuple):
    """What `plan` will want to know of a file's bytes, once it has been converted."""

    prefix_sizes: list[int]
    wholes: list[Facts]
    """The sources for which `start_of` is to be found out."""


def questions(known: Iterable[Facts], files: Sequence[Facts]) -> dict[Facts, Questions]:
    planner = _Planner(known, files, Command())
    sizes = {file: planner.sizes_of_starts(file) for file in files}
    for start, whole in pairs_to_compare(files):
        sizes[whole].add(start.size_bytes)
    return {file: Questions(sorted(sizes[file]), planner.wholes_to_try(file)) for file in files}


class _Alike:
    """The sources that begin with the same bytes. After a long header, that may be thousands."""

    def __init__(self) -> None:
        self.sources: list[Facts] = []
        self.largest = 0
        self._by_size: dict[int, dict[str, list[Facts]]] = defaultdict(lambda: defaultdict(list))

    def add(self, source: Facts) -> None:
        self.sources.append(source)
        self.largest = max(self.largest, source.size_bytes)
        if source.body_digest:
            self._by_size[source.size_bytes][source.body_digest].append(source)

    def sizes_up_to(self, most: int) -> list[int]:
        return [size for size in self._by_size if size <= most]

    def starts_of(self, file: Facts) -> Iterator[Facts]:
        for size, digest in file.prefixes.items():
            yield from self._by_size.get(size, {}).get(digest, ())


class _Planner:
    def __init__(self, known: Iterable[Facts], files: Sequence[Facts], command: Command) -> None:
        self._command = command
        self._by_digest: dict[str, list[Facts]] = defaultdict(list)
        self._by_path: dict[str, list[Facts]] = defaultdict(list)
        self._by_copy_path: dict[str, list[Facts]] = defaultdict(list)
        self._by_head: dict[str | None, _Alike] = defaultdict(_Alike)
        self._by_final_path: dict[str, list[Facts]] = defaultdict(list)
        self._by_collection: dict[str | None, list[Facts]] = defaultdict(list)
        self._by_run: dict[int, list[Facts]] = defaultdict(list)
        self._gone: set[Facts] = set()
        known = sorted(known, key=lambda source: source.source_id)
        for source in known:
            for digest in (source.digest, *source.earlier_digests):
                self._by_digest[digest].append(source)
            self._by_path[source.path].append(source)
            for path in source.copy_paths:
                self._by_copy_path[path].append(source)
        self._earlier = {s: None for s in known if s.source_id not in command.added}
        """The sources of earlier commands, in order."""
        for source in self._earlier:
            self._by_final_path[source.final_path].append(source)
            self._by_run[source.run_id].append(source)
            if source.collection:
                self._by_collection[source.collection].append(source)
            is_unknown = source.head_digest == ANY_HEAD and source.size_bytes >= HEAD_DIGEST_BYTES
            if source.head_digest or is_unknown:
                self._by_head[source.head_digest].add(source)
        # Thousands of the command's own sources may begin alike, so only the last is tried.
        own = {s.head_digest: s for s in known if s.head_digest and s.source_id in command.added}
        for head, source in own.items():
            self._by_head[head].add(source)
        self._namesakes = Namesakes(
            (source for source in self._earlier if FORMATS[source.format].runs_can_be_identical),
            taken=(source for source in known if source.source_id in command.found),
        )
        self._run_again = {file.collection for file in files if file.digest not in self._by_digest}
        self._run_again.discard(None)

    def is_at_its_path(self, file: Facts) -> bool:
        return any(source.digest == file.digest for source in self._by_path.get(file.path, ()))

    def decide(self, file: Facts, whole: Decision | None) -> Decision:
        """`whole` is the decision for the file that this one may be the unfinished start of."""
        original = self._original(file)
        if original:
            is_redone = original in self._earlier and original.digest == file.digest
            if not (self._command.replace and is_redone):
                return Copy(file, original)
        elif whole and starts_with(whole.file, file) and whole.file.agrees_with(file):
            return Copy(file, whole.original if isinstance(whole, Copy) else whole.file)
        elif file.start_of and (wholes := self._wholes(file)):
            return Copy(file, wholes[0])

        starts = () if original else tuple(self._starts(file))
        replaced = self._replaced(file, original) if self._command.replace and not starts else ()
        self._gone.update(starts, replaced)
        for source in (*starts, file):
            self._by_digest[source.digest].append(file)
        return New(file, starts or replaced, continues=bool(starts))

    def sizes_of_starts(self, file: Facts) -> set[int]:
        """Of the sources that this file may start with."""
        sizes = {source.size_bytes for source in self._starts_at_its_path(file)}
        return sizes.union(*(alike.sizes_up_to(file.size_bytes) for alike in self._alike(file)))

    def wholes_to_try(self, file: Facts) -> list[Facts]:
        return list(islice(self._possible_wholes(file), MOST_WHOLES_TRIED))

    def _starts_at_its_path(self, file: Facts) -> list[Facts]:
        unfinished, own = self._by_final_path.get(file.path, ()), self._by_path.get(file.path, ())
        if FORMATS[file.format].runs_can_be_identical:  # So can their starts.
            last = (own or unfinished)[-1:]
            return [s for s in last if s.body_digest and s.size_bytes < file.size_bytes]
        return [s for s in (*own, *unfinished) if s.body_digest and s.size_bytes <= file.size_bytes]

    def _alike(self, file: Facts) -> list[_Alike]:
        heads = () if FORMATS[file.format].runs_can_be_identical else (file.head_digest, ANY_HEAD)
        return [self._by_head[head] for head in heads]

    def _possible_wholes(self, file: Facts) -> Iterator[Facts]:
        """The sources of which this file may be an earlier state that has come late, last first."""
        alike, finished = self._by_head[file.head_digest], self._by_path.get(file.final_path, ())
        larger = alike.sources if alike.largest > file.size_bytes else ()
        related = chain(reversed(larger), reversed(finished))
        return (s for s in related if s.size_bytes > file.size_bytes and s.agrees_with(file))

    def _wholes(self, file: Facts) -> list[Facts]:
        return [s for s in self._live(self._possible_wholes(file)) if s.digest in file.start_of]

    def _original(self, file: Facts) -> Facts | None:
        if FORMATS[file.format].runs_can_be_identical and not self._command.skip_identical:
            original = self._namesakes.original_of(file, file.collection in self._run_again)
            return None if original in self._gone else original
        same = self._live(self._by_digest.get(file.digest, ()))
        return next((source for source in same if source.path == file.path), next(iter(same), None))

    def _starts(self, file: Facts) -> Iterator[Facts]:
        """The sources that this file continues, unless its labels say that it is another run."""
        starts = [source for source in self._starts_at_its_path(file) if starts_with(file, source)]
        for alike in self._alike(file):
            starts += [source for source in alike.starts_of(file) if source not in starts]
        for source in self._live(self._held_before(file))[-1:]:
            if source not in starts and has_added_to(file, source):
                starts.append(source)
        return (source for source in self._live(starts) if source.agrees_with(file))

    def _held_before(self, file: Facts) -> Sequence[Facts]:
        """The sources that this file once was: at its path or, if it accumulates, before a move."""
        at_path = self._by_path.get(file.path) or self._by_path.get(file.plain_path, [])
        if at_path or not FORMATS[file.format].accumulates(file.name):
            return at_path
        return self._by_head[file.head_digest].sources or self._by_copy_path.get(file.path, [])

    def _replaced(self, file: Facts, original: Facts | None) -> tuple[Facts, ...]:
        """What --replace discards: the source with the file's content, or else the run it names.

        That is the last run at its path with its --run and its labels. Passes get new names from
        their process ids, so with a --run it is any run in its collection.
        """
        if original and original.path == file.path:
            return (original,)
        in_collection = self._by_collection.get(file.collection, []) if file.run_name else []
        at_path, in_collection = (
            [s for s in sources if s.run_name == file.run_name and s.agrees_with(file)]
            for sources in (self._by_path.get(file.path, []), in_collection)
        )
        named = [source for source in at_path if source in self._earlier][-1:] or in_collection
        members = (member for source in named for member in self._by_run[source.run_id])
        return tuple(self._live(dict.fromkeys(filter(None, (original, *members)))))

    def _live(self, sources: Iterable[Facts]) -> list[Facts]:
        return [source for source in sources if source not in self._gone]
