"""What a framework's operators cost: the GPU work that each launched, or its time on the host."""

from dataclasses import replace

from arrowprof.core.schema import BOOL, I64, TEXT, U64, Column, Derived, Model, Table
from arrowprof.lake.catalog.definitions import Module
from arrowprof.models.costs import HOTSPOTS
from arrowprof.models.spans import LAUNCH_RECORDS, SPAN_RECORDS

# A format with operators feeds these with the views that it gives the span model. That model needs
# the whole lake for some formats, so a derived table cannot read it.
OPERATOR_SPANS = replace(SPAN_RECORDS, name="_operator_spans")
OPERATOR_LAUNCHES = replace(LAUNCH_RECORDS, name="_operator_launches")
OPERATOR_SOURCES = Model(
    "_operator_sources",
    "One row per source that has operators, along with their calls and work.",
    (
        Column("spans", U64, "More than its greatest span_index."),
        Column("has_work", BOOL, "Whether it has any kernel or copy."),
    ),
    counts_once=False,
)
OPERATOR_COSTS = Table(
    "operator_costs",
    "Parts of each operator's cost, so that hotspots need not sort the spans of every run.",
    (
        Column("symbol", TEXT, "The operator."),
        Column("metric", TEXT, "operator_device_time or operator_host_time."),
        Column("value", I64, "A part of its cost, which may be negative.", "ns"),
    ),
    is_storage=True,
)

MODULE = Module(
    "operators",
    needs=("spans",),
    derived=(
        Derived(
            OPERATOR_COSTS,
            "FROM _operator_costs({first}, {last})",
            sizes="SELECT source_id, spans FROM _operator_sources",
        ),
    ),
    models=(OPERATOR_SOURCES, OPERATOR_SPANS, OPERATOR_LAUNCHES),
    sql=("models/operators",),
    feeds={HOTSPOTS: "_operator_hotspots"},
)
