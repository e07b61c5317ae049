"""Samples and branches, placed in their files, so that later queries need not replay mappings."""

from arrowprof.binaries.tables import FILE_ID, FILE_OFFSET
from arrowprof.core.schema import BOOL, DELTA, TEXT, U64, Column, Derived, Table, list_of
from arrowprof.formats.perf.tables import (
    BRANCH_STACKS,
    COUNTER_PERIODS,
    EVENT_INDEX,
    PID,
    PROCESS_RECORDS,
    SAMPLE_INDEX,
    SAMPLES,
    TID,
)

STACK_ID = Column("stack_id", U64, "The record_index of the first sample with this call stack.")

THREAD_NAMES = Table(
    "perf_thread_names",
    "One row per naming of a thread: by a COMM, or by a FORK, which passes on the parent's name.",
    (
        TID,
        Column("moment", U64, "When or, if not all records have times, the record_index."),
        Column("comm", TEXT, "The name."),
    ),
    is_storage=True,
)
SAMPLE_STACKS = Table(
    "perf_sample_stacks",
    "One row per sample and event that it counts for, with its call stack.",
    (
        SAMPLE_INDEX,
        EVENT_INDEX,
        Column("metric", TEXT, "The event's name, as a whole recording would have it."),
        Column("period", U64, "The events that the sample stands for."),
        Column("unit", TEXT, "What a period counts: ns for a clock, otherwise events."),
        Column("time_ns", U64, "When.", "ns", encoding=DELTA),
        PID,
        TID,
        Column("thread", TEXT, "The thread's name at the time."),
        Column("process", TEXT, "The name of its process's main thread."),
        STACK_ID,
        Column("space", U64, "Its address space; see spaces.sql.", encoding=DELTA),
        Column("step", U64, "The last change to that space.", encoding=DELTA),
        Column("code_time_ns", U64, "time_ns if it has a jit dump; else 0.", encoding=DELTA),
    ),
    is_storage=True,
)
ADDRESS_TALLIES = Table(
    "perf_address_tallies",
    "The places in call stacks, with the samples that fell on each. A place may have several rows. "
    "One with no event_index is that of a call. The lists have an item per address that it had.",
    (
        EVENT_INDEX,
        Column("location_id", U64, "The place; see perf_stack_locations.", encoding=DELTA),
        FILE_ID,
        FILE_OFFSET,
        Column("time_ns", U64, "When, if other code may have been there at another time.", "ns"),
        Column("samples", U64, "Samples whose ip was there."),
        Column("period", U64, "The sum of their periods, up to 2^64-1."),
        Column("addresses", list_of(U64), "Where it was in a process."),
        Column("steps", list_of(U64), "The step of the samples that had it there."),
        Column("code_times_ns", list_of(U64), "Their code_time_ns."),
    ),
    is_storage=True,
)
STACK_LOCATIONS = Table(
    "perf_stack_locations",
    "One row per call stack.",
    (
        STACK_ID,
        Column("location_ids", list_of(U64), "The leaf, and then each call; see the tallies."),
        Column("leaf_id", U64, "The first of them."),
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
DERIVED = (
    COUNTER_PERIODS,
    Derived(THREAD_NAMES, "FROM _perf_thread_names", requires=PROCESS_RECORDS),
    Derived(
        SAMPLE_STACKS,
        "FROM _perf_stack_each_sample({first}, {last})",
        _SIZES,
        SAMPLES,
        joins_as_written=True,
    ),
    Derived(ADDRESS_TALLIES, "FROM _perf_tally_addresses({first}, {last})", _SIZES, SAMPLES),
    Derived(STACK_LOCATIONS, "FROM _perf_locate_stacks({first}, {last})", _SIZES, SAMPLES),
    Derived(BRANCH_TALLIES, "FROM _perf_tally_branches({first}, {last})", _SIZES, BRANCH_STACKS),
)
