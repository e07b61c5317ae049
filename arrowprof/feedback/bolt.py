"""BOLT's profile (.fdata). Here the binary gives its functions and blocks; bolt.sql counts."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import pyarrow as pa

from arrowprof.binaries import control_flow
from arrowprof.binaries.control_flow import Flow, Instruction
from arrowprof.binaries.elf import Elf
from arrowprof.binaries.plt import stub_symbols
from arrowprof.binaries.symbols import Binding, Symbol
from arrowprof.core.errors import BadInput, QueryError, UsageError
from arrowprof.core.text import counted
from arrowprof.feedback.choice import Choice, choose, missing_file, sorted_list
from arrowprof.lake.connection import Connection

LEAST_SHARE_AT_BRANCHES = 0.5
"""Of the taken branches in a binary. The rest, in the right one, are interrupts."""
_NO_WAY_ON = (Flow.JUMP, Flow.RETURN, Flow.TRAP)
_FRAGMENT_SUFFIX = re.compile(r"(\.cold(\.\d+)?)?(/\d+)?$")


class Function(NamedTuple):
    name: str
    start: int
    stop: int
    """Where the next one starts: padding counts as the function's."""
    code_stop: int
    """`start` in a stub, which BOLT does not disassemble."""


_FUNCTION = pa.struct(
    {"name": pa.string(), "start": pa.uint64(), "stop": pa.uint64(), "code_stop": pa.uint64()}
)
_INSTRUCTION = pa.struct(
    {
        "address": pa.uint64(),
        "start": pa.uint64(),
        "stop": pa.uint64(),
        # The first address from which control can get here without a jump.
        "stretch": pa.uint64(),
        # In the first of a block: the last of the block before, if that leads here.
        "falls_from": pa.uint64(),
        "follows_call": pa.bool_(),
        "is_branch": pa.bool_(),
        "is_return": pa.bool_(),
    }
)


def make_fdata(
    connection: Connection, binary: Sequence[str], event: str | None, allow_incomplete: bool
) -> bytes:
    choice = choose(connection, binary, event, allow_incomplete)
    code, symbols = _files(choice)
    try:
        functions = [*_functions(code, symbols)]
        _register(connection, "_bolt_functions", functions, _FUNCTION)
        if choice.use_branches:
            header, noun, lines = [], "edge", _edges(connection, choice, code, functions)
        else:
            header, noun = [f"no_lbr {choice.events[0]}:"], "sampled instruction"
            lines = f"FROM _fdo_bolt_samples('{choice.table}', '_bolt_functions')"
    except BadInput as error:
        raise QueryError(f"{code.path}: {error}") from error
    if not (rows := [line for (line,) in connection.fetch(lines)]):
        raise QueryError(f"the profile would be empty: {choice.summary}, but not to its functions")
    choice.report(counted(len(rows), noun))
    return "".join(f"{line}\n" for line in (*header, *rows)).encode()


def _files(choice: Choice) -> tuple[Elf, Elf]:
    """The one with the code, and the one with the symbols."""
    if len(builds := {f"{own.name} ({own.identity})" for own in choice.binaries}) > 1:
        raise UsageError(
            f"BOLT's profile is of one build, so choose with --binary: {sorted_list(builds)}"
        )
    binary = max(choice.binaries, key=lambda own: (bool(own.binary_path), bool(own.debug_path)))
    build = choice.files_of(binary)
    if not build.code:
        raise missing_file(binary, "BOLT's profile is made from the binary's code")
    if not build.symbols:
        raise QueryError(f"{build.code.path} is stripped, and BOLT needs its symbols")
    if build.code.has(".note.bolt_info"):
        raise QueryError(
            f"{build.code.path} has been through BOLT already. Record the original, or use "
            "perf2bolt, which translates addresses back."
        )
    return build.code, build.symbols


def _functions(code: Elf, symbols: Elf) -> Iterator[Function]:
    """Under BOLT's names: the local symbols of one name are NAME/1, NAME/2 and so on."""
    stubs = [
        stub._replace(name=f"{stub.name.removesuffix('@plt')}@PLT", limit=stub.address + stub.size)
        for stub in stub_symbols(code, {})
    ]
    if size := len(code.section(".plt")):
        start = code.section_address(".plt")
        stubs.append(Symbol(start, size, "__BOLT_PSEUDO_.plt", limit=start + size, is_stub=True))
    ordered = sorted(
        (*symbols.symbols(".symtab"), *stubs), key=lambda own: (own.address, not own.is_function)
    )
    locals_seen: Counter[str] = Counter()
    firsts: list[Symbol] = []
    for address, group in groupby(ordered, attrgetter("address")):
        aliases = []
        for symbol in group:
            if symbol.binding == Binding.LOCAL:
                locals_seen[symbol.name] += 1
                symbol = symbol._replace(name=f"{symbol.name}/{locals_seen[symbol.name]}")
            aliases.append(symbol)
        is_within = firsts and address < firsts[-1].address + firsts[-1].size
        if aliases[0].size or not is_within:
            firsts.append(aliases[0])
    for symbol, following in zip(firsts, [*firsts[1:], None], strict=False):
        stop = min(symbol.limit, following.address) if following else symbol.limit
        code_stop = min(symbol.address + symbol.size, stop) if symbol.size else stop
        yield Function(
            symbol.name, symbol.address, stop, symbol.address if symbol.is_stub else code_stop
        )


