"""Cells that are safe to open in a spreadsheet, which takes what follows an apostrophe for text.

A profile's names are written by whoever wrote the program, so one may be a formula. The patterns
here are for both Python and DuckDB.
"""

import re

from arrowprof.core.quoting import literal

_FORMULA = "^\\s*[-=+@\uff0d\uff1d\uff0b\uff20]"
"""Some locales take the full-width signs too."""
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_OBJECTIVE_C_METHOD = r"[-+]\[[\w$.]+(\([\w$]*\))? [\w$.:]+\][\w$.]*"
_FASTCALL_FUNCTION = r"@\w+@\d+"
_CALL_SITE = r" @ [-\d.]+ -> [^|!]*"
_HARMLESS = rf"[-+]|{_NUMBER}|({_OBJECTIVE_C_METHOD}|{_FASTCALL_FUNCTION})({_CALL_SITE})?"
"""What starts as a formula does, and is none."""
_TEXT_TYPES = ("VARCHAR", "ENUM", "JSON", "BLOB", "UNION", "VARIANT")
_SPREADSHEET_DIGITS = 15


def guarded_header(name: str) -> str:
    is_formula = re.match(_FORMULA, name) and not re.fullmatch(_HARMLESS, name, re.ASCII)
    return f"'{name}" if is_formula else name


def guarded_for_csv(column: str, kind: str) -> str:
    """Programs read these files too, so only what a spreadsheet would run is changed."""
    if not kind.startswith(_TEXT_TYPES) or kind.endswith("]"):
        return column
    text = f"{column}::VARCHAR"
    return f"""CASE
        WHEN unicode({text}) BETWEEN unicode('A') AND unicode('z') THEN {text} -- Quicker.
        WHEN regexp_matches({text}, {literal(_FORMULA)})
            AND NOT regexp_full_match({text}, {literal(_HARMLESS)}) THEN '''' || {text}
        ELSE {text} END"""


def guarded_for_spreadsheet(column: str, kind: str) -> str:
    """All that a spreadsheet would try to run, or would round."""
    if kind.startswith(_TEXT_TYPES):
        at_risk = _FORMULA
    elif kind.endswith(("BIGINT", "HUGEINT")):
        at_risk = rf"^-?\d{{{_SPREADSHEET_DIGITS + 1}}}"
    else:
        return column
    return rf"regexp_replace({column}::VARCHAR, {literal(at_risk)}, '''\0')"
