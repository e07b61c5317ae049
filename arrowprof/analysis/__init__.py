"""Questions that span formats. They read the models, and name no format."""

from arrowprof.analysis import bottlenecks
from arrowprof.analysis.call_targets import CALL_TARGETS_REPORT
from arrowprof.lake.catalog.definitions import Module

_STACKS = ("stacks/choice", "stacks/top", "stacks/calls")

MODULE = Module(
    "analysis",
    needs=("runs", "costs", "stacks", "counters", "metrics"),
    sql=[
        f"analysis/{name}" for name in ("call_targets", "top", *_STACKS, "figures", "trend", "diff")
    ],
)
REPORTS = (CALL_TARGETS_REPORT, *bottlenecks.REPORTS)
