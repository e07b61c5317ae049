"""The formats, models and analyses put together: one catalog, and one list of each kind."""

from arrowprof import analysis, feedback, models, viewers
from arrowprof.analysis import timeline
from arrowprof.analysis.metrics import tables as metrics
from arrowprof.binaries import OPTIONS as BINARY_OPTIONS
from arrowprof.binaries import tables as binaries
from arrowprof.formats import FORMATS
from arrowprof.formats.base import Export, FolderExport
from arrowprof.lake import tables as core
from arrowprof.lake.catalog.definitions import Definitions

_formats = FORMATS.values()

DEFINITIONS = Definitions(
    core.MODULE,
    binaries.MODULE,
    *(format.module for format in _formats),
    *models.MODULES,
    *feedback.MODULES,
    metrics.MODULE,
    timeline.MODULE,
    analysis.MODULE,
)
CODES = {module.name: module.codes for module in DEFINITIONS.modules if module.codes}
"""Every code of a finding, by the module that declares it."""
INGEST_OPTIONS = (*BINARY_OPTIONS, *dict.fromkeys(o for f in _formats for o in f.ingest_options))
REPORTS = {report.name: report for format in _formats for report in format.reports}
REPORTS |= {report.name: report for report in (*analysis.REPORTS, *timeline.REPORTS)}
EXPORTS: dict[str, Export | FolderExport] = {e.name: e for f in _formats for e in f.exports}
EXPORTS |= {export.name: export for export in (*feedback.EXPORTS, *viewers.EXPORTS)}
