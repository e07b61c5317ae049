"""Keeping absolute paths out of what is passed around: the page, comments and viewers' files.

Each path becomes the fewest of its last names that tell it from the others:

    /home/ann/ci/main/perf.data  ->  main/perf.data
    /home/ann/ci/fix/perf.data   ->  fix/perf.data
    /home/ann/ci/fix/app         ->  app
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable

_STOPS = r"""\s'"`,;:()\[\]"""
"""The characters that can stand before a path in a message or a symbol, and that end one."""
_UP_TO_LAST_STOP = re.compile(rf"(.*[{_STOPS}][^/]*)/", re.DOTALL)


def without_folders(texts: Iterable[str], known_paths: Iterable[str] = ()) -> dict[str, str]:
    """What to show instead of each text that has a path.

    Only `known_paths` can tell that a space or a comma is within a folder's name.
    """
    odd_folders = {match[1] for match in map(_UP_TO_LAST_STOP.match, known_paths) if match}
    starts = [*map(re.escape, sorted(odd_folders, key=len, reverse=True))]
    starts.append(rf"(?:s3:/)?/[^/{_STOPS}]+")
    path = re.compile(rf"(?<![^{_STOPS}=])(?:file://)?((?:{'|'.join(starts)})/[^{_STOPS}]*)")
    found = {text: paths for text in set(texts) if "/" in text and (paths := path.findall(text))}
    endings = _distinct_endings({each for paths in found.values() for each in paths})
    return {text: path.sub(lambda match: endings[match[1]], text) for text in found}


def _distinct_endings(paths: Collection[str]) -> dict[str, str]:
    endings = {path: _endings(path) for path in paths}
    uses = Counter(ending for own in endings.values() for ending in own)
    return {
        path: next((ending for ending in own if uses[ending] == 1), own[-1])
        for path, own in endings.items()
    }


def _endings(path: str) -> list[str]:
    """The shortest first."""
    names = path.strip("/").split("/")
    return ["/".join(names[start:]) for start in reversed(range(len(names)))]
