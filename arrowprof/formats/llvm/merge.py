"""Running the steps of sql/formats/llvm/merge.sql, each once, into temporary tables."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from arrowprof.core.errors import QueryError
from arrowprof.core.text import MOST_LISTED, counted, examples_of
from arrowprof.formats.llvm.signatures import Variant

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

MOST_VALUES_PER_SITE = 255
NOT_EXPORTED = Variant.DEBUG_CORRELATED | Variant.MEMPROF

_SO_FAR = "'merge_segments', 'merge_plan'"
_STEPS = {
    "merge_plan": "FROM _llvm_plan('merge_segments')",
    "merge_functions": "FROM _llvm_merge_functions('merge_plan')",
    "merge_counters": f"FROM _llvm_merge_counters({_SO_FAR}, 'merge_functions')",
    "merge_bitmaps": f"FROM _llvm_merge_bitmaps({_SO_FAR})",
    "merge_uniformity": f"FROM _llvm_merge_uniformity({_SO_FAR})",
    "merge_values": f"""
        SELECT *, row_number() OVER (PARTITION BY name_ref, func_hash, value_kind, site
                                     ORDER BY count DESC, value) - 1 AS entry
        FROM _llvm_merge_values({_SO_FAR}) QUALIFY entry < {MOST_VALUES_PER_SITE}""",
    "merge_traces": "FROM _llvm_merge_traces('merge_segments')",
}
_HAS_RUN = (
    "name_ref IN (SELECT name_ref FROM merge_counters UNION SELECT name_ref FROM merge_bitmaps)"
)


def merge(connection: Connection, sparse: bool) -> Variant:
    """Merge the counted segments, and return their flags. `merge_output` numbers the functions."""
    from duckdb import InvalidInputException

    try:
        keep(connection, "merge_segments", "FROM _llvm_mergeable")
    except InvalidInputException as refusal:
        raise QueryError(str(refusal).removeprefix("Invalid Input Error: ")) from refusal
    ((flags, targets),) = connection.fetch(
        "SELECT bit_or(flags), list(DISTINCT target) FROM merge_segments"
    )
    if flags is None:
        raise QueryError("there is nothing to merge: no source is an LLVM profile with functions")
    for name, query in _STEPS.items():
        keep(connection, name, query)
    keep(
        connection,
        "merge_output",
        f"""SELECT row_number() OVER (ORDER BY name_ref, func_hash) - 1 AS id, *
            FROM merge_functions WHERE {_HAS_RUN if sparse else "true"}""",
    )
    _warn_of_losses(connection)
    _warn_of_suspects(connection)
    if len(targets) > 1:
        log.info(
            "The profile has the functions of %s. For the compiler, whose hot threshold is per "
            "profile, export one for each with --select target=NAME.",
            " and ".join(sorted(targets)),
        )
    return Variant(flags) & ~NOT_EXPORTED


def require_settled_drains(connection: Connection) -> None:
    """A compiler trusts its profile, so whether equal drains are one is not left to a guess."""
    if not _has_device_profiles(connection):
        return
    suspects = connection.fetch(
        """SELECT path, count(*) OVER () FROM _llvm_drains_by_name JOIN sources USING (source_id)
           ORDER BY source_id LIMIT $most""",
        most=MOST_LISTED,
    )
    if suspects:
        raise QueryError(
            f"no log settles whether the file before is repeated by "
            f"{examples_of(suspects, 'GPU drain')}. Choose --dedup drains to count a module's "
            "equal files once, or --dedup none to count them all, as LLVM does"
        )


def keep(connection: Connection, name: str, query: str, **parameters: object) -> None:
    connection.fetch(f"CREATE OR REPLACE TEMP TABLE {name} AS {query}", **parameters)


def _warn_of_losses(connection: Connection) -> None:
    mismatches = connection.fetch(
        """SELECT sum(segments), min(name), _llvm_mismatch_effect(mismatch)
           FROM _llvm_find_mismatches('merge_plan')
           JOIN llvm_layout_names USING (layout_id, name_ref)
           GROUP BY mismatch ORDER BY mismatch"""
    )
    for records, example, effect in mismatches:
        such = f"{counted(records, 'record')}, such as {example}"
        log.warning("%s, with %s. See llvm_mismatches", such, effect)
    ((saturated, underweighted, functions),) = connection.fetch(
        """SELECT (SELECT count(*) FROM merge_counters WHERE is_saturated),
                  (SELECT count(*) FROM merge_values WHERE misses_weight),
                  (SELECT count(*) FROM merge_output)"""
    )
    if saturated:
        log.warning("%s overflowed, and stopped at 2^64-3", counted(saturated, "counter"))
    if underweighted:
        log.warning(
            "as in llvm-profdata, a call target or size is not weighted in the source that first "
            "brings it to a known function. That lowers %s; ingest the heaviest sources first",
            counted(underweighted, "count"),
        )
    if not functions:
        log.warning("the profile is empty: no function ran, and --sparse leaves out all such")


def _warn_of_suspects(connection: Connection) -> None:
    findings = "FROM reader_diagnostics"
    if _has_device_profiles(connection):
        findings += " UNION ALL FROM _llvm_drain_findings"
    suspects = connection.fetch(
        f"""SELECT count(*), arg_min(path || ': ' || message, source_id)
            FROM ({findings}) JOIN sources USING (source_id)
            WHERE severity = 'warning' AND format = 'llvm'
            GROUP BY code ORDER BY code"""
    )
    for sources, example in suspects:
        more = f" (and {sources - 1:,} more like it)" if sources > 1 else ""
        log.warning("%s%s", example, more)


def _has_device_profiles(connection: Connection) -> bool:
    """Asking this is far quicker than planning the dedup queries to find nothing."""
    return bool(connection.fetch("SELECT 1 FROM llvm_segments WHERE is_device LIMIT 1"))
