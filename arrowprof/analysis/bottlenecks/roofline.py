"""The roofline. Its figures are ratios of sums over a kernel's dispatches.

A kernel's work is bytes at each level of memory, and operations of each kind. Each alone would
take some share of the kernel's time, at its roof. The greatest share is what bounds the kernel:
that is min(peak, bandwidth x intensity), in a form that also serves one without arithmetic.
"""

import polars as pl

from arrowprof.analysis.bottlenecks.measurement import Analysis
from arrowprof.analysis.bottlenecks.verdicts import judge
from arrowprof.analysis.metrics.definitions.built_in import Gpu, Roof
from arrowprof.analysis.metrics.definitions.model import DURATION

FLOPS = "flops"
LEVELS = ("l1", "l2", "hbm", "lds")


def metrics(gpu: Gpu) -> list[str]:
    named = (name for roof in gpu.roofs for name in (roof.work, roof.peak, roof.measured))
    return [FLOPS, *filter(None, named)]


def limits(gpu: Gpu, dispatches: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The roofs, and the groups of which enough is known, as `judge` takes them."""
    groups = dispatches.lazy().group_by("group")
    roofs = pl.concat(groups.agg(**_limit(roof)) for roof in gpu.roofs).collect()
    is_open = pl.col("rate").is_not_null() & pl.col("percent").is_null()
    has_memory = pl.col("percent").filter(pl.col("level") == "hbm").count() > 0
    known = roofs.group_by("group").agg(is_known=has_memory & ~is_open.any()).filter("is_known")
    return roofs, known.join(dispatches.drop_nulls([FLOPS, DURATION]), "group", "semi")


def _limit(roof: Roof) -> dict[str, pl.Expr]:
    measured = pl.col(roof.measured).mean() if roof.measured else pl.lit(None, pl.Float64)
    rate, peak = _ratio(roof.work, DURATION), pl.coalesce(measured, pl.col(roof.peak).mean())
    return {
        "label": pl.lit(roof.label),
        "side": pl.lit(roof.side),
        "kind": pl.lit("roof"),
        "level": pl.lit(roof.level, pl.String),
        "rate": rate,
        "peak": peak,
        "percent": pl.when(rate == 0).then(0.0).when(peak > 0).then(100 * rate / peak),
        "is_measured": measured.is_not_null(),
    }


def _ratio(dividend: str, divisor: str) -> pl.Expr:
    """A ratio of sums, over the dispatches that have both. As with the vendor, x / 0 is 0."""
    has_both = pl.col(dividend).is_not_null() & pl.col(divisor).is_not_null()
    above, below = (pl.col(name).filter(has_both).sum() for name in (dividend, divisor))
    return pl.when(below != 0).then(above / below).when(has_both.any()).then(0.0)


def _summarize(gpu: Gpu, dispatches: pl.DataFrame) -> pl.DataFrame:
    work = {roof.level: roof.work for roof in gpu.roofs}
    intensities = {
        f"ai_{level}": _ratio(FLOPS, work[level]) if level in work else pl.lit(None, pl.Float64)
        for level in LEVELS
    }
    points = dispatches.group_by("group").agg(
        gflops=_ratio(FLOPS, DURATION),
        hbm_gb_per_s=_ratio(work["hbm"], DURATION),
        **intensities,
    )
    is_bound = pl.col("percent") > 0
    return (
        points.filter(pl.any_horizontal(pl.exclude("group").is_not_null()))
        .join(judge(*limits(gpu, dispatches)), "group", "left")
        .with_columns(
            roof=pl.when(is_bound).then("label"),
            bound=pl.when(is_bound).then("side"),
            roof_gflops=pl.when(is_bound).then(100 * pl.col("gflops") / pl.col("percent")),
        )
    )


ROOFLINE = Analysis(
    columns={
        "gflops": pl.Float64,
        **{f"ai_{level}": pl.Float64 for level in LEVELS},
        "hbm_gb_per_s": pl.Float64,
        "roof": pl.String,
        "roof_gflops": pl.Float64,
        "is_measured": pl.Boolean,
        "percent": pl.Float64,
        "bound": pl.String,
        "verdict": pl.String,
    },
    metrics=metrics,
    to_collect=lambda gpu: [metrics(gpu)] if FLOPS in gpu.definitions else [],
    summarize=_summarize,
)
