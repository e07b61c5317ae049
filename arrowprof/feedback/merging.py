"""Adding up the sample profiles that were ingested."""

from __future__ import annotations

import logging

from arrowprof.core.errors import QueryError
from arrowprof.core.text import counted
from arrowprof.feedback.choice import require_complete
from arrowprof.feedback.sample_profile import Kind, SampleProfile
from arrowprof.lake.connection import Connection
from arrowprof.models.feedback import PROFILES, SAMPLED_CODE

log = logging.getLogger(__name__)

_MUST_AGREE = {
    "is_probe_based": "pseudo-probes",
    "is_context_sensitive": "whole calling contexts",
    "has_md5_names": "hashes for names",
    "is_flow_sensitive": "flow-sensitive discriminators",
}


def default_inputs(connection: Connection, names_recordings: bool) -> str:
    """A sample profile beside recordings may well be made of them, so they are not added up."""
    formats = [format.name for format in connection.definitions.models[SAMPLED_CODE]]
    [(has_recordings, profiles)] = connection.fetch(
        """SELECT EXISTS (FROM sources WHERE format IN $formats),
                  (SELECT count(*) FROM _fdo_profiles)""",
        formats=formats,
    )
    if profiles and not (has_recordings or names_recordings):
        return "profiles"
    if profiles:
        log.warning(
            "%s left out, which may be made of these recordings; see --inputs",
            counted(profiles, "sample profile"),
        )
    return "recordings"


def merge(
    connection: Connection, allow_incomplete: bool, recorded: tuple[Kind, str] | None = None
) -> SampleProfile:
    """`recorded` is one more profile: its kind, and the query for its nodes."""
    require_complete(connection, PROFILES, allow_incomplete)
    rows = connection.fetch(
        f"""SELECT {", ".join(Kind._fields)}, min(path), count(*)
            FROM _fdo_profiles JOIN sources USING (source_id) GROUP BY ALL ORDER BY ALL"""
    )
    examples = {Kind(*kind): path for *kind, path, _ in rows}
    nodes = "FROM _fdo_ingested_nodes()"
    if recorded:
        examples[recorded[0]] = "the recorded binary"
        nodes += f" UNION ALL FROM ({recorded[1]})"
    profile = SampleProfile(kind=_common_kind(examples))
    profile.add_rows(
        connection.fetch(f"WITH added AS NOT MATERIALIZED ({nodes}) FROM _fdo_merge('added')")
    )
    if not profile.functions:
        raise QueryError("the profile would be empty: there is no sample profile with a function")
    listed = "SELECT DISTINCT unnest(names) FROM (SELECT DISTINCT names FROM _fdo_listed_symbols)"
    profile.listed_symbols = sorted(name for (name,) in connection.fetch(listed))
    log.info(
        "Merged %s. The result has %s.",
        counted(sum(row[-1] for row in rows) + bool(recorded), "sample profile"),
        counted(len(profile.functions), "function"),
    )
    return profile


def _common_kind(examples: dict[Kind, str]) -> Kind:
    for field, feature in _MUST_AGREE.items():
        having = {getattr(kind, field): example for kind, example in examples.items()}
        if True in having and False in having:
            raise QueryError(
                f"{having[True]} has {feature} and {having[False]} does not, so they do not "
                "add up. Keep to one kind with --select."
            )
    return Kind(*map(any, zip(*examples, strict=True)))
