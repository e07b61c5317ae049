"""Three lists per binary, each after its length. Offsets are hexadecimal, and counts decimal.

    2               ranges
    250-260:600
    284-294:200
    0               addresses, as 250:7
    1               branches
    260->250:599
    // build_id: 0x0a97...
    // /data/local/tmp/app

The comments are simpleperf's, which may go on with another binary.
"""

import re
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np

from arrowprof.binaries import BINARY_OPTION
from arrowprof.core.errors import BadInput
from arrowprof.core.schema import Table
from arrowprof.formats.autofdo.tables import ADDRESSES, BINARIES, BRANCHES, FILE_ID, RANGES
from arrowprof.formats.base import Source
from arrowprof.io.paths import path_text
from arrowprof.io.text import Line, numbered_lines
from arrowprof.lake.write.sink import Sink

BATCH_ROWS = 2**16

_HEX, _COUNT = r"(?:0[xX])?([0-9a-fA-F]{1,16})", r"([0-9]{1,19})"
_LENGTH = re.compile(r"[0-9]{1,18}")
_LISTS = {
    RANGES: ("ranges", "BEGIN-END:COUNT", re.compile(f"{_HEX}-{_HEX}:{_COUNT}")),
    ADDRESSES: ("addresses", "ADDRESS:COUNT", re.compile(f"{_HEX}:{_COUNT}")),
    BRANCHES: ("branches", "FROM->TO:COUNT", re.compile(f"{_HEX}->{_HEX}:{_COUNT}")),
}
_BUILD_ID = re.compile(r"build_id: *(?:0x)?([0-9a-f]*)", re.IGNORECASE)
_ADVICE = "Please split this file"


def read_counts(source: Source, sink: Sink) -> None:
    comments: list[str] = []
    lines = _without_comments(numbered_lines(source.data.data, source.file.name), comments)
    length = next(lines, None)
    for file_id in count():
        for table, (noun, *_) in _LISTS.items():
            if length is None:
                raise BadInput(noun, len(source.data), "the file ends before them (truncated?)")
            _read_list(table, length, lines, file_id, sink)
            comments.clear()
            length = next(lines, None)
        path, build_id = _described(comments)
        if not (path or build_id):
            if file_id or length:
                raise BadInput("comments", None, f"none says what binary {file_id + 1} is")
            path, build_id = _given_binary(source)
        sink.write(BINARIES, {"file_id": file_id, "path": path, "build_id": build_id})
        if length is None:
            return


def _without_comments(lines: Iterator[Line], comments: list[str]) -> Iterator[Line]:
    for line in lines:
        if not line.text.startswith("//"):
            yield line
        elif _ADVICE not in line.text:
            comments.append(line.text.removeprefix("//").strip())


def _read_list(table: Table, length: Line, lines: Iterator[Line], file_id: int, sink: Sink) -> None:
    noun, shape, pattern = _LISTS[table]
    if not _LENGTH.fullmatch(length.text):
        raise length.error(f"the number of {noun} is expected, not {length.text[:40]!r}")
    names = [column.name for column in table.fields if column is not FILE_ID]
    for start in range(0, total := int(length.text), BATCH_ROWS):
        rows = []
        for line in islice(lines, size := min(BATCH_ROWS, total - start)):
            if not (match := pattern.fullmatch(line.text)):
                raise line.error(f"{shape} is expected, not {line.text[:40]!r}")
            *offsets, seen = match.groups()
            rows.append([*(int(offset, 16) for offset in offsets), int(seen)])
        if len(rows) < size:
            raise length.error(f"{start + len(rows):,} of its {total:,} {noun} follow (truncated?)")
        columns = dict(zip(names, np.array(rows, np.uint64).T, strict=True))
        sink.write(table, {"file_id": file_id, **columns})


def _described(comments: list[str]) -> tuple[str | None, str | None]:
    """The path and the build id. simpleperf writes zeros for a binary that has none."""
    ids = (match[1].lower() for text in comments if (match := _BUILD_ID.fullmatch(text)))
    paths = (text for text in comments if text and not _BUILD_ID.fullmatch(text))
    return next(paths, None), next((own for own in ids if own.strip("0")), None)


def _given_binary(source: Source) -> tuple[str, str | None]:
    """AutoFDO's own tools do not say which binary a file is for."""
    from arrowprof.binaries.elf import read_elves

    elves = [*read_elves(map(Path, source.options[str(BINARY_OPTION.name)]))]
    if len({elf.identity for elf in elves}) != 1:
        cause = "none says which binary the counts are of: ingest it with that alone as --binary"
        raise BadInput("comments", None, cause)
    elf = max(elves, key=lambda elf: elf.has_code)
    return path_text(elf.path.absolute()), elf.build_id
