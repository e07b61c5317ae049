"""The tables that formats feed, and that analyses and viewers read. Declarations only."""

from arrowprof.models import addresses, costs, counters, diagnostics, runs, spans, stacks, stalls

MODULES = (
    runs.MODULE,
    diagnostics.MODULE,
    costs.MODULE,
    counters.MODULE,
    addresses.MODULE,
    stacks.MODULE,
    spans.MODULE,
    stalls.MODULE,
)
