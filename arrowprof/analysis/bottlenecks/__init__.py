"""What bounds each GPU kernel: `report speed-of-light`, `roofline` and `instruction-costs`.

    measurement       built-in metrics, evaluated per dispatch
    advice            what is missing, and the passes that would collect it
    speed_of_light,   from dispatches to a report's rows
    roofline
    verdicts          the limit that a kernel is nearest, in words
    instructions      the report over instruction_costs
    screens           how the three are shown

Nothing here knows a vendor: metrics, labels and peaks are in `arrowprof/models/gpus/`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from arrowprof.analysis.bottlenecks import instructions, screens
from arrowprof.formats.base import Report

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection


def _speed_of_light(connection: Connection, **options: Any) -> DuckDBPyRelation:
    """How near each GPU kernel comes to the peak of each unit, from hardware counters.

    Metrics have their vendor's labels, and are means over a kernel's dispatches. Where counters
    are missing, it prints the commands that collect them.

    \b
    Example:
      arrowprof report speed-of-light --filter 'gemm*'
    """
    from arrowprof.analysis.bottlenecks.measurement import report
    from arrowprof.analysis.bottlenecks.speed_of_light import SPEED_OF_LIGHT

    return report(connection, SPEED_OF_LIGHT, **options)


def _roofline(connection: Connection, **options: Any) -> DuckDBPyRelation:
    """Whether each GPU kernel is bound by memory or by compute, from hardware counters.

    Intensities are in FLOPs per byte. Roofs are those measured beside the capture, or else the
    GPU's theoretical ones. Where counters are missing, it prints the commands that collect them.

    \b
    Example:
      arrowprof report roofline --filter 'gemm*'
    """
    from arrowprof.analysis.bottlenecks.measurement import report
    from arrowprof.analysis.bottlenecks.roofline import ROOFLINE

    return report(connection, ROOFLINE, **options)


def _rows(*choices: str) -> click.Option:
    kind = click.Choice(choices, case_sensitive=False)
    return click.Option(
        ["--rows"], type=kind, default=choices[0], show_default=True, help="What a row is of."
    )


def _limit(default: int, help: str) -> click.Option:
    kind = click.IntRange(0, 2**31 - 1)
    return click.Option(
        ["--limit"], type=kind, metavar="N", default=default, show_default=True, help=help
    )


_FILTER = click.Option(
    ["--filter"], metavar="GLOB", default="*", help="Keep to the kernels whose name matches."
)
_OF_COUNTERS = (
    _FILTER,
    _rows("kernel", "dispatch"),
    _limit(10, "Kernels per run, the longest first; 0 for all."),
    click.Option(
        ["--gpu"], metavar="NAME", help="For sources that do not describe theirs, such as mi300x."
    ),
    click.Option(
        ["--arch"], metavar="ARCH", help="For sources that do not name theirs, such as gfx942."
    ),
    click.Option(
        ["--constant", "constants"],
        metavar="NAME=NUMBER",
        multiple=True,
        help="Set a property of the GPU, such as cu_count or hbm_bw.",
    ),
    click.Option(
        ["--approximate"],
        is_flag=True,
        help="Where a kernel's launches took turns at the counters, combine them. Where bytes or "
        "FLOPs lack a counter, give their lower bound.",
    ),
)

_OF_INSTRUCTIONS = (_FILTER, _rows(*instructions.KEYS), _limit(20, "Rows per run; 0 for all."))

REPORTS = (
    Report(
        "speed-of-light",
        _speed_of_light,
        _OF_COUNTERS,
        brief=("metric", "value", "unit", "peak", "percent"),
        headings=("kernel", "run_id", "dispatch_id"),
        on_screen=screens.with_verdicts,
    ),
    Report(
        "roofline",
        _roofline,
        _OF_COUNTERS,
        brief=(
            *("run_id", "dispatch_id", "kernel", "gflops", "percent", "roof", "bound"),
            *("ai_hbm", "ai_l2", "ai_l1", "roof_gflops"),
        ),
        on_screen=screens.with_verdicts,
    ),
    Report(
        "instruction-costs",
        instructions.instruction_costs,
        _OF_INSTRUCTIONS,
        brief=(
            *("kernel", "offset", "instruction", "file", "line", "samples", "percent"),
            *("reason", "reason_percent", "stalled"),
        ),
        headings=("run_id", "unit"),
        on_screen=screens.with_file_names,
    ),
)
