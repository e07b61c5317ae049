"""What an ingest works out once, so that later queries need not."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from arrowprof.core.schema import BOOL, I64, TEXT, U32, U64, Column, Derived, Index, Table, list_of
from arrowprof.formats.iree import fields as f
from arrowprof.formats.iree.events import COUNTER_SAMPLES
from arrowprof.formats.iree.layout import RECORD_INDEX
from arrowprof.formats.iree.metadata import COUNTERS
from arrowprof.models.counters import kernel_times_table

if TYPE_CHECKING:
    import pyarrow as pa

LOGICAL_DEVICE = Column(
    "logical_device",
    U32,
    "Whose ids these are, in a file whose devices number things alike. Otherwise 0.",
)
RECORD_DEVICES = Table(
    "iree_record_devices",
    "One row per chunk and device ordinal in it, for the files whose devices number things alike.",
    (
        RECORD_INDEX,
        f.DEVICE.named("recorded_ordinal", "The ordinal in the records; NULL if they have none."),
        f.DEVICE.named("ordinal", "One that no other GPU in the file has; NULL if not known."),
        LOGICAL_DEVICE,
        Column("is_known", BOOL, "False for the logical device that stands for any of the others."),
    ),
    is_storage=True,
)


_NOT_SUMMARIZED = ("flags", f.START_TICK.name, f.END_TICK.name, f.COMMAND.name, "values")
COUNTER_SUMS = Table(
    "iree_counter_sums",
    "One row per counter sample, with what groups it, and its values added up by counter.",
    (
        *(column for column in COUNTER_SAMPLES.table.fields if column.name not in _NOT_SUMMARIZED),
        Column("sums", list_of(U64), "Item k is for the k-th counter record with its set's id."),
        Column("carries", list_of(U64), "The bits of each above 64; NULL if there are none."),
    ),
    is_storage=True,
)
UNSUMMED_SOURCES = Table(
    "iree_unsummed_sources",
    "One row per source whose events were not added up as it went in; see sums.sql.",
    (),
    is_storage=True,
)
FUNCTION_COSTS = Table(
    "iree_function_costs",
    "The rows of hotspots, for the other sources.",
    (
        Column("symbol", TEXT, "The function."),
        Column("metric", TEXT, "What was measured."),
        Column("unit", TEXT, "What the value counts."),
        Column("value_high", I64, "The cost, without its lowest 64 bits."),
        Column("value_low", U64, "Those bits."),
    ),
    is_storage=True,
)
_SUMMED = "FROM _iree_event_counts WHERE _iree_is_summed(events)"


def _sum_counters(samples: pa.Table, counters: pa.Table) -> Iterable[pa.Table]:
    from arrowprof.formats.iree.counter_sums import sum_counters

    return sum_counters(samples, counters, COUNTER_SUMS.arrow)


INDEXES = (Index(COUNTER_SUMS, COUNTER_SAMPLES.table, COUNTERS.table, _sum_counters, version=1),)
DERIVED = (
    Derived(
        RECORD_DEVICES,
        "FROM _iree_record_devices",
        sizes="SELECT source_id, 0 FROM _iree_possibly_shared_files",
    ),
    Derived(UNSUMMED_SOURCES, "FROM _iree_event_counts WHERE NOT _iree_is_summed(events)"),
    Derived(FUNCTION_COSTS, "FROM _iree_function_costs", _SUMMED),
    Derived(kernel_times_table("iree"), "FROM _kernel_times('_iree_model_dispatches')", _SUMMED),
)
