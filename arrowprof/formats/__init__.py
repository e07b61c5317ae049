"""The formats that arrowprof reads."""

from arrowprof.formats import (
    autofdo,
    eu_stall,
    iree,
    llvm,
    nsight_compute,
    nsight_systems,
    perf,
    pprof,
    pytorch,
    rocprof,
    sample_profile,
)
from arrowprof.formats.base import Format

# Probes run in this order: signatures first, then the formats that search text.
_PACKAGES = (
    iree,
    perf,
    llvm,
    nsight_systems,
    nsight_compute,
    rocprof,
    pprof,
    pytorch,
    sample_profile,
    autofdo,
    eu_stall,
)

FORMATS: dict[str, Format] = {package.FORMAT.name: package.FORMAT for package in _PACKAGES}
