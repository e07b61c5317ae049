"""Real recordings, against the answers of perf, llvm-symbolizer, objdump and c++filt."""

import csv
import shutil
from collections import Counter

import pytest

from arrowprof import Lake
from arrowprof.binaries.demangle import demangle
from arrowprof.binaries.tables import ADDRESS_SPANS, SYMBOLS, UNITS
from tests.binaries.support import read_build
from tests.support import corpus, rows

RECORDINGS = ("fp", "twins", "kernel", "jit", "noid", "zstd", "split", "split4", "dwz")
FAULTS = {
    "debuglink": ["wl"],
    "discarded-function-dwarf": ["app"],
    "prelinked-debug-file": ["libw.so", "libw.so.debug"],
    "rust-legacy-names": ["rl"],
    "simpleperf-embedded-names": [],
    "text-on-huge-pages": ["app"],
    "untyped-asm-symbols": ["wa"],
}
STACKS = """
    WITH stacks AS (
        SELECT stack_id, list({frame} ORDER BY depth DESC) FILTER ({kept}) AS frames
        FROM stack_frames GROUP BY ALL)
    SELECT thread, frames FROM stack_samples JOIN stacks USING (stack_id)"""
LEAVES = """
    SELECT "binary", mangled_name FROM stack_samples JOIN (
        FROM stack_frames WHERE NOT is_inlined
        QUALIFY depth = min(depth) OVER (PARTITION BY stack_id)
    ) USING (stack_id)"""
NOT_IN_THE_CORPUS = ("libc.so.6", "ld-linux-x86-64.so.2", "[vdso]")


def answers(name):
    with (corpus("cpu") / "expected" / name).open() as file:
        return list(csv.reader(file))[1:]


def counts(name):
    return Counter({tuple(key): int(samples) for *key, samples in answers(name)})


def comparable(frame):
    file = frame.partition("!")[0]
    return file if file in NOT_IN_THE_CORPUS else frame


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    cpu, faults, folder = corpus("cpu"), corpus("faults"), tmp_path_factory.mktemp("corpus")
    # This lies beside its map alone, and has a byte more so as to be no copy.
    for name in ("perf-22654.map", "perf-20584.map"):
        shutil.copy(cpu / "rec" / name, folder)
    (folder / "map.data").write_bytes((cpu / "rec" / "jit.data").read_bytes() + b"\0")
    # Even where it is installed, node would take seconds to read.
    node = (cpu / "rec" / "node.data").read_bytes().replace(b"bin/node\0", b"bin/gone\0")
    (folder / "node.data").write_bytes(node)
    lake = Lake(folder / "lake")
    summary = lake.ingest(
        [cpu / "rec" / f"{name}.data" for name in RECORDINGS],
        [faults / name for name in FAULTS],
        faults / "swift-names" / "names.proftext",
        folder.glob("*.data"),
        binary=[cpu / "bin", *(faults / n / file for n, files in FAULTS.items() for file in files)],
        jobs=1,
    )
    assert summary.failures == []
    return lake, summary


@pytest.fixture(scope="module")
def ask(ingested):
    """Rows of the one source whose path has these words."""
    with ingested[0]._opened() as connection:
        # Some folders also hold the sample profile that is expected of their recording.
        sources = connection.fetch(
            "SELECT path, source_id FROM sources WHERE path NOT LIKE '%.txt'"
        )

        def ask(words, query):
            (source_id,) = (source_id for path, source_id in sources if words in path)
            connection.keep_to([source_id])
            return connection.fetch(query)

        yield ask


@pytest.mark.parametrize("name", ["fp", "kernel"])
def test_stacks_are_those_of_perf_script(ask, name):
    frame = """coalesce("binary", symbol) || '!' || coalesce(mangled_name, symbol)"""
    ours = ask(f"/{name}.data", STACKS.format(frame=frame, kept="NOT is_inlined"))
    theirs = Counter()
    for (comm, stack), samples in counts(f"{name}.stacks.csv").items():
        theirs[comm, *map(comparable, stack.split(" > "))] += samples
    assert Counter((comm, *map(comparable, stack)) for comm, stack in ours) == theirs


