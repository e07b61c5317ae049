"""The tables that `derive --save` fills."""

from arrowprof.core.schema import BOOL, DELTA, F64, TEXT, U16, U32, Column, Table
from arrowprof.lake.catalog.definitions import Module
from arrowprof.models.counters import ARCH, DISPATCH_ID

METRIC = Column("metric", TEXT, "The metric's name.")
FORMULA_INDEX = Column(
    "formula_index", U32, "Tells apart the formulas of a metric on unlike devices.", encoding=DELTA
)
COORDINATES = [
    Column(name, U16, f"Coordinate in DIMENSION_{name.upper()}, if the result has that.")
    for name in ("xcc", "instance", "wgp", "shader_engine", "shader_array")
] + [Column("position", U16, "Place in hardware order, if the file gives no coordinates.")]
BASIS = Column(
    "basis",
    TEXT,
    "computed; total, if computed as the sum over instances; recorded, if it is the vendor's "
    "value; or approximate.",
)
DERIVED_VALUES = Table(
    "derived_values",
    "One row per value that `derive --save` kept. derived_metrics adds kernels and formulas.",
    (
        DISPATCH_ID,
        METRIC,
        Column("value", F64, "The metric's value."),
        *COORDINATES,
        Column("mixed_passes", BOOL, "Whether inputs are from different passes; NULL if unknown."),
        FORMULA_INDEX,
    ),
    is_annotation=True,
)
DERIVED_FORMULAS = Table(
    "derived_formulas",
    "One row per formula that made rows of derived_values.",
    (
        METRIC,
        FORMULA_INDEX,
        BASIS,
        ARCH,
        Column("formula", TEXT, "The metric as it was defined; NULL if it is only recorded."),
        Column("expanded", TEXT, "What was evaluated, in recorded counters and constants."),
        Column("constants", TEXT, "The constants in that, as a JSON object."),
        Column("origin", TEXT, "Where the definition came from."),
    ),
    key=("metric", "formula_index"),
    is_annotation=True,
)

STORED = (DERIVED_VALUES, DERIVED_FORMULAS)
MODULE = Module("metrics", needs=("counters",), tables=STORED, sql=("analysis/metrics",))
