"""Questions that span formats. They read the models, and name no format."""

from arrowprof.analysis import bottlenecks
from arrowprof.analysis.call_targets import CALL_TARGETS_REPORT
from arrowprof.lake.catalog.definitions import Module

_STACKS = [f"stacks/{name}" for name in ("choice", "top", "calls")]
_COMPARING = [
    f"comparing/{name}"
    for name in (
        "figures", "runs", "pairing", "iterations", "narrowing", "series", "statistics", "stalls",
        "differences", "explanations", "diff", "trend", "changes",
    )
]  # fmt: skip

MODULE = Module(
    "analysis",
    needs=("runs", "costs", "stacks", "spans", "counters", "metrics"),
    sql=[f"analysis/{name}" for name in ("call_targets", "top", *_STACKS, *_COMPARING)],
)
REPORTS = (CALL_TARGETS_REPORT, *bottlenecks.REPORTS)
