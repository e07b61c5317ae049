"""The traces of PyTorch's profiler, as Kineto writes them in Chrome's JSON format."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arrowprof.core.schema import Derived
from arrowprof.formats.base import Candidate, Format, Profile, Source
from arrowprof.formats.pytorch import recognition
from arrowprof.formats.pytorch.codes import ALL as CODES
from arrowprof.formats.pytorch.tables import TABLES
from arrowprof.models import counters, operators, runs, spans
from arrowprof.models.costs import HOTSPOTS

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink


class PyTorch(Format):
    name = "pytorch"
    tables = TABLES
    derived = (
        Derived(counters.kernel_times_table(name), "FROM _kernel_times('_pytorch_dispatches')"),
    )
    sql = ("spans", "memory", "dispatches", "evidence")
    codes = CODES
    file_names = recognition.FILE_NAMES
    slots_are_ranks = True
    feeds = {
        runs.FORMAT_EVIDENCE: "_pytorch_evidence",
        runs.PROPERTIES: "_pytorch_properties",
        HOTSPOTS: "_pytorch_hotspots",
        operators.OPERATOR_SOURCES: "_pytorch_operator_sources",
        operators.OPERATOR_SPANS: "_pytorch_spans",
        operators.OPERATOR_LAUNCHES: "_pytorch_launches",
        counters.DISPATCHES: "_pytorch_dispatches",
        counters.KERNEL_SUMS: "_pytorch_kernel_sums",
        counters.DISPATCH_DEVICES: "_pytorch_dispatch_devices",
        spans.SPAN_RECORDS: "_pytorch_spans",
        spans.LAUNCH_RECORDS: "_pytorch_launches",
        spans.MEMORY_USAGE: "_pytorch_memory_usage",
    }

    def probe(self, candidate: Candidate) -> Profile | None:
        return recognition.recognize(candidate)

    def read(self, source: Source, sink: Sink) -> None:
        from arrowprof.formats.pytorch.reader import read_trace

        read_trace(source.data, sink)


FORMAT = PyTorch()
