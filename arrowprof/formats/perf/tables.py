"""The tables that a recording's bytes become. Fields keep the names of linux/perf_event.h."""

from arrowprof.binaries.tables import BUILD_ID
from arrowprof.core.schema import (
    BOOL,
    BYTES,
    DELTA,
    I32,
    TEXT,
    U8,
    U16,
    U32,
    U64,
    Column,
    Derived,
    Table,
    list_of,
)

RECORD_INDEX = Column(
    "record_index", U64, "The record's place in the recording, from 0.", encoding=DELTA
)
SAMPLE_INDEX = RECORD_INDEX.named(RECORD_INDEX.name, "The sample; see perf_samples.")
EVENT = Column("event", TEXT, "The event, as perf names it.")
EVENT_INDEX = Column("event_index", U32, "The event's place in the recording.", encoding=DELTA)
MISC = Column("misc", U16, "The flag bits of the record's header.")
PID = Column("pid", I32, "The process; -1 stands for the kernel.")
TID = Column("tid", I32, "The thread.")
CONTEXT = (
    PID,
    TID,
    Column("time_ns", U64, "When; 0 in records that perf made up.", "ns", encoding=DELTA),
    Column("cpu", U32, "The processor."),
)
"""What any of the kernel's records may tell of its origin."""
ID = Column("id", U64, "The kernel's id for the event on one processor or thread.")
PATH = Column("path", TEXT, "The file, as named on the recorded machine.")

