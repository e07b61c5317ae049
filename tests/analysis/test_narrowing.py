"""A trend of some symbols leaves the others out early, and must not come out otherwise for it."""

import random

import pytest

from tests.analysis.stand_in import fill, new_database


def history(rng, kind):
    """Six commits of three runs, in which kernels come, go, are renumbered, or loop more."""
    for commit in range(6):
        shift = commit // 3 if "renumbered" in kind else 0
        names = ["gemm", "softmax", *(f"main_dispatch_{n + shift}_add" for n in (1, 5, 9))]
        names += ["late"] * (commit > 1) + [f"jit_0x{commit:08x}"]
        for _ in range(3):
            loops = rng.randrange(10, 20) if "looped" in kind else 4
            counts = dict.fromkeys(names, loops) | {"set_up": 1}
            if "looped_with_the_name" in kind:
                counts = {f"{name}.llvm.{commit}": 10 + commit for name in ("gemm", "softmax")}
            if rng.random() < 0.3:
                counts.pop("late", None)
            work = {name: [rng.gauss(1000, 20) for _ in range(n)] for name, n in counts.items()}
            yield {"commit": f"c{commit}", "kind": kind}, work


@pytest.mark.parametrize("kind", ["renumbered", "looped renumbered", "looped_with_the_name"])
def test_a_few_symbols_have_the_rows_that_they_have_among_all(kind):
    database = new_database()
    fill(database, history(random.Random(kind), kind))

    def trend(pattern):
        query = "SELECT * REPLACE (round(mean, 3) AS mean) FROM trend($pattern, 'commit')"
        columns = "symbol, metric, label, runs, mean, median, iteration_ratio"
        return database.sql(query, params={"pattern": pattern}).project(columns).fetchall()

    every = trend("*")
    patterns = ["gemm*"] if "name" in kind else ["late", "main_dispatch_5_add", "(elapsed time)"]
    for pattern in patterns:
        rows = trend(pattern)
        symbols = {symbol for symbol, *_ in rows}
        assert rows and rows == [row for row in every if row[0] in symbols]
