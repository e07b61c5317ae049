"""What an ingest works out once, so that later queries need not."""

from arrowprof.core.schema import BOOL, F64, I64, U32, U64, Column, Derived, Table
from arrowprof.formats.iree import fields as f
from arrowprof.formats.iree.events import COUNTER_SAMPLES, SCOPE
from arrowprof.formats.iree.layout import RECORD_INDEX, ROW_INDEX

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


def _words(name: str, meaning: str) -> tuple[Column, Column]:
    low = Column(f"{name}_low", U64, f"{meaning}: its low 64 bits.")
    return low, low.named(f"{name}_high", f"{meaning}: the bits above those.")


COUNTER_SUMS = Table(
    "iree_counter_sums",
    "One row per counter and group of samples. iree_counter_groups adds the names.",
    (
        LOGICAL_DEVICE,
        f.DEVICE,
        f.QUEUE,
        f.STREAM,
        SCOPE,
        f.COUNTER_SET,
        f.COMMAND_BUFFER,
        f.EXECUTABLE,
        f.FUNCTION,
        ROW_INDEX.named("counter_row", "The counter's row_index."),
        ROW_INDEX.named("first_row", "The first sample's row_index."),
        Column("samples", I64, "Samples in the group."),
        f.SAMPLE.named("first_sample_id", "Id of the first sample that has one."),
        f.SAMPLE.named("last_sample_id", "Id of the last sample."),
        Column("stddev", F64, "The sample standard deviation of the counter's value."),
        *_words("min", "The least value"),
        *_words("max", "The greatest"),
        *_words("sum", "The exact sum"),
    ),
    is_storage=True,
)

DERIVED = (
    Derived(
        RECORD_DEVICES,
        "FROM _iree_record_devices",
        sizes="SELECT source_id, 0 FROM _iree_possibly_shared_files",
    ),
    Derived(
        COUNTER_SUMS,
        "FROM _iree_sum_counter_slice({first}, {last})",
        sizes="SELECT source_id, count(*) FROM iree_counter_samples GROUP BY source_id",
        requires=COUNTER_SAMPLES.table,
    ),
)
