"""Choosing the indexed version: a compiler rejects one newer than its own."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from arrowprof.formats.llvm import indexed_sections as sections
from arrowprof.formats.llvm.values import VTABLE

if TYPE_CHECKING:
    from arrowprof.formats.llvm.merged_profile import MergedProfile
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

MASKED_HASHES_FROM = 13
THIRD_HASH_FROM = 6


def choose_version(connection: Connection, profile: MergedProfile, asked: int | None) -> int:
    needs = _needs(profile)
    version = asked or _default_version(connection, needs)
    # A hint for one compiler is not worth shutting out the others, so it raises no default.
    if (profile.uniformity >= 0).any():
        needs["GPU uniformity bits"] = sections.UNIFORMITY_FROM
    for content, since in needs.items():
        if since > version:
            log.warning("%s are left out: they need --indexed-version %d", content, since)
    return version


def _default_version(connection: Connection, needs: dict[str, int]) -> int:
    """The oldest version among the inputs' compilers, unless the content needs a newer one."""
    producers = connection.fetch("SELECT DISTINCT * FROM _llvm_producer_versions('merge_segments')")
    hashing = {version for version, picks_hash, _ in producers if picks_hash}
    oldest: int = min(hashing or {version for version, _, _ in producers})
    version = max([oldest, *needs.values()])
    if len({wanted >= MASKED_HASHES_FROM for wanted in (*hashing, version)}) > 1:
        problem = (
            "clang 19 and clang 22 hash functions differently, and these front-end profiles are "
            "from both, so one of them will find its larger functions out of date"
        )
    elif version < THIRD_HASH_FROM and hashing and _has_raw_profiles(connection):
        problem = (
            "clang before 13 changed its hashes within one raw version. Clang 5 and older need 4, "
            "clang 6 to 10 need 5, clang 11 needs 6, and clang 12 needs 7"
        )
    elif any(is_guess for _, _, is_guess in producers):
        problem = "the hashes suggest clang 22, but are too few to rule out one that needs 12"
    elif version > oldest:
        content = max(needs, key=needs.__getitem__)
        problem = f"{content} need it, but the compiler of some inputs may take only {oldest}"
    else:
        return version
    log.warning("writing indexed version %d: %s. --indexed-version picks another", version, problem)
    return version


def _has_raw_profiles(connection: Connection) -> bool:
    return bool(connection.fetch("FROM llvm_segments WHERE encoding = 'raw' LIMIT 1"))


def _needs(profile: MergedProfile) -> dict[str, int]:
    contents = (
        ("temporal traces", sections.TRACES_FROM, profile.traces),
        ("MC/DC bitmaps", sections.BITMAPS_FROM, len(profile.bitmap)),
        ("vtable targets", sections.VTABLES_FROM, profile.site_counts[:, VTABLE].any()),
    )
    return {content: since for content, since, present in contents if present}
