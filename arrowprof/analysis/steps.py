"""Finding the steps in many series at once. docs/statistics.md gives the method.

All series lie end to end in one frame, and `starts` marks the first point of each level segment:

    y       1.0  1.1  0.9  2.0  2.1 | 5.0  5.1  5.0
    starts   x              x       |  x                  two series, and a step in the first

Segments are split wherever there may be a step. Then the least sure steps are taken back, a round
at a time, until all that are left stand out of the noise about the levels between them.
"""

from statistics import NormalDist

import polars as pl
from polars import col

FALSE_ALARM_CHANCE = 0.005
"""For all series and points together."""
_SPLIT_SCORE = 3.5
"""In standard errors, by a rough measure of the noise."""
_SPIKE_SCORE = 4
_WINDOWS = (2, 6, 20)
"""A short rise and fall hardly moves the mean of a long segment, so these scales are tried."""
_LEVEL_POINTS = 10
"""How many points on each side give a step's `before` and `after`."""
_MOST_BORROWED_DEGREES = 20
_MAD_OF_DIFFERENCES = 0.6745 * 2**0.5
_LEAST_VARIANCE = 1e-18


def find_steps(points: pl.DataFrame) -> pl.DataFrame:
    """The series_id, side, side_before, before and after of each step.

    `points` has a row per series_id and side, with the `centre` and `variance` of its `runs`, and
    the `sampling_variance` of one run.
    """
    tests = max(1, len(points))
    least_score = NormalDist().inv_cdf(1 - FALSE_ALARM_CHANCE / tests / 2)
    points = _merged(_split(_prepared(points)), least_score)
    steps = _steps(_segments(points)).filter(~col("is_drift")).select("row", "left", "right")

    def level(first: pl.Expr, end: pl.Expr) -> pl.Series:
        rows = steps.select(pl.int_ranges(first, end).alias("rows")).with_row_index()
        rows = rows.explode("rows")
        centres = rows.with_columns(points["centre"].gather(rows["rows"]))
        return centres.group_by("index").agg(col("centre").median()).sort("index")["centre"]

    row = col("row")
    return pl.DataFrame(
        {
            "series_id": points["series_id"].gather(steps["row"]),
            "side": points["side"].gather(steps["row"]),
            "side_before": points["side"].gather(steps["row"] - 1),
            "before": level(row - col("left").clip(upper_bound=_LEVEL_POINTS), row),
            "after": level(row, row + col("right").clip(upper_bound=_LEVEL_POINTS)),
        }
    )


def _prepared(points: pl.DataFrame) -> pl.DataFrame:
    """With `y`, a figure whose noise is alike at all levels, and what is known of that noise."""
    centre, y = col("centre"), col("y")
    is_log = centre.min().over("series_id") > 0
    slope = pl.when(is_log).then(centre).otherwise(centre.abs().max().over("series_id"))
    within = (col("variance") / col("runs") / slope**2).fill_nan(None)
    points = points.sort("series_id", "side").select(
        "series_id",
        "side",
        "runs",
        "centre",
        y=pl.when(is_log).then(centre.log()).otherwise(centre / slope).fill_nan(0),
        # A median varies about as much more than a mean as this quantile exceeds the variance.
        within=within.quantile(0.75, "lower").over("series_id"),
        within_degrees=(col("runs") - 1).sum().over("series_id").clip(0, _MOST_BORROWED_DEGREES),
        counting=(col("sampling_variance") / col("runs") / slope**2).mean().over("series_id"),
        starts=col("series_id").is_first_distinct(),
    )
    jumps = y.diff().abs()
    between = pl.when(pl.len() > 3).then(jumps.quantile(0.5, "lower") / _MAD_OF_DIFFERENCES) ** 2
    points = points.with_columns(
        y=y - y.first().over("series_id"),
        rough=pl.max_horizontal(between.over("series_id"), "within", "counting", _LEAST_VARIANCE),
        is_first="starts",
        is_last=col("starts").shift(-1, fill_value=True),
    )
    # One point away from both its neighbours is more likely a bad day than two steps.
    neighbours = y.shift(1), y.shift(-1)
    inner = y.clip(pl.min_horizontal(neighbours), pl.max_horizontal(neighbours))
    is_spike = (y - inner) ** 2 > _SPIKE_SCORE**2 * col("rough")
    # At an end there is no telling, unless several runs agree.
    lone = pl.when("is_first").then(y.shift(-1)).otherwise(y.shift(1))
    is_end = col("is_first") | col("is_last")
    return points.with_columns(
        y=pl.when(~is_end & is_spike)
        .then(inner)
        .when((col("is_first") != col("is_last")) & (col("runs") == 1))
        .then(lone)
        .otherwise(y)
    )


