"""Reading a text profile (`.proftext`).

After the directives, each function is a line each of: name, hash, number of counters, the counters;
then perhaps `$N` and N bitmap bytes; then perhaps the number of value kinds and their sites.
"""

import re
from array import array
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BytesIO

import numpy as np

from arrowprof.core.errors import BadInput
from arrowprof.formats.llvm import codes
from arrowprof.formats.llvm.merged import Trace
from arrowprof.formats.llvm.merged_input import MergedInput
from arrowprof.formats.llvm.names import name_refs
from arrowprof.formats.llvm.signatures import DIRECTIVES, EXTERNAL_SYMBOL, Variant
from arrowprof.formats.llvm.values import INDIRECT_CALL, KINDS, MEMOP_SIZE, VTABLE, Entries
from arrowprof.io.gather import Bytes, decode
from arrowprof.lake.write.sink import Sink

_NUMBER = re.compile(rb"0[xX]([0-9a-fA-F]{1,16})|(\d{1,20})")
_BITMAP_SIZE = re.compile(rb"\$\s*\d+")
_STRAY_BYTE = re.compile(rb"\0|\r(?=[^\r\n])")
LARGEST = 2**64 - 1
SHOWN_BYTES = 60


class Lines:
    """The lines that are neither empty nor comments, with a look at the next."""

    def __init__(self, text: bytes) -> None:
        self._lines = self._meaningful(text)
        self._size = len(text)
        self._place = self._next_place = (1, 0)
        self.next = b""
        """Empty at the end."""
        self._advance()

    @staticmethod
    def _meaningful(text: bytes) -> Iterator[tuple[bytes, tuple[int, int]]]:
        offset = 0
        for number, whole in enumerate(BytesIO(text), 1):
            line = whole.removeprefix(BOM_UTF8).strip()
            if line and not line.startswith(b"#"):
                yield line, (number, offset)
            offset += len(whole)

    def _advance(self) -> None:
        self._place = self._next_place
        self.next, self._next_place = next(self._lines, (b"", self._place))

    def take(self, what: str) -> bytes:
        if not (line := self.next):
            cause = f"the file ends where {what} should follow (truncated file?)"
            raise BadInput(f"line {self._place[0]}", self._size, cause)
        self._advance()
        return line

    def number(self, what: str, least: int = 0, most: int = LARGEST) -> int:
        return self.parse(self.take(what), what, least, most)

    def parse(self, text: bytes, what: str, least: int = 0, most: int = LARGEST) -> int:
        if match := _NUMBER.fullmatch(text):
            value = int(match[1], 16) if match[1] else int(match[2])
            if least <= value <= most:
                return value
        limit = "2^64-1" if most == LARGEST else most
        raise self.error(f"{what} is a whole number from {least} to {limit}", text)

    def error(self, rule: str, found: bytes) -> BadInput:
        """About the line last taken."""
        number, offset = self._place
        return BadInput(f"line {number}", offset, f"{rule}, not {decode(found[:SHOWN_BYTES])!r}")


