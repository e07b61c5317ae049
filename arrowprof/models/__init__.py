"""The tables that formats feed, and that analyses and viewers read. Declarations only."""

from arrowprof.models import (
    addresses,
    costs,
    counters,
    diagnostics,
    operators,
    runs,
    spans,
    stacks,
    stalls,
)

MODULES = (
    runs.MODULE,
    diagnostics.MODULE,
    costs.MODULE,
    counters.MODULE,
    addresses.MODULE,
    stacks.MODULE,
    spans.MODULE,
    operators.MODULE,
    stalls.MODULE,
)
