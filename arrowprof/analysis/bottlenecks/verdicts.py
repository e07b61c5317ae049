"""Which of its limits a kernel is nearest, in words.

A frame of limits has a row per `group` and limit: its `label`, its `side`, the `percent` of it that
is reached, and its `kind`, which is roof or peak.
"""

import polars as pl

NEAR_PERCENT = 60
"""A kernel that reaches this much of one limit is bound by it, even if others are unknown."""

_FAR_BELOW = ". That far below it, latency or too little work is the likelier limit"
_IDLE = "the counters show no arithmetic and no memory traffic"


def judge(limits: pl.DataFrame, fully_known: pl.DataFrame) -> pl.DataFrame:
    """The nearest limit of each group that is near one or is `fully_known`, with its `verdict`."""
    percent = pl.col("percent")
    is_near = percent >= NEAR_PERCENT
    nearest = (
        limits.drop_nulls(["percent", "side"])
        .sort("percent", descending=True, maintain_order=True)
        .unique("group", keep="first")
        .filter(is_near | pl.col("group").is_in(fully_known["group"].implode()))
    )
    verdict = pl.format(
        "{}-bound, at {}% of its {} ({}){}",
        "side",
        percent.round().cast(pl.Int64, strict=False),
        "kind",
        "label",
        pl.when(is_near).then(pl.lit("")).otherwise(pl.lit(_FAR_BELOW)),
    )
    return nearest.with_columns(verdict=pl.when(percent > 0).then(verdict).otherwise(pl.lit(_IDLE)))
