"""Saying which inputs a metric lacks, and how to get them."""

from collections.abc import Iterable

from arrowprof.analysis.metrics import hardware
from arrowprof.analysis.metrics.operands import Fault, Refusal
from arrowprof.analysis.metrics.scope import Scope
from arrowprof.core.errors import did_you_mean


class Missing(Refusal):
    """Lists every input that is lacking, so that one more capture is enough."""

    def __init__(self, scope: Scope, lacking: Iterable[str]) -> None:
        super().__init__(Fault.MISSING, "")
        self.scope, self.lacking = scope, list(dict.fromkeys(lacking))

    def __str__(self) -> str:
        scope, reasons = self.scope, []
        constants = [name for name in self.lacking if name in hardware.COMMON_CONSTANTS]
        partial = [name for name in self.lacking if name in scope.channels]
        counters = [name for name in self.lacking if self._is_known(name) and name not in partial]
        if counters:
            reasons.append(f"it needs {', '.join(counters)}, not collected here.")
        if partial:
            reasons.append(f"the channels of {', '.join(partial)} are not known to be complete.")
        if constants:
            flags = " ".join(f"--constant {name}=N" for name in constants)
            reasons.append(f"the source does not describe its GPU enough: pass {flags}.")
        if unknown := [
            name for name in self.lacking if name not in (*constants, *partial, *counters)
        ]:
            known = (*scope.definitions, *scope.readings, *scope.device.constants)
            hint = did_you_mean(unknown[0], known) + self._why_undefined()
            reasons.append(f"nothing defines or records {', '.join(unknown)}.{hint}")
        return " Also, ".join(reasons)

    def _is_known(self, name: str) -> bool:
        return name in self.scope.definitions or not name.isidentifier()

    def _why_undefined(self) -> str:
        library, arch = self.scope.request.library, self.scope.arch
        if not library.files:
            return " No ROCm installation was found: name a file with --definitions."
        if not arch:
            return " The source does not name its architecture: pass --arch."
        if arch not in library.archs:
            return f" The definitions have no {arch}: --arch can name one to use instead."
        return ""
