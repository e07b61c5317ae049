"""Whether a file's last line, if it has no line end, was cut short or only saved that way.

The profilers end every line, so the line is kept only if something shows that it is whole.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence

from arrowprof.formats.rocprof.csv.cells import LONGEST_LINE_BYTES, cells_of
from arrowprof.formats.rocprof.csv.header import Columns, Header
from arrowprof.io.gather import Bytes

LINES_COMPARED = 200

_NUMBER = re.compile(r"[-+]?(\d*)(\.\d*)?([eE][-+]?\d*)?")
_EXPONENT_BYTES = len("e+00")


def cut_line_start(data: Bytes, header: Header, columns: Columns) -> int | None:
    """The offset of the last line, if that is not whole."""
    if header.end == len(data):
        is_whole = len(header.names) - 1 in columns.fields.values()
        return None if is_whole else header.end
    if data[-1] in b"\r\n":
        return None
    tail = data[max(header.end, len(data) - LONGEST_LINE_BYTES) :].tobytes()
    *above, last = tail.splitlines()[-LINES_COMPARED:]
    if not last.strip(header.separator.encode() + b" \t\x1a") or last.startswith(b"#"):
        return None
    # No profiler writes any of these.
    was_saved = header.separator != "," or b"\r" in tail or data[:3].tobytes() == BOM_UTF8
    return None if _is_whole(last, above, header, columns, was_saved) else len(data) - len(last)


def _is_whole(
    line: bytes, above: Sequence[bytes], header: Header, columns: Columns, was_saved: bool
) -> bool:
    cells, width = cells_of(line, header.separator), len(header.names)
    if len(cells) != width:
        return len(cells) > width
    if line.count(b'"') % 2:
        return False
    if cells[-1] and line.endswith(b'"'):
        return True
    fields = {name: cells[column] for name, column in columns.fields.items()}
    if width - 1 in (columns.fields.get(name) for name in ("end_timestamp", "complete_timestamp")):
        start, end = (fields.get("start_timestamp", ""), cells[-1])
        if start.isdecimal() and (end.isdecimal() or not end) and end != "0":
            return len(end) >= len(start)
    rows = (cells_of(other, header.separator) for other in above)
    lasts = {row[-1] for row in rows if len(row) == width}
    return was_saved or not any(_may_begin_like(cells[-1], other) for other in lasts)


def _may_begin_like(cell: str, other: str) -> bool:
    """Whether a cell may be the start of a number that is spelled as `other` is."""
    ours, theirs = _NUMBER.fullmatch(cell), _NUMBER.fullmatch(other)
    if not (ours and theirs):
        return bool(other) and not cell
    digits, fraction, exponent = ours.groups("")
    their_digits, their_fraction, their_exponent = theirs.groups("")
    if exponent:
        return len(exponent) < _EXPONENT_BYTES
    if their_exponent:
        return len(digits) <= 1
    if fraction or their_fraction:
        return len(fraction) < len(their_fraction)
    return len(digits) < len(their_digits)
