"""`export profdata` and `export proftext`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from arrowprof.core import labels
from arrowprof.core.errors import QueryError, UsageError
from arrowprof.core.text import counted
from arrowprof.formats.base import ALLOW_INCOMPLETE, Export
from arrowprof.formats.llvm.merge import merge, require_settled_drains
from arrowprof.formats.llvm.signatures import NEWEST_INDEXED_VERSION, OLDEST_WRITTEN_VERSION
from arrowprof.lake.completeness import require_complete_inputs

if TYPE_CHECKING:
    from arrowprof.formats.llvm.merged_profile import MergedProfile
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

WEIGHTS = range(1, 2**32)


def profdata(
    connection: Connection, indexed_version: int | None, **options: Any
) -> Iterable[bytes | memoryview]:
    """Merge LLVM instrumentation profiles, for clang -fprofile-use, rustc and llvm-cov.

    \b
    Example:
      arrowprof export profdata -o merged.profdata --weight suite=production:10
    """
    profile = _merge(connection, **options)
    from arrowprof.formats.llvm.indexed_writer import write_indexed
    from arrowprof.formats.llvm.versions import choose_version

    version = choose_version(connection, profile, indexed_version)
    _report(connection, profile, f"indexed version {version}")
    return write_indexed(profile, version)


def proftext(connection: Connection, **options: Any) -> Iterable[bytes]:
    """Merge LLVM instrumentation profiles into LLVM's text format.

    \b
    Example:
      arrowprof export proftext -o merged.proftext --dedup drains
    """
    profile = _merge(connection, **options)
    from arrowprof.formats.llvm.text_writer import write_text

    _report(connection, profile, "text")
    return write_text(profile)


def _merge(
    connection: Connection,
    dedup: Sequence[str],
    weight: Sequence[str],
    sparse: bool,
    allow_incomplete: bool,
) -> MergedProfile:
    if "none" in dedup and len(set(dedup)) > 1:
        raise UsageError("--dedup none cannot be combined with another rule")
    connection.fetch("SET VARIABLE llvm_dedup = $rules", rules=",".join(sorted(set(dedup))))
    if weight:
        _set_weights(connection, dict(map(_parse_weight, weight)))
    require_complete_inputs(connection, "llvm", allow_incomplete)
    if not dedup:
        require_settled_drains(connection)
    flags = merge(connection, sparse)
    from arrowprof.formats.llvm.merged_profile import fetch_profile

    return fetch_profile(connection, flags)


def _report(connection: Connection, profile: MergedProfile, encoding: str) -> None:
    ((sources,),) = connection.fetch("SELECT count(DISTINCT source_id) FROM merge_segments")
    functions = counted(len(profile.names), "function")
    log.info("Merged %s: %s, as %s.", counted(sources, "profile"), functions, encoding)


def _parse_weight(text: str) -> tuple[str, int]:
    label, _, number = text.rpartition(":")
    if not ("=" in label and number.isdecimal() and len(number) <= 10 and int(number) in WEIGHTS):
        raise UsageError(f"a weight is KEY=VALUE:N with N from 1 to {WEIGHTS[-1]}, not {text!r}")
    return labels.spell(*labels.parse(label)), int(number)


def _set_weights(connection: Connection, weights: dict[str, int]) -> None:
    known = connection.fetch(
        "SELECT DISTINCT key || '=' || value FROM labels SEMI JOIN llvm_segments USING (source_id)"
    )
    if unknown := weights.keys() - {label for (label,) in known}:
        raise QueryError(f"--weight: no LLVM profile has the label {', '.join(sorted(unknown))}")
    connection.fetch(
        "SET VARIABLE llvm_weights = map($labels, $weights)",
        labels=list(weights),
        weights=list(weights.values()),
    )


MERGE_OPTIONS = (
    click.Option(
        ["--dedup"],
        type=click.Choice(["bounds", "drains", "aliases", "none"]),
        multiple=True,
        help="What to count once; needed if GPU drains look alike and no log settles it. drains: "
        "those too, a module's equal files. bounds: only drains that their addresses show equal. "
        "aliases: records that share counters, which is the default. none: count as LLVM does.",
    ),
    click.Option(
        ["--weight"],
        metavar="KEY=VALUE:N",
        multiple=True,
        help="Count sources with this label N times. Weights of several labels multiply.",
    ),
    click.Option(["--sparse"], is_flag=True, help="Leave out functions that never ran."),
    ALLOW_INCOMPLETE,
)
INDEXED_VERSION = click.Option(
    ["--indexed-version"],
    type=click.IntRange(OLDEST_WRITTEN_VERSION, NEWEST_INDEXED_VERSION),
    metavar="N",
    help="LLVM 14 takes up to 7, 16 up to 9, 18 to 11, 19 to 12, 22 to 13, 23 to 14. "
    "Default: one that suits the compiler of the inputs.",
)
EXPORTS = (
    Export("profdata", profdata, (*MERGE_OPTIONS, INDEXED_VERSION)),
    Export("proftext", proftext, MERGE_OPTIONS),
)
