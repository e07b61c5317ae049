"""Cells as numbers: the profilers' own spelling in one cast, and a spreadsheet's with more care."""

import pyarrow as pa
import pyarrow.compute as pc

_MISSING = r"^(|-|#?n/?a|null|none)$"
_NOT_WHOLE = "which is not a whole number that fits"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+({point}\d*)?$"
_AMBIGUOUS = r"^[-+]?[1-9]\d{{0,2}}{mark}\d{{3}}$"


class BadCell(Exception):
    def __init__(self, index: int, cause: str) -> None:
        self.index, self.cause = index, cause


def integers(cells: pa.Array, type: pa.DataType) -> pa.Array:
    try:
        return cells.cast(type)
    except pa.ArrowInvalid:
        text = _without_grouping(_present(cells))
        if (has_exponent := _matches(text, r"^[\d.]+e\+?\d{1,2}$")).true_count:
            floats = _cast(pc.if_else(has_exponent, text, None), pa.float64(), _NOT_WHOLE)
            text = pc.coalesce(whole(floats, type).cast(pa.string()), text)
        # pandas writes a column that has gaps as floats.
        text = pc.replace_substring_regex(text, r"^\+|[.,]0*$", "")
        return whole(text, type)


def whole(values: pa.Array, type: pa.DataType) -> pa.Array:
    return _cast(values, type, _NOT_WHOLE)


def reals(cells: pa.Array, separator: str) -> pa.Array:
    """Where commas do not separate cells they may be decimal, and then points may group digits."""
    if separator == ";":
        _refuse_ambiguous(cells, r"\.")
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        text = _present(cells)
        _refuse_ambiguous(text, ",")
        text = pc.if_else(_matches(text, r"^[^.,]*\.[^.,]*$"), text, _without_grouping(text))
        return _cast(pc.replace_substring(text, ",", "."), pa.float64(), "which is not a number")


def _matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern, ignore_case=True)


def _present(cells: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(cells)
    return pc.if_else(_matches(text, _MISSING), None, text)


def _without_grouping(text: pa.Array) -> pa.Array:
    for group, point in ((",", r"\."), (r"\.", ","), ("[ '\u00a0\u202f\u2019]", "[.,]")):
        grouped = _matches(text, _GROUPED.format(group=group, point=point))
        text = pc.if_else(grouped, pc.replace_substring_regex(text, group, ""), text)
    return text


def _refuse_ambiguous(text: pa.Array, mark: str) -> None:
    index = pc.index(_matches(text, _AMBIGUOUS.format(mark=mark)), True).as_py()
    if index >= 0:
        cause = "where the mark may be decimal or may group digits. Save it with commas between "
        raise BadCell(index, cause + "cells, decimal points and no digit grouping")


def _cast(text: pa.Array, type: pa.DataType, cause: str) -> pa.Array:
    """Arrow does not say which cell it could not convert, so that is found by bisection."""
    try:
        return text.cast(type)
    except pa.ArrowInvalid:
        low, high = 0, len(text)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            text[low:middle].cast(type)
            low = middle
        except pa.ArrowInvalid:
            high = middle
    raise BadCell(low, cause)
