"""Turning nested sums and differences of counters into terms, which one GROUP BY evaluates.

An operand's two low bits are a tag, and the rest an index: of a counter, or of the pair of
operands that is to be subtracted or added.

    (c0 - (c1 - c2)) + c0   becomes   2 c0, -1 c1, 1 c2
"""

from typing import NamedTuple

import numpy as np

from arrowprof.core.errors import BadInput
from arrowprof.formats.llvm.coverage.sections import COVFUN
from arrowprof.io.gather import Offsets, require, run_starts

TAG_BITS, TAG_MASK = 2, 3
COUNTER, SUBTRACT, ADD = 1, 2, 3
MOST_DEPTH = 50_000
MOST_OPERANDS = 2**25
"""In one batch of functions. A function with n early exits has about n^2."""


class Expressions(NamedTuple):
    counts: Offsets
    """Of each function."""
    operands: Offsets
    """A row of two for each expression, function after function."""
    offsets: Offsets
    """Of each function, for errors."""


def flatten(expressions: Expressions, functions: Offsets, used: Offsets) -> dict[str, Offsets]:
    """The rows of llvm_mapping_terms for the operands that those functions use."""
    is_nested = used & TAG_MASK >= SUBTRACT
    functions, used = _halves(np.unique(functions[is_nested] << 32 | used[is_nested]))
    firsts = run_starts(expressions.counts)[functions]
    roots, operands, factors = np.arange(len(used)), used, np.ones_like(used)
    keys, weights, total = [roots[:0]], [factors[:0]], 0
    deepest = min(int(expressions.counts.max()) + 1, MOST_DEPTH)
    while len(roots):
        if (total := total + 2 * len(roots)) > MOST_OPERANDS or len(keys) > deepest:
            cause = f"expressions are circular, or over {MOST_DEPTH:,} deep, or too many"
            raise BadInput(COVFUN, expressions.offsets[functions[roots[0]]], cause)
        indexes, owners = operands >> TAG_BITS, functions[roots]
        is_there = indexes < expressions.counts[owners]
        require(is_there, COVFUN, expressions.offsets[owners], lambda _: "an expression is missing")
        signs = np.where(operands & TAG_MASK == SUBTRACT, -1, 1)
        factors = np.stack([factors, factors * signs], axis=1).ravel()
        operands = expressions.operands[firsts[roots] + indexes].ravel()
        pairs, tags = roots.repeat(2) << 32 | operands, operands & TAG_MASK
        keys.append(pairs[tags == COUNTER])
        weights.append(factors[tags == COUNTER])
        # Rust's expressions share parts, which would otherwise double at each level.
        pairs, factors = _added_up(pairs[tags >= SUBTRACT], factors[tags >= SUBTRACT])
        roots, operands = _halves(pairs)
    pairs, factors = _added_up(np.concatenate(keys), np.concatenate(weights))
    roots, operands = _halves(pairs)
    return {
        "function": functions[roots],
        "expression": used[roots],
        "counter": operands >> TAG_BITS,
        "factor": factors,
    }


def _halves(pairs: Offsets) -> tuple[Offsets, Offsets]:
    return pairs >> 32, pairs & 0xFFFFFFFF


def _added_up(keys: Offsets, factors: Offsets) -> tuple[Offsets, Offsets]:
    """The distinct keys whose factors do not cancel, with their sums."""
    order = keys.argsort(kind="stable")
    (firsts,) = np.diff(keys[order], prepend=-1).nonzero()
    sums = np.add.reduceat(factors[order], firsts)
    return keys[order[firsts]][sums != 0], sums[sums != 0]
