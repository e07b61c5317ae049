"""What a rocprofiler-compute workload has beside its counters: roofs, and the tool's answers."""

import re
from collections.abc import Collection
from pathlib import Path

from arrowprof.core.schema import F64, TEXT, U32, Column, Table
from arrowprof.formats.base import Candidate, Skip
from arrowprof.formats.rocprof.csv import header

SYSTEM_FILE = "sysinfo.csv"
ROOFS_FILE = "roofline.csv"

_ANSWER_FILE = re.compile(r"pmc_(kernel_top|dispatch_info)\.csv")
_KERNELS_FILE = "pmc_kernel_top.csv"
_COUNTER_FILES = "*pmc_perf*.csv*"
_ANSWER_FOLDER = "saved_analysis"
_FIRST_HEADING = b"---\n0. Top Stat"
"""How the output of `rocprof-compute analyze` begins."""

ROOFS = Table(
    "rocprof_roofs",
    f"One row per GPU and roof in the {ROOFS_FILE} beside a workload's source.",
    (
        Column("device", U32, "HIP's number for the GPU, which is not its agent_id."),
        Column("roof", TEXT, "The benchmark, such as HBMBw or MFMABF16Flops."),
        Column("value", F64, "Its mean, in GB/s or G(FL)OP/s; 0 if the GPU lacks that unit."),
        Column("low", F64, "The lower end of the mean's confidence interval."),
        Column("high", F64, "The upper end."),
    ),
)


def is_roofs(names: Collection[str]) -> bool:
    return "device" in names and "hbmbw" in names


def sidecars(file: Path) -> tuple[Path, ...]:
    """The system file beside a workload's counter file, and then any roofs."""
    system, roofs = file.with_name(SYSTEM_FILE), file.with_name(ROOFS_FILE)
    return tuple(filter(Path.is_file, (system, roofs))) if system.is_file() else ()


def recognize_other(candidate: Candidate) -> Skip | None:
    file = candidate.file
    if file.name == ROOFS_FILE and header.find_header(candidate.head, is_roofs):
        return Skip(f"roofs, which go in as part of the counter files beside their {SYSTEM_FILE}")
    if file.name == _KERNELS_FILE and not any(file.parent.glob(_COUNTER_FILES)):
        return None  # Without the counter files, this table is the only record of the kernels.
    is_answer = file.parent.name == _ANSWER_FOLDER and file.suffix == ".csv"
    if is_answer or _ANSWER_FILE.fullmatch(file.name) or _FIRST_HEADING in candidate.head:
        return Skip("rocprofiler-compute's summaries, which repeat its workload's counter files")
    return None
