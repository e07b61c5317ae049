"""What a user asks of `derive`, checked before the lake is read."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from arrowprof.analysis.metrics.definitions import Library, installed_files
from arrowprof.analysis.metrics.definitions.built_in import find_product
from arrowprof.analysis.metrics.definitions.model import Definition
from arrowprof.analysis.metrics.syntax import ExpressionError, parse
from arrowprof.analysis.metrics.tree import Dialect
from arrowprof.core.errors import UsageError
from arrowprof.core.options import Constants, Paths, as_list, path_list

GIVEN = "given"
"""The origin of a formula that the request itself holds."""

_NAME = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*(\[\d{1,4}\])?", re.ASCII)


class Request:
    """Each metric is NAME, NAME=EXPRESSION or an expression. Without any, all are meant."""

    def __init__(
        self,
        metrics: Iterable[str] = (),
        definitions: Paths = (),
        arch: str | None = None,
        constants: Constants = (),
        dialect: str | None = None,
        approximate: bool = False,
        gpu: str | None = None,
        may_use_rocm: bool = True,
    ) -> None:
        if dialect is not None and dialect not in list(Dialect):
            raise UsageError(f"the dialect is {' or '.join(Dialect)}, not {dialect!r}")
        self.dialect = Dialect(dialect) if dialect else None
        self.product = find_product(gpu) if gpu else None
        self.arch = arch.strip().lower() if arch else None
        if self.product and self.arch not in (None, self.product.arch):
            raise UsageError(f"the {gpu} is a {self.product.arch}, and not a {arch}")
        self.arch = self.product.arch if self.product else self.arch
        self._may_use_rocm = may_use_rocm
        self.approximate = approximate
        if isinstance(constants, Mapping):
            constants = [f"{name}={value}" for name, value in constants.items()]
        self.constants = dict(map(_constant, as_list(constants)))
        self.formulas: dict[str, Definition] = {}
        self.names = list(dict.fromkeys(map(self._add_metric, metrics)))
        self.files = [Path(file).expanduser().absolute() for file in path_list(definitions)]

    @cached_property
    def library(self) -> Library:
        installed = installed_files() if self._may_use_rocm else []
        return Library(self.files or installed, self.dialect)

    def _add_metric(self, text: str) -> str:
        name, equals, expression = (part.strip() for part in text.partition("="))
        if not _NAME.fullmatch(name):
            name = expression = text.strip()
        elif not equals:
            return name
        dialect = self.dialect or Dialect.SDK
        try:
            parse(expression, dialect)
        except ExpressionError as error:
            raise UsageError(f"{name}: {error}" if name != expression else str(error)) from None
        formula = Definition(name, GIVEN, expression, dialect=dialect)
        if self.formulas.setdefault(name, formula) != formula:
            raise UsageError(f"{name} is given two formulas")
        return name


def _constant(text: str) -> tuple[str, float]:
    name, _, number = (part.strip() for part in text.partition("="))
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if not (_NAME.fullmatch(name) and math.isfinite(value)):
        raise UsageError(f"a constant is NAME=NUMBER, and {text!r} is not")
    return name, value
