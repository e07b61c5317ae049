"""Runs, and what a source's content tells of the run that it is from."""

from arrowprof.core.schema import (
    BOOL,
    I64,
    TEXT,
    TIME,
    U8,
    U64,
    Column,
    Derived,
    Model,
    Table,
    list_of,
)
from arrowprof.lake.catalog.definitions import Module

EVIDENCE = Table(
    "evidence",
    "One row per source whose content tells something of its run. What it does not tell is NULL.",
    (
        Column("recorded_at", TIME, "The calendar time that the recording holds, in UTC."),
        Column("began_ns", I64, "Its first timestamp, on its host's own clock.", "ns"),
        Column("ended_ns", I64, "Its last timestamp.", "ns"),
        Column(
            "spans_process",
            BOOL,
            "Whether those two enclose all that its process did with the GPU, as in a trace of "
            "the runtime's calls.",
        ),
        Column(
            "captures",
            list_of(TEXT),
            "For each process in it, a digest of what ran and of exactly when. It is the same in "
            "every file format that can hold that capture, and in no other capture.",
        ),
        Column(
            "parts",
            list_of(TEXT),
            "A digest for each kind of record in it. A file that has all of another's, as a "
            "database has those of a CSV, holds all that the other does.",
        ),
        Column(
            "excerpt_keys",
            list_of(TEXT),
            "For a file with too little to identify its capture: digests of what it begins with.",
        ),
        Column(
            "original_keys",
            list_of(TEXT),
            "For a file that excerpts are made of: any such excerpt has one of these as a key.",
        ),
        Column("detail", U8, "Of the files of one capture, the one with the most is counted."),
        Column("launches", TEXT, "A digest of what ran, without the times: equal in every pass."),
        Column("counters", TEXT, "A digest of which counters it has: unequal in every pass."),
        Column(
            "totals",
            list_of(U64),
            "For a profile of counts, their sums in a fixed number of classes. Merging profiles "
            "adds these up.",
        ),
        Column("repeated_totals", list_of(U64), "The part of those that a merge may leave out."),
        Column(
            "functions",
            list_of(U64),
            "With totals: a few hashes of its functions, so that profiles of one program "
            "have some in common.",
        ),
        Column("is_merge", BOOL, "With totals: whether a tool made it, perhaps of other sources."),
        Column(
            "live_address",
            U64,
            "With totals that a process may still be counting in: a random address of its own.",
        ),
    ),
    is_storage=True,
)
FORMAT_EVIDENCE = Model("_evidence", EVIDENCE.meaning, EVIDENCE.fields, counts_once=False)
PROPERTIES = Model(
    "_source_properties",
    "One row per source and property of its content, which --select takes as it does a label.",
    (Column("key", TEXT, "Name of the property."), Column("value", TEXT, "Its value.")),
    counts_once=False,
)

MODULE = Module(
    "runs",
    needs=("core",),
    models=(FORMAT_EVIDENCE, PROPERTIES),
    derived=(Derived(EVIDENCE, "FROM _evidence"),),
    sql=("models/runs", "models/selection"),
)
