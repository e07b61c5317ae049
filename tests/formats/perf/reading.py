"""The reader's rows without a lake, whose commits would take most of a test's time."""

from collections import defaultdict

import numpy as np

from arrowprof.core.options import resolve
from arrowprof.formats import FORMATS
from arrowprof.formats.base import Source
from arrowprof.lake.write.columns import join_pieces, make_piece
from arrowprof.lake.write.sink import Sink
from arrowprof.registry import INGEST_OPTIONS
from tests.formats.perf.writer import CONTEXT_MAX


class Reading:
    def __init__(self, file, binaries=()):
        self._pieces = defaultdict(list)
        options = resolve(INGEST_OPTIONS, {"binary": list(binaries)}, "ingest")
        sink = Sink(self, 1, set())
        FORMATS["perf"].read(Source(file, np.fromfile(file, np.uint8), (), options), sink)
        self.messages = {finding.code: finding.message for finding in sink.diagnostics}

    def write(self, table, rows):
        self._pieces[table.name].append(join_pieces(table, [make_piece(table, rows)]))

    def rows(self, table, *columns):
        pieces = (piece.select(columns).to_pylist() for piece in self._pieces[table])
        return [tuple(row.values()) for piece in pieces for row in piece]

    @property
    def chains(self):
        """The completed ones, in the order of their samples."""
        found = sorted(self.rows("perf_completed_callchains", "record_index", "ips"))
        return [ips for _, ips in found]

    @property
    def stacks(self):
        """The same without their markers."""
        return [[ip for ip in ips if ip < CONTEXT_MAX] for ips in self.chains]