RECORDINGS = Table(
    "perf_recordings",
    "One row per recording.",
    (
        Column("mode", TEXT, "file or pipe."),
        Column("records", U64, "Records of all types, after decompression."),
        Column("samples", U64, "Rows in perf_samples."),
        Column("is_timed", BOOL, "Whether all records have times; if not, file order stands in."),
    ),
)
ATTRIBUTE_FIELDS = {
    0: Column("type", U32, "0 hardware, 1 software, 2 tracepoint, 3 cache, 4 raw, or a PMU's."),
    8: Column("config", U64, "Which event of that type."),
    16: Column("sample_period", U64, "Events per sample or, with flag bit 10, samples a second."),
    24: Column("sample_type", U64, "A bit for each field that its samples have."),
    32: Column("read_format", U64, "A bit for each field that its counter values have."),
    40: Column("flags", U64, "The bit fields of perf_event_attr."),
    72: Column("branch_sample_type", U64, "Which branches are recorded; 8 is any branch."),
    80: Column("sample_regs_user", U64, "A bit for each register in user_regs."),
    96: Column("sample_regs_intr", U64, "A bit for each register in intr_regs."),
}
EVENTS = Table(
    "perf_events",
    "One row per event that was opened.",
    (
        EVENT_INDEX,
        EVENT,
        *ATTRIBUTE_FIELDS.values(),
        Column("ids", list_of(U64), "The ids by which records refer to it."),
        Column("attr", BYTES, "The whole perf_event_attr."),
    ),
    key=(EVENT_INDEX.name,),
)
SAMPLES = Table(
    "perf_samples",
    "One row per sample. A field that was not recorded is NULL.",
    (
        RECORD_INDEX,
        EVENT_INDEX,
        EVENT,
        Column("cpu_mode", U8, "1 kernel, 2 user, 3 hypervisor, 4 guest kernel, 5 guest user."),
        MISC,
        *CONTEXT,
        ID,
        Column("ip", U64, "The instruction's address."),
        Column("period", U64, "Events since the last sample; the event's own if not recorded."),
    ),
    key=(RECORD_INDEX.name,),
)
SAMPLE_DETAILS = Table(
    "perf_sample_details",
    "One row per sample that has any of the rarer fields. The others are NULL.",
    (
        SAMPLE_INDEX,
        Column("addr", U64, "The address of the data."),
        Column("stream_id", U64, "The id of the inherited event."),
        Column("raw", BYTES, "The event's own data, such as a tracepoint's fields."),
        Column("branch_hw_index", U64, "Where the newest branch was in the hardware's buffer."),
        Column("user_regs_abi", U64, "0 no registers, 1 32-bit, 2 64-bit."),
        Column("user_regs", list_of(U64), "User registers, in the order of sample_regs_user."),
        Column("user_stack_bytes", U64, "Valid size of the stack dump, which is not kept."),
        Column("weight", U64, "A cost. With sample_type bit 24: fields of 32, 16 and 16 bits."),
        Column("data_src", U64, "Where the data came from, as a perf_mem_data_src."),
        Column("transaction", U64, "Why a memory transaction aborted."),
        Column("intr_regs_abi", U64, "0 no registers, 1 32-bit, 2 64-bit."),
        Column("intr_regs", list_of(U64), "Registers, in the order of sample_regs_intr."),
        Column("phys_addr", U64, "The physical address of the data."),
        Column("cgroup", U64, "The id of the control group."),
        Column("data_page_size", U64, "Size of the data's page.", "bytes"),
        Column("code_page_size", U64, "Size of the instruction's page.", "bytes"),
        Column("aux_bytes", U64, "Size of the AUX snapshot, which is not kept."),
    ),
    key=(SAMPLE_INDEX.name,),
)
SAMPLE_COUNTERS = Table(
    "perf_sample_counters",
    "One row per counter value that was read with a sample.",
    (
        SAMPLE_INDEX,
        Column("position", U16, "Its place in the group; 0 is the leader."),
        Column("value", U64, "The count since the event was opened."),
        ID,
        Column("lost", U64, "Samples that the event has lost."),
        Column("time_enabled_ns", U64, "How long the event has been enabled.", "ns"),
        Column("time_running_ns", U64, "How long it has been counting.", "ns"),
    ),
    key=(SAMPLE_INDEX.name, "position"),
)
SAMPLE_CALLCHAINS = Table(
    "perf_sample_callchains",
    "One row per sample with a call chain, as recorded. perf_callchains has a row per entry.",
    (SAMPLE_INDEX, Column("ips", list_of(U64), "Addresses and context markers, leaf first.")),
    key=(SAMPLE_INDEX.name,),
)
COMPLETED_CALLCHAINS = Table(
    "perf_completed_callchains",
    "One row per sample of `--call-graph dwarf`, `lbr` or `fp,defer`, with its chain's user part.",
    SAMPLE_CALLCHAINS.fields,
    key=(SAMPLE_INDEX.name,),
    is_storage=True,
)
BATCH = Column(
    "batch", U64, "Names a run of samples whose entries are numbered together.", encoding=DELTA
)
BRANCH_STACKS = Table(
    "perf_branch_stacks",
    "One row per sample with a branch stack, newest entry first. perf_branches has plain rows.",
    (
        SAMPLE_INDEX,
        BATCH,
        Column("entries", list_of(U32), "The entries' numbers; see perf_branch_entries."),
        Column("cycles", list_of(U16), "Cycles since the branch before; NULL stands for all 0."),
        Column("counters", list_of(U64), "Packed event counts; NULL if not recorded."),
    ),
    key=(SAMPLE_INDEX.name,),
    is_storage=True,
)
BRANCH_ENTRIES = Table(
    "perf_branch_entries",
    "One row per distinct entry in a batch of branch stacks.",
    (
        BATCH,
        Column("entry", U32, "Its number in the batch.", encoding=DELTA),
        Column("from_ip", U64, "The branch instruction."),
        Column("to_ip", U64, "Its target."),
        Column("flags", U64, "Its bit fields, less the cycles."),
        Column(
            "next_from_ip",
            U64,
            "from_ip of the next newer entry, up to which the code ran straight on from to_ip. "
            "NULL if there is none, or all newer ones are on a wrong path.",
        ),
        Column("is_repeat", BOOL, "Whether it comes second, with the addresses of the first."),
        Column("is_padding", BOOL, "Whether it is all zero, or comes after such an entry."),
    ),
    key=(BATCH.name, "entry"),
    is_storage=True,
)
BRANCH_BATCHES = Table(
    "perf_branch_batches",
    "One row per batch of branch stacks, with totals that spare a query the reading of them all. "
    "A batch that was migrated from format 1 has none.",
    (
        BATCH,
        Column("stacks", U32, "Its rows in perf_branch_stacks."),
        Column("counts", list_of(U32), "How often each entry occurs in them, from entry 0."),
    ),
    key=(BATCH.name,),
    is_storage=True,
)
MAPPINGS = Table(
    "perf_mappings",
    "One row per MMAP or MMAP2 record.",
    (
        RECORD_INDEX,
        Column("record_type", TEXT, "MMAP or MMAP2."),
        MISC,
        *CONTEXT,
        Column("start_address", U64, "The first address."),
        Column("size_bytes", U64, "Size of the mapping.", "bytes"),
        Column("file_offset", U64, "Where in the file it starts; for the kernel, an address."),
        PATH,
        BUILD_ID,
        Column("major", U32, "Major number of the file's device."),
        Column("minor", U32, "Its minor number."),
        Column("inode", U64, "The file's inode."),
        Column("inode_generation", U64, "The inode's generation."),
        Column("prot", U32, "1 read, 2 write, 4 execute."),
        Column("flags", U32, "The MAP_ flags of mmap."),
    ),
    key=(RECORD_INDEX.name,),
)
PROCESS_RECORDS = Table(
    "perf_process_records",
    "One row per COMM, FORK or EXIT record.",
    (
        RECORD_INDEX,
        Column("record_type", TEXT, "COMM, FORK or EXIT."),
        Column("is_exec", BOOL, "A COMM that exec caused, or a FORK that perf made up."),
        *CONTEXT,
        PID.named("parent_pid", "The parent process; NULL in a COMM."),
        TID.named("parent_tid", "The parent thread; NULL in a COMM."),
        Column("comm", TEXT, "The thread's new name; NULL but in a COMM."),
    ),
    key=(RECORD_INDEX.name,),
)
LOST_RECORDS = Table(
    "perf_lost_records",
    "One row per LOST or LOST_SAMPLES record. The two types may tell of the same loss.",
    (
        RECORD_INDEX,
        Column("record_type", TEXT, "LOST or LOST_SAMPLES."),
        MISC,
        *CONTEXT,
        ID,
        Column("lost", U64, "How many records or samples were lost."),
    ),
    key=(RECORD_INDEX.name,),
)
OTHER_RECORDS = Table(
    "perf_other_records",
    "One row per record that no other table has, such as a context switch.",
    (
        RECORD_INDEX,
        Column("type", U32, "Its PERF_RECORD_ number."),
        MISC,
        Column(
            "body",
            BYTES,
            "What follows its header, but not a trace after the record. NULL if it may hold the "
            "program's arguments, unless ingested with --keep-arguments.",
        ),
    ),
    key=(RECORD_INDEX.name,),
)
BUILD_IDS = Table(
    "perf_build_ids",
    "One row per entry in a recording's list of build ids.",
    (MISC, PID.named("pid", "-1 for the host; otherwise a guest's process."), PATH, BUILD_ID),
)
FEATURES = Table(
    "perf_features",
    "One row per header feature: what perf noted about the machine and the run.",
    (
        Column("feature", U64, "Its number."),
        Column("name", TEXT, "perf's name for it, in lower case; NULL if unknown."),
        Column(
            "value",
            TEXT,
            "Its text, if it is a string or the command line. That ends at the program's name, "
            "unless ingested with --keep-arguments.",
        ),
        Column("data", BYTES, "Its bytes; those of the command line only with --keep-arguments."),
    ),
)
TRACEPOINT_FIELDS = Table(
    "perf_tracepoint_fields",
    "One row per field of an event that is a tracepoint or probe. perf_tracepoints has the values.",
    (
        EVENT_INDEX,
        Column("field", TEXT, "Its name."),
        Column("type", TEXT, "Its type in C, as tracefs gives it."),
        Column("kind", TEXT, "string, number or array: where perf_tracepoints has it."),
        Column("byte_offset", U16, "Where it is in a sample's raw data."),
        Column("size_bytes", U32, "Its size there.", "bytes"),
        Column("is_signed", BOOL, "Whether its integers have a sign."),
        Column("length", U32, "How many integers an array has; otherwise 1."),
        Column("position", U32, "Its place among the event's strings or integers, from 0."),
    ),
    key=(EVENT_INDEX.name, "field"),
)
TRACEPOINT_VALUES = Table(
    "perf_tracepoint_values",
    "One row per sample of a tracepoint or probe: its raw data, split into fields.",
    (
        SAMPLE_INDEX,
        Column("words", list_of(U64), "Its integers, with their signs extended."),
        Column("texts", list_of(TEXT), "Its strings."),
    ),
    key=(SAMPLE_INDEX.name,),
    is_storage=True,
)
EMBEDDED_FILES = Table(
    "perf_embedded_files",
    "One row per file whose symbols simpleperf put into a recording.",
    (
        PATH,
        Column("dso_type", U32, "0 kernel, 1 kernel module, 2 ELF, 3 DEX, 4 symbol map."),
        Column("min_vaddr", U64, "The link-time address at which its code starts."),
        Column(
            "file_offset_of_min_vaddr",
            U64,
            "Where that is in an ELF file, or in a module's memory. NULL in older recordings, "
            "where it is the start of the mapping.",
        ),
    ),
    key=(PATH.name,),
)
EMBEDDED_SYMBOLS = Table(
    "perf_embedded_symbols",
    "One row per symbol that simpleperf put into a recording.",
    (
        PATH,
        Column("address", U64, "Its link-time address or, in a DEX file, its offset."),
        Column("size_bytes", U32, "Its size.", "bytes"),
        Column("name", TEXT, "Its name as the file has it, which may be mangled."),
    ),
)
COUNTER_PERIODS = Derived(
    Table(
        "perf_counter_periods",
        "One row per sample and counter that has moved since it was last read.",
        (SAMPLE_INDEX, EVENT_INDEX, ID, Column("period", U64, "How far it has moved.")),
        is_storage=True,
    ),
    "FROM _perf_counter_periods",
    requires=SAMPLE_COUNTERS,
)

RECORD_TABLES = (
    RECORDINGS,
    EVENTS,
    SAMPLES,
    SAMPLE_DETAILS,
    SAMPLE_COUNTERS,
    SAMPLE_CALLCHAINS,
    COMPLETED_CALLCHAINS,
    BRANCH_STACKS,
    BRANCH_ENTRIES,
    BRANCH_BATCHES,
    MAPPINGS,
    PROCESS_RECORDS,
    LOST_RECORDS,
    OTHER_RECORDS,
    BUILD_IDS,
    FEATURES,
    TRACEPOINT_FIELDS,
    TRACEPOINT_VALUES,
    EMBEDDED_FILES,
    EMBEDDED_SYMBOLS,
)