def _edges(connection: Connection, choice: Choice, code: Elf, functions: list[Function]) -> str:
    """The query for the lines of a profile with branches."""
    if code.machine not in control_flow.MACHINES:
        raise QueryError(f"branches are exported only for x86-64 and AArch64, not {code.machine}")
    branches = connection.compute(
        f"FROM _fdo_bolt_placed_branches('{choice.table}', '_bolt_functions')"
    ).alias
    # Only the branches tell where a jump table leads.
    hit = connection.fetch(
        f"""SELECT start, list(DISTINCT (from_address, to_address)) FILTER (from_start = to_start)
            FROM (SELECT *, unnest([from_start, to_start]) AS start FROM {branches})
            WHERE start IS NOT NULL GROUP BY start"""
    )
    jumps_in = dict(hit)
    rows: list[tuple[object, ...]] = []
    for fragments in _by_parent(functions):
        if any(own.start in jumps_in for own in fragments):
            bodies = {own: _disassemble(code, own) for own in fragments}
            # A cold part that never ran still starts a block where it would jump back.
            targets = {own.target for body in bodies.values() for own in body}
            for function, body in bodies.items():
                rows += _instruction_rows(function, body, targets, jumps_in.get(function.start))
    _register(connection, "_bolt_instructions", rows, _INSTRUCTION)
    _require_fit(connection, branches, code)
    return f"FROM _fdo_bolt_edges('{branches}', '_bolt_functions', '_bolt_instructions')"


def _by_parent(functions: Iterable[Function]) -> Iterable[list[Function]]:
    """Each function together with the cold parts that the compiler split off it."""
    fragments = defaultdict(list)
    for function in functions:
        fragments[_FRAGMENT_SUFFIX.sub("", function.name)].append(function)
    return fragments.values()


def _disassemble(code: Elf, function: Function) -> list[Instruction]:
    content = code.code_at(function.start, function.code_stop - function.start)
    return [*control_flow.instructions(code.machine, content, function.start)]


def _instruction_rows(
    function: Function,
    body: list[Instruction],
    targets: set[int | None],
    jumps: Collection[tuple[int, int]] | None,
) -> Iterator[tuple[object, ...]]:
    """Of those instructions that branch, start a block or follow a call."""
    indirect = {own.address for own in body if own.flow is Flow.JUMP and own.target is None}
    cases = {to for origin, to in jumps or () if origin in indirect}
    stretch = last = function.start
    before, was_local = Flow.JUMP, False
    for address, _, flow, target in body:
        if before in _NO_WAY_ON:
            stretch = address
        is_local = target is not None and function.start < target < function.code_stop
        # BOLT keeps a conditional jump and a plain one after it in one block, unless either leaves.
        is_paired = was_local and is_local and flow is Flow.JUMP
        starts_block = address in targets or address in cases or address == stretch
        starts_block |= before is Flow.CONDITIONAL and not is_paired
        is_branch = flow not in (Flow.NEXT, Flow.NOP)
        if starts_block or is_branch or before is Flow.CALL:
            falls_from = last if starts_block and stretch != address else None
            place = (address, function.start, function.code_stop, stretch, falls_from)
            yield (*place, before is Flow.CALL, is_branch, flow is Flow.RETURN)
        last, before, was_local = address, flow, is_local


def _require_fit(connection: Connection, branches: str, code: Elf) -> None:
    """A binary without a build id may have been taken by its name alone."""
    [(share,)] = connection.fetch(
        f"""SELECT sum(if(address = from_address AND is_branch, branches, 0))
                   / nullif(sum(branches), 0)
            FROM {branches} ASOF JOIN _bolt_instructions ON from_address >= address
            WHERE start = from_start"""
    )
    if share is not None and share < LEAST_SHARE_AT_BRANCHES:
        raise QueryError(
            f"{code.path} is not the binary that was recorded: only {share:.0%} of the branches "
            "that were taken are at a branch instruction"
        )


def _register(connection: Connection, name: str, rows: Sequence[object], kind: pa.DataType) -> None:
    connection.database.register(name, pa.Table.from_struct_array(pa.array(rows, kind)))
