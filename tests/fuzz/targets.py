"""Each parser as a function of bytes, which may raise only an error that is meant for users."""

import gzip
import io
import json
import lzma
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import zstandard

from arrowprof import ArrowprofError
from arrowprof.analysis.metrics import syntax
from arrowprof.analysis.metrics.definitions import Library
from arrowprof.core.options import resolve
from arrowprof.formats import FORMATS
from arrowprof.formats.base import HEAD_BYTES, Candidate, Profile, Source
from arrowprof.formats.rocprof.csv import blocks
from arrowprof.ingest.fetch import Scratch
from arrowprof.ingest.inputs import Input
from arrowprof.lake.write.columns import join_pieces, make_piece
from arrowprof.lake.write.sink import Sink
from arrowprof.registry import INGEST_OPTIONS
from tests.feedback import fuzz as feedback_fuzz
from tests.formats.llvm.coverage import fuzz as coverage_fuzz
from tests.formats.nsight import fuzz as nsight_fuzz
from tests.formats.pprof import fuzz as pprof_fuzz
from tests.formats.pytorch import writer as pytorch_writer
from tests.formats.rocprof import writer as rocprof_writer
from tests.fuzz import binaries, pc_samples, perf, trace_targets
from tests.support import CORPUS, DATA, ROOT

SEED_BYTES = 2**16
OPTIONS = resolve(INGEST_OPTIONS, {"intel_gpu": "xe2"}, "ingest")
EU_STALL = ROOT / "tests" / "formats" / "eu_stall" / "samples"


class Target(NamedTuple):
    parse: Callable[[bytes, Path], object]
    """Takes the bytes, and a folder to work in."""
    seeds: Callable[[], Iterable[bytes]]

    def __call__(self, content, folder):
        with suppress(ArrowprofError):
            self.parse(content, folder)


class CheckingWriter:
    """Converts rows as the lake would, so that a value that does not fit its column is found."""

    def write(self, table, rows):
        if (piece := make_piece(table, rows)).length:
            join_pieces(table, [piece]).validate(full=True)


def written(file, content):
    file.unlink(missing_ok=True)  # The last one may still be mapped.
    file.write_bytes(content)
    return file


def read(format, file):
    content = file.read_bytes()
    candidate = Candidate(file, content[:HEAD_BYTES], len(content), True, OPTIONS)
    if isinstance(profile := FORMATS[format].probe(candidate), Profile):
        source = Source(file, np.frombuffer(content, np.uint8), profile.sidecars, OPTIONS)
        FORMATS[format].read(source, Sink(CheckingWriter(), 1, set()))


def profile(format, name, content, folder):
    read(format, written(folder / name, content))


def sidecar(format, original, name, content, folder):
    if not (folder / original.name).exists():
        shutil.copytree(original.parent, folder, dirs_exist_ok=True)
    written(folder / name, content)
    read(format, folder / original.name)


def line_groups(content, folder):
    with patch.object(blocks, "SHORTEST_CHUNK", 0):
        profile("rocprof", "p.csv", content, folder)


def of_binaries(parse, content, folder):
    for share in parse(written(folder / "binary", content)):
        for table, columns in share.items():
            CheckingWriter().write(table, {**columns, table.owner.name: 1})


def expression(content, _):
    for dialect in syntax.Dialect:
        with suppress(ArrowprofError):
            syntax.parse(content.decode(errors="replace"), dialect)


def definitions(content, folder):
    library = Library([written(folder / "definitions", content)])
    for arch in library.archs:
        library.of(arch)


def archive(content, folder):
    file = written(folder / "archive", content)
    shutil.rmtree(folder / "scratch", ignore_errors=True)
    (folder / "scratch").mkdir()
    with suppress(OSError):  # A member's name that the file system refuses is a failed input.
        Scratch(folder / "scratch").files_of(Input(str(file), file, len(content), "", True))


def archives():
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as members:
        members.add(DATA / "iree" / "mlp.mlir", "é/" + "long" * 30)
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("a/b.tar", tar.getvalue())
    packers = (bytes, gzip.compress, lzma.compress, zstandard.compress)
    return [zipped.getvalue(), *(pack(tar.getvalue()) for pack in packers)]


def results_json():
    process = rocprof_writer.process(rocprof_writer.counter("A", [1, 2], "B*2", XCC=2))
    return [json.dumps({"rocprofiler-sdk-tool": [process]}).encode()]


