"""A CSV's cells as numbers in base units, whatever the locale and however ncu scaled them."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DECIMAL_MARKS = ".,"
NANOSECONDS_A_SECOND = 9
"""An exponent of ten, like every scale in this module."""

_PREFIXED = re.compile(r"([KMGTP])(?:[a-z]{2,}|B|Hz)")
_TIME = re.compile(r"([nuµm]?)s(?:econds?)?")
_POWERS = {"n": -9, "u": -6, "µ": -6, "m": -3, "": 0, "K": 3, "M": 6, "G": 9, "T": 12, "P": 15}
_SPACES = " '\u00a0\u202f\u2019"


class Quantities(NamedTuple):
    values: pa.Array
    """NULL where a cell is no number."""
    has_few_digits: bool
    """Whether a unit is so large that fewer than three digits of some value were printed."""


def number_pattern(decimal_mark: str) -> str:
    """Digits are grouped in threes or, as in India, in twos before the last three.

    A sum may be followed by its instances, in brackets.
    """
    group = f"[{DECIMAL_MARKS.replace(decimal_mark, '')}{_SPACES}]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}}"
    return (
        rf"^(?P<whole>[-+]?(?:{whole}))(?:[{decimal_mark}](?P<fraction>[0-9]+))?"
        r"(?:[eE]\+?(?P<exponent>-?[0-9]{1,3}))?(?: \(.*\))?$"
    )


@lru_cache(maxsize=1024)
def power_of(unit: str) -> int:
    """The power of ten that takes a value to base units. A time is in ns, and a rate per second."""
    dividend, _, divisor = unit.partition("/")
    is_time = _TIME.fullmatch(dividend)
    return _power(dividend) - _power(divisor) + (NANOSECONDS_A_SECOND if is_time else 0)


def quantities(cells: pa.Array, units: list[str], decimal_mark: str) -> Quantities:
    """The scale goes into the exponent, so that 70.46 us is 70460 and not a hair less."""
    parts = pc.extract_regex(cells, number_pattern(decimal_mark))
    whole, fraction, exponent = parts.flatten()
    powers = np.fromiter(map(power_of, units), np.int32, len(units))
    stated = pc.if_else(pc.equal(exponent, ""), "0", exponent).cast(pa.int32())
    digits = pc.binary_join_element_wise(
        pc.replace_substring_regex(whole, "[^-0-9]", ""), fraction, "."
    )
    text = pc.binary_join_element_wise(digits, pc.add(stated, powers).cast(pa.string()), "e")
    is_small = pc.match_substring_regex(digits, r"^-?0\.0*[0-9]{0,2}$").fill_null(False)
    is_rounded = pc.and_(is_small, pc.greater(pc.binary_length(fraction), 0).fill_null(False))
    return Quantities(text.cast(pa.float64()), pc.any(pc.and_(is_rounded, powers > 0)).as_py())


def _power(unit: str) -> int:
    match = _TIME.fullmatch(unit) or _PREFIXED.fullmatch(unit)
    return _POWERS[match[1]] if match else 0
