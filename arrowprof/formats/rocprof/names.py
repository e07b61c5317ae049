"""What the name of a file says: which execution it is of, and which part of that it holds.

rocprofv3     PREFIX_kernel_trace.csv, PREFIX_hip_api_stats.csv, PREFIX_counter_collection.csv
rocprof v1    PREFIX.csv, PREFIX.db, PREFIX.json, PREFIX.stats.csv, PREFIX.hip_stats.csv
"""

import re
from typing import NamedTuple

# Of rocprofv3's source/lib/output/domain_type.cpp: a part's name, and that of its domain.
_DOMAINS = {
    "kernel": "KERNEL_DISPATCH",
    "memory_copy": "MEMORY_COPY",
    "memory_allocation": "MEMORY_ALLOCATION",
    "scratch_memory": "SCRATCH_MEMORY",
    "domain": "DOMAIN",
} | {
    f"{api}_api": f"{api.upper()}_API"
    for api in ("hip", "hsa", "marker", "rccl", "rocdecode", "rocjpeg", "rocshmem", "hipfile")
}
_LEGACY_DOMAINS = {
    "stats": "KERNEL_DISPATCH",
    "hip_stats": "HIP_API",
    "hsa_stats": "HSA_API",
    "copy_stats": "MEMORY_COPY",
}
_STATISTICS = {f"{name}_stats": domain for name, domain in _DOMAINS.items()} | _LEGACY_DOMAINS

TRACE_PARTS = rf"(?:{'|'.join(_DOMAINS)}|regions)_trace"
_PARTS = rf"{TRACE_PARTS}|(?:{'|'.join(_DOMAINS)})_stats|counter_collection|pc_sampling_[a-z_]+"
_NAMES = (
    re.compile(rf"(?:(.*?)_)??({_PARTS}).*", re.IGNORECASE),
    re.compile(rf"(.*)\.({'|'.join(_LEGACY_DOMAINS)})\.\w+", re.IGNORECASE),
    re.compile(r"(stats_ui_output_agent_\d+)_(dispatch_\d+)\..*", re.IGNORECASE),
)


class Name(NamedTuple):
    prefix: str
    part: str


def parse_name(name: str) -> Name | None:
    found = next(filter(None, (pattern.fullmatch(name) for pattern in _NAMES)), None)
    return Name(found[1] or "", found[2].lower()) if found else None


def statistics_domain(name: str) -> str | None:
    parsed = parse_name(name)
    return _STATISTICS.get(parsed.part) if parsed else None
