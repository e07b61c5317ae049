"""Raw reports: what is taken for them, how they are decoded, and what is said of them."""

import random
import struct
from pathlib import Path

import pytest

from arrowprof import Lake
from arrowprof.formats.eu_stall import raw_reader
from tests.formats.eu_stall.writers import (
    LAYOUTS,
    chunks,
    export,
    frame,
    kernel_properties,
    report,
    write,
)
from tests.support import DATA, cli, rows

A, B, C = (report(0x1FE00000 + index, Active=1, SbidStall=200) for index in range(3))
RAW_NAME = ".0.EuStallSampling.7.t"


def codes(findings):
    return [finding.code for finding in findings]


@pytest.mark.parametrize("generation", LAYOUTS)
def test_random_reports_come_back_in_order(generation, lake, tmp_path, monkeypatch):
    monkeypatch.setattr(raw_reader, "BATCH_REPORTS", 7)
    rng, (ip_bits, counters) = random.Random(generation), LAYOUTS[generation]
    extras = {"sub_slice": 16, "flags": 8} if generation == "xe-hpc" else {"ex_id": 3}
    widths = {"ip": ip_bits, **dict.fromkeys(counters, 8), **extras}
    frames, expected = [], []
    for _ in range(40):
        tile, count = rng.randrange(4), rng.choice([0, 1, 3, 20])
        fields = [{name: rng.getrandbits(n) for name, n in widths.items()} for _ in range(count)]
        frames.append(frame(tile, *(report(generation=generation, **values) for values in fields)))
        expected += [(tile, *values.values()) for values in fields]

    files = write(tmp_path, {"tiles.bin": b"".join(frames)})
    assert lake.ingest(files, intel_gpu=generation).warnings == []
    assert rows(lake, f"SELECT sub_device, {', '.join(widths)} FROM eu_stall_reports") == expected


def test_containers_are_told_by_content(lake, tmp_path):
    like_a_length = report(64, "xe-hpc", SbidStall=1)
    cases = {
        "like-a-chunk": (like_a_length + A, "bare", 2),
        "magic-in-a-report": (frame(0, A, report(0x1EEDBCBA, PSDepStall=7)), "framed", 2),
        "only-empty-frames": (frame(0) + frame(1), "framed", 0),
        "exported": (export(frame(0, A) + frame(1, B)), "export", 2),
        "renamed": (chunks(A, B + C), "unitrace", 3),
        "eight-chunks": (chunks(*[A] * 8), "unitrace", 8),
        f"old/{RAW_NAME}": (A + B + C, "bare", 3),
        f"new/{RAW_NAME}": (chunks(frame(0, A) + frame(1), frame(0, C)), "unitrace", 2),
    }
    lake.ingest(write(tmp_path, {name: case[0] for name, case in cases.items()}), intel_gpu="xe2")
    found = """SELECT container, count(ip) FROM eu_stall_streams LEFT JOIN eu_stall_reports
               USING (source_id) GROUP BY source_id, container ORDER BY source_id"""
    assert rows(lake, found) == [case[1:] for case in cases.values()]


def test_a_first_report_that_starts_with_the_magic_can_be_declared_bare(lake, tmp_path):
    files = write(tmp_path, {"bare.bin": report(0x1EEDBCBA, PSDepStall=7) + A})
    assert codes(lake.ingest(files, intel_gpu="xe2").failures) == ["damaged"]
    assert lake.ingest(files, intel_gpu="xe2", intel_container="bare").failures == []
    assert rows(lake, "SELECT ip FROM eu_stall_reports") == [(0x1EEDBCBA,), (0x1FE00000,)]


def test_without_the_generation_the_choices_are_listed(lake, tmp_path):
    files = write(tmp_path, {"bare": A, "framed": frame(0, A), "export": export(A), RAW_NAME: B})
    failures = lake.ingest(files).failures
    assert len(failures) == len(files)
    for failure in failures:
        assert "--intel-gpu: xe-hpc (Data Center GPU Max" in failure.message
        assert "xe2 (Battlemage, Lunar Lake)" in failure.message


def test_the_flag_turns_no_other_file_into_stall_data(lake, tmp_path):
    others = {"weights": bytes(range(256)), "bare": A, "tensor": chunks(A), "notes": "x" * 64}
    others[".0.ComputeBasic.7.t"] = chunks(B)
    write(tmp_path / "in", {**others, "framed": frame(0, A)})
    named = [DATA / "iree" / "mlp_cpu.ireeprof", *write(tmp_path, {"README": "y" * 63 + "\n"})]
    summary = lake.ingest(tmp_path / "in", named, intel_gpu="xe2")
    assert summary.added == {"eu_stall": 1, "iree": 1}
    assert summary.skipped == {
        "no known format": 2,
        "no known format; bare EU stall reports are read only if named": 3,
    }
    assert codes(summary.failures) == ["unknown_format"]


@pytest.mark.parametrize(
    ("chosen", "refused", "suspected"),
    [
        ("xe-hpc", {"xe2": "xe2", "xe3p": "xe3p", "late": "xe2", "xe2-tagged": "xe2"}, {}),
        ("xe3", {"xe3p": "xe3p", "xe-hpc-tagged": "xe-hpc"}, {"xe-hpc": "xe-hpc"}),
    ],
)
def test_bits_that_only_another_generation_has_are_refused(
    chosen, refused, suspected, lake, tmp_path
):
    files = {name: report(800, name, Active=1, SyncStall=3) for name in LAYOUTS}
    files["late"] = report(800, "xe-hpc", Active=1) * raw_reader.BATCH_REPORTS + A
    files |= {
        f"{name}-tagged": report(8, name, sub_slice=2, Active=1) for name in ("xe-hpc", "xe2")
    }
    summary = lake.ingest(write(tmp_path, files), intel_gpu=chosen)

    def advice(findings):
        return {Path(one.path).name: one.message.split()[-1].rstrip(".") for one in findings}

    assert (advice(summary.failures), advice(summary.warnings)) == (refused, suspected)
    assert rows(lake, "SELECT count(*) FROM eu_stall_streams") == [(len(files) - len(refused),)]


