"""A sample profile of counts whose inline stacks the caller knows, with no lake or recording."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from arrowprof.feedback.sample_profile import SampleProfile
from arrowprof.lake.catalog.definitions import SQL_FOLDER


class Frame(NamedTuple):
    function: str
    line: int
    start_line: int | None = None
    """Where the function is declared. Without it, `line` is the offset from there."""
    discriminator: int = 0


def fold_counts(
    counts: Mapping[tuple[Any, ...], int] | Iterable[tuple[Sequence[Any], int]],
    discriminators: Literal["decoded", "raw"] = "decoded",
) -> SampleProfile:
    """Fold counts by inline stack into a profile, with the query that the exports use.

    A stack is `Frame`s or like tuples, leaf first. Each count stands for one byte of code: totals
    add them up, and a line has the largest.
    """
    import pyarrow as pa

    from arrowprof.lake.engine import new_database

    def row(stack: Sequence[Any], count: int) -> dict[str, Any]:
        frames = [Frame(*frame) for frame in stack]
        return {
            "functions": [frame.function for frame in frames],
            "start_lines": [
                1 if frame.start_line is None else frame.start_line for frame in frames
            ],
            "lines": [frame.line + (frame.start_line is None) for frame in frames],
            "discriminators": [frame.discriminator for frame in frames],
            "count": count,
        }

    profile = SampleProfile()
    if rows := [
        row(*counted) for counted in (counts.items() if isinstance(counts, Mapping) else counts)
    ]:
        with new_database() as database:
            database.execute((SQL_FOLDER / "feedback/fold.sql").read_text("utf-8"))
            database.register("given", pa.Table.from_pylist(rows))
            query = """
                WITH counts AS (
                    SELECT *, functions[-1] AS function, 0 AS part, NULL::VARCHAR AS target,
                           count AS total, 0 AS rank, $1 AS mode
                    FROM given)
                SELECT *, 0, [], 0 FROM _fdo_fold('counts', 'sum')"""
            profile.add_rows(database.execute(query, [discriminators]).fetchall())
    return profile
