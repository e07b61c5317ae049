"""The tables of EU stall sampling. Counters keep Level Zero's metric names."""

from arrowprof.core.schema import DELTA, TEXT, U8, U32, U64, Column, Table, Type
from arrowprof.formats.eu_stall.generations import COUNTERS, STALL_WORDS


def _counter(name: str, kind: Type) -> Column:
    meaning = f"Samples of a thread that was {COUNTERS[name]}; NULL if not recorded."
    return Column(name, kind, meaning, "events")


DEVICE = Column("device", U32, "unitrace's number for the GPU; NULL if the file is not unitrace's.")
KERNEL = Column("kernel", TEXT, "The kernel's name, which need not be unique.")
PID = Column("pid", U32, "The process that created the kernel; NULL if not recorded.")
KERNEL_ID = Column("kernel_id", U64, "unitrace's id for it in that process; NULL if not recorded.")

STREAMS = Table(
    "eu_stall_streams",
    "One row per source of raw reports.",
    (
        Column("generation", TEXT, "The value of --intel-gpu that the reports were decoded with."),
        Column("container", TEXT, "bare, framed, export or unitrace."),
        DEVICE,
    ),
)
RAW_REPORTS = Table(
    "eu_stall_packed_reports",
    "One row per 64-byte hardware report. eu_stall_reports has a column per counter.",
    (
        Column("sub_device", U32, "The tile, from 0; 0 for reports in no frame.", required=True),
        Column("ip", U64, "The instruction's address.", "8 bytes", required=True),
        Column(
            "active_word",
            U32,
            "From the lowest bit: Active (8) and, after Xe-HPC, ex_id (3) and end_flag (1).",
            required=True,
        ),
        _counter("PSDepStall", U8),
        *(
            Column(name, U32, f"A byte each, from the lowest: {', '.join(stalls)}.", required=True)
            for name, stalls in STALL_WORDS.items()
        ),
        Column("driver_word", U32, "16 bits each: sub_slice, then flags. NULL after Xe-HPC."),
    ),
    is_storage=True,
)
KERNEL_PROPERTIES = Table(
    "eu_stall_kernel_properties",
    "One row per record of the kernel-properties files beside one of unitrace's raw files.",
    (
        Column("kernel_index", U32, "Its place among the source's records, from 0."),
        KERNEL,
        PID,
        KERNEL_ID,
        Column("module_id", U64, "unitrace's id for the kernel's module; NULL if not recorded."),
        Column("base_address", U64, "Where the kernel's code starts.", "bytes"),
        Column("size_bytes", U64, "An upper bound on its size; NULL if not recorded.", "bytes"),
    ),
    key=("kernel_index",),
)
CSV_ROWS = Table(
    "eu_stall_csv_rows",
    "One row per instruction in one of unitrace's CSV files, which has summed the tiles.",
    (
        Column("csv_line", U32, "Its line in the CSV file, from 1.", encoding=DELTA),
        DEVICE,
        KERNEL,
        PID,
        KERNEL_ID,
        Column("kernel_offset", U64, "Where the instruction is in its kernel.", "bytes"),
        Column("source_location", TEXT, "file:line[:column]; NULL if unknown."),
        Column("instruction", TEXT, "Its assembly text; NULL if unknown."),
        Column("dependency", TEXT, "The instructions that it waits for; NULL if unknown."),
        *(_counter(name, U64) for name in COUNTERS),
    ),
    key=("csv_line",),
)

TABLES = (STREAMS, RAW_REPORTS, KERNEL_PROPERTIES, CSV_ROWS)
