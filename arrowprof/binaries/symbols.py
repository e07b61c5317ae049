"""From a symbol table to the rows of perf_symbols, by the rules of tools/perf/util/symbol.c."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from arrowprof.binaries.demangle import demangle


class Binding(IntEnum):
    """In the order in which perf prefers them."""

    WEAK = 0
    LOCAL = 1
    GLOBAL = 2


class Symbol(NamedTuple):
    address: int
    size: int
    """0 for a label, whose code runs to the next symbol."""
    name: str
    is_function: bool = False
    """Whether its table calls it one, and gives its size."""
    binding: Binding = Binding.GLOBAL
    limit: int = 0
    """Where a label's code ends at the latest: with its section."""
    source_file: str | None = None
    is_stub: bool = False
    """Whether it is only a way to a function, or one of several compilations of it."""


def symbol_columns(symbols: Iterable[Symbol]) -> dict[str, list[Any]]:
    """In order of address. Of several at one address, the functions come first."""
    rows: list[Symbol] = []
    is_alias: list[bool] = []
    preferred: list[int] = []
    for aliases in _extended(symbols):
        aliases.sort(key=lambda symbol: not symbol.is_function)
        best = aliases.index(max(aliases, key=_preference)) if len(aliases) > 1 else 0
        preferred.append(len(rows) + best)
        rows += aliases
        is_alias += [index > 0 for index in range(len(aliases))]
    demangled = [demangle(symbol.name) for symbol in rows]
    namesakes, chosen = _namesakes(rows, demangled, preferred), set(preferred)
    return {
        "address": [symbol.address for symbol in rows],
        "size_bytes": [symbol.size for symbol in rows],
        "name": [symbol.name for symbol in rows],
        "demangled": demangled,
        "is_alias": is_alias,
        "is_function": [symbol.is_function for symbol in rows],
        "is_preferred": [index in chosen for index in range(len(rows))],
        "namesake": [namesakes.get(index) for index in range(len(rows))],
    }


def _extended(symbols: Iterable[Symbol]) -> Iterable[list[Symbol]]:
    """The symbols at each address, all with a size. A label within a function is left out.

    Of several labels at one address, perf extends only the last, which so wins.
    """
    address_of = attrgetter("address")
    groups = [list(group) for _, group in groupby(sorted(symbols, key=address_of), address_of)]
    covered = 0
    for aliases, following in zip(groups, [*groups[1:], []], strict=False):
        last = aliases[-1]
        sized = [symbol for symbol in aliases if symbol.size]
        end = min(following[0].address, last.limit) if following else last.limit
        if sized:
            size = max(symbol.size for symbol in sized)
            covered = max(covered, last.address + size)
            yield sized if last.size else [*sized, last._replace(size=size)]
        elif covered <= last.address < end:
            yield [last._replace(size=end - last.address)]


def _preference(symbol: Symbol) -> tuple[int, int, int]:
    underscores = len(symbol.name) - len(symbol.name.lstrip("_"))
    return symbol.binding, -underscores, len(symbol.name)


def _namesakes(
    symbols: Sequence[Symbol], demangled: Sequence[str], preferred: Iterable[int]
) -> dict[int, str | None]:
    """What tells functions of one name apart, in this build and the next, by their index."""
    by_name: dict[str, list[int]] = defaultdict(list)
    for index in preferred:
        if not symbols[index].is_stub:
            by_name[demangled[index]].append(index)
    namesakes: dict[int, str | None] = {}
    for indexes in by_name.values():
        if len(indexes) > 1:
            indexes.sort(key=lambda index: symbols[index].name)
            files = [symbols[index].source_file for index in indexes]
            numbers = [f"#{number}" for number in range(1, len(indexes) + 1)]
            labels = files if len(set(files)) == len(files) else numbers
            namesakes.update(zip(indexes, labels, strict=True))
    return namesakes
