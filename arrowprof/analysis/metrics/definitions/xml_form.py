"""The XML of legacy rocprof and of ROCm 6.2, which no XML parser accepts.

#include "other.xml"
<gfx90a base="gfx9">
  <metric name="N" expr=A/B descr="..."></metric>    # Values may be bare.
</gfx90a>
"""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO, TextIOWrapper
from pathlib import Path

from arrowprof.analysis.metrics.definitions.model import (
    ANY_ARCH,
    ByArch,
    Definition,
    DefinitionsError,
    read_file,
)
from arrowprof.analysis.metrics.syntax import ExpressionError, parse
from arrowprof.analysis.metrics.tree import Dialect

log = logging.getLogger(__name__)

MOST_INCLUDES = 32

_ATTRIBUTE = r"""(\w++)\s*+=\s*+(?:"((?>(?:[^"\\]|\\.)*))"|'([^']*+)'|((?>(?:(?!/>)[^\s>"])+)))"""
_COMMENT = r"\#[^\n]*+|<!--.*?-->|<\?.*?\?>"
_TOKEN = re.compile(
    rf"""\#include\s*"(?P<include>[^"\0]+)" | \s+ | {_COMMENT} | </(?P<close>\w+)\s*>
      | <(?P<open>\w++)(?P<attributes>(?>(?:\s++|\#[^\n]*+|{_ATTRIBUTE})*))(?P<empty>/)?>""",
    re.VERBOSE | re.DOTALL,
)
_LEGACY_SYNTAX = re.compile(r"\b(sum|avr|min|max)\s*\(|\w\[")
_SDK_SYNTAX = re.compile(r"\b(reduce|select|accumulate)\s*\(")


def read_xml(file: Path, content: bytes, dialect: Dialect | None) -> ByArch:
    sections: ByArch = {}
    _read_sections(file, content, sections, [])
    dialect = dialect or _dialect(file, sections)
    everywhere = sections.pop("global", {})
    if dialect == Dialect.LEGACY:  # The SDK ignores <global>.
        sections[ANY_ARCH] = everywhere
    return {
        arch: {name: replace(metric, dialect=dialect) for name, metric in definitions.items()}
        for arch, definitions in sections.items()
        if not arch.endswith("_expr")  # These are only bases.
    }


def _read_sections(file: Path, content: bytes, sections: ByArch, included: list[Path]) -> None:
    section: str | None = None
    base: str | None = None
    line = 1
    text = TextIOWrapper(BytesIO(content), "utf-8-sig", errors="replace").read()
    for line, token in _tokens(file, text):
        attributes = _attributes(token["attributes"] or "")
        if token["include"]:
            included.append(other := file.parent / token["include"])
            if len(included) > MOST_INCLUDES:
                raise DefinitionsError(file, f"more than {MOST_INCLUDES} includes: a cycle?", line)
            _read_sections(other, read_file(other), sections, included)
        elif token["open"] == "metric":
            if section is None or not (name := attributes.get("name")):
                raise DefinitionsError(file, "a metric needs a name, and an architecture", line)
            expression, block, description = map(attributes.get, ("expr", "block", "descr"))
            sections[section][name] = Definition(name, str(file), expression, block, description)
        elif token["open"]:
            if section is not None:
                raise DefinitionsError(file, f"<{token['open']}> is inside <{section}>", line)
            section = token["open"].lower()
            base = attributes.get("base", section).lower()
            sections.setdefault(section, {})
            if base not in sections:
                raise DefinitionsError(file, f"the base {base} is not defined above", line)
        closed = token["close"] or (token["empty"] and token["open"])
        if closed and closed != "metric":
            if section is None or base is None or closed.lower() != section:
                raise DefinitionsError(file, f"</{closed}> closes nothing", line)
            sections[section], section = sections[base] | sections[section], None
    if section is not None:
        raise DefinitionsError(file, f"<{section}> is never closed", line)


def _tokens(file: Path, text: str) -> Iterator[tuple[int, re.Match[str]]]:
    position, line = 0, 1
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            raise DefinitionsError(file, f"cannot read {text[position : position + 40]!r}", line)
        yield line, token
        position, line = token.end(), line + token[0].count("\n")


def _attributes(text: str) -> dict[str, str]:
    found = re.findall(rf"{_ATTRIBUTE}|\#[^\n]*", text, re.DOTALL)
    return {key: "".join(value).replace('\\"', '"') for key, *value in found if key}


def _dialect(file: Path, sections: ByArch) -> Dialect:
    """SDK if a formula calls its functions; else legacy on any sign of that; else SDK."""
    formulas = {
        metric.expression
        for each in sections.values()
        for metric in each.values()
        if metric.expression
    }
    if any(map(_SDK_SYNTAX.search, formulas)):
        return Dialect.SDK
    has_legacy_sections = any(name == "global" or name.endswith("_expr") for name in sections)
    if has_legacy_sections or any(map(_LEGACY_SYNTAX.search, formulas)):
        return Dialect.LEGACY
    if example := next(filter(_depends_on_dialect, sorted(formulas)), None):
        log.warning(
            "%s does not show its dialect, and %s is taken to group left. If the file is for "
            "rocprof v1, pass --dialect legacy.",
            file,
            example,
        )
    return Dialect.SDK


def _depends_on_dialect(formula: str) -> bool:
    try:
        return "-" in formula and parse(formula, Dialect.SDK) != parse(formula, Dialect.LEGACY)
    except ExpressionError:
        return False
