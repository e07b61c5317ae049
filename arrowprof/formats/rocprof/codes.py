"""The codes of findings about AMD's files."""

from arrowprof.core.diagnostics import Code, declared_in

NO_DISPATCHES = Code("no_dispatches", "warning", "The CSV has a header and no rows.")
UNMATCHED_DISPATCHES = Code(
    "unmatched_dispatches",
    "warning",
    "Some dispatches are not in every pass with the same kernel, grid and agent.",
)
REUSED_DISPATCH_IDS = Code(
    "reused_dispatch_ids",
    "warning",
    "One process uses an id again for another agent, kernel or grid: that is another dispatch.",
)
SHORTER_TRACE = Code(
    "shorter_trace",
    "warning",
    "A trace lacks calls that the statistics file beside it counts. Totals have them from there.",
    loses_data=True,
)
STATISTICS_DIFFER = Code(
    "statistics_differ",
    "warning",
    "A statistics file contradicts the trace or counters of its run, and figures leave it out.",
)
UNKNOWN_AGENT = Code(
    "unknown_agent", "warning", "Dispatches name a GPU that the agent or system file lacks."
)
ORPHAN_VALUES = Code(
    "orphan_values",
    "warning",
    "Values in a rocpd database are of no known dispatch or counter, and were not kept.",
    loses_data=True,
)
RUINED_TIMESTAMPS = Code(
    "ruined_timestamps",
    "warning",
    "Timestamps were rounded, as by a spreadsheet, and are NULL.",
    loses_data=True,
)
ROUNDED_VALUES = Code("rounded_values", "warning", "Counter values may have been rounded likewise.")
NOT_FINITE = Code("not_finite", "warning", "A counter is NaN or infinite.")
EMPTY_VALUES = Code("empty_values", "warning", "Cells with no value were left out.")
TEXT_COLUMN = Code(
    "text_column", "warning", "A column holds text, so it is no counter and was left out."
)
UNKNOWN_COLUMNS = Code("unknown_columns", "info", "Columns were not kept.")
OTHER_RECORDS = Code(
    "other_records",
    "info",
    "A JSON file or a database has records of other kinds, which were not kept.",
)
NO_DISPATCH_IDS = Code("no_dispatch_ids", "info", "The file has none, so they count from 1.")
NO_AGENT_FILE = Code(
    "no_agent_file",
    "info",
    "No agent or system file lies beside the CSV, so `derive` needs `--arch` and `--constant`.",
)
UNREADABLE_ROOFS = Code(
    "unreadable_roofs", "warning", "A workload's `roofline.csv` is damaged, and was left out."
)

ALL = declared_in(globals())