def test_a_refused_file_goes_in_under_its_own_generation(lake, tmp_path):
    (file,) = write(tmp_path, {"xe2.bin": report(8, Active=5, PSDepStall=2)})
    refusal = cli(lake, "ingest", file, "--intel-gpu", "xe-hpc", status=1).stderr
    assert "xe2 or xe3 explains them all" in refusal
    cli(lake, "ingest", file, "--intel-gpu", "xe2")
    assert rows(lake, "SELECT Active FROM eu_stall_tile_sums") == [(5,)]
    assert rows(lake, "FROM failures") == []


def test_a_wrong_generation_that_the_bits_allow_is_mended_by_replace(lake, tmp_path):
    (file,) = write(tmp_path, {"pvc.bin": report(8, "xe-hpc", Active=5)})
    active = "SELECT Active FROM eu_stall_tile_sums"
    assert "suggest xe-hpc" in cli(lake, "ingest", file, "--intel-gpu", "xe2").stderr
    assert "add --replace" in cli(lake, "ingest", file, "--intel-gpu", "XE-HPC").stderr
    assert rows(lake, active) == [(0,)]
    assert "warning" not in cli(lake, "ingest", file, "--intel-gpu", "xe-hpc", "--replace").stderr
    assert rows(lake, active) == [(5,)]


def test_a_file_that_grew_counts_alone(lake, tmp_path):
    for reports in ([A], [A] * 9, [A] * 9 + [B]):
        files = {"bare": b"".join(reports), RAW_NAME: chunks(*reports)}
        files["framed"] = b"".join(frame(1, one) for one in reports)
        lake.ingest(write(tmp_path, files), intel_gpu="xe2")
        assert rows(lake, "SELECT count(*) FROM eu_stall_reports") == [(3 * len(reports),)]


def test_dropped_data_is_a_diagnostic_at_the_first_flagged_report(lake, tmp_path):
    whole, flagged = (report(8, "xe-hpc", flags=flags, Active=1) for flags in (0xFEFF, 0x100))
    files = write(tmp_path, {"lost": frame(0, whole) + frame(1, whole, flagged, flagged)})
    lake.ingest(files, intel_gpu="xe-hpc")
    assert rows(lake, "SELECT code, byte_offset FROM diagnostics") == [("dropped_data", 160)]
    assert "set in 2 of 4 reports" in cli(lake, "report", "eu-stall").stderr


def test_a_torn_unitrace_file_is_partial_until_it_is_completed(lake, tmp_path):
    whole, state = chunks(A, B + C), "SELECT status, (SELECT count(*) FROM eu_stall_reports)"
    for content, expected in ((whole[:128], ("partial", 1)), (whole, ("complete", 3))):
        lake.ingest(write(tmp_path, {RAW_NAME: content}), intel_gpu="xe2")
        assert rows(lake, f"{state} FROM sources") == [expected]


def test_damage_is_positioned(lake, tmp_path):
    cases = {
        "cut-export": (export(A + B)[:-64], "export prefix at offset 0x18: it puts 128 bytes"),
        "new-export": (export(A, (1, 0)), "export prefix at offset 0x4: version 1.0"),
        "odd-export": (export(A + B[:5]), "EU stall report at offset 0x1f8: only 5 of its 64"),
        "huge-chunk": (chunks(A) + struct.pack("<Q", 2**63) + B, "chunk at offset 0x48: its size"),
        "odd-chunk": (chunks(A, B[:60]), "EU stall report at offset 0x50: only 60"),
        "long-frame": (chunks(frame(0, A, B)[:80], B), "frame at offset 0x8: it needs 128 bytes"),
    }
    files = write(tmp_path, {name: content for name, (content, _) in cases.items()})
    failures = lake.ingest(files, intel_gpu="xe2").failures
    for failure, (_, start) in zip(failures, cases.values(), strict=True):
        assert failure.message.startswith(start)
    assert rows(lake, "FROM eu_stall_reports") == []


def test_cut_or_corrupt_files_never_fault_the_reader(tmp_path):
    rng, framed = random.Random(6), frame(0, A) + frame(1) + frame(1, B, C)
    run = {RAW_NAME: chunks(framed, A), ".kprops.0.8.txt": kernel_properties(*[("k", 8, 80)] * 3)}
    originals = [{"framed": framed}, {"export": export(framed)}, {"bare": A + B}, run, run]
    originals += [
        {"stalls.csv": file.read_bytes()[:1500]} for file in (DATA / "eu_stall").glob("*.csv")
    ]
    named = []
    for index in range(450):
        files = dict(originals[index % len(originals)])
        victim = rng.choice(list(files))
        damaged, place = bytearray(files[victim]), rng.randrange(len(files[victim]))
        damaged[place : rng.choice([place, place + 1, None])] = rng.choice(
            [b"", b"\xff" * 8, b'"', b",", b"\n", b"\0", b"9" * 30, rng.randbytes(1)]
        )
        named.append(write(tmp_path / str(index), files | {victim: bytes(damaged)})[0])

    lake = Lake(tmp_path / "lake")
    summary = lake.ingest(named, intel_gpu="xe2", jobs=1)
    assert set(codes(summary.failures)) == {"damaged", "unknown_format"}
    assert rows(lake, "FROM failures WHERE byte_offset IS NULL") == []
    assert rows(lake, "SELECT count(*) > 0 FROM hotspots") == [(True,)]
