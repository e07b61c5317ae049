"""Samples and branches, added up by place, so that later queries need not read each one."""

from arrowprof.binaries.tables import FILE_ID, FILE_OFFSET
from arrowprof.core.schema import BOOL, U64, Column, Derived, Table
from arrowprof.formats.perf.tables import BRANCH_STACKS, EVENT_INDEX, SAMPLES

ADDRESS_TALLIES = Table(
    "perf_address_tallies",
    "Samples and call-chain entries, added up by where they fell. A place may have several rows.",
    (
        EVENT_INDEX,
        FILE_ID,
        FILE_OFFSET,
        Column("samples", U64, "Samples whose ip was there."),
        Column("period", U64, "The sum of their periods, up to 2^64-1."),
        Column("callchain_entries", U64, "Call-chain entries that were there."),
    ),
    is_storage=True,
)
BRANCH_TALLIES = Table(
    "perf_branch_tallies",
    "Branch entries, less padding and wrong paths, added up by where they fell. "
    "A branch may have several rows.",
    (
        EVENT_INDEX,
        FILE_ID.named("from_file_id"),
        FILE_OFFSET.named("from_offset", "Where in it the branch is."),
        FILE_ID.named("to_file_id"),
        FILE_OFFSET.named("to_offset", "Where in it the target is."),
        FILE_OFFSET.named(
            "next_from_offset",
            "Where the next branch is, in whichever file: 0 if in none, NULL if this is newest.",
        ),
        Column("is_repeat", BOOL, "Whether the entries came second, and were like the first."),
        Column("count", U64, "How many entries."),
        Column("mispredicted", U64, "How many of them were mispredicted."),
    ),
    is_storage=True,
)

_SIZES = "SELECT source_id, records FROM perf_recordings WHERE samples > 0"
TALLIES = (
    Derived(ADDRESS_TALLIES, "FROM _perf_tally_addresses({first}, {last})", _SIZES, SAMPLES),
    Derived(BRANCH_TALLIES, "FROM _perf_tally_branches({first}, {last})", _SIZES, BRANCH_STACKS),
)