def test_samples_have_perfs_times_and_threads(ask):
    ours = ask("/fp.data", "SELECT time_ns, tid, thread, process FROM stack_samples ORDER BY ALL")
    theirs = answers("fp.samples.csv")
    assert ours == sorted((int(time), int(tid), comm, "orders") for time, tid, comm, *_ in theirs)


def test_inlined_frames_are_those_of_llvm_symbolizer(ask):
    frame = """if("binary" = 'orders' AND line IS NOT NULL,
                  mangled_name || '@' || parse_filename(file) || ':' || line,
                  "binary" || '!' || coalesce(mangled_name, ''))"""
    kept = """"binary" = 'orders' OR NOT is_inlined"""
    ours = ask("/fp.data", STACKS.format(frame=frame, kept=kept))
    theirs = Counter()
    for (stack,), samples in counts("fp.inlined-stacks.csv").items():
        theirs[*map(comparable, stack.split(" > "))] += samples
    assert Counter(tuple(map(comparable, stack)) for _, stack in ours) == theirs


@pytest.mark.parametrize("name", ["kernel", "noid", "zstd"])
def test_self_costs_are_perfs(ask, name):
    ours, theirs = Counter(ask(f"/{name}.data", LEAVES)), counts(f"{name}.self.csv")
    assert ours.total() == theirs.total()
    assert all(file in NOT_IN_THE_CORPUS for file, _ in (ours - theirs) + (theirs - ours))


def test_names_that_are_lent_without_a_build_id_are_said_to_be_unverified(ingested):
    said = [w.message for w in ingested[1].warnings if w.path.endswith(("zstd.data", "/fp.data"))]
    assert [message.split()[3].rpartition("/")[2] for message in said] == ["libmix.so", "orders"]
    assert all("unverified" in message for message in said)


@pytest.mark.parametrize(
    ("recording", "name"),
    [("/jit.data", "jit.dump.csv"), ("/map.data", "jit.map.csv"), ("/node.data", "node.self.csv")],
)
def test_generated_code_has_perfs_names(ask, recording, name):
    ours = Counter(symbol for file, symbol in ask(recording, LEAVES) if file == "[jit]")
    assert ours == {symbol: int(samples) for *_, symbol, samples in answers(name)}


def test_a_map_says_which_samples_may_be_of_replaced_code(ask):
    query = "SELECT symbol, namesake, samples FROM hotspots WHERE namesake LIKE 'or %'"
    assert ask("/map.data", query) == [("rule::replacement", "or code that it replaced", 322)]
    assert not ask("/jit.data", query)


def test_generated_callers_have_perfs_names(ask):
    query = """SELECT symbol, count(*) FROM stack_samples JOIN (
                   SELECT DISTINCT stack_id, symbol FROM stack_frames WHERE "binary" = '[jit]'
               ) USING (stack_id) GROUP BY ALL"""
    assert {(name,): n for name, n in ask("/node.data", query)} == counts("node.inclusive.csv")


def test_a_dump_gives_lines_too(ask):
    lines = "SELECT function, source_file, line, samples FROM perf_hot_lines ORDER BY line"
    assert [row for row in ask("/jit.data", lines) if row[1] == "rules.dsl"] == [
        ("rule::first (tier 1)", "rules.dsl", 11, 129),
        ("rule::other", "rules.dsl", 21, 65),
        ("rule::replacement", "rules.dsl", 31, 193),
    ]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("/twins.data", [("asm_notype", 89), ("asm_nosize", 55), ("helper", 29), ("helper", 15)]),
        ("debuglink", [("churn", 172), ("touch", 4)]),
        ("prelinked", [("mix", 139), ("sum", 60)]),
        ("rust", [("<[u8; 4] as r::Mix>::mix", 25), ("r::fold", 25), ("r::fold", 17)]),
        ("embedded", [("Function1()", 1), ("Function2()", 1)]),
        ("huge-pages", [("mix", 88), ("sum", 29)]),
        ("untyped", [("asm_loop", 424)]),
    ],
)
def test_hotspots_are_those_of_perf_report(ask, words, expected):
    query = f"""SELECT symbol, samples FROM hotspots WHERE "binary" NOT IN {NOT_IN_THE_CORPUS}
                ORDER BY samples DESC, symbol"""
    assert ask(words, query) == expected


