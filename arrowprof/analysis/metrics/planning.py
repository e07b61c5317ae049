"""Compiling a request for every layout in the lake."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from arrowprof.analysis.metrics.compiler import Compiler
from arrowprof.analysis.metrics.definitions.model import BUILT_IN, Definition
from arrowprof.analysis.metrics.formula import Formula
from arrowprof.analysis.metrics.layouts import find_layouts
from arrowprof.analysis.metrics.operands import Refusal, too_large
from arrowprof.analysis.metrics.request import Request
from arrowprof.analysis.metrics.scope import Scope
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
    scopes = find_scopes(connection, request)
    return [plan for scope in scopes for plan in plans_of(scope, metrics_meant(scope))]


def find_scopes(connection: Connection, request: Request) -> list[Scope]:
    with ThreadPoolExecutor(1) as pool:  # DuckDB lets go of the interpreter while it works.
        finding = pool.submit(find_layouts, connection)
        _ = request.library
        layouts = finding.result()
    if not layouts:
        raise QueryError(
            "no dispatch has counters. Ingest a GPU capture that was made with hardware counters."
        )
    return [Scope(layout, request) for layout in layouts]


def plans_of(scope: Scope, metrics: Iterable[str]) -> Iterator[Plan]:
    compiler = Compiler(scope)
    for metric in metrics:
        try:
            yield Plan(metric, scope, compiler.formulas(metric), None)
        except Refusal as refusal:
            yield Plan(metric, scope, [], refusal)
        except RecursionError:  # A deep formula at the end of a long chain of names.
            yield Plan(metric, scope, [], too_large())


def metrics_meant(scope: Scope) -> list[str]:
    """The metrics named, or else all: without the built-in ones, if the user names files."""

    def is_offered(definition: Definition) -> bool:
        if definition.origin != BUILT_IN:
            return bool(definition.expression)
        is_step = not definition.description or definition.name.startswith("_")
        return not (is_step or scope.request.files)

    offered = (each.name for each in scope.definitions.values() if is_offered(each))
    return scope.request.names or sorted(offered, key=str.casefold)
