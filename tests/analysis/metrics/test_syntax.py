"""The two grammars, and printing."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arrowprof import UsageError
from arrowprof.analysis.metrics import tree
from arrowprof.analysis.metrics.printing import dump, spell
from arrowprof.analysis.metrics.syntax import ExpressionError, parse
from arrowprof.analysis.metrics.tree import DEEPEST_NESTING, Dialect, Dimension

NAMES = st.sampled_from(["A", "SQ_WAVES", "reducer", "e3", "sum"])
DIMENSIONS = st.sampled_from(Dimension)
PICKS = st.builds(tree.Pick, DIMENSIONS, st.sampled_from([(0,), (1, (3, 5))]))
TREES = st.recursive(
    st.builds(tree.Name, NAMES)
    | st.builds(tree.Number, st.floats(0, allow_infinity=False))
    | st.builds(tree.Accumulate, NAMES, st.just("LOW_RES")),
    lambda inner: (
        st.builds(tree.Binary, st.sampled_from("+-*/"), inner, inner)
        | st.builds(tree.Reduce, inner, NAMES, st.lists(DIMENSIONS, unique=True).map(tuple))
        | st.builds(tree.Select, inner, st.tuples(PICKS))
    ),
    max_leaves=12,
)
TOKENS = [*"+-*/()[],=:\n .A1", "reduce", "select", "sum", "DIMENSION_XCC", "1e999", "//", "é"]


@given(TREES)
def test_a_tree_is_read_back_from_its_spelling(root):
    assert parse(spell(root)) == root


@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join), st.sampled_from(Dialect))
def test_any_text_gives_a_tree_or_a_column(text, dialect):
    try:
        root = parse(text, dialect)
    except ExpressionError as error:
        assert 1 <= error.column <= len(text.strip()) + 1
    else:
        with contextlib.suppress(UsageError):
            assert dump(root, "2025").startswith('{"Type":')


def test_the_dialects_group_a_difference_differently():
    assert spell(parse("A-B-C")) == "A - B - C"
    assert spell(parse("A-B-C", Dialect.LEGACY)) == "A - (B - C)"


def test_an_error_points_at_its_column():
    with pytest.raises(ExpressionError) as raised:
        parse("A + * B")
    assert str(raised.value).splitlines() == [
        "column 5: expected a name or a number or '(', not '*'",
        "  A + * B",
        "      ^",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A B", "column 3: expected an operator"),
        ("(A", "column 3: expected an operator or '\\)', not the end"),
        ("A % B", "column 3: unexpected '%'"),
        ("reduce(A,sum,[SE])", "column 15: .* Did you mean DIMENSION_SHADER_ENGINE"),
        ("sum(A,16)", "column 4: .* need --dialect legacy"),
        ("A" + "+A" * DEEPEST_NESTING, "more than 200 levels"),
        ("reduce(" * 5000 + "A" + ",sum)" * 5000, "more than 200 levels"),
        ("A" * 70_000, "65,536 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_errors_name_the_cause(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        parse(text)


def test_a_form_refuses_what_it_cannot_show():
    with pytest.raises(UsageError, match="the 2023 form has no DIMENSION_WGP"):
        dump(parse("reduce(A,sum,[DIMENSION_WGP])"), "2023")
