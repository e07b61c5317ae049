"""Which sections the page has, and which runs each is about."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from arrowprof.analysis.diff import compare
from arrowprof.core.conditions import Conditions
from arrowprof.core.errors import QueryError
from arrowprof.core.options import PathLike
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page.comparison import diff_section
from arrowprof.viewers.page.flames import flame_section
from arrowprof.viewers.page.parts import LIMITS, Section, run_page_script
from arrowprof.viewers.page.rooflines import roofline_section
from arrowprof.viewers.page.sources import problem_section, source_section
from arrowprof.viewers.page.stalls import stall_section
from arrowprof.viewers.page.symbols import symbol_section
from arrowprof.viewers.page.traces import trace_sections
from arrowprof.viewers.page.trends import trend_section
from arrowprof.viewers.queries import load_costs


@dataclass(frozen=True)
class Request:
    base: Conditions
    head: Conditions
    along: str | None
    sort_labels: bool
    git: PathLike | None


def gather(connection: Connection, request: Request) -> list[Section]:
    """In a comparison, all but the trends and the sources keep to the runs that are compared."""
    if not connection.fetch("SELECT path FROM sources UNION ALL SELECT path FROM failures LIMIT 1"):
        raise QueryError("nothing to show: the lake has no sources")
    sections: list[Section] = []
    head_runs = compared_runs = None
    if request.base or request.head:
        comparison = compare(connection, request.base, request.head)
        head_runs = comparison.head.run_ids
        compared_runs = head_runs | comparison.base.run_ids
        sections.append(diff_section(comparison))
    run_page_script(connection, "sources", **LIMITS)
    trends = trend_section(connection, request.along, request.sort_labels, request.git)
    with _keeping_to(connection, compared_runs):
        load_costs(connection, inline=True)
        with _keeping_to(connection, head_runs):
            sections.append(symbol_section(connection, is_of_head=head_runs is not None))
        sections.append(flame_section(connection, request.base, request.head))
        sections += trace_sections(connection)
        sections += [roofline_section(connection), stall_section(connection)]
    sections += [trends, source_section(connection), problem_section(connection)]
    return [section for section in sections if section.panels or section.notes]


def _keeping_to(
    connection: Connection, run_ids: Collection[int] | None
) -> AbstractContextManager[None]:
    if run_ids is None:
        return nullcontext()
    return connection.narrowed(connection.sources_of_runs(run_ids))
