"""Conditions on labels and times, such as `branch!=main`. sql/models/selection.sql applies them."""

import re
from datetime import UTC, datetime, timedelta

from arrowprof.core.errors import UsageError
from arrowprof.core.labels import Labels, as_texts

Conditions = tuple[str, ...]
"""Each is KEY, an operator and a value, with no space around those."""

_CONDITION = re.compile(r"\s*([^\s<=>].*?)\s*(!=|<=|>=|=|<|>)\s*(.*?)\s*")
_AGE = re.compile(r"(\d{1,4}) ?(h|d|w|hours?|days?|weeks?)( ago)?", re.IGNORECASE)
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}
_TIME_KEYS = ("recorded_at", "ingested_at")


def parse(conditions: Labels) -> Conditions:
    return tuple(dict.fromkeys(map(_parse_one, as_texts(conditions))))


def _parse_one(text: str) -> str:
    if not (text.isprintable() and (match := _CONDITION.fullmatch(text))):
        raise UsageError(
            f"a condition is printable text such as KEY=VALUE or KEY<VALUE, and {text!r} is not"
        )
    key, operator, value = match.groups()
    if key in _TIME_KEYS and (age := _AGE.fullmatch(value)):
        then = datetime.now(UTC) - timedelta(hours=int(age[1]) * _HOURS[age[2][0].lower()])
        value = f"{then:%Y-%m-%d %H:%M:%S}"
    return key + operator + value
