"""Speed-of-light. As with the vendors, its figures are means over dispatches, without weights."""

import polars as pl

from arrowprof.analysis.bottlenecks import roofline
from arrowprof.analysis.bottlenecks.measurement import Analysis
from arrowprof.analysis.bottlenecks.verdicts import judge
from arrowprof.analysis.metrics.definitions.built_in import Gpu, Row


def _metrics(gpu: Gpu) -> list[str]:
    of_means = [name for row in gpu.rows for name in _value(row).meta.root_names()]
    return [*of_means, *(row.peak for row in gpu.rows if row.peak), *roofline.metrics(gpu)]


def _value(row: Row) -> pl.Expr:
    """The row's value, from a frame of each kernel's means."""
    return pl.sql_expr(row.of_means) if row.of_means else pl.col(row.value)


def _figures(row: Row) -> dict[str, pl.Expr]:
    has_inputs = pl.all_horizontal(pl.col(_value(row).meta.root_names()).is_not_null())
    value = pl.when(has_inputs).then(_value(row))
    peak = pl.col(row.peak) if row.peak else pl.lit(None, pl.Float64)
    return {
        "metric": pl.lit(row.label),
        "value": value,
        "unit": pl.lit(row.unit),
        "peak": peak,
        "percent": pl.when(peak > 0).then(100 * value / peak),
        "side": pl.lit(row.side, pl.String),
    }


def _summarize(gpu: Gpu, dispatches: pl.DataFrame) -> pl.DataFrame:
    means = dispatches.group_by("group").agg(pl.col(pl.Float64).mean()).lazy()
    rows = pl.concat(means.select("group", **_figures(row)) for row in gpu.rows).collect()
    rows = rows.filter(pl.col("value").count().over("group") > 0)
    peaks = rows.drop_nulls("side").with_columns(label="metric", kind=pl.lit("peak"))
    known = peaks.filter(pl.col("percent").null_count().over("group") == 0)
    roofs, known_by_roofs = roofline.limits(gpu, dispatches)
    verdicts = judge(
        pl.concat([roofs, peaks], how="diagonal"),
        pl.concat([known, known_by_roofs], how="diagonal"),
    )
    return rows.join(verdicts.select("group", "verdict"), "group", "left", maintain_order="left")


SPEED_OF_LIGHT = Analysis(
    columns={
        "metric": pl.String,
        "value": pl.Float64,
        "unit": pl.String,
        "peak": pl.Float64,
        "percent": pl.Float64,
        "verdict": pl.String,
    },
    metrics=_metrics,
    to_collect=lambda gpu: [[row.value] for row in gpu.rows],
    summarize=_summarize,
)
