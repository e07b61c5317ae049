"""What profiles for compilers are made of: counts of code, and other such profiles."""

from arrowprof.core.schema import BOOL, TEXT, U32, U64, Column, Model, list_of
from arrowprof.lake.catalog.definitions import Module
from arrowprof.models.addresses import FILE_ID

_EVENT = (
    Column("event_index", U32, "The event's place among those of its source."),
    Column("event", TEXT, "What was sampled."),
)
SAMPLED_CODE = Model(
    "_sampled_code",
    "The places at which samples fell. A place may have several rows.",
    (
        *_EVENT,
        FILE_ID,
        Column("file_offset", U64, "Where in the file."),
        Column("samples", U64, "How many."),
    ),
)
TAKEN_BRANCHES = Model(
    "_taken_branches",
    "Taken branches, each with the range that ran straight through from its target. A row may "
    "have only one of the two.",
    (
        *_EVENT,
        FILE_ID.named("from_file_id", "The file that holds the branch; NULL if unknown."),
        Column("from_offset", U64, "Where in that file."),
        FILE_ID.named("to_file_id", "The file that holds the target; NULL if unknown."),
        Column("to_offset", U64, "Where in that file."),
        Column("end_offset", U64, "Where the range's last instruction is."),
        Column("branches", U64, "How often the branch was seen."),
        Column("mispredicted", U64, "How often it was mispredicted."),
        Column("ranges", U64, "How often the range was seen."),
        Column("is_sound", BOOL, "False if AutoFDO drops the branch, for an impossible range."),
    ),
)

PROFILE_KIND = (
    Column("is_probe_based", BOOL, "Whether its locations are pseudo-probes, rather than lines."),
    Column("is_context_sensitive", BOOL, "Whether it has calling contexts in place of functions."),
    Column("has_md5_names", BOOL, "Whether its names are hashes, which are spelled in decimal."),
    Column("is_flow_sensitive", BOOL, "Whether its discriminators are; NULL if it is text."),
    Column("is_partial", BOOL, "Whether code that it lacks may yet be hot."),
    Column("is_preinlined", BOOL, "Whether its attributes say what to inline."),
    Column("has_unique_names", BOOL, "Whether its static functions have a .__uniq. suffix."),
)
PROFILES = Model("_fdo_profiles", "One row per LLVM sample profile.", PROFILE_KIND)
PROFILE_NODES = Model(
    "_fdo_profile_nodes",
    "One row per function of a sample profile, and per call that is inlined into one. The last "
    "four lists have an item per line and per call target.",
    (
        Column("function", TEXT, "The function that is not inlined, as the compiler names it."),
        Column("call_offsets", list_of(U32), "The line offset of each call, outermost first."),
        Column("call_discriminators", list_of(U32), "The discriminator of each."),
        Column("callees", list_of(TEXT), "The function that is inlined at each."),
        Column("total_samples", U64, "Its samples, with those of the calls inlined into it."),
        Column("head_samples", U64, "How often it was entered; 0 if it is inlined."),
        Column("checksum", U64, "The hash of its control flow; NULL without pseudo-probes."),
        Column("attributes", U32, "LLVM's ContextAttributeMask: 2 is `should be inlined`."),
        Column("line_offsets", list_of(U32), "From the function's first line, or a probe's index."),
        Column("discriminators", list_of(U32), "Tell apart the blocks of one line."),
        Column("targets", list_of(TEXT), "The function that is called; NULL for the line itself."),
        Column("counts", list_of(U64), "The samples of the line or the call."),
    ),
)
LISTED_SYMBOLS = Model(
    "_fdo_listed_symbols",
    "The functions that sample profiles list as being in their binaries, and so cold if unsampled.",
    (Column("names", list_of(TEXT), "Their names."),),
)

MODULE = Module(
    "feedback_inputs",
    needs=("core",),
    models=(SAMPLED_CODE, TAKEN_BRANCHES, PROFILES, PROFILE_NODES, LISTED_SYMBOLS),
)