@pytest.mark.parametrize("fault", ["discarded-function-dwarf", "prelinked-debug-file"])
def test_sample_profiles_are_as_of_a_plain_build(ingested, ask, fault, tmp_path):
    [(source_id,)] = ask(fault, "SELECT source_id FROM perf_recordings")
    select, binary = {"source_id": source_id}, FAULTS[fault][0]
    ingested[0].export("sample-text", tmp_path / "out", select=select, binary=binary)
    assert (tmp_path / "out").read_text() == (corpus("faults") / fault / "expected.txt").read_text()


@pytest.mark.parametrize("name", ["split", "split4", "dwz"])
def test_frames_in_other_files_are_those_of_llvm_symbolizer(ask, name):
    query = f"""
        SELECT printf('0x%x', address), samples, depth,
               if(depth = max(depth) OVER (PARTITION BY address), NULL, frame.function),
               parse_filename(source_file), line, discriminator, start_line
        FROM perf_sampled_addresses AS own JOIN perf_frames AS frame
            ON own.binary_id = frame.binary_id
                AND address >= start_address AND address < end_address
        WHERE path LIKE '%-{name}'"""
    theirs = [row for row in answers(f"{name}.frames.csv") if row[3] != "_init"]
    outermost = {row[0]: row for row in theirs}.values()
    for row in outermost:
        row[3] = "None"  # llvm-symbolizer names that frame after the ELF symbol.
    assert sorted([*map(str, row)] for row in ask(f"/{name}.data", query)) == sorted(theirs)


def test_a_dwp_stands_for_the_dwo_files_and_one_of_another_build_does_not(tmp_path):
    folder = corpus("cpu") / "bin"
    binary = shutil.copy(folder / "orders-split", tmp_path)
    shutil.copy(folder / "orders-split4.dwo", tmp_path / "orders-split.dwo")
    (unit,) = read_build(tmp_path / "orders-split")[1]
    assert "no bin/orders-split.dwo or .dwp of this build" in unit[UNITS]["problem"]
    lines = []
    for suffix in (".dwo", ".dwp"):
        (tmp_path / "orders-split.dwo").unlink()
        shutil.copy(folder / f"orders-split{suffix}", f"{binary}{suffix}")
        lines.append(read_build(tmp_path / "orders-split")[1][0][ADDRESS_SPANS]["functions"])
    assert lines[0] == lines[1]


def test_supplements_may_come_later(lake, tmp_path):
    cpu = corpus("cpu")
    for name in ("orders-split", "orders-dwz", "orders-dwz.debug"):
        shutil.copy(cpu / "bin" / name, tmp_path)
    recordings = [shutil.copy(cpu / "rec" / f"{name}.data", tmp_path) for name in ("split", "dwz")]
    said = [w.message for w in lake.ingest(recordings).warnings if w.code == "unread_dwarf"]
    assert sorted(("common.debug" in text, "split.dwo" in text) for text in said) == [
        (0, 1),
        (1, 0),
    ]
    later = lake.ingest(binary=[tmp_path, cpu / "bin/common.debug", cpu / "bin/orders-split.dwp"])
    assert [w for w in later.warnings if w.code in ("unread_dwarf", "unused_binary")] == []
    inlined = """SELECT DISTINCT "binary" FROM stack_frames WHERE is_inlined ORDER BY 1"""
    assert rows(lake, inlined) == [("orders-dwz",), ("orders-split",)]


@pytest.mark.parametrize("binary", ["orders", "orders-nofp"])
def test_stubs_are_those_of_objdump(binary):
    symbols = read_build(corpus("cpu") / "bin" / binary)[0][SYMBOLS]
    named = zip(symbols["address"], symbols["name"], strict=True)
    ours = [f"{binary} {address:x} {name}" for address, name in named if name.endswith("@plt")]
    theirs = (corpus("cpu") / "expected" / "plt.txt").read_text().splitlines()
    assert ours == [line for line in theirs if line.startswith(f"{binary} ")]


def test_rusts_legacy_names_are_those_of_cxxfilt():
    names = dict(answers("rust-names.csv"))
    assert {name: demangle(name) for name in names} == names


def test_swifts_names_are_those_of_symbolic(ask):
    assert sorted(ask("swift", "SELECT demangled FROM llvm_functions")) == [
        ("Router.pop()",),
        ("Router.popToRoot()",),
        ("RouterView.body.getter",),
    ]
