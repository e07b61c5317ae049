"""The codes of findings about EU stall data."""

from arrowprof.core.diagnostics import Code, declared_in

NO_SAMPLES = Code("no_samples", "warning", "The file has no reports or rows.")
DROPPED_DATA = Code(
    "dropped_data",
    "warning",
    "Samples were lost to a full buffer, so the sums are too low.",
    loses_data=True,
)
SUSPECT_GENERATION = Code(
    "suspect_generation",
    "warning",
    "The bits in use fit `--intel-gpu`, but suggest a generation with shorter reports.",
)
UNKNOWN_BITS = Code(
    "unknown_bits",
    "warning",
    "Bits that no generation uses are set. The file may be something else.",
)
KEPT_DECODING = Code(
    "kept_decoding",
    "warning",
    "The lake has the file under another `--intel-gpu` or `--intel-container`. Add `--replace`.",
    is_stored=False,
)
NO_KERNEL_PROPERTIES = Code(
    "no_kernel_properties",
    "warning",
    "None lie beside unitrace's raw file, so its samples are in no kernel.",
    loses_data=True,
)
NO_KERNEL_SIZES = Code(
    "no_kernel_sizes",
    "warning",
    "The kernel properties have no sizes, with the same result.",
    loses_data=True,
)
CUT_KERNEL_PROPERTIES = Code(
    "cut_kernel_properties",
    "warning",
    "They end inside a record, which was left out.",
    loses_data=True,
)
UNENDED_LINE = Code(
    "unended_line",
    "warning",
    "The last line has no line end, so its last number may be cut short.",
    loses_data=True,
)
EMPTY_SECTION = Code(
    "empty_section", "warning", "The CSV's last device or kernel has no rows.", loses_data=True
)
SKIPPED_TEXT = Code("skipped_text", "warning", "Text around the tables of stalls was skipped.")
UNKNOWN_COLUMNS = Code("unknown_columns", "warning", "Columns were skipped.")
MISSING_COUNTERS = Code(
    "missing_counters",
    "warning",
    "The header lacks some counters, which are then in no total.",
    loses_data=True,
)
SHORT_ROWS = Code(
    "short_rows",
    "warning",
    "The rows lack `OtherStall`, as unitrace's did on Xe2 until November 2025.",
    loses_data=True,
)

ALL = declared_in(globals())
