"""Loading definitions, from the files named or from a ROCm installation."""

import logging
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from arrowprof.analysis.metrics.definitions.model import (
    ANY_ARCH,
    ByArch,
    Definition,
    DefinitionsError,
    read_file,
)
from arrowprof.analysis.metrics.definitions.xml_form import read_xml
from arrowprof.analysis.metrics.definitions.yaml_form import read_yaml
from arrowprof.analysis.metrics.tree import Dialect
from arrowprof.core.text import counted

log = logging.getLogger(__name__)

ROCM_VARIABLE = "ROCM_PATH"
USUAL_ROCM = Path("/opt/rocm")

# From the newest release to the oldest.
_INSTALLED = (
    ("share/rocprofiler-sdk/config.yaml",),
    ("share/rocprofiler-sdk/counter_defs.yaml",),
    ("share/rocprofiler-sdk/basic_counters.xml", "share/rocprofiler-sdk/derived_counters.xml"),
    ("lib/rocprofiler/metrics.xml",),
)
_XML = re.compile(rb"(\xef\xbb\xbf)?(?>(\s|#(?!include)[^\r\n]*+)*)(<|#include)")


class Library:
    """The definitions in some files. Where two define a name the first wins, as in rocprofv3."""

    def __init__(self, files: Iterable[Path], dialect: Dialect | None = None) -> None:
        self.files = list(files)
        self._contents = [_load(file, dialect) for file in self.files]
        self._merged: dict[str | None, dict[str, Definition]] = {}

    @property
    def archs(self) -> set[str]:
        return {arch for by_arch in self._contents for arch in by_arch} - {ANY_ARCH}

    def of(self, arch: str | None) -> dict[str, Definition]:
        """Lookup is by the exact name: gfx9 does not stand in for gfx942."""
        if arch not in self._merged:
            merged = self._merged[arch] = {}
            for file, by_arch in zip(self.files, self._contents, strict=True):
                own = by_arch.get(ANY_ARCH, {}) | by_arch.get(arch or ANY_ARCH, {})
                if clashes := [
                    name
                    for name, definition in own.items()
                    if merged.setdefault(name, definition).expression != definition.expression
                ]:
                    log.warning(
                        "for %s, an earlier file overrides %s in %s, such as %s",
                        arch,
                        counted(len(clashes), "definition"),
                        file,
                        clashes[0],
                    )
        return self._merged[arch]


def installed_files() -> list[Path]:
    releases = ([root / name for name in names] for root in _rocm_roots() for names in _INSTALLED)
    return next((files for files in releases if all(map(Path.is_file, files))), [])


def _rocm_roots() -> list[Path]:
    """The one that the user names; else the one in PATH, the usual, and the newest."""
    if named := os.environ.get(ROCM_VARIABLE):
        return [Path(named)]
    programs = filter(None, map(shutil.which, ("rocprofv3", "rocminfo")))
    versioned = sorted(
        USUAL_ROCM.parent.glob(f"{USUAL_ROCM.name}-*"),
        key=lambda root: list(map(int, re.findall(r"\d+", root.name))),
        reverse=True,
    )
    return [*(Path(file).resolve().parent.parent for file in programs), USUAL_ROCM, *versioned]


def _load(file: Path, dialect: Dialect | None) -> ByArch:
    content = read_file(file)
    by_arch = (read_xml if _XML.match(content) else read_yaml)(file, content, dialect)
    if not any(by_arch.values()):
        raise DefinitionsError(file, "it defines nothing")
    return by_arch
