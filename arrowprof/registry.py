"""The formats and the analyses across them, put together: one catalog, one list of reports."""

from arrowprof import analysis, viewers
from arrowprof.analysis.metrics import tables as metric_tables
from arrowprof.formats import FORMATS
from arrowprof.lake import tables
from arrowprof.lake.catalog.definitions import Definitions, Subject

_formats = FORMATS.values()
_unions = (union for format in _formats for union in format.feeds)

REPORTS = {it.name: it for format in _formats for it in format.reports}
REPORTS |= {it.name: it for it in analysis.REPORTS}
EXPORTS = {it.name: it for format in _formats for it in format.exports}
EXPORTS |= {it.name: it for it in viewers.EXPORTS}
DEFINITIONS = Definitions(
    core=Subject("core", tables.STORED, ("text", "shared")),
    formats=[Subject(format.name, format.tables, format.sql) for format in _formats],
    unions={
        union: {format.name: format.feeds[union] for format in _formats if union in format.feeds}
        for union in _unions
    },
    across=Subject("across", metric_tables.STORED, ("metrics", *analysis.SQL)),
)
