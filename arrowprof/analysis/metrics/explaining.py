"""`derive --list`, `--explain` and `--dump`: what would be computed, without computing it."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import polars as pl

from arrowprof.analysis.metrics.definitions.model import DURATION
from arrowprof.analysis.metrics.layouts import spell_source_ids
from arrowprof.analysis.metrics.planning import (
    Plan,
    find_scopes,
    make_plans,
    metrics_meant,
    plans_of,
)
from arrowprof.analysis.metrics.printing import dump, spell, spell_number
from arrowprof.analysis.metrics.request import Request
from arrowprof.analysis.metrics.scope import EMBEDDED, Scope
from arrowprof.core.errors import QueryError, UsageError, did_you_mean

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

Row = tuple[str | None, ...]


def list_metrics(connection: Connection, request: Request) -> pl.DataFrame:
    """Which metrics the counters give, and why not the others."""
    scopes = find_scopes(connection, request)
    plans = (plan for scope in scopes for plan in plans_of(scope, _listed(scope)))
    rows = _table(plans, ("basis", "reason", "description", "origin"), _availability)
    if rows.is_empty():
        log.warning("no rows: no metric is defined for these sources; see --definitions and --arch")
    return rows.sort(pl.col("basis").is_null(), maintain_order=True)


def explain_metrics(connection: Connection, request: Request) -> pl.DataFrame:
    """Each metric's definition, its expanded formula, and that formula's inputs and constants."""
    return _table(make_plans(connection, request), ("part", "name", "detail"), _explanation)


def dump_trees(request: Request, form: str) -> Iterator[str]:
    """Each metric's tree as the vendor prints it. This needs no lake."""
    for name in request.names:
        known = request.formulas if name in request.formulas else request.library.of(request.arch)
        if name in known and (tree := known[name].tree):
            yield dump(tree, form)
        elif not request.arch:
            raise UsageError(f"to dump {name}, give its formula, or --arch to look it up for")
        else:
            hint = did_you_mean(name, known.keys() - {name})
            raise QueryError(f"there is no formula for {name} on {request.arch}.{hint}")


def _table(
    plans: Iterable[Plan], columns: tuple[str, ...], describe: Callable[[Plan], Iterable[Row]]
) -> pl.DataFrame:
    """Layouts of which the same is said share their rows."""
    layouts = defaultdict(list)
    for plan in plans:
        layouts[plan.scope.arch, plan.metric, tuple(describe(plan))].append(plan.scope.layout)
    rows = [
        (spell_source_ids(each), arch, metric, *row)
        for (arch, metric, said), each in layouts.items()
        for row in said
    ]
    schema = dict.fromkeys(("sources", "arch", "metric", *columns), pl.String)
    return pl.DataFrame(rows, schema, orient="row")


def _listed(scope: Scope) -> list[str]:
    """Unless the user names metrics or files, what was recorded comes first. X stands for X[i]."""
    if scope.request.names or scope.request.files:
        return metrics_meant(scope)
    recorded = sorted({name.partition("[")[0] for name in scope.layout.readings})
    return list(dict.fromkeys((*recorded, *metrics_meant(scope))))


def _availability(plan: Plan) -> Iterator[Row]:
    definition = plan.scope.definition(plan.metric)
    description = definition.description if definition else None
    origin = definition.origin if definition and definition.expression else None
    if plan.refusal:
        yield None, str(plan.refusal), description, origin
    else:
        yield plan.formulas[0].basis, None, description, origin or EMBEDDED


def _explanation(plan: Plan) -> Iterator[Row]:
    if (definition := plan.scope.definition(plan.metric)) and definition.expression:
        yield "definition", definition.dialect, definition.expression
        yield "origin", None, definition.origin
    if plan.refusal:
        yield "refused", None, str(plan.refusal)
        return
    formula = plan.formulas[0]
    yield "expanded", formula.basis, spell(formula.operand.tree)
    for counter in formula.counters:
        copies = plan.scope.readings[counter]
        form = f"{copies[0].instances} instances" if copies[0].instances else "one value"
        passes = ", ".join(dict.fromkeys(str(copy.pass_number or "unknown") for copy in copies))
        yield "input", counter, f"{form} per dispatch; pass {passes}"
    if formula.is_timed:
        yield "input", DURATION, "that of dispatches"
    for name, value in formula.constants.items():
        yield "constant", name, spell_number(value)
    for note in sorted(formula.operand.trail.notes):
        yield "note", None, note
