"""The search for steps, on series whose steps are known."""

import numpy as np
import polars as pl
import pytest

from arrowprof.analysis.steps import find_steps

SERIES = 100


def steps(levels, runs=3, noise=0.01, commit_noise=0.0, tails=10**6, seed=1):
    """For each of many noisy series at these levels, its steps of 2% or more."""
    rng = np.random.default_rng(seed)
    levels = np.asarray(levels, float) * rng.lognormal(0, commit_noise, (SERIES, len(levels)))
    figures = levels[:, :, None] * np.exp(noise * rng.standard_t(tails, (*levels.shape, runs)))
    series, sides = np.indices(levels.shape).reshape(2, -1)
    points = pl.DataFrame({"series_id": series, "side": sides}).with_columns(
        runs=pl.lit(runs, pl.Int64),
        centre=np.median(figures, axis=2).ravel(),
        variance=figures.var(axis=2, ddof=1).ravel() if runs > 1 else pl.lit(None, pl.Float64),
        sampling_variance=pl.lit(None, pl.Float64),
    )
    found = find_steps(points.sample(fraction=1, shuffle=True, seed=seed))
    found = found.filter((pl.col("after") - pl.col("before")).abs() >= 0.02 * pl.col("before"))
    return [found.filter(series_id=id)["side"].sort().to_list() for id in range(SERIES)]


def stairs(*lengths_and_levels):
    return np.repeat(lengths_and_levels[1::2], lengths_and_levels[::2])


CASES = {
    "flat": (stairs(30, 1), {}, []),
    "flat and noisy": (stairs(200, 1), {"noise": 0.1}, []),
    "flat, with heavy tails": (stairs(100, 1), {"noise": 0.03, "tails": 3}, []),
    "flat, on a machine with moods": (stairs(50, 1), {"commit_noise": 0.05}, []),
    "flat, with one run each": (stairs(50, 1), {"noise": 0.05, "runs": 1}, []),
    "one commit": (stairs(1, 1), {}, []),
    "a bad day": (stairs(10, 1, 1, 1.5, 10, 1), {}, []),
    "a slow drift": (np.linspace(1, 1.1, 100), {}, []),
    "a steep drift": (np.linspace(1, 1.3, 30), {}, []),
    "a step": (stairs(17, 1, 13, 1.06), {}, [17]),
    "a step, with one run each": (stairs(17, 1, 13, 1.1), {"runs": 1}, [17]),
    "a step in the last commit": (stairs(29, 1, 1, 1.1), {}, [29]),
    "a step after the first": (stairs(1, 1, 29, 0.9), {}, [1]),
    "a step in six commits": (stairs(3, 1, 3, 1.3), {}, [3]),
    "a step in a drift": (stairs(30, 1, 30, 1.1) * np.linspace(1, 1.1, 60), {}, [30]),
    "a revert in a long history": (stairs(400, 1, 3, 1.1, 400, 1), {}, [400, 403]),
    "several": (stairs(8, 1, 5, 1.2, 9, 1.1, 8, 2), {}, [8, 13, 22]),
    "exact counts": (stairs(5, 100, 5, 103, 5, 0), {"noise": 0}, [5, 10]),
}


@pytest.mark.parametrize("name", CASES)
def test_steps_are_found_where_they_are(name):
    levels, options, expected = CASES[name]
    assert steps(levels, **options).count(expected) >= 0.97 * SERIES
