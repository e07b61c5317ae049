"""What the path of a mapped file tells."""

import re

KERNEL, VDSO = "[kernel.kallsyms]", "[vdso]"
DELETED = " (deleted)"
BUILD_ID_DIGITS = 40


def file_name(recorded_path: str) -> str:
    return recorded_path.removesuffix(DELETED).rpartition("/")[2]


def is_library(recorded_path: str) -> bool:
    return "so" in file_name(recorded_path).split(".")[1:]


def module_name(recorded_path: str) -> str:
    """As kallsyms has it. perf gives a module's path or, if it found none, its name in brackets."""
    return re.sub(r"\.ko(\.\w+)?$", "", file_name(recorded_path)).strip("[]").replace("-", "_")


def padded(build_id: str) -> str:
    """perf keeps 20 bytes of a build id, and before 5.10 did not say how many of them count."""
    return build_id[:BUILD_ID_DIGITS].ljust(BUILD_ID_DIGITS, "0")


def build_id_entries(build_id: str) -> list[str]:
    """A build's places in a folder sorted by build id. An id of 8 or 16 bytes may be padded."""
    spellings = dict.fromkeys((build_id, build_id[:32], build_id[:16]))
    return [f".build-id/{digits[:2]}/{digits[2:]}" for digits in spellings]
