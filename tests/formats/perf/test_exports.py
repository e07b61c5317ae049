"""Sample profiles: against AutoFDO's, and through the compiler."""

import subprocess

import pytest

from arrowprof import Lake
from arrowprof.binaries import attach
from arrowprof.core.errors import QueryError
from arrowprof.formats.perf import Frame, as_text, fold_counts
from tests.formats.perf import writer as w
from tests.support import DATA, ROOT, cli, require, rows, run, tool

PERF = DATA / "perf"


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("exports") / "lake")
    lake.ingest(PERF, binary=PERF / "bin")
    return lake


@pytest.mark.parametrize(
    ("arguments", "expected", "said"),
    [
        ("sample-text", "shapes.autofdo.txt", "357 of 999 samples (35.7%) mapped to shapes"),
        ("sample-extbinary", "shapes.extbinary", "from the branch stacks of 1 recording"),
        ("sample-text --binary threads", "threads.autofdo.txt", "from the plain samples"),
        ("sample-text --event cpu-clock:u", "threads.autofdo.txt", "467 of 467 samples"),
    ],
)
def test_profile_is_autofdos(both, tmp_path, arguments, expected, said):
    assert said in cli(both, "export", *arguments.split(), "-o", tmp_path / "out").stderr
    theirs = ROOT / "tests/feedback/expected" / expected
    assert (tmp_path / "out").read_bytes() == theirs.read_bytes()


def test_unknown_names_are_usage_errors(both, tmp_path):
    export = ["export", "sample-text", "-o", tmp_path / "out"]
    assert "Did you mean shapes?" in cli(both, *export, "--binary", "shape", status=2).stderr
    assert "branches:u, cpu-clock:u" in cli(both, *export, "--event", "cycles", status=2).stderr


def test_recordings_are_merged_and_refused_when_they_will_not_do(lake, tmp_path):
    def recording(program, ip, samples, time=10):
        return w.file([w.mmap(f"/{program}", 0, 0x2000), *[w.sample(ip, time=time)] * samples])

    def ingest(run, *recordings):
        lake.ingest(w.save(tmp_path / run, recordings), binary=PERF / "bin", labels={"run": run})

    def export(*arguments, status=0):
        return cli(lake, "export", "sample-text", "-o", output, *arguments, status=status).stderr

    output, square = tmp_path / "out", 0x860
    ingest("a", recording("shapes", square, 6))
    assert "6 of 6 samples (100.0%) mapped to shapes, and no function" in export(status=1)
    assert not output.exists()
    ingest("b", recording("shapes", square, 8)[:-1], recording("threads", 0x1200, 1))
    assert "--allow-incomplete" in export(status=1)
    assert "choose with --binary: shapes, threads" in export("--allow-incomplete", status=2)
    export("--allow-incomplete", "--binary", "shapes")
    assert output.read_text() == "_ZNK3geo6Square4areaEl:13:0\n 0: 13\n"
    assert "6 of 6 samples" in export("--select", "run=a", status=1)


def test_an_ingest_stopped_before_its_names_has_all_of_its_costs(lake, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(attach, "attach", interrupt)
        lake.ingest(PERF / "threads.perf.data", binary=PERF / "bin")
    hottest = "SELECT symbol, samples FROM hotspots ORDER BY samples DESC LIMIT 1"
    assert rows(lake, hottest) == [("[threads]", 467)]
    lake.ingest(PERF / "threads.perf.data", binary=PERF / "bin")
    assert rows(lake, hottest) == [("leaf", 378)]


def test_counts_with_explicit_stacks_fold_into_a_nested_profile():
    profile = fold_counts(
        {(("baz", 200), ("bar1", 20), ("foo", 2)): 100, (("bar2", 30), ("foo", 3)): 200}
    )
    assert as_text(profile).decode().splitlines() == [
        "foo:300:0",
        " 2: bar1:100",
        "  20: baz:100",
        "   200: 100",
        " 3: bar2:200",
        "  30: 200",
    ]


def test_folding_decodes_discriminators_and_stops_at_unknown_lines():
    base_1_times_3 = 1 << 1 | 3 << 8
    counts = [
        ([Frame("f", 12, 10, base_1_times_3)], 5),
        ([Frame("f", 12, 10, 1 << 1)], 7),
        ([Frame("f", 9, 10)], 1),
        ([Frame("f", 0, 10)], 100),
        ([Frame("g", 24, 20), Frame("f", 0, 10)], 2),
    ]
    assert as_text(fold_counts(counts)) == b"f:125:0\n 2.1: 15\n 4: 2\n 65535: 1\n"
    assert b" 2.770: 15\n" in as_text(fold_counts(counts, "raw"))


def test_a_name_cannot_forge_lines_of_a_text_profile():
    with pytest.raises(QueryError, match="cannot hold the name"):
        as_text(fold_counts([([("f:1:1\nmain", 1)], 50)]))


def test_clang_takes_the_profiles_of_a_real_recording(lake, tmp_path):
    perf, source = tool("perf"), PERF / "src" / "threads.c"
    clang = [tool("clang-19"), "-O2", "-g", "-fdebug-info-for-profiling", "-pthread", source]
    program, recording = tmp_path / "threads", tmp_path / "perf.data"
    run(*clang, "-Wl,--build-id", "-o", program)
    record = [perf, "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-g", "-o", recording]
    done = subprocess.run([*record, program, "10000000"], capture_output=True, text=True)
    require(done.returncode == 0, f"perf cannot record here: {done.stderr}")

    cli(lake, "ingest", recording)
    names = run(perf, "script", "-i", recording, "-G", "-F", "ip,sym").split()
    query = "SELECT samples FROM perf_hot_functions WHERE function = 'leaf'"
    assert rows(lake, query) == [(names.count("leaf"),)]
    outputs = []
    for kind in ("sample-text", "sample-extbinary"):
        cli(lake, "export", kind, "-o", tmp_path / kind)
        use = f"-fprofile-sample-use={tmp_path / kind}"
        assert "function_entry_count" in run(*clang, use, "-Werror", "-S", "-emit-llvm", "-o", "-")
        merge = [tool("llvm-profdata-19"), "merge", "--sample", "--text", tmp_path / kind]
        outputs.append(run(*merge, "-o", "-"))
    assert outputs == 2 * [(tmp_path / "sample-text").read_text()]
