"""What evaluation must know of AMD's GPUs, and no definitions file says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from arrowprof.analysis.metrics.tree import Dimension

ARCH_PREFIX = "gfx"
HARDWARE_ORDER = (
    Dimension.XCC,
    Dimension.INSTANCE,
    Dimension.WGP,
    Dimension.SHADER_ENGINE,
    Dimension.SHADER_ARRAY,
)
"""The order of a counter's values in a file, from the dimension that varies slowest."""
PER_XCC_BLOCKS = ("GRBM", "CPC", "CPF")
INTEGRATES_PREVIOUS = "SQ_ACCUM_PREV"
"""Begins the names of the legacy counters that integrate whichever precedes them in their pass."""
INTEGRAL_SUFFIX = "_ACCUM"
"""rocprofiler-compute's name for a level counter's integral ends in this."""
LEVEL_COUNTER = re.compile(rf"SQC?_\w*LEVEL\w*(?<!{INTEGRAL_SUFFIX})")

DEVICE_METRICS = {
    "CU_NUM": "simd_count/simd_per_cu",
    "SIMD_NUM": "simd_count",
    "SE_NUM": "array_count/simd_arrays_per_engine",
    "MAX_WAVE_SIZE": "wave_front_size",
    "XCC_NUM": "num_xcc",
}
"""Legacy rocprof asks the device for these, and captures do not embed them."""
COMMON_CONSTANTS = frozenset(re.findall(r"\w+", " ".join(DEVICE_METRICS.values()))) | {
    "cu_per_simd_array"
}

_SINGLE_XCC = re.compile(r"gfx(8.*|90.|1[01].*|120.)")
_L2_CHANNELS_PER_XCC = {"gfx90[06]": 16, "gfx90[8a]": 32, "gfx9[45].": 16}


@dataclass(frozen=True)
class Device:
    arch: str | None
    constants: Mapping[str, float]
    channels_span_xccs: bool = False

    @property
    def xccs(self) -> int | None:
        if (stated := self.constants.get("num_xcc", self.constants.get("XCC_NUM", 0))) >= 1:
            return int(stated)
        return 1 if _SINGLE_XCC.fullmatch(self.arch or "") else None

    @property
    def l2_channels_per_xcc(self) -> int | None:
        counts = _L2_CHANNELS_PER_XCC.items()
        return next((n for archs, n in counts if re.fullmatch(archs, self.arch or "")), None)


def block_by_name(counter: str) -> str:
    prefix = counter.partition("_")[0]
    return "SQ" if prefix == "SQC" else prefix
