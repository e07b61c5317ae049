"""A sample profile of recordings, of the kind that their binary calls for."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence

from arrowprof.core.errors import QueryError, UsageError
from arrowprof.core.quoting import literal
from arrowprof.core.text import counted
from arrowprof.feedback import merging
from arrowprof.feedback.choice import Choice, choose, sorted_list
from arrowprof.feedback.sample_profile import Kind, SampleProfile
from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

GCOV_VERSION_2_COMPILERS = range(12, 16)
_GCC_RELEASE = re.compile(rb"GCC: \([^\0]*\) (\d{1,4})\.")


def make_profile(
    connection: Connection,
    binary: Sequence[str],
    event: str | None,
    discriminators: str,
    call_counts: str,
    allow_incomplete: bool,
    inputs: str | None = None,
) -> SampleProfile:
    """For LLVM."""
    inputs = inputs or merging.default_inputs(connection, names_recordings=bool(binary or event))
    if inputs == "profiles":
        if binary or event:
            raise UsageError("--binary and --event choose among recordings, not sample profiles")
        return merging.merge(connection, allow_incomplete)
    choice = choose(connection, binary, event, allow_incomplete)
    kind = _kind(choice)
    if kind.is_probe_based:
        from arrowprof.feedback.probes import probe_nodes

        nodes = probe_nodes(connection, choice)
    else:
        mode = "flow_sensitive" if kind.is_flow_sensitive else discriminators
        nodes = _line_nodes(connection, choice, mode, call_counts, allow_incomplete)
    # Made in either case, so that recordings that give nothing are refused.
    profile = _profile(connection, choice, kind, nodes)
    return (
        merging.merge(connection, allow_incomplete, (kind, nodes)) if inputs == "all" else profile
    )


def make_gcc_profile(
    connection: Connection,
    binary: Sequence[str],
    event: str | None,
    gcov_version: int | None,
    allow_incomplete: bool,
) -> tuple[SampleProfile, int]:
    """With the version of the file format to write it in."""
    choice = choose(connection, binary, event, allow_incomplete)
    if (kind := _kind(choice)).is_probe_based or kind.is_flow_sensitive:
        marks = "pseudo-probes" if kind.is_probe_based else "flow-sensitive discriminators"
        raise QueryError(
            f"{choice.names} has LLVM's {marks}, which GCC does not know; use sample-extbinary"
        )
    version = gcov_version or _gcov_version(choice)
    nodes = _line_nodes(connection, choice, "gcc", "sum", allow_incomplete)
    return _profile(connection, choice, kind, nodes), version


def _kind(choice: Choice) -> Kind:
    has_probes = {
        # A binary that an earlier release read may have them too.
        any(elf.has(".pseudo_probe_desc") for elf in choice.files_of(binary).files)
        if binary.has_pseudo_probes is None
        else binary.has_pseudo_probes
        for binary in choice.binaries
    }
    is_flow_sensitive = {bool(binary.is_flow_sensitive) for binary in choice.binaries}
    if len(has_probes) > 1 or len(is_flow_sensitive) > 1:
        marks = "pseudo-probes" if len(has_probes) > 1 else "flow-sensitive discriminators"
        raise QueryError(f"only some of the binaries have {marks}")
    return Kind(is_probe_based=has_probes.pop(), is_flow_sensitive=is_flow_sensitive.pop())


def _gcov_version(choice: Choice) -> int:
    """That of the newest GCC in the binaries, whose start files may be from an older one."""
    files = (elf for binary in choice.binaries for elf in choice.files_of(binary).files)
    releases = (int(own) for elf in files for own in _GCC_RELEASE.findall(elf.section(".comment")))
    release = max(releases, default=GCOV_VERSION_2_COMPILERS.start)
    if release >= GCOV_VERSION_2_COMPILERS.stop:
        raise QueryError(
            f"{choice.names} is from GCC {release}, whose profile format is not written. "
            "For an earlier GCC, choose one with --gcov-version."
        )
    return 2 if release in GCOV_VERSION_2_COMPILERS else 1


def _line_nodes(
    connection: Connection, choice: Choice, mode: str, call_counts: str, allow_incomplete: bool
) -> str:
    """The query for a profile by lines."""
    unread = connection.fetch(
        "SELECT DISTINCT message FROM _perf_unread_dwarf WHERE binary_id IN $ids",
        ids=[binary.binary_id for binary in choice.binaries],
    )
    lacking = [binary.name for binary in choice.binaries if not binary.debug_path]
    problems = sorted_list(
        [message for (message,) in unread]
        or (f"{name} has no DWARF: give its debug file, or build with -g" for name in lacking)
    )
    if len(lacking) == len(choice.binaries):
        raise QueryError(f"the profile would be empty: {problems}")
    if problems and not allow_incomplete:
        raise QueryError(f"{problems}. To do without those lines, export with --allow-incomplete.")
    if problems:
        log.warning("%s", problems)
    options = f"{choice.use_branches}, {literal(mode)}, {literal(call_counts)}"
    return f"FROM _fdo_line_profile('{choice.table}', {options})"


def _profile(connection: Connection, choice: Choice, kind: Kind, nodes: str) -> SampleProfile:
    profile = SampleProfile(kind=kind)
    profile.add_rows(connection.fetch(nodes))
    if not profile.functions and kind.is_probe_based:
        raise QueryError(f"the profile would be empty: {choice.summary}, and none has probes")
    if not profile.functions:
        raise QueryError(
            f"the profile would be empty: {choice.summary}, and no function with DWARF has a "
            "total above 10. Record for longer, or check that it was built with -g or with "
            "-gline-tables-only -fdebug-info-for-profiling."
        )
    choice.report(counted(len(profile.functions), "function"))
    return profile
