"""Where two runs can leave the same bytes, it takes more than those to be a copy.

A file is a copy of a source of its name and content if it still has that source's modification
time, as when it was moved or repacked, or if it was written anew and brings no new label or --run.
But a source stands for only one file of a command: files that arrive together are as many runs.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from datetime import UTC

from arrowprof.ingest.facts import Facts
from arrowprof.ingest.unpacking import without_suffix

SECOND_NS = 10**9
ARCHIVE_CLOCK_NS = 2 * SECOND_NS
"""How much of a modification time an archive may lose: a zip file keeps even seconds."""


class Namesakes:
    """The sources that files may be copies of. Thousands can be alike, so they are indexed."""

    def __init__(self, sources: Iterable[Facts], taken: Iterable[Facts]) -> None:
        self._taken = set(taken)
        self._index: dict[Hashable, deque[Facts]] = defaultdict(deque)
        """By kind, and by a path, a label or a time that they have; or None, for all of a kind."""
        self._loose: dict[Hashable, Facts] = {}
        """The source of each of this command's files that came in no archive."""
        for source in sources:
            for key in (None, source.path, *source.labels, *_times_kept(source)):
                self._index[_kind(source), key].append(source)

    def original_of(self, file: Facts, is_of_a_new_run: bool) -> Facts | None:
        """The source that the file copies. `is_of_a_new_run` if its collection has new content."""
        is_known = (_kind(file), None) in self._index
        original = (self._moved(file) if is_known else None) or self._packed(file)
        if is_known and not (original or is_of_a_new_run):
            original = self._written_anew(file)
        if original:
            self._taken.add(original)
        if not file.is_packed:
            for key in (file.path, *_times_kept(file)):
                self._loose[_kind(file), key] = original or file
        return original

    def _moved(self, file: Facts) -> Facts | None:
        for key in (file.path, *_times_sought(file)):
            sources = self._index.get((_kind(file), key), deque())
            for _ in range(len(sources)):
                sources.rotate(-1)  # So the next file of a moved folder finds its own at once.
                is_free = sources[-1] not in self._taken or _came_after(file, sources[-1])
                if is_free and _was_written_with(file, sources[-1]):
                    return sources[-1]
        return None

    def _packed(self, file: Facts) -> Facts | None:
        """A folder and its archive, or a file and its compressed form, may arrive together."""
        keys = (without_suffix(file.path), *_times_sought(file)) if file.is_packed else ()
        return next(filter(None, (self._loose.get((_kind(file), key)) for key in keys)), None)

    def _written_anew(self, file: Facts) -> Facts | None:
        at_path, *labelled = (
            self._index.get((_kind(file), key), deque()) for key in (file.path, None, *file.labels)
        )
        fewest = min(labelled, key=len)
        while fewest and fewest[0] in self._taken:
            fewest.popleft()
        free = (
            s for sources in (reversed(at_path), fewest) for s in sources if s not in self._taken
        )
        alike = (s for s in free if file.labels <= s.labels and file.run_name in (None, s.run_name))
        return next(alike, None)


def _kind(file: Facts) -> Hashable:
    return file.digest, file.name


def _times_kept(source: Facts) -> Iterator[Hashable]:
    """A source's index keys: its exact time, and its second for files that kept only that."""
    if source.modified_ns is not None:
        yield from (source.modified_ns, ("second", source.modified_ns // SECOND_NS))


def _times_sought(file: Facts) -> Iterator[Hashable]:
    if (time := file.modified_ns) is not None:
        yield time
        for second in range(
            (time - ARCHIVE_CLOCK_NS) // SECOND_NS, (time + ARCHIVE_CLOCK_NS) // SECOND_NS + 1
        ):
            yield second * SECOND_NS if time % SECOND_NS else ("second", second)


def _was_written_with(file: Facts, source: Facts) -> bool:
    if file.modified_ns is None or source.modified_ns is None:
        return file.path == source.path and not _came_after(file, source)
    return is_same_time(file.modified_ns, source.modified_ns)


def is_same_time(one_ns: int | None, other_ns: int | None) -> bool:
    """Whether two modification times are known, and equal but for what an archive loses."""
    if one_ns is None or other_ns is None:
        return False
    is_rounded = not (one_ns % SECOND_NS and other_ns % SECOND_NS)
    return abs(one_ns - other_ns) < (ARCHIVE_CLOCK_NS if is_rounded else 1)


def _came_after(file: Facts, source: Facts) -> bool:
    """Whether the file appeared after the source went in, and so may be a copy of its file.

    A file that was there before may be another run, which a killed command did not reach.
    """
    if file.appeared_ns is None or source.ingested_at is None:
        return False
    return file.appeared_ns > source.ingested_at.replace(tzinfo=UTC).timestamp() * SECOND_NS