def _split(points: pl.DataFrame) -> pl.DataFrame:
    """Binary segmentation, by which a segment is cut where its two parts differ most."""
    points = points.with_row_index("row")
    active, cuts = points.select("row", "y", "rough", "starts"), []
    at, first, end = col("at"), col("first"), col("end")

    def score(left: pl.Expr, right: pl.Expr) -> pl.Expr:
        """Of a step before each point, between the means of so many points on each side."""
        before = col("sum") - col("y")
        left_mean = (before - before.gather(at - left)) / left
        right_mean = (col("sum").gather(at + right - 1) - before) / right
        squared = (right_mean - left_mean) ** 2 / col("rough") / (1 / left + 1 / right)
        return pl.when(left > 0).then(squared)

    while len(active):
        active = active.with_columns(
            at=pl.int_range(pl.len()), segment=col("starts").cum_sum()
        ).with_columns(
            first=at.min().over("segment"),
            end=at.max().over("segment") + 1,
            sum=col("y").cum_sum().over("segment"),
        )
        windows = [
            score((at - first).clip(upper_bound=width), (end - at).clip(upper_bound=width))
            for width in _WINDOWS
        ]
        whole = score(at - first, end - at)
        active = (
            active.with_columns(whole=whole, best=pl.max_horizontal(whole, *windows))
            .filter(col("best").max().over("segment") > _SPLIT_SCORE**2)
            .with_columns(cut=at == (first + col("whole").arg_max()).over("segment"))
        )
        cuts.append(active.filter("cut")["row"])
        active = active.select("row", "y", "rough", starts=col("starts") | col("cut"))
    is_cut = col("row").is_in(pl.concat([points["row"].clear(), *cuts]).implode())
    points = points.with_columns(starts=col("starts") | is_cut).drop("row")
    return points.filter(col("starts").sum().over("series_id") > 1)


def _merged(points: pl.DataFrame, least_score: float) -> pl.DataFrame:
    """Take back each unsure step that is weaker than those beside it, until none is left."""
    settled, score = [], col("score")
    while len(points):
        steps = _steps(_segments(points))
        # A step beside a spurious one looks weaker than it is, so it waits for the next round.
        is_weakest = (score < score.shift(1, fill_value=float("inf")).over("series_id")) & (
            score <= score.shift(-1, fill_value=float("inf")).over("series_id")
        )
        weak = steps.filter(is_weakest & (score < least_score))
        is_open = col("series_id").is_in(weak["series_id"].implode())
        points = points.with_columns(
            starts=col("starts") & ~pl.int_range(pl.len()).is_in(weak["row"].implode())
        )
        settled.append(points.filter(~is_open))
        points = points.filter(is_open)
    return pl.concat([*settled, points])


def _segments(points: pl.DataFrame) -> pl.DataFrame:
    x, y = col("row") - col("row").mean(), col("y") - col("y").mean()
    return (
        points.with_columns(row=pl.int_range(pl.len()))
        .group_by(col("starts").cum_sum().alias("segment"), maintain_order=True)
        .agg(
            col("series_id", "row", "within", "within_degrees", "counting").first(),
            points=pl.len().cast(pl.Int64),
            mean=col("y").mean(),
            yy=(y**2).sum(),
            xy=(x * y).sum(),
            xx=(x**2).sum(),
            jumps=(col("y").diff() ** 2).sum(),
        )
    )


def _steps(segments: pl.DataFrame) -> pl.DataFrame:
    """Each segment but a series' first, with the normal `score` of the step up to it."""

    def total(name: str | pl.Expr) -> pl.Expr:
        return (col(name) if isinstance(name, str) else name).sum().over("series_id")

    def both(name: str) -> pl.Expr:
        return col(name) + col(name).shift(1)

    degrees = total(col("points") - 1)
    own = (total("yy") / degrees).fill_nan(None)
    # Where the figure wanders, its points are not independent, and their mean is less sure.
    correlation = (
        (1 - total("jumps") / total("yy") / 2 - 2 / degrees.sqrt()).fill_nan(0).clip(0, 0.9)
    )
    known = pl.max_horizontal("within", "counting")
    segments = segments.with_columns(
        variance=pl.max_horizontal(own, known, _LEAST_VARIANCE),
        wander=(1 + correlation) / (1 - correlation),
        degrees=degrees,
    )
    variance, shift = col("variance"), col("mean").diff()
    borrowed = col("within_degrees") * (2 * known / variance).clip(upper_bound=1)
    degrees = col("degrees") + borrowed.fill_null(0)
    t_squared = (
        shift**2 / variance / col("wander") / (1 / col("points") + 1 / col("points").shift(1))
    )
    slopes = (both("xy") / both("xx"), total("xy") / total("xx"))
    drifts = (slope.fill_nan(0) * both("points") / 2 / shift for slope in slopes)
    return segments.with_columns(
        score=((degrees - 0.5).clip(0) * (1 + t_squared / degrees.clip(1)).log()).sqrt(),
        is_drift=pl.max_horizontal(drifts) > 0.5,
        left=col("points").shift(1),
        right="points",
    ).filter(~col("series_id").is_first_distinct())
