"""Saying what a report lacks, and how to get it."""

from __future__ import annotations

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from arrowprof.analysis.metrics.definitions.built_in import Gpu, Passes, families
from arrowprof.analysis.metrics.definitions.model import DURATION
from arrowprof.analysis.metrics.formula import Formula
from arrowprof.analysis.metrics.layouts import Layout, spell_sources
from arrowprof.analysis.metrics.missing import Missing, with_approximate_hint
from arrowprof.analysis.metrics.planning import Plan, plans_of
from arrowprof.analysis.metrics.scope import Scope

log = logging.getLogger(__name__)

_INCOMPLETE = "some dispatches lack a time or some counters, and are not in those figures"


def warn_of_what_is_missing(
    scopes: Sequence[Scope], plans: Sequence[Plan], to_collect: Callable[[Gpu], list[list[str]]]
) -> None:
    refused: dict[Scope, list[Plan]] = {scope: [] for scope in scopes}
    for plan in plans:
        if plan.refusal:
            refused[plan.scope].append(plan)
    _warn(
        (scope.layout, remark)
        for scope, own in refused.items()
        for remark in _remarks(scope, own, to_collect)
    )


def warn_of_estimates(served: Mapping[Formula, int]) -> None:
    """Log the formulas' caveats, and the sources in which some dispatches lack a metric."""
    notes: list[tuple[Layout, str]] = []
    dispatches: dict[Scope, Counter[str]] = defaultdict(Counter)
    for formula, count in served.items():
        if count:
            dispatches[formula.scope][formula.metric] += count
            notes += ((formula.scope.layout, note) for note in sorted(formula.operand.trail.notes))
    for scope, by_metric in dispatches.items():
        if len(set(by_metric.values())) > 1:
            notes.append((scope.layout, with_approximate_hint(_INCOMPLETE, scope.request)))
    _warn(notes)


def passes(counters: Iterable[str], collection: Passes) -> list[str]:
    """The fewest commands that keep to each block's limit. A name of no block gets its own."""
    others, by_pass = sorted(counters), defaultdict(list)
    for block, most in collection.counters_per_pass.items():
        for place, name in enumerate([name for name in others if re.match(block, name)]):
            by_pass[place // most].append(name)
            others.remove(name)
    return [
        collection.command.format(counters=collection.separator.join(names), number=number)
        for number, names in enumerate([*by_pass.values(), *([name] for name in others)], 1)
    ]


def _remarks(
    scope: Scope, refused: Sequence[Plan], to_collect: Callable[[Gpu], list[list[str]]]
) -> Iterator[str]:
    arch, gpu = scope.device.arch, scope.gpu
    name_the_gpu = f"pass --gpu {'|'.join(name for each in families() for name in each.products)}"
    if not arch:
        yield f"the GPU is not named, so figures are missing: {name_the_gpu}"
    if not gpu:
        if arch:
            known = " and ".join(family.name for family in families())
            yield f"no metrics are built in for {arch}, only for {known}. See `derive --list`"
        return
    missing = {plan.metric: plan.refusal for plan in refused if isinstance(plan.refusal, Missing)}
    yield from (f"{plan.metric}: {plan.refusal}" for plan in refused if plan.metric not in missing)
    if DURATION in missing:
        yield "the dispatches have no times, so there are no rates"
    if not arch:
        return
    if constants := sorted({name for each in missing.values() for name in each.constants}):
        flags = " ".join(f"--constant {name}=N" for name in constants)
        yield f"the GPU is not described enough: pass {flags}, or {name_the_gpu}"
    if not (groups := to_collect(gpu)):
        yield f"{arch} has no counters of arithmetic. See `report speed-of-light`"
    yield from _how_to_collect(scope, gpu.family.collection, groups, missing)


def _how_to_collect(
    scope: Scope, collection: Passes, groups: list[list[str]], missing: Mapping[str, Missing]
) -> Iterator[str]:
    """The passes have all the inputs of what is missing, as they will be another run."""
    lacking = {metric: each.counters for metric, each in missing.items() if each.counters}
    wanted = list(chain.from_iterable(group for group in groups if lacking.keys() & group))
    if not wanted:
        return
    names = sorted({name for metric in wanted for name in lacking.get(metric, ())})
    nothing_recorded = Scope(replace(scope.layout, readings={}, described={}), scope.request)
    refusals = (plan.refusal for plan in plans_of(nothing_recorded, wanted))
    inputs = {name for each in refusals if isinstance(each, Missing) for name in each.counters}
    yield "\n  ".join(
        (
            f"counters are missing: {', '.join(names)}. For the figures that need them, run this "
            "with your program for ./app, and ingest the folder:",
            *passes(inputs, collection),
        )
    )


def _warn(remarks: Iterable[tuple[Layout, str]]) -> None:
    """Each remark once, after the sources that it is about."""
    layouts = defaultdict(list)
    for layout, remark in remarks:
        layouts[remark].append(layout)
    for remark, each in layouts.items():
        log.warning("%s: %s", spell_sources(each), remark)
