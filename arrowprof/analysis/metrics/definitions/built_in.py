"""The metrics, peaks and labels that come with arrowprof: a file of `models/gpus/` per family.

The classes here are the keys of such a file. Its formulas are in the `totals` dialect, and a name
that starts with `_` is only a step of others.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import msgspec.yaml
from msgspec import Struct

from arrowprof import models
from arrowprof.analysis.metrics.definitions.model import BUILT_IN, DURATION, Definition
from arrowprof.analysis.metrics.syntax import parse
from arrowprof.analysis.metrics.tree import Dialect, names
from arrowprof.core.errors import UsageError, choices_hint

FOLDER = Path(models.__file__).with_name("gpus")

Side = Literal["compute", "memory"]


class _Keys(Struct, forbid_unknown_fields=True, frozen=True, eq=False):
    pass


class Metric(_Keys, frozen=True):
    """See `Definition`. The counters that users are told to collect are those of `formula`."""

    formula: str
    preferred: str | None = None
    fallback: str | None = None
    always_falls_back: bool = False
    zero_with: str | None = None
    caveat: str | None = None
    description: str | None = None
    prefers_one_pass: bool = False


class Section(_Keys, frozen=True):
    """What holds for some of a family's GPUs. A later section overrides an earlier one."""

    archs: list[str] = []
    """Empty for all."""
    where: dict[str, float] = {}
    """The properties that such a GPU has."""
    defaults: dict[str, float] = {}
    """Properties, for a source that does not state them."""
    metrics: dict[str, str | Metric] = {}


class Row(_Keys, frozen=True):
    """A row of speed-of-light. It is left out for a GPU that does not define its value."""

    label: str
    value: str
    unit: str
    peak: str | None = None
    side: Side | None = None
    """What bounds a kernel that is near the peak, if anything does."""
    of_means: str | None = None
    """SQL over the kernel's means of metrics, where the mean of `value` is not the answer."""


class Roof(_Keys, frozen=True):
    """A limit of the roofline: on the bytes of a memory, or on operations of one kind."""

    label: str
    side: Side
    work: str
    """A dispatch's bytes or operations. A GPU that does not define it has no such roof."""
    peak: str
    """The most `work` that a nanosecond allows."""
    measured: str | None = None
    """A property that stands in for `peak`, where a source has it."""
    level: Literal["lds", "l1", "l2", "hbm"] | None = None
    """The intensity that these bytes give: hbm is the device's memory, of whatever kind."""
    is_drawn: bool = True
    """False where the work is cycles or integer operations, which an axis of FLOPs cannot show."""


class Passes(_Keys, frozen=True):
    command: str
    """Collects the `{counters}` of pass `{number}`."""
    counters_per_pass: dict[str, int]
    """The limit of each block, by a pattern for the start of its counters' names."""
    separator: str = " "


class Product(_Keys, frozen=True):
    arch: str
    has: dict[str, float]


class Family(_Keys, frozen=True):
    name: str
    """How messages call these GPUs."""
    archs: list[str]
    """Regular expressions."""
    collection: Passes
    sections: list[Section]
    """Between them they define `flops`, where there is a roofline."""
    speed_of_light: list[Row]
    roofs: list[Roof]
    properties: list[str] = []
    """The names that only a description of the GPU can give."""
    products: dict[str, Product] = {}


@dataclass(frozen=True, eq=False)
class Gpu:
    """What is built in for one kind of GPU."""

    family: Family
    sections: tuple[Section, ...]

    @cached_property
    def defaults(self) -> dict[str, float]:
        return {name: value for each in self.sections for name, value in each.defaults.items()}

    @cached_property
    def rows(self) -> list[Row]:
        return [row for row in self.family.speed_of_light if self._has(row.value)]

    @cached_property
    def roofs(self) -> list[Roof]:
        return [roof for roof in self.family.roofs if self._has(roof.work)]

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        """The metrics. The formulas of rows and roofs are among them, each named by its text."""
        labels = {row.value: f"{row.label}, in {row.unit}." for row in self.rows}
        texts = [text for row in self.rows for text in (row.value, row.peak)]
        texts += [text for roof in self.roofs for text in (roof.work, roof.peak)]
        unnamed = {text: Metric(text) for text in texts if text and _inputs(text) != [text]}
        return {
            name: _definition(name, metric, labels.get(name))
            for name, metric in (unnamed | self._metrics).items()
        }

    @cached_property
    def counters(self) -> set[str]:
        """The names that the formulas expect a capture to have recorded."""
        formulas = (each.expression or "" for each in self.definitions.values())
        others = {DURATION, *self.family.properties, *self._names_in_family}
        return {name for formula in formulas for name in _inputs(formula)} - others

    @cached_property
    def _metrics(self) -> dict[str, Metric]:
        return {
            name: Metric(metric) if isinstance(metric, str) else metric
            for section in self.sections
            for name, metric in section.metrics.items()
        }

    @cached_property
    def _names_in_family(self) -> set[str]:
        return {name for each in self.family.sections for name in (*each.metrics, *each.defaults)}

    def _has(self, formula: str) -> bool:
        return self._names_in_family.intersection(_inputs(formula)) <= self._metrics.keys()


@cache
def families() -> list[Family]:
    files = sorted(FOLDER.glob("*.yaml"))
    return [msgspec.yaml.decode(file.read_bytes(), type=Family) for file in files]


def names_behind(metric: str) -> set[str]:
    """The metric, and the metrics and counters that it is computed from on any GPU."""
    inputs: dict[str, list[str]] = defaultdict(list)
    for section in (section for family in families() for section in family.sections):
        for name, each in section.metrics.items():
            formulas = (each,) if isinstance(each, str) else (each.formula, each.preferred)
            inputs[name] += filter(None, formulas)
    found: set[str] = set()
    pending = {metric}
    while pending:
        found |= pending
        pending = {name for each in pending for text in inputs[each] for name in _inputs(text)}
        pending -= found
    return found


def find_product(name: str) -> Product:
    products = {name: each for family in families() for name, each in family.products.items()}
    if (name := name.strip().lower()) not in products:
        raise UsageError(f"there is no GPU {name!r}.{choices_hint(name, products)}")
    return products[name]


def find_gpu(
    arch: str | None, properties: Mapping[str, float], recorded: Collection[str]
) -> Gpu | None:
    """A GPU without a name is known by its counters, and has what all of its family have."""
    for family in families():
        blocks = re.compile("|".join(family.collection.counters_per_pass))
        if _is_among(arch, family.archs) or (not arch and any(map(blocks.match, recorded))):
            return _gpu(family, tuple(_sections(family, arch, properties)))
    return None


_gpu = cache(Gpu)


def _sections(
    family: Family, arch: str | None, properties: Mapping[str, float]
) -> Iterator[Section]:
    for section in family.sections:
        fits = not section.archs or _is_among(arch, section.archs)
        if fits and section.where.items() <= properties.items():
            yield section


def _is_among(arch: str | None, patterns: list[str]) -> bool:
    return any(re.fullmatch(pattern, arch or "") for pattern in patterns)


def _inputs(formula: str) -> list[str]:
    return names(parse(formula, Dialect.TOTALS))


def _definition(name: str, metric: Metric, label: str | None) -> Definition:
    return Definition(
        name,
        BUILT_IN,
        metric.formula,
        description=metric.description or label,
        dialect=Dialect.TOTALS,
        preferred=metric.preferred,
        fallback=metric.fallback,
        always_falls_back=metric.always_falls_back,
        zero_with=metric.zero_with,
        caveat=metric.caveat,
        prefers_one_pass=metric.prefers_one_pass,
    )
