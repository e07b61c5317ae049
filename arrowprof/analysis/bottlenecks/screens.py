"""The reports as they are read on a screen: rounded figures, and then the verdicts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arrowprof.formats.base import Screen

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

LONGEST_NAME = 60
"""A template's name can run to kilobytes."""

_KERNEL = f"if(length(kernel) > {LONGEST_NAME}, kernel[:{LONGEST_NAME - 3}] || '...', kernel)"


def speed_of_light(rows: DuckDBPyRelation) -> Screen:
    figures = "metric, round(value, 2) AS value, unit, round(peak, 1) AS peak"
    return _with_verdicts(rows, f"{figures}, round(percent, 1) AS percent")


def roofline(rows: DuckDBPyRelation) -> Screen:
    figures = (
        "round(gflops, 1) AS gflops, round(COLUMNS('^ai_(l1|l2|hbm)$'), 2), roof, "
        "round(roof_gflops, 1) AS roof_gflops, round(percent, 1) AS percent, bound"
    )
    return _with_verdicts(rows, figures)


def instruction_costs(rows: DuckDBPyRelation) -> Screen:
    shown = {
        "kernel": _KERNEL,
        "offset": """printf('0x%x', "offset")""",
        "file": "parse_filename(file)",
        "percent": "round(percent, 1)",
        "reason_percent": "round(reason_percent, 1)",
    }
    changes = (f'{value} AS "{name}"' for name, value in shown.items() if name in rows.columns)
    return Screen(rows.project(f"* REPLACE ({', '.join(changes)})"), [])


def _with_verdicts(rows: DuckDBPyRelation, figures: str) -> Screen:
    ids = [name for name in ("run_id", "dispatch_id") if name in rows.columns]
    table = rows.project(f"{', '.join(ids)}, {_KERNEL} AS kernel, {figures}")
    place = ", ".join(f"'{name.removesuffix('_id')} ' || {name}" for name in ids)
    verdicts = rows.project(
        f"format('{{}} ({{}}): {{}}.', {_KERNEL}, concat_ws(', ', {place}), "
        "coalesce(verdict, 'no verdict, for want of what the warnings name'))"
    )
    return Screen(table, list(dict.fromkeys(line for (line,) in verdicts.fetchall())))
