"""The codes of findings about LLVM profiles."""

from arrowprof.core.diagnostics import Code, declared_in

NO_VALUE_DATA = Code(
    "no_value_data",
    "warning",
    "Functions have value sites and the file has no values, as continuous mode leaves it.",
    loses_data=True,
)
ALIASED_RECORDS = Code(
    "aliased_records",
    "info",
    "Records share counters, as weak functions do. They count once, unless `--dedup none`.",
)
REPEATED_SEGMENT = Code(
    "repeated_segment",
    "warning",
    "A module wrote to the file more than once, and all writes are added up.",
)
MEMPROF_SKIPPED = Code(
    "memprof_skipped", "warning", "The memory profile in a `.profdata` is not read."
)
UNENDED_LINE = Code(
    "unended_line",
    "warning",
    "A `.proftext` ends in a number with no line end, which may be cut short.",
    loses_data=True,
)
BOUNDS_UNKNOWN = Code(
    "bounds_unknown", "warning", "The drain log beside a GPU profile gives no bounds for it."
)
SAME_BOUNDS = Code(
    "same_bounds",
    "warning",
    "A [GPU drain](formats/llvm.md#counting-gpu-drains-once) has the bounds of a later one. "
    "Info if it is not counted.",
)
SAME_DRAIN = Code(
    "same_drain",
    "warning",
    "A GPU drain repeats the file before, by name and content, and no log confirms that. It is "
    "not counted, and an export needs `--dedup`. Info under `--dedup drains`.",
)
OVERLAPPING_BOUNDS = Code(
    "overlapping_bounds",
    "warning",
    "Another drain has the same bounds and other functions. Both are counted.",
)
COUNTERS_MISMATCH = Code(
    "counters_mismatch",
    "warning",
    "A record has another number of counters than the first of its name and hash. A merge "
    "leaves it out. `llvm_mismatches` lists this and the next four.",
)
MARK_MISMATCH = Code(
    "mark_mismatch",
    "warning",
    "A record is marked hot or warm where the first has counts, or the reverse. A merge leaves "
    "it out.",
)
BITMAP_MISMATCH = Code(
    "bitmap_mismatch",
    "warning",
    "A record's bitmap has another size. A merge adds only its counters.",
)
VALUE_SITES_MISMATCH = Code(
    "value_sites_mismatch",
    "warning",
    "A record has another number of value sites. A merge leaves those out.",
)
HASH_MISMATCH = Code(
    "hash_mismatch",
    "info",
    "A record has another hash than the first of its name. A merge keeps both functions.",
)
WRONG_BINARY = Code(
    "wrong_binary",
    "failure",
    "A binary that was named has no coverage mapping, or its functions are not the profiles'.",
    is_stored=False,
)

ALL = declared_in(globals())
