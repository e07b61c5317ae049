"""The formats and the analyses across them, put together: one catalog, one list of reports."""

from arrowprof import analysis, tables, viewers
from arrowprof.formats import FORMATS
from arrowprof.lake.definitions import Definitions, Subject
from arrowprof.metrics import tables as metric_tables

_formats = FORMATS.values()
_unions = (*tables.UNIONS, *(union for format in _formats for union in format.feeds))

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
