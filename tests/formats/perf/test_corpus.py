"""The reference corpus: perf's reading of each recording, and AutoFDO's profile of it."""

import csv
import json
import lzma
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from arrowprof import Lake
from arrowprof.feedback.build import make_profile
from arrowprof.feedback.extbinary_writer import as_extbinary
from arrowprof.feedback.text_writer import as_text
from tests.support import corpus, corpus_names

REFERENCES = [name.removesuffix(".json") for name in corpus_names("perf", "*/*.json")]
NO_BINARY = "autofdo_gzip"
PROFILES = [
    name
    for kind in ("autofdo.txt", "summed.txt", "raw.txt", "ip.txt", "extbinary")
    for name in corpus_names("perf/expected", f"*.{kind}")
    if not name.startswith(NO_BINARY)
]
BINARY_OF = {
    **dict.fromkeys(("dispatch_noisy", "plain"), "dispatch"),
    **dict.fromkeys(("callchain", "zstd", "pipe_zstd"), "threads"),
    **dict.fromkeys(("unroll_counters", "unroll_future", "lost"), "unroll"),
    "pipe": "shapes",
    "fork": "host",
    "buildid_mmap": "machine",
    "host-libone": "libone.so",
    "host-libtwo": "libtwo.so",
}


class Corpus:
    """One lake of all the recordings, which keeps to one of them at a time."""

    def __init__(self, connection):
        self.connection = connection
        sources = connection.fetch("SELECT path, source_id FROM sources")
        self.ids = {Path(path).name.split(".")[0]: source_id for path, source_id in sources}

    def by_recording(self, query):
        """The rows of a query whose first column is source_id."""
        self.connection.keep_to(self.ids.values())
        names, found = {v: k for k, v in self.ids.items()}, defaultdict(list)
        for source_id, *row in self.connection.fetch(query):
            found[names[source_id]].append(tuple(row))
        return found

    def only(self, name):
        self.connection.keep_to([self.ids[name]])
        return self.connection

    def profile(self, name, discriminators="decoded", call_counts="last"):
        binary = BINARY_OF.get(name, name)
        connection = self.only(name.split("-")[0])
        return make_profile(connection, [binary], None, discriminators, call_counts, False)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("corpus"), corpus("perf")
    for packed in root.glob("*/*.perf.data.xz"):
        (folder / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    lake = Lake(folder / "corpus.lake")
    files = [*folder.glob("*.perf.data"), *root.glob("*/*.perf.data")]
    summary = lake.ingest(files, binary=root / "bin", jobs=1)
    assert summary.failures == []
    partial = {
        Path(warning.path).name for warning in summary.warnings if warning.code == "cut_short"
    }
    assert partial == {"unfinished.perf.data", "sleep_zstd2_pipe.perf.data"}
    with lake._opened() as connection:
        yield Corpus(connection)


@pytest.fixture(scope="module")
def readings(recordings):
    """What the JSON references hold, as the lake has it."""
    sums = {
        ("samples", "period_sum", "ip_sum", "tid_sum", "time_sum"): (
            "count(*), sum(period), sum(ip), sum(tid), sum(time_ns) FROM perf_samples"
        ),
        ("callchain_entries", "callchain_sum"): "count(*), sum(ip) FROM perf_callchains",
        ("branch_entries", "null_branch_entries", "branch_from_sum", "branch_to_sum"): (
            "count(*), countif(from_ip | to_ip = 0), sum(from_ip), sum(to_ip) FROM perf_branches"
        ),
        ("lost",): "sum(lost) FILTER (record_type = 'LOST') FROM perf_lost_records",
        ("attr_size",): "max(octet_length(attr)) FROM perf_events",
    }
    typed = ("perf_mappings", "perf_process_records", "perf_lost_records")
    types = " UNION ALL ".join(f"SELECT source_id, record_type FROM {table}" for table in typed)
    pairs = {
        "records": f"record_type, count(*) FROM ({types})",
        "samples_by_event": "event, count(*) FROM perf_samples",
        "user_samples_by_file": """path, count(*) FROM perf_sample_files
            WHERE cpu_mode = 2 AND path LIKE '/%' AND path NOT LIKE '//%'""",
        "build_ids": "path, build_id FROM perf_build_ids",
    }
    modes = recordings.by_recording("SELECT source_id, mode FROM perf_recordings")
    found = {name: {"mode": mode} for name, [(mode,)] in modes.items()}
    for keys, query in sums.items():
        rows = recordings.by_recording(f"SELECT source_id, {query} GROUP BY ALL")
        for name, reading in found.items():
            values = rows[name][0] if rows[name] else [0] * len(keys)
            reading |= {key: (value or 0) % 2**64 for key, value in zip(keys, values, strict=True)}
    for key, query in pairs.items():
        rows = recordings.by_recording(f"SELECT source_id, {query} GROUP BY ALL")
        for name, reading in found.items():
            reading[key] = dict(rows[name])
    return found


@pytest.mark.parametrize("reference", REFERENCES)
def test_recording_reads_as_in_perf(readings, reference):
    expected = json.loads((corpus("perf") / f"{reference}.json").read_text())
    del expected["made_with"]
    expected["records"] = dict(+Counter(expected["records"]))
    reading = readings[Path(reference).name]
    assert {key: reading[key] for key in expected} == expected


@pytest.mark.parametrize("file", corpus_names("perf/expected", "*.counts.txt"))
def test_ranges_addresses_and_branches_are_counted_as_in_autofdo(recordings, file):
    name = file.split(".")[0]
    mapped = "test.binary" if name == NO_BINARY else BINARY_OF.get(name, name)
    queries = (
        "printf('%x-%x', begin_offset, end_offset), sum(count) FROM perf_range_counts",
        "printf('%x', file_offset), sum(samples) FROM perf_address_tallies",
        "printf('%x->%x', from_offset, to_offset), sum(count) FROM perf_branch_counts",
    )
    ours = "JOIN perf_files USING (source_id, file_id) WHERE parse_filename(path) = $mapped"
    query = " UNION ALL ".join(f"SELECT {query} {ours} GROUP BY ALL" for query in queries)
    counted = {f"{key}:{n}" for key, n in recordings.only(name).fetch(query, mapped=mapped)}
    assert counted == {
        word for word in (corpus("perf/expected") / file).read_text().split() if ":" in word
    }


@pytest.mark.parametrize("file", PROFILES)
def test_profile_has_the_bytes_of_autofdos(recordings, file):
    name, kind = file.split(".")[:2]
    profile = recordings.profile(
        name, "raw" if kind == "raw" else "decoded", "sum" if kind == "summed" else "last"
    )
    expected = (corpus("perf/expected") / file).read_bytes()
    if kind == "extbinary":
        assert as_extbinary(profile) == expected
    else:
        assert as_text(profile).decode() == expected.decode()


@pytest.mark.parametrize("name", ["unroll_counters", "unroll_future"])
def test_newer_layouts_give_the_same_profile(recordings, name):
    expected = corpus("perf/expected") / "unroll.autofdo.txt"
    assert as_text(recordings.profile(name)) == expected.read_bytes()


def test_worked_example_of_autofdo(recordings):
    functions = recordings.profile("example", "raw", "sum").functions
    assert set(functions) == {"main", "_Z3fooi", "_Z3bari"}
    main = functions["main"]
    assert (main.total, len(main.lines), main.lines[4, 3].count) == (1186160, 13, 2855)
    assert main.lines[9, 0].count == 10596
    assert main.lines[9, 0].targets == {"_Z3fooi": 3336, "_Z3bari": 8045}


def per_byte(frames):
    return {(at, *map(str, rest)) for start, end, *rest in frames for at in range(start, end)}


@pytest.mark.parametrize("file", corpus_names("perf/expected", "*.frames.tsv"))
def test_frames_are_those_of_llvm_symbolizer(recordings, file):
    with (corpus("perf/expected") / file).open() as text:
        _, *expected = csv.reader(text, delimiter="\t")
    frames = recordings.connection.fetch(
        """SELECT start_address, end_address, depth, function, start_line, line, discriminator
           FROM perf_frames JOIN perf_binaries USING (binary_id)
           WHERE parse_filename(binary_path) = $name""",
        name=file.removesuffix(".frames.tsv"),
    )
    assert per_byte(frames) == per_byte((int(a, 16), int(b, 16), *rest) for a, b, *rest in expected)
