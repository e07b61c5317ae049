"""The calculate operation's options, attribution to kernels, and what is derived from that."""

import gzip
import random
import shutil
from collections import Counter

import pytest

from arrowprof import Lake
from arrowprof.core.errors import QueryError
from tests.formats.eu_stall.writers import chunks, frame, kernel_properties, report, write
from tests.support import DATA, cli, json_lines, rows

RAW_NAME = "0.EuStallSampling.7.t"
TOP = 2**61 - 1


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A source for each label `gpu`: xe2 is 1, xe-hpc 2, xe3p 3 and csv 4."""
    folder, lake = tmp_path_factory.mktemp("runs"), Lake(tmp_path_factory.mktemp("lake"))
    tile_0 = report(0x20, Active=1, SbidStall=6), report(0x21, SendStall=2, PipeStall=2)
    tile_1 = report(0x20, Active=1, SyncStall=2), report(0x40, Active=5), report(0x99, DistStall=1)
    files = {
        f"xe2/{RAW_NAME}": chunks(frame(0, *tile_0) + frame(1, *tile_1)),
        "xe2/kprops_0.8.txt": kernel_properties(("idle", 0x200, 8), ("gemm<1, 2>", 0x100, 16)),
        "xe-hpc/tiles.bin": frame(0, report(1, "xe-hpc", Active=3)),
        f"xe3p/{RAW_NAME}": chunks(report(TOP, "xe3p", Active=1) + report(TOP - 2, "xe3p")),
        "xe3p/kprops_0.8.txt": kernel_properties(("top", 2**64 - 16, 2**64 - 1)),
    }
    write(folder, files)
    for gpu in ("xe2", "xe-hpc", "xe3p"):
        lake.ingest(folder / gpu, intel_gpu=gpu, labels={"gpu": gpu})
    lake.ingest(DATA / "eu_stall" / "synthetic-xe2-dialect-d.csv", labels={"gpu": "csv"})
    return lake


def header(lake, *arguments):
    return cli(lake, "report", *arguments, "--format", "csv").stdout.splitlines()[0].split(",")


def test_metrics_are_typed_as_users_would(runs):
    asked = ("--metrics", "sbidstall, Tdr,", "--metrics", "SbidStall", "--scope", "Device")
    assert header(runs, "eu-stall", *asked) == ["source_id", "ip", "PSDepStall", "SbidStall"]
    assert header(runs, "eu-stall", "--metrics", "IP") == ["source_id", "sub_device", "ip"]
    assert header(runs, "eu-stall", "--metrics", "Active,EuStallSampling") == header(
        runs, "eu-stall"
    )


def test_xe_hpc_has_no_pixel_shader_counter(runs):
    assert "PSDepStall" not in header(runs, "eu-stall", "--select", "gpu=xe-hpc")
    mixed = runs.report("eu-stall", metrics="PSDepStall", select=["gpu=xe-hpc", "gpu=xe3p"])
    assert mixed["PSDepStall"].to_pylist() == [None, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--metrics", "SbidStal"], "The metrics are IP, Active, PSDepStall, ControlStall"),
        (["--metrics", "Tdr", "--select", "gpu=xe-hpc"], "Xe-HPC has no metric 'Tdr'"),
        (["--metrics", ","], "names no metric"),
        (["--time-window", "0:5"], "no timestamps"),
        (["--since", "5ms"], "no timestamps"),
    ],
)
def test_refusals_give_the_reason(runs, arguments, message):
    assert message in cli(runs, "report", "eu-stall", *arguments, status=2).stderr


def test_the_macro_follows_the_same_rules(runs):
    call = "FROM eu_stall_calculate(['SbidStall', 'tdr', 'sbidstall'], scope := 'device') LIMIT 1"
    first = {"source_id": 1, "ip": 0x20, "PSDepStall": 0, "SbidStall": 6}
    assert list(runs.sql(call).to_pylist()[0].items()) == list(first.items())
    assert runs.sql("FROM eu_stall_calculate()") == runs.report("eu-stall")
    with pytest.raises(QueryError, match=r"no metric Sbid\. The metrics are IP, Active"):
        runs.sql("FROM eu_stall_calculate(['Active', 'Sbid'])")
    with pytest.raises(QueryError, match="'tile' or 'device'"):
        runs.sql("FROM eu_stall_calculate(scope := 'gpu')")


def test_an_empty_report_says_why(runs, lake):
    said = cli(runs, "report", "eu-stall", "--select", "gpu=csv").stderr
    assert said.count("warning:") == said.count("no rows") == 1
    assert "report eu-stall-kernels" in said
    lake.ingest(DATA / "iree" / "mlp_cpu.ireeprof")
    for name in ("eu-stall", "eu-stall-kernels", "eu-stall-summary"):
        assert "no Intel EU stall sources" in cli(lake, "report", name).stderr


def test_addresses_above_63_bits_stay_exact(runs):
    arguments = ("--select", "gpu=xe3p", "--format", "jsonl")
    found = json_lines(cli(runs, "report", "eu-stall-kernels", *arguments).stdout)
    assert [(row["kernel"], row["offset"]) for row in found] == [(None, 2**64 - 24), ("top", 8)]


def test_shares_and_leading_reasons(runs):
    figures = "samples, stalled_samples, stall_share, leading_reason, leading_share"
    query = f"SELECT kernel, {figures} FROM {{}} WHERE source_id = 1 ORDER BY {{}}"
    assert rows(runs, query.format("eu_stall_instructions", "address")) == [
        ("gemm<1, 2>", 10, 8, 0.8, "SbidStall", 0.75),
        ("gemm<1, 2>", 4, 4, 1.0, "PipeStall", 0.5),
        ("idle", 5, 0, 0.0, None, None),
        (None, 1, 1, 1.0, "DistStall", 1.0),
    ]
    assert rows(runs, query.format("eu_stall_kernels", "kernel LIMIT 1")) == [
        ("gemm<1, 2>", 14, 12, 12 / 14, "SbidStall", 0.5)
    ]


def test_reasons_in_long_form(runs):
    query = """SELECT reason, stalled_samples, share FROM eu_stall_reasons
               WHERE kernel = 'gemm<1, 2>' AND share > 0 ORDER BY reason"""
    stalls = {"PipeStall": 2, "SbidStall": 6, "SendStall": 2, "SyncStall": 2}
    assert rows(runs, query) == [(reason, count, count / 14) for reason, count in stalls.items()]


def test_hotspots(runs):
    query = "SELECT symbol, metric, value FROM hotspots WHERE source_id = 1 ORDER BY ALL"
    assert rows(runs, query) == [
        ("gemm<1, 2>", "eu_samples", 14),
        ("gemm<1, 2>", "eu_stalled_samples", 12),
        ("idle", "eu_samples", 5),
        ("idle", "eu_stalled_samples", 0),
        ("unattributed", "eu_samples", 1),
        ("unattributed", "eu_stalled_samples", 1),
    ]


def test_the_summary_has_the_worst_first(runs):
    worst = runs.report("eu-stall-summary", select="gpu=xe2")
    assert worst["kernel"].to_pylist() == ["gemm<1, 2>", None, "idle"]
    worst = runs.report("eu-stall-summary", rows="instruction", limit=2, select="gpu=xe2")
    assert worst["offset_hex"].to_pylist() == ["0x0", "0x8"]
    worst = runs.report("eu-stall-summary", filter="id*", limit=0, select="gpu=xe2")
    assert worst["kernel"].to_pylist() == ["idle"]
    # Only * and ? are special, as in every other --filter.
    assert "no kernel" in cli(runs, "report", "eu-stall-summary", "--filter", "[i]dle").stderr
    assert "no kernel" in cli(runs, "report", "eu-stall-summary", "--filter", "it's").stderr


def test_overlapping_kernels_of_several_processes_follow_unitraces_rule(lake, tmp_path):
    rng, expected = random.Random(6), Counter()
    for source_id in range(1, 10):
        kernels = [(f"k{n}", 8 * rng.randrange(30), rng.randrange(90)) for n in range(8)]
        ips = [rng.randrange(45) for _ in range(60)]
        files = {
            RAW_NAME: chunks(b"".join(report(ip, Active=1) for ip in ips)),
            "kprops_0.8.txt": kernel_properties(*kernels[:4]),
            "kprops_0.9.txt": kernel_properties(*kernels[4:]),
            "kprops_1.8.txt": kernel_properties(("another device's", 0, 999)),
        }
        write(tmp_path / "in" / str(source_id), files)
        for address in (8 * ip for ip in ips):
            holders = [
                kernel
                for kernel in kernels
                if address and kernel[1] <= address < kernel[1] + kernel[2]
            ]
            name, base, _ = max(holders, key=lambda kernel: kernel[1], default=(None, 0, 0))
            expected[source_id, name, address - base] += 1

    assert lake.ingest(tmp_path / "in", intel_gpu="xe2").warnings == []
    found = rows(
        lake, "SELECT source_id, kernel, kernel_offset, samples FROM eu_stall_instructions"
    )
    assert Counter(found) == Counter((*key, count) for key, count in expected.items())


def test_kernel_properties_as_they_are_found(lake, tmp_path):
    cases = {
        "a-unquoted": ("f(int, int)\r\n256\r\n16\r\n", "f(int, int)", None),
        "b-cut": ('"f"\n256\n16\n"g"\n128\n', "f", "cut_kernel_properties"),
        "c-unended": ('"f"\n256\n16', "f", "unended_line"),
        "d-no-sizes": ("_Z1fv\n256\n1\n2\n_Z1gv\n512\n3\n2\n", None, "no_kernel_sizes"),
        "e-empty": ("", None, "no_kernel_properties"),
        "f-damaged": ('"f"\n0x100\n16\n', None, None),
    }
    for count, (name, (text, _, _)) in enumerate(cases.items()):
        files = {RAW_NAME: chunks(report(0x21, Active=count)), ".kprops.0.8.txt": text}
        write(tmp_path / "in" / name, files)
    (failure,) = lake.ingest(tmp_path / "in", intel_gpu="xe2").failures
    assert failure.message.startswith(".kprops.0.8.txt line 2 at offset 0x4: base_address is")
    found = """SELECT kernel, code FROM eu_stall_kernels LEFT JOIN diagnostics USING (source_id)
               ORDER BY source_id"""
    assert rows(lake, found) == [case[1:] for case in cases.values()][:-1]


def test_runs_in_one_folder_do_not_borrow_kernels(lake, tmp_path):
    files = {f"0.EuStallSampling.{pid}.t": chunks(report(0x20, Active=pid)) for pid in (7, 8)}
    write(tmp_path / "in", files | {"kprops_0.7.txt": kernel_properties(("seven", 0x100, 8))})
    lake.ingest(tmp_path / "in", intel_gpu="xe2")
    found = rows(lake, "SELECT samples, kernel FROM eu_stall_kernels ORDER BY samples")
    assert found == [(7, "seven"), (8, None)]


def test_kernel_properties_are_found_in_an_archive_and_beside_a_compressed_file(lake, tmp_path):
    properties = {"kprops_0.8.txt": kernel_properties(("k", 0x100, 8))}
    first, second = (chunks(report(0x20, Active=count)) for count in (1, 2))
    write(tmp_path / "run", {RAW_NAME: first} | properties)
    archive = shutil.make_archive(tmp_path / "run", "gztar", tmp_path / "run")
    packed, _ = write(tmp_path / "packed", {f"{RAW_NAME}.gz": gzip.compress(second)} | properties)
    lake.ingest(archive, packed, intel_gpu="xe2")
    found = rows(lake, "SELECT samples, kernel FROM eu_stall_kernels ORDER BY samples")
    assert found == [(1, "k"), (2, "k")]
