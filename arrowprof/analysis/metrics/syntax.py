"""From the text of an expression to its tree."""

import math
from functools import cache, lru_cache
from typing import cast

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from arrowprof.analysis.metrics import tree
from arrowprof.analysis.metrics.tree import (
    DEEPEST_NESTING,
    Dialect,
    Dimension,
    Node,
    Operator,
    Pick,
)
from arrowprof.core.errors import UsageError, did_you_mean

LONGEST_EXPRESSION = 65_536

_SHARED = r"""
    ?product: product (TIMES | OVER) atom -> binary
            | atom
    ?atom: NUMBER -> number
         | NAME -> name
         | "(" sum ")"
         | call

    PLUS: "+"
    MINUS: "-"
    TIMES: "*"
    OVER: "/"
    NAME: /[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*/
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
    %ignore /[ \t]+/
    %ignore /\/\/[^\n]*/
"""
_GRAMMARS = {
    Dialect.SDK: r"""
    ?sum: sum (PLUS | MINUS) product -> binary
        | product
    call: "reduce" "(" sum "," NAME ("," "[" NAME ("," NAME)* "]")? ")" -> reduce
        | "select" "(" sum "," "[" pick ("," pick)* "]" ")" -> select
        | "accumulate" "(" NAME "," NAME ")" -> accumulate
    pick: NAME "=" "[" item ("," item)* "]"
        | NAME "=" index -> pick_2023
    ?item: index
         | index ":" index -> span
    index: NUMBER
    """,
    Dialect.LEGACY: r"""
    ?sum: product (PLUS | MINUS) sum -> binary
        | product
    call: NAME "(" NAME "," index ")" -> fold
        | NAME "[" index "]" -> channel
    index: NUMBER
    """,
}
_GRAMMARS[Dialect.TOTALS] = _GRAMMARS[Dialect.SDK]
REDUCTIONS = ("sum", "min", "max", "avr")
_RESOLUTIONS = ("HIGH_RES", "LOW_RES", "NONE")
_DIMENSIONS = {str(dimension): dimension for dimension in Dimension}
# The vendor's tests of the 2023 select are written with these.
_SHORT_DIMENSIONS = {dimension.name: dimension for dimension in Dimension} | {
    "SE": Dimension.SHADER_ENGINE
}
_EXPECTATIONS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "PLUS": "an operator",
    "LPAR": "'('",
    "RPAR": "')'",
    "LSQB": "'['",
    "RSQB": "']'",
    "COMMA": "','",
    "EQUAL": "'='",
}
_CONTEXT = 60


class ExpressionError(UsageError):
    """An expression is not of the language. Columns count from 1."""

    def __init__(self, text: str, column: int, cause: str) -> None:
        self.column = column
        start = max(column - 1 - _CONTEXT, 0)
        shown = "".join(c if c.isprintable() else " " for c in text[start : column + _CONTEXT])
        super().__init__(f"column {column}: {cause}\n  {shown}\n  {'^':>{column - start}}")


class _BadToken(Exception):
    def __init__(self, token: Token, cause: str) -> None:
        self.position, self.cause = token.start_pos or 0, cause


@lru_cache(maxsize=8192)
def parse(text: str, dialect: Dialect = Dialect.SDK) -> Node:
    text = text.strip()
    if len(text) > LONGEST_EXPRESSION:
        cause = f"an expression may have {LONGEST_EXPRESSION:,} characters"
        raise ExpressionError(text, LONGEST_EXPRESSION + 1, cause)
    try:
        root = cast(Node, _parser(dialect).parse(text))
    except _BadToken as bad:
        raise ExpressionError(text, bad.position + 1, bad.cause) from None
    except UnexpectedCharacters as error:
        position = error.pos_in_stream or 0
        raise ExpressionError(text, position + 1, f"unexpected {text[position]!r}") from None
    except UnexpectedToken as error:
        raise _unexpected(text, dialect, error) from None
    if any(depth > DEEPEST_NESTING for _, depth in tree.walk(root)):
        raise ExpressionError(text, 1, f"it nests more than {DEEPEST_NESTING} levels deep")
    return root


def _unexpected(text: str, dialect: Dialect, error: UnexpectedToken) -> ExpressionError:
    at_end = error.token.type == "$END"
    position = len(text) if at_end else error.token.start_pos or 0
    expected = [words for name, words in _EXPECTATIONS.items() if name in error.accepts]
    cause = (
        f"expected {' or '.join(expected)}, not {'the end' if at_end else repr(str(error.token))}"
    )
    is_legacy_call = error.token == "(" and text[:position].rstrip().endswith(REDUCTIONS)
    if dialect is Dialect.SDK and (is_legacy_call or error.token == "["):
        cause += ". sum(X,n) and X[i] need --dialect legacy; otherwise use reduce and select"
    return ExpressionError(text, position + 1, cause)


@cache
def _parser(dialect: Dialect) -> Lark:
    grammar = _GRAMMARS[dialect] + _SHARED
    return Lark(grammar, start="sum", parser="lalr", lexer="basic", transformer=_Builder())


@v_args(inline=True)
class _Builder(Transformer[Token, Node]):
    def number(self, token: Token) -> Node:
        if not math.isfinite(value := float(token)):
            raise _BadToken(token, "the number is too large")
        return tree.Number(value)

    def name(self, token: Token) -> Node:
        return tree.Name(str(token))

    def binary(self, left: Node, operator: Token, right: Node) -> Node:
        return tree.Binary(cast(Operator, str(operator)), left, right)

    def reduce(self, operand: Node, function: Token, *dimensions: Token) -> Node:
        return tree.Reduce(
            operand, str(function), tuple(dict.fromkeys(map(_dimension, dimensions)))
        )

    def select(self, operand: Node, *picks: Pick) -> Node:
        first_of_each = {pick.dimension: pick for pick in reversed(picks)}
        return tree.Select(
            operand,
            tuple(
                first_of_each[dimension] for dimension in Dimension if dimension in first_of_each
            ),
        )

    def pick(self, dimension: Token, *indices: int | tuple[int, int]) -> Pick:
        return Pick(_dimension(dimension), indices)

    def pick_2023(self, dimension: Token, index: int) -> Pick:
        return Pick(_SHORT_DIMENSIONS.get(dimension) or _dimension(dimension), (index,))

    def span(self, first: int, last: int) -> tuple[int, int]:
        return first, last

    def index(self, token: Token) -> int:
        if not token.isdigit() or len(token) > 4:
            raise _BadToken(token, "expected a whole number below 10,000")
        return int(token)

    def accumulate(self, counter: Token, resolution: Token) -> Node:
        return tree.Accumulate(str(counter), _one_of(resolution, _RESOLUTIONS))

    def fold(self, function: Token, counter: Token, count: int) -> Node:
        if not count:
            raise _BadToken(function, "it needs at least one instance")
        return tree.Fold(_one_of(function, REDUCTIONS), str(counter), count)

    def channel(self, counter: Token, index: int) -> Node:
        return tree.Name(f"{counter}[{index}]")


def _dimension(token: Token) -> Dimension:
    if token in _DIMENSIONS:
        return _DIMENSIONS[token]
    meant = _SHORT_DIMENSIONS.get(token.upper())
    hint = f" Did you mean {meant}?" if meant else did_you_mean(token, _DIMENSIONS)
    raise _BadToken(token, f"there is no dimension {token}.{hint}")


def _one_of(token: Token, choices: tuple[str, ...]) -> str:
    if token not in choices:
        raise _BadToken(token, f"expected {' or '.join(choices)}, not {str(token)!r}")
    return str(token)
