"""Compiling a request for every layout in the lake."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from arrowprof.analysis.metrics.compiler import Compiler
from arrowprof.analysis.metrics.formula import Formula
from arrowprof.analysis.metrics.layouts import find_layouts
from arrowprof.analysis.metrics.operands import Refusal, too_large
from arrowprof.analysis.metrics.request import Request
from arrowprof.analysis.metrics.scope import BUILT_IN, Scope
from arrowprof.core.errors import QueryError

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection


class Plan(NamedTuple):
    """How one layout gives one metric: by formulas, the best first, or not at all."""

    metric: str
    scope: Scope
    formulas: list[Formula]
    refusal: Refusal | None


def make_plans(connection: Connection, request: Request) -> list[Plan]:
    with ThreadPoolExecutor(1) as pool:  # DuckDB lets go of the interpreter while it works.
        finding = pool.submit(find_layouts, connection)
        _ = request.library
        layouts = finding.result()
    if not layouts:
        raise QueryError(
            "no dispatch has counters. Ingest a GPU capture that was made with hardware counters."
        )
    return [plan for layout in layouts for plan in _plans(Scope(layout, request))]


def _plans(scope: Scope) -> Iterator[Plan]:
    compiler = Compiler(scope)
    for metric in scope.request.names or _every_metric(scope):
        try:
            yield Plan(metric, scope, compiler.formulas(metric), None)
        except Refusal as refusal:
            yield Plan(metric, scope, [], refusal)
        except RecursionError:  # A deep formula at the end of a long chain of names.
            yield Plan(metric, scope, [], too_large())


def _every_metric(scope: Scope) -> list[str]:
    derived = (
        each for each in scope.definitions.values() if each.expression and each.origin != BUILT_IN
    )
    return sorted((definition.name for definition in derived), key=str.casefold)
