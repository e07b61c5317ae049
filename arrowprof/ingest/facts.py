"""What is known of a profile, whether it is a source already or has only just arrived.

The rules of identity and of runs are pure functions of these facts.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from arrowprof.core.labels import Label, conflicts
from arrowprof.ingest.unpacking import without_suffix

HEAD_DIGEST_BYTES = 512
"""Files that differ this early need not be compared to see if one continues the other."""
ANY_HEAD = ""
"""The `head_digest` of a source that may grow, and whose first bytes are too few or unknown."""


class Evidence(NamedTuple):
    """What its content tells of its run. `arrowprof.models.runs` explains each field."""

    began_ns: int | None = None
    ended_ns: int | None = None
    captures: frozenset[str] = frozenset()
    detail: int = 0
    launches: str | None = None
    counters: str | None = None
    totals: tuple[int, ...] = ()
    functions: frozenset[int] = frozenset()
    is_merge: bool = False
    repeated_totals: tuple[int, ...] = ()
    parts: frozenset[str] = frozenset()
    spans_process: bool = False
    excerpt_keys: frozenset[str] = frozenset()
    original_keys: frozenset[str] = frozenset()
    live_address: int | None = None


@dataclass(eq=False, slots=True)
class Facts:
    """Most fields are the columns of `sources` and `arrivals`."""

    path: str
    format: str
    digest: str
    size_bytes: int = 0
    labels: frozenset[Label] = frozenset()
    run_name: str | None = None
    collection: str | None = None
    slot: str | None = None
    modified_ns: int | None = None
    head_digest: str | None = None

    # Only for a file that is arriving.
    is_packed: bool = False
    appeared_ns: int | None = None
    prefixes: Mapping[int, str] = field(default_factory=dict)
    """The `body_digest` that it had at each size at which a source might be its start."""
    start_of: Collection[str] = ()
    """The digests of the sources whose files have been found to start with it."""

    # Once it has been converted.
    source_id: int = 0
    status: str = "complete"
    body_digest: str | None = None
    evidence: Evidence = Evidence()  # noqa: RUF009

    # Once it is in the lake.
    run_id: int = 0
    ingested_at: datetime | None = None
    earlier_digests: frozenset[str] = frozenset()
    """Those that its file had before it was finished."""
    copy_paths: Collection[str] = ()
    """Where else its content has been met."""
    original_ids: frozenset[int] = frozenset()
    """The sources that it repeats."""

    @property
    def plain_path(self) -> str:
        """Without any suffix of compression."""
        return without_suffix(self.path)

    @property
    def final_path(self) -> str:
        """Without its last suffix: where `a.csv.part` would be once it is finished."""
        return self.path.rpartition(".")[0]

    @property
    def name(self) -> str:
        return self.plain_path.rpartition("/")[2]

    def agrees_with(self, other: Facts) -> bool:
        """Whether their labels, and --run, allow them to be of one run."""
        names = {self.run_name, other.run_name} - {None}
        return len(names) < 2 and not conflicts(self.labels, other.labels)
