"""Saying which inputs a metric lacks, and how to get them."""

from collections.abc import Iterable

from arrowprof.analysis.metrics import hardware
from arrowprof.analysis.metrics.definitions.model import DURATION
from arrowprof.analysis.metrics.operands import Fault, Refusal
from arrowprof.analysis.metrics.request import Request
from arrowprof.analysis.metrics.scope import Scope
from arrowprof.core.errors import did_you_mean


def with_approximate_hint(problem: str, request: Request) -> str:
    hint = "If a kernel's launches took turns at the counters, pass --approximate"
    return problem if request.approximate else f"{problem}. {hint}"


class Missing(Refusal):
    """Lists every input that is lacking, so that one more capture is enough."""

    def __init__(self, scope: Scope, lacking: Iterable[str]) -> None:
        super().__init__(Fault.MISSING, "")
        self.scope, self.lacking = scope, list(dict.fromkeys(lacking))

    @property
    def constants(self) -> list[str]:
        gpu = self.scope.gpu
        known = hardware.COMMON_CONSTANTS.union(gpu.family.properties if gpu else ())
        return [name for name in self.lacking if name in known]

    @property
    def counters(self) -> list[str]:
        return [name for name in self.lacking if self._is_known(name)]

    def __str__(self) -> str:
        scope, reasons = self.scope, []
        partial = [name for name in self.lacking if name in scope.channels]
        if counters := [name for name in self.counters if name not in partial]:
            reasons.append(f"it needs {', '.join(counters)}, not collected here.")
        if partial:
            reasons.append(f"the channels of {', '.join(partial)} are not known to be complete.")
        if self.constants:
            flags = " ".join(f"--constant {name}=N" for name in self.constants)
            reasons.append(f"the source does not describe its GPU enough: pass {flags}.")
        if DURATION in self.lacking:
            reasons.append(f"it needs {DURATION}, and the dispatches have no times.")
        explained = (*self.constants, *partial, *counters, DURATION)
        if unknown := [name for name in self.lacking if name not in explained]:
            known = (*scope.definitions, *scope.readings, *scope.device.constants, DURATION)
            hint = did_you_mean(unknown[0], known) + self._why_undefined()
            reasons.append(f"nothing defines or records {', '.join(unknown)}.{hint}")
        return " Also, ".join(reasons)

    def _is_known(self, name: str) -> bool:
        gpu = self.scope.gpu
        return name in self.scope.definitions or "[" in name or bool(gpu and name in gpu.counters)

    def _why_undefined(self) -> str:
        library, arch = self.scope.request.library, self.scope.arch
        no_files = " No ROCm installation was found: name a file with --definitions."
        if not arch:
            no_arch = " The source does not name its architecture: pass --arch."
            return no_arch if library.files else no_arch + no_files
        if not arch.startswith(hardware.ARCH_PREFIX):
            return ""
        if not library.files:
            return no_files
        if arch not in library.archs:
            return f" The definitions have no {arch}: --arch can name one to use instead."
        return ""
