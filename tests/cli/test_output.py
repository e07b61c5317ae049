import io
import sys

import duckdb
import pytest

from arrowprof.cli.output import print_rows


@pytest.fixture
def on_a_terminal(monkeypatch):
    def printed(query):
        screen = io.TextIOWrapper(io.BytesIO())
        screen.isatty = lambda: True
        with monkeypatch.context() as patch:
            patch.setenv("COLUMNS", "80")
            patch.setattr(sys, "stdout", screen)
            print_rows(duckdb.connect().sql(query), None, None)
        return screen.buffer.getvalue().decode()

    return printed


@pytest.mark.parametrize("rows", [1, 100])
def test_long_names_are_folded_to_fit_the_terminal(on_a_terminal, rows):
    text = on_a_terminal(f"SELECT repeat('K', 300), {2**64 - 1}::UBIGINT FROM range({rows})")
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("K") - 1 == 300 * rows
    assert text.count(f" {2**64 - 1} ") == rows


@pytest.mark.parametrize(("columns", "rows"), [(30, 1), (1, 9000)])
def test_a_table_that_cannot_be_folded_loses_nothing(on_a_terminal, columns, rows):
    names = ", ".join(f"repeat('K', 300) AS c{index}" for index in range(columns))
    assert on_a_terminal(f"SELECT {names} FROM range({rows})").count("K") == 300 * columns * rows
