"""Printing what an ingest found wrong."""

from collections import Counter
from collections.abc import Iterable

import click

from arrowprof.core.diagnostics import Finding
from arrowprof.core.text import printable

WARNINGS_SHOWN_PER_CODE = 5


def print_findings(warnings: Iterable[Finding], failures: Iterable[Finding]) -> None:
    seen: Counter[str] = Counter()
    lines = []
    for warning in warnings:
        seen[warning.code] += 1
        if seen[warning.code] <= WARNINGS_SHOWN_PER_CODE:
            lines.append(f"warning: {warning}")
    for code, count in seen.items():
        if (more := count - WARNINGS_SHOWN_PER_CODE) > 0:
            lines.append(f"warning: and {more} more with the code {code}; ingest --json lists them")
    for line in (*lines, *(f"error: {failure}" for failure in failures)):
        click.echo(printable(line, keep="\n"), err=True)
