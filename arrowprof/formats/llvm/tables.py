"""LLVM's stored tables. They are compact; sql/formats/llvm/rows.sql gives the plain rows back."""

from arrowprof.core.schema import (
    BOOL,
    BYTES,
    DELTA,
    TEXT,
    U8,
    U16,
    U32,
    U64,
    Column,
    Table,
    list_of,
)

LAYOUT_ID = Column(
    "layout_id",
    U64,
    "Names a set of functions, which all runs of a binary share.",
    encoding="DICTIONARY",
)
SEGMENT = Column(
    "segment", U32, "The segment's place in its file, from 0.", encoding="DICTIONARY", required=True
)
RECORD = Column(
    "record", U32, "The function's place in its segment, from 0.", encoding=DELTA, required=True
)
COUNTER = Column("counter", U32, "The counter's place in its function, from 0.", required=True)
NAME_REF = Column("name_ref", U64, "The first 8 bytes of the name's MD5.", encoding="PLAIN")

NO_ALIAS = 2**32 - 1

SITE_COLUMNS = ("num_indirect_call_sites", "num_memop_size_sites", "num_vtable_sites")
"""By value kind."""

RAW_HEADER_FIELDS = (
    Column("num_counters", U64, "Raw only: elements in the counters section, used or not."),
    Column("num_bitmap_bytes", U64, "Raw 9+: size of the bitmap section.", "bytes"),
    Column("num_uniform_counters", U64, "Raw 11+: elements in the uniform counters section."),
    Column("num_vtables", U64, "Raw 10+: vtables with an address range."),
    Column("names_size", U64, "Raw only: size of the names section.", "bytes"),
    Column("counters_delta", U64, "Raw only: the counters' address; from 8 on, less the records'."),
    Column("bitmap_delta", U64, "Raw 9+: address of the bitmap less that of the records."),
    Column("names_delta", U64, "Raw only: address of the names."),
)
SEGMENTS = Table(
    "llvm_segments",
    "One row per segment: what one module wrote at one time. A merged file is one segment.",
    (
        SEGMENT,
        Column("byte_offset", U64, "Where in the file the segment starts.", "bytes"),
        LAYOUT_ID,
        Column("encoding", TEXT, "raw, indexed or text."),
        Column("version", U32, "Version of the encoding; NULL for text."),
        Column("flags", U64, "The variant flags: the high bits of the version word."),
        Column("num_functions", U32, "Function records in the segment."),
        Column("binary_ids", list_of(TEXT), "Build ids, in hexadecimal."),
        Column("traces_seen", U64, "Merged files: temporal traces met, of which some were kept."),
        Column("pointer_bits", U8, "Raw only: 32 or 64."),
        Column("is_big_endian", BOOL, "Raw only: the byte order."),
        Column("name_chunks", U32, "Raw only: chunks of names, one per translation unit."),
        *RAW_HEADER_FIELDS,
        Column("is_device", BOOL, "Whether it was drained from a GPU."),
        Column("device_arch", TEXT, "The GPU's architecture, from the file's name."),
        Column("drain_number", U32, "The N of a device file named ARCH.N.* or ARCH.hsaN.*."),
        Column("is_sweep", BOOL, "Whether the HSA sweep wrote this device file."),
        Column("drain_digest", U64, "Hash of a device segment, less the host addresses in it."),
    ),
    key=(SEGMENT.name,),
)
LAYOUT_FUNCTIONS = Table(
    "llvm_layout_functions",
    "One row per function record of a layout.",
    (
        RECORD,
        NAME_REF,
        Column("func_hash", U64, "Hash of the function's control flow.", encoding="PLAIN"),
        Column("num_counters", U32, "Its counters, without any timestamp."),
        Column("num_bitmap_bytes", U32, "Size of its MC/DC bitmap.", "bytes"),
        Column(SITE_COLUMNS[0], U32, "Its indirect call sites."),
        Column(SITE_COLUMNS[1], U32, "Its memory operations of varying size."),
        Column(SITE_COLUMNS[2], U32, "Its vtable loads."),
        Column("wave_size", U16, "Lanes in a wave; NULL if not recorded.", absent=0),
        Column("alias_of", U32, "An earlier record whose counters it shares.", absent=NO_ALIAS),
        Column("mark", U64, "Counter 0 if it marks as hot (2^64-1) or warm (2^64-2).", absent=0),
    ),
    key=(RECORD.name,),
    owner=LAYOUT_ID,
    is_storage=True,
)
LAYOUT_NAMES = Table(
    "llvm_layout_names",
    "One row per distinct name in a layout: of a function, a vtable or a call target.",
    (
        NAME_REF,
        Column("name", TEXT, "As the compiler has it; a local one has its file.", encoding="PLAIN"),
        Column("demangled", TEXT, "The name, for people to read.", encoding="PLAIN"),
        Column("raw_name", BYTES, "The name if it is not UTF-8; otherwise NULL."),
        Column("is_vtable", BOOL, "Whether it names a vtable."),
    ),
    key=(NAME_REF.name,),
    owner=LAYOUT_ID,
    is_storage=True,
)
NONZERO_COUNTERS = Table(
    "llvm_nonzero_counters",
    "One row per counter that is not 0. llvm_counters has them all.",
    (
        SEGMENT,
        RECORD,
        COUNTER,
        Column("count", U64, "Its value; 1 if a covered byte.", required=True),
    ),
    key=(SEGMENT.name, RECORD.name, COUNTER.name),
    is_storage=True,
)
NONZERO_BITMAP_BYTES = Table(
    "llvm_nonzero_bitmap_bytes",
    "One row per byte of an MC/DC bitmap that is not 0. llvm_bitmap_bytes has them all.",
    (
        SEGMENT,
        RECORD,
        Column("byte", U32, "The byte's place in its function's bitmap, from 0."),
        Column("bits", U8, "A bit per test vector, set if it ran."),
    ),
    key=(SEGMENT.name, RECORD.name, "byte"),
    is_storage=True,
)
CLASS_SUMS = Table(
    "llvm_class_sums",
    "One row per segment and class of counters that are not all 0; see class_sums.py.",
    (
        SEGMENT,
        Column("class", U8, "The class, from 0."),
        Column("total", U64, "Its counts, each times its weight, added up to at most 2^64-1."),
        Column("of_aliases", U64, "The part of that from records that share another's counters."),
        Column("lowest_function", U64, "The lowest xor of name_ref and func_hash that is in it."),
    ),
    key=(SEGMENT.name, "class"),
    is_storage=True,
)
UNIFORMITY = Table(
    "llvm_uniformity",
    "One row per GPU counter for which a file tells whether whole waves reached it.",
    (
        SEGMENT,
        RECORD,
        COUNTER,
        Column("uniform_count", U64, "Raw only: the part of the count made by whole waves."),
        Column("is_uniform", BOOL, "Indexed only: whether that part was at least 90%."),
    ),
    key=(SEGMENT.name, RECORD.name, COUNTER.name),
)
VALUE_ENTRIES = Table(
    "llvm_value_entries",
    "One row per value that a site recorded. llvm_values adds the names.",
    (
        SEGMENT,
        RECORD,
        Column("value_kind", U8, "0 indirect call target, 1 memory operation size, 2 vtable."),
        Column("site", U32, "The site's place among its function's of that kind, from 0."),
        Column("entry", U32, "The value's place in its site, from 0."),
        Column("value", U64, "A size, or a target's name_ref: 0 if unknown.", encoding="PLAIN"),
        Column("address", U64, "Raw only: where a target outside the segment was.", absent=0),
        Column("count", U64, "How often the site met the value."),
    ),
    key=(SEGMENT.name, RECORD.name, "value_kind", "site", "entry"),
)
TRACE_ENTRIES = Table(
    "llvm_trace_entries",
    "One row per function in a temporal trace. A raw file is one trace.",
    (
        SEGMENT,
        Column("trace", U32, "The trace's place in its file, from 0."),
        Column("weight", U64, "Merged files: the trace's weight."),
        Column("timestamp", U64, "Orders the functions by first call; it is no time."),
        NAME_REF,
    ),
)
BOUNDS = Table(
    "llvm_bounds",
    "One row per segment whose addresses on the device are known. Unknown bounds have no row.",
    (
        SEGMENT,
        Column("process", TEXT, "The caller's name for the process; NULL for the source's run."),
        Column("module_load", U32, "Tells apart the loads of modules in the process."),
        Column("drain_order", U32, "Of two drains of a counter set, the later has the higher."),
        Column("data_begin", U64, "Address of the records; NULL is a null pointer.", absent=0),
        Column("counters_begin", U64, "Address of the counters, likewise.", absent=0),
        Column("names_begin", U64, "Address of the names, likewise.", absent=0),
    ),
    key=(SEGMENT.name,),
)

TABLES = (
    SEGMENTS,
    LAYOUT_FUNCTIONS,
    LAYOUT_NAMES,
    NONZERO_COUNTERS,
    NONZERO_BITMAP_BYTES,
    CLASS_SUMS,
    UNIFORMITY,
    VALUE_ENTRIES,
    TRACE_ENTRIES,
    BOUNDS,
)
