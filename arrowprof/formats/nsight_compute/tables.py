"""The tables of Nsight Compute's reports and CSV pages."""

from arrowprof.core.schema import DELTA, F64, TEXT, U32, U64, Column, Table, list_of

MOST_METRICS = 50_000
"""The limit for a launch, and for a CSV as a whole. `--set full` has about 2,000."""

LAUNCH_INDEX = Column("launch_index", U32, "Numbers the launches of a source.", encoding=DELTA)

LAUNCHES = Table(
    "nsight_compute_launches",
    "One row per launch that was profiled, or per range, command list or graph that was as one.",
    (
        LAUNCH_INDEX,
        Column("id", U32, "A CSV's ID, which may repeat; in a report, launch_index."),
        Column("process_id", U32, "The process."),
        Column("process_name", TEXT, "Its program."),
        Column("kernel_name", TEXT, "The kernel, demangled; or else range, cmdlist or graph."),
        Column("function_name", TEXT, "In a report, the function alone."),
        Column("mangled_name", TEXT, "In a report, its symbol."),
        Column("context", U32, "The CUDA context."),
        Column("stream", U32, "The CUDA stream."),
        Column("block_size", list_of(U32), "A block's threads along x, y and z."),
        Column("grid_size", list_of(U32), "Blocks along x, y and z."),
        Column("device", U32, "In a CSV, the GPU. A report has it among the metrics."),
        Column("cc", TEXT, "In a CSV, its compute capability, such as 8.6."),
    ),
    key=("launch_index",),
)
METRICS = Table(
    "nsight_compute_metrics",
    "One row per launch and metric.",
    (
        LAUNCH_INDEX,
        Column("name", TEXT, "NVIDIA's name, such as gpu__time_duration.sum."),
        Column("value", F64, "A number, in base units: ns, bytes, Hz, or those per second."),
        Column("integer_value", U64, "The same exactly, if a report has it as an integer."),
        Column("string_value", TEXT, "Its value, if that is text."),
        Column("instance_ids", list_of(TEXT), "In a report, each instance's address or name."),
        Column("instance_values", list_of(F64), "The value of each, which need not add up."),
        Column("instance_strings", list_of(TEXT), "Those values, if they are text."),
    ),
    key=("launch_index", "name"),
)
REPORTS = Table(
    "nsight_compute_reports",
    "One row per source that is a report.",
    (
        Column("creation_time", U64, "When it was begun, in Unix time.", "s"),
        Column("executable_path", TEXT, "The program that was launched."),
        Column("arguments", TEXT, "Its arguments; NULL without --keep-arguments."),
    ),
)

TABLES = (LAUNCHES, METRICS, REPORTS)