def files(*patterns):
    """Seeds from the project's samples and, if it is here, the corpus."""

    def seeds():
        for root in (DATA, EU_STALL, CORPUS):
            for file in (file for pattern in patterns for file in sorted(root.glob(pattern))):
                yield file.read_bytes()[: 2**19 if file.suffix == ".db" else SEED_BYTES]

    return seeds


def beside(format, original, name):
    return Target(
        partial(sidecar, format, original, name), lambda: [original.with_name(name).read_bytes()]
    )


def named(format, name, *patterns):
    return Target(partial(profile, format, name), files(*patterns))


TARGETS = {
    "iree": named("iree", "p", "iree/*.ireeprof"),
    "profraw": named("llvm", "p.profraw", "llvm*/**/*.profraw"),
    "profdata": named("llvm", "p", "llvm*/**/*.profdata"),
    "proftext": named("llvm", "p.proftext", "llvm*/**/*.proftext"),
    "coverage-mapping": Target(partial(of_binaries, coverage_fuzz.mapping), coverage_fuzz.seeds),
    "drain-log": beside("llvm", DATA / "llvm/gpu/gfx90a.0.app.31384.profraw", "drain.log"),
    "perf": named("perf", "p", "perf/**/*.perf.data"),
    **{
        name: Target(partial(of_binaries, parse), seeds)
        for name, (parse, seeds) in binaries.PARSERS.items()
    },
    "pprof": Target(partial(profile, "pprof", "p"), pprof_fuzz.seeds),
    "sample-text": Target(partial(profile, "sample_profile", "p"), feedback_fuzz.text_seeds),
    "sample-binary": Target(partial(profile, "sample_profile", "p"), feedback_fuzz.binary_seeds),
    "text-ranges": Target(partial(profile, "autofdo", "p"), feedback_fuzz.range_seeds),
    "pseudo-probes": Target(feedback_fuzz.probes, feedback_fuzz.probe_seeds),
    "perf-stacks": Target(perf.recording, perf.recording_seeds),
    "call-frames": Target(perf.call_frames, perf.call_frame_seeds),
    "rocprof-csv": named("rocprof", "p.csv", "rocprof*/**/*collection.csv", "**/pmc_perf.csv"),
    "rocprof-line-groups": Target(line_groups, files("rocprof*/**/*collection.csv")),
    "rocprof-agents": beside(
        "rocprof", DATA / "rocprof/4242_counter_collection.csv", "4242_agent_info.csv"
    ),
    "rocprof-json": Target(partial(profile, "rocprof", "p"), results_json),
    "pc-samples-csv": named("rocprof", "p.csv", "**/*pc_sampling*.csv", "**/stats_ui_output*.csv"),
    "pc-samples-json": Target(partial(profile, "rocprof", "p"), pc_samples.seeds),
    "roofs": beside("rocprof", DATA / "bottlenecks/pmc_perf.csv", "roofline.csv"),
    **{
        name: Target(partial(profile, "rocprof", "p"), seeds)
        for name, seeds in trace_targets.SEEDS.items()
    },
    "rocpd": named("rocprof", "p", "rocprof/*.db"),
    "ncu-rep": Target(partial(profile, "nsight_compute", "p"), nsight_fuzz.report_seeds),
    "ncu-csv": Target(partial(profile, "nsight_compute", "p"), nsight_fuzz.csv_seeds),
    "nsys-sqlite": named("nsight_systems", "p", "nsight/*.sqlite"),
    "pytorch": Target(partial(profile, "pytorch", "p"), pytorch_writer.seeds),
    "expression": Target(
        expression,
        lambda: [b"100*reduce(select(A,[DIMENSION_XCC=[0,1]]),sum)/(B-.5)", b"sum(C,4)-D[1]"],
    ),
    "definitions": Target(definitions, files("rocprof*/**/*.yaml", "rocprof*/**/*.xml")),
    "eu-stall": named("eu_stall", "p", "**/xe*.bin", "**/*.t"),
    "unitrace-csv": named("eu_stall", "p.csv", "eu_stall/*.csv"),
    "kernel-properties": beside(
        "eu_stall", EU_STALL / "unitrace/xe2-raw/0.EuStallSampling.4242.t", "kprops_0.4242.txt"
    ),
    "archive": Target(archive, archives),
}
