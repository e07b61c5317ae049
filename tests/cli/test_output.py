"""Every table of every command is drawn by `print_rows`, so what holds here holds for all."""

import io
import re
import sys

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from arrowprof.cli.output import VERBATIM, Look, print_rows
from arrowprof.cli.table import MOST_ROWS
from arrowprof.core.quoting import identifier, literal

DATABASE = duckdb.connect()
TEMPLATE = (
    "void gemm<" + "cute::tuple<int>, " * 20 + "{}, " + "cute::C<8>, " * 20 + "float>(Params)"
)


def printed(query, look=None, width=80, is_terminal=False, row_format=None):
    screen = io.TextIOWrapper(io.BytesIO())
    screen.isatty = lambda: is_terminal
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", str(width))
        patch.setenv("TERM", "xterm")
        patch.delenv("NO_COLOR", raising=False)
        patch.setattr(sys, "stdout", screen)
        print_rows(DATABASE.sql(query), row_format, None, look or Look())
    return screen.buffer.getvalue().decode()


def cells(text):
    return [re.split(r"  +", line.strip()) for line in text.splitlines() if "──" not in line]


VALUES = st.one_of(
    st.integers(-(2**100), 2**100).map(str),
    st.floats().map(lambda number: f"'{number}'::DOUBLE"),
    st.builds(
        lambda text, n: literal(text * n),
        st.text("aK漢 \n\t\x1b[]", max_size=9),
        st.sampled_from([1, 40]),
    ),
)
NAMES = st.sampled_from(
    ["symbol", "path", "labels", "percent", "total_ns", "run_id", "unit", "x" * 150]
)


@settings(max_examples=40)
@given(
    columns=st.dictionaries(
        NAMES | st.text("ab_", min_size=1, max_size=30), VALUES, min_size=1, max_size=20
    ),
    look=st.sampled_from([Look(), VERBATIM, Look(headings=["symbol"], conclusions=["漢" * 300])]),
    rows=st.integers(0, 2),
    width=st.sampled_from([40, 80, 100]),
)
def test_no_table_is_wider_than_the_terminal(columns, look, rows, width):
    selected = ", ".join(f"{value} AS {identifier(name)}" for name, value in columns.items())
    text = printed(f"SELECT {selected} FROM range({rows})", look, width)
    assert max(map(cell_len, text.splitlines()), default=0) <= width
    assert "\x1b" not in text


def test_figures_have_units_and_shares_have_bars():
    query = """FROM (VALUES (18_700_000, 1.2e9, 75.0, 4096, 123456), (5, 0, 0.01, 16, 7))
               AS _(total_ns, peak_bytes, percent, address, pid)"""
    assert cells(printed(query)) == [
        ["total", "peak", "percent", "address", "pid"],
        ["18.70 ms", "1.20 GB", "75.0%", "███████▌", "0x1000", "123456"],
        ["5 ns", "0 B", "<0.1%", "0x10", "7"],
    ]


def test_each_metric_is_a_table_in_its_own_unit():
    query = """FROM (VALUES ('time', 'ns', 'f', 2500), ('cycles', 'events', 'f', 2500))
               AS _(metric, unit, symbol, value)"""
    assert cells(printed(query, Look(headings=("metric", "unit")))) == [
        *(["time"], ["symbol", "value"], ["f", "2.50 µs"], [""]),
        *(["cycles · events"], ["symbol", "value"], ["f", "2,500"]),
    ]


def test_long_names_lose_their_middle_and_can_be_told_apart():
    names = [TEMPLATE.format(64), TEMPLATE.format(128), TEMPLATE.replace("gemm", "gemv")]
    query = f"SELECT unnest({names}) AS symbol, 1 AS calls"
    _, first, second, third = (row[0] for row in cells(printed(query)))
    assert (", 64, " in first, ", 128, " in second) == (True, True)
    assert re.fullmatch(r"void gemv<cute.*….*float>\(Params\)", third)
    assert [row[0] for row in cells(printed(query, row_format="wide"))][1:] == names


def test_long_headings_can_be_told_apart():
    query = f"SELECT unnest({[TEMPLATE.format(64), TEMPLATE.format(128)]}) AS kernel, 1 AS calls"
    first, second = printed(query, Look(headings=["kernel"])).split("\n\n")
    assert (", 64, " in first, ", 128, " in second) == (True, True)


def test_colour_is_for_a_terminal_and_names_are_only_text():
    query = (
        "SELECT '[red]:fire:' || chr(27) || '[2J' || chr(8238) AS symbol, 'regressed' AS verdict"
    )
    assert cells(printed(query))[1] == [r"[red]:fire:\x1b[2J\u202e", "regressed"]
    assert "\x1b[31mregressed" in printed(query, is_terminal=True)


@pytest.mark.parametrize("columns", [1, 30])
def test_the_rows_of_sql_lose_no_digit_or_letter(columns):
    texts = ", ".join(f"repeat('K', 300) AS c{index}" for index in range(columns))
    text = printed(f"SELECT {texts}, {2**64 - 1} AS total_ns, 1 / 3 AS x FROM range(2)", VERBATIM)
    assert text.count("K") == 300 * columns * 2
    assert text.count(str(2**64 - 1)) == text.count(str(1 / 3)) == 2


def test_a_long_table_says_that_it_stops():
    *_, last, note = printed(f"FROM range({MOST_ROWS + 1})", VERBATIM).splitlines()
    assert int(last) == MOST_ROWS - 1
    assert note.startswith(f"These are the first {MOST_ROWS:,} rows.")
