"""The CSV pages of `ncu --csv`: details and raw, in any units and locale."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.core.errors import BadInput
from arrowprof.core.text import listed
from arrowprof.formats.base import HEAD_BYTES, Source
from arrowprof.formats.nsight_compute import codes
from arrowprof.formats.nsight_compute.csv_pages import LAUNCH_COLUMNS, WHOLE, Pages, Row
from arrowprof.formats.nsight_compute.labels import METRIC_NAME
from arrowprof.formats.nsight_compute.quantities import DECIMAL_MARKS, number_pattern, quantities
from arrowprof.formats.nsight_compute.recognition import LOG_BYTES, find_header
from arrowprof.formats.nsight_compute.tables import LAUNCHES, METRICS, MOST_METRICS
from arrowprof.io.typed_columns import typed_columns
from arrowprof.lake.write.sink import Sink

BATCH_CELLS = 50_000

_ABSENT = re.compile(r"(\(!\) )?(|-|#?n/?a|no data|null|none|-?nan)|\(.*\)", re.IGNORECASE)
"""A cell in brackets is of a metric that has only instances."""
_MEANT_AS_NUMBER = re.compile(r"\d|^#")
"""A digit, or a spreadsheet's error."""
_SIZE = re.compile(r"\(? *([0-9]{1,10}), *([0-9]{1,10}), *([0-9]{1,10}) *\)?")
_CC = re.compile(r"([0-9]{1,2})(?:[.,]([0-9])0*)?")


def read_csv(source: Source, sink: Sink) -> None:
    heads = (source.data[:size].tobytes() for size in (HEAD_BYTES, LOG_BYTES))
    if not (header := next(filter(None, map(find_header, heads)), None)):
        raise BadInput("header", 0, "it has none")
    pages = Pages(source.data.data, header)
    writer = _Writer(pages, _decimal_mark(pages), sink)
    for row in pages.rows():
        writer.add(row)
    writer.finish()
    if (offset := pages.cut_at) is not None:
        sink.cut_short(f"line {pages.line_number(offset)} is cut short, and was left out", offset)
    if (offset := pages.first_stray) is not None:
        message = (
            f"lines that are of no launch were left out, from line {pages.line_number(offset)} on"
        )
        sink.diagnose(codes.STRAY_LINES, message, offset)


def _decimal_mark(pages: Pages) -> str:
    """The decimal mark of the first number that can be read in only one way.

    If there is no such number, the mark in 1,234 groups digits, as ncu prints two or six decimals
    and never three. In a file that was saved again, it could be either.
    """
    patterns = {mark: re.compile(number_pattern(mark)) for mark in DECIMAL_MARKS}
    ambiguous = None
    for row in pages.rows():
        for *_, text in row.cells:
            readings = [mark for mark, pattern in patterns.items() if pattern.match(text)]
            if len(readings) == 1:
                return readings[0]
            if readings and not ambiguous and {*text.partition(" (")[0]} & {*DECIMAL_MARKS}:
                ambiguous = row.offset, text
    if ambiguous and not pages.is_as_printed:
        cause = f"the mark in {ambiguous[1]!r} may be decimal, or may group digits. Ingest the "
        raise pages.error(ambiguous[0], cause + "file as ncu printed it, or save it without groups")
    return "," if ambiguous and "." in ambiguous[1] else "."


class _Writer:
    def __init__(self, pages: Pages, decimal_mark: str, sink: Sink) -> None:
        self._pages, self._decimal_mark, self._sink = pages, decimal_mark, sink
        self._launches: dict[tuple[int, tuple[str, ...]], int] = {}
        self._bits: dict[str, int] = {}
        self._seen: list[int] = []
        """For each launch, the bits of the metrics that it has. Sections repeat each other's."""
        self._new_launches: list[dict[str, Any]] = []
        self._cells: list[tuple[int, int, str, str, str]] = []

    def add(self, row: Row) -> None:
        index = self._launches.setdefault((row.page, row.launch), len(self._launches))
        if index == len(self._seen):
            self._seen.append(0)
            self._new_launches.append({"launch_index": index, **self._launch(row)})
        for name, unit, text in row.cells:
            bit = self._bits.setdefault(name, len(self._bits))
            if not self._seen[index] >> bit & 1 and not _ABSENT.fullmatch(text):
                self._seen[index] |= 1 << bit
                self._cells.append((row.offset, index, name, unit, text))
        if len(self._bits) > MOST_METRICS:
            raise self._pages.error(row.offset, f"more than the limit of {MOST_METRICS:,} metrics")
        if len(self._cells) + len(self._new_launches) >= BATCH_CELLS:
            self._flush()

    def finish(self) -> None:
        self._flush()
        if not self._launches:
            self._sink.diagnose(codes.NO_LAUNCHES, "it has a header and no rows")
        if labels := [name for name in self._bits if not METRIC_NAME.fullmatch(name)]:
            message = f"kept under their labels: {listed(labels)}. The raw page has the names"
            self._sink.diagnose(codes.UNNAMED_METRICS, message)

    def _launch(self, row: Row) -> dict[str, Any]:
        launch: dict[str, Any] = {}
        for name, text in zip(LAUNCH_COLUMNS, row.launch, strict=True):
            if name.endswith("_name"):
                launch[name] = text
            elif _ABSENT.fullmatch(text):
                launch[name] = None
            elif name == "cc":  # A spreadsheet may have taken 8.6 for a date.
                launch[name] = (cc := _CC.fullmatch(text)) and f"{cc[1]}.{cc[2] or 0}"
            elif name.endswith("_size") and (size := _SIZE.fullmatch(text)):
                launch[name] = list(map(int, size.groups()))
            elif whole := WHOLE.fullmatch(text):
                launch[name] = [int(whole[1]), 1, 1] if name.endswith("_size") else int(whole[1])
            elif name in ("context", "stream", "device"):  # NVTX can give them names.
                launch[name] = None
            else:
                raise self._pages.error(row.offset, f"{text!r} is no {name.replace('_', ' ')}")
        return launch

    def _flush(self) -> None:
        if launches := self._new_launches:
            columns = {name: [launch[name] for launch in launches] for name in launches[0]}
            self._sink.write(LAUNCHES, typed_columns(LAUNCHES, columns))
        if self._cells:
            self._sink.write(METRICS, self._metrics())
        self._new_launches, self._cells = [], []

    def _metrics(self) -> dict[str, Any]:
        offsets, indexes, names, units, texts = map(list, zip(*self._cells, strict=True))
        cells = pa.array(texts, pa.string())
        values, has_few_digits = quantities(cells, units, self._decimal_mark)
        for place in pc.indices_nonzero(values.is_null()).to_pylist():
            is_measured = units[place] or ("." in names[place] and "__" in names[place])
            if is_measured and _MEANT_AS_NUMBER.search(texts[place]):
                cause = (
                    f"{names[place]} is {texts[place][:40]!r}, which is no number with "
                    f"{self._decimal_mark!r} for its decimal mark, as others in the file have"
                )
                raise self._pages.error(offsets[place], cause)
        if has_few_digits:
            self._sink.diagnose(
                codes.FEW_DIGITS,
                "its units are so large that small values have lost their digits. Ingest the "
                "report, or export it with --print-units base",
            )
        strings = pc.if_else(values.is_null(), cells, None)
        return {"launch_index": indexes, "name": names, "value": values, "string_value": strings}