class _Parser:
    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._flags, self._traces_seen = Variant(0), 0
        self._traces: list[Trace] = []
        self._names: list[bytes] = []
        self._symbols: dict[int, dict[bytes, int]] = {INDIRECT_CALL: {}, VTABLE: {}}
        self._hashes, self._counts, self._entries = array("Q"), array("Q"), array("Q")
        self._num_counters, self._num_bitmap_bytes, self._sites = array("q"), array("q"), array("q")
        self._bitmap = array("B")

    def parse(self) -> MergedInput:
        if not self._lines.next:
            raise BadInput("text", 0, "the file is empty, or has only comments")
        while self._lines.next.startswith(b":"):
            self._directive()
        while self._lines.next:
            self._function()
        return MergedInput(
            header={"encoding": "text", "flags": int(self._flags), "binary_ids": [[]]},
            names=self._names,
            func_hashes=np.array(self._hashes),
            num_counters=np.array(self._num_counters),
            counts=np.array(self._counts),
            num_bitmap_bytes=np.array(self._num_bitmap_bytes),
            bitmap=np.array(self._bitmap),
            site_counts=np.array(self._sites).reshape(-1, len(KINDS)),
            entries=Entries(*np.array(self._entries).reshape(-1, len(Entries._fields)).T),
            traces=self._traces,
            traces_seen=self._traces_seen,
            vtable_names=list(self._symbols[VTABLE]),
            other_names=list(self._symbols[INDIRECT_CALL]),
        )

    def _directive(self) -> None:
        lines = self._lines
        directive = lines.take("a directive").lower()
        if directive not in DIRECTIVES:
            raise lines.error(f"a directive is one of {decode(b' '.join(DIRECTIVES))}", directive)
        self._flags |= DIRECTIVES[directive]
        if DIRECTIVES[directive] is Variant.TEMPORAL:
            count = lines.number("the number of traces")
            self._traces_seen = lines.number("the number of traces seen")
            for _ in range(count):
                weight = lines.number("a trace's weight")
                names = filter(None, map(bytes.strip, lines.take("a trace").split(b",")))
                functions = [self._refer(INDIRECT_CALL, name) for name in names]
                self._traces.append(Trace(weight, np.array(functions, np.uint64)))

    def _function(self) -> None:
        lines = self._lines
        name = lines.take("a name")
        if name.lower() in DIRECTIVES:
            raise lines.error("directives come first; ingest joined files one by one", name)
        self._names.append(name)
        self._hashes.append(lines.number("a function's hash"))
        self._num_counters.append(size := lines.number("the number of counters", 1, 2**32 - 1))
        self._counts.extend(lines.number("a counter") for _ in range(size))
        size = 0
        if _BITMAP_SIZE.fullmatch(lines.next):
            size = lines.parse(lines.take("$N")[1:].strip(), "a bitmap's size", most=2**32 - 1)
            self._bitmap.extend(lines.number("a bitmap byte", most=255) for _ in range(size))
        self._num_bitmap_bytes.append(size)
        self._sites.extend(self._value_kinds() if lines.next.isdigit() else [0] * len(KINDS))

    def _value_kinds(self) -> list[int]:
        lines, sites = self._lines, [0] * len(KINDS)
        for _ in range(lines.number("the number of value kinds", 1, len(KINDS))):
            kind = lines.number("a value kind", most=KINDS[-1])
            if sites[kind]:
                raise lines.error("a function has each value kind once", b"%d again" % kind)
            sites[kind] = lines.number("the number of value sites", most=2**32 - 1)
            for site in range(sites[kind]):
                for entry in range(lines.number("the number of values")):
                    place = (len(self._names) - 1, kind, site, entry)
                    self._entries.extend((*place, *self._value(kind)))
        return sites

    def _value(self, kind: int) -> tuple[int, int]:
        lines = self._lines
        value, _, count = lines.take("VALUE:COUNT").rpartition(b":")
        if not value:
            raise lines.error("a site's entry is VALUE:COUNT", count)
        value, times = value.strip(), lines.parse(count.strip(), "a value's count")
        if kind == MEMOP_SIZE:
            return lines.parse(value, "a size"), times
        return 0 if value == EXTERNAL_SYMBOL else self._refer(kind, value), times

    def _refer(self, kind: int, name: bytes) -> int:
        symbols = self._symbols[kind]
        if name not in symbols:
            symbols[name] = int(name_refs([name])[0])
        return symbols[name]


def read_text(data: Bytes, sink: Sink) -> None:
    text = data.tobytes()
    if stray := _STRAY_BYTE.search(text):
        cause = f"a profile is UTF-8 text with LF or CRLF line ends, and this has {stray[0]!r}"
        raise BadInput("text", stray.start(), cause)
    _Parser(Lines(text)).parse().write(sink)
    last = text[text.rfind(b"\n") + 1 :]
    if last[-1:].isdigit() and not last.lstrip().startswith(b"#"):
        message = "its last line has no line end, so its last number may be cut short"
        sink.diagnose(codes.UNENDED_LINE, message, len(text) - len(last))
