"""What the reports that compare two sets of runs have in common."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from arrowprof.core import conditions
from arrowprof.core.errors import QueryError
from arrowprof.lake.completeness import failed_inputs, spell_gaps
from arrowprof.lake.selection import meeting_sources, recent_labels

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

SIDES = tuple(
    click.Option([flag], metavar="KEY=VALUE", multiple=True, required=True, help=help)
    for flag, help in (
        ("--base", "The earlier runs, as --select takes them."),
        ("--head", "The later runs."),
    )
)
ALLOW_INCOMPLETE = click.Option(
    ["--allow-incomplete"],
    is_flag=True,
    help="Answer even though an LLVM profile failed or, for coverage, lacks its binary.",
)


def side_sources(
    connection: Connection, side: str, texts: Sequence[str], allow_incomplete: bool
) -> list[int]:
    """The LLVM profiles that meet the conditions of the flag that `side` names."""
    wanted = conditions.parse(texts)
    failed = failed_inputs(connection, wanted, with_strangers=False)
    if gaps := [gap for gap in failed if gap.format in ("llvm", None)]:
        problem = f"--{side} has {spell_gaps(gaps, 'incomplete input')}"
        if not allow_incomplete:
            raise QueryError(f"{problem}. Mend or `arrowprof forget` them, or --allow-incomplete.")
        log.warning("%s", problem)
    profiles = connection.fetch("SELECT source_id FROM sources WHERE format = 'llvm'")
    if chosen := meeting_sources(connection, wanted).keys() & {id for (id,) in profiles}:
        return sorted(chosen)
    raise QueryError(
        f"--{side}: no instrumented LLVM profile has the labels {', '.join(wanted)}. "
        f"Labels in the lake: {recent_labels(connection, wanted)}"
    )
