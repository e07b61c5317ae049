"""The tables of where AMD's kernels spend their time: PC samples, and thread traces' summaries."""

from arrowprof.core.schema import DELTA, I64, TEXT, U8, U32, U64, Column, Table
from arrowprof.formats.rocprof.tables import GUID, ROW_INDEX

PLACE = ROW_INDEX.named("row_index", "The record's place in its source, from 0.")
_HARDWARE_IDS = {
    "chiplet": "XCC",
    "shader_engine_id": "shader engine",
    "shader_array_id": "shader array",
    "cu_or_wgp_id": "CU",
    "simd_id": "SIMD",
    "wave_id": "wave slot",
}

PC_SAMPLES = Table(
    "rocprof_pc_samples",
    "One row per PC sample: one wave at one instant. Host-trap samples say nothing of stalls.",
    (
        PLACE,
        GUID,
        Column("sample_timestamp", I64, "When it was taken.", "ns", encoding=DELTA),
        Column("exec_mask", U64, "The wave's active lanes, a bit each."),
        Column("dispatch_id", U64, "The kernel run, by its id in the file.", encoding=DELTA),
        Column("correlation_id", U64, "The API call that launched that.", encoding=DELTA),
        Column("instruction", TEXT, "The assembly text of the wave's next instruction."),
        Column("instruction_comment", TEXT, "Its file:line; empty without debug information."),
        Column("wave_issued_instruction", U8, "1 if the wave issued it in that cycle, else 0."),
        Column("instruction_type", TEXT, "The kind of instruction that it issued."),
        Column("stall_reason", TEXT, "Why it did not. This means nothing if it did."),
        Column("wave_count", U32, "The waves that were on its CU."),
        Column("code_object_id", U64, "The code object of the instruction; from JSON."),
        Column("code_object_offset", U64, "Where it is in that; from JSON.", "bytes"),
        *(
            Column(name, U8, f"The {unit} that ran it; from JSON.")
            for name, unit in _HARDWARE_IDS.items()
        ),
        *(
            Column(f"workgroup_{axis}", U32, f"Its workgroup along {axis}; from JSON.")
            for axis in "xyz"
        ),
        Column("wave_in_grp", U8, "The wave's place in its workgroup; from JSON."),
    ),
    key=("row_index",),
)
THREAD_TRACE_STATS = Table(
    "rocprof_thread_trace_stats",
    "One row per line of a thread trace's summary: an instruction, over all the traced waves.",
    (
        PLACE,
        Column("codeobj", U64, "The code object."),
        Column("vaddr", U64, "The instruction's address in that.", "bytes", encoding=DELTA),
        Column("instruction", TEXT, "Its assembly text, or '; SYMBOL' where a function begins."),
        Column("hitcount", U64, "How often it ran."),
        Column("latency", U64, "How long it took, with its stalls.", "cycles"),
        Column("stall", U64, "How long it could not be issued.", "cycles"),
        Column("idle", U64, "The time between it and the instruction before.", "cycles"),
        Column("source", TEXT, "Its file:line or, where a function begins, the demangled name."),
    ),
    key=("row_index",),
)

INSTRUCTION_TABLES = (PC_SAMPLES, THREAD_TRACE_STATS)
