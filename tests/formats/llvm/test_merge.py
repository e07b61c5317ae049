"""Merging, and the queries and exports around it."""

import random
import re
import struct

import pytest

from arrowprof import Lake
from arrowprof.core.errors import QueryError
from tests.formats.llvm.reference import EXTERNAL, export, llvm_merge, merged, read
from tests.formats.llvm.writer import Record, raw, save, text
from tests.support import DATA, cli, json_lines, rows, run, tool

LLVM = DATA / "llvm"
RUNS = sorted((LLVM / "runs").iterdir())
VTABLES = LLVM / "versions/cpp22-vtables.profraw"
HOT, WARM = 2**64 - 1, 2**64 - 2


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("runs"))
    lake.ingest(RUNS, labels="program=calls")
    lake.ingest(RUNS[0], labels=["run=1", "pair=yes"])
    lake.ingest(RUNS[1], labels=["run=a:b", "pair=yes"])
    lake.ingest(VTABLES, labels="program=shapes")
    return lake


@pytest.mark.parametrize(
    ("options", "reference"),
    [
        ("--select program=calls", "runs"),
        ("--select program=calls --sparse", "runs-sparse"),
        ("--select pair=yes --weight run=1:3 --weight run=a:b:10", "runs-weighted"),
    ],
)
def test_exports_match_llvm(runs, tmp_path, options, reference):
    done = cli(runs, "export", "proftext", "-o", tmp_path / "out", *options.split())
    assert read(tmp_path / "out") == read(LLVM / f"reference/{reference}.proftext")
    *warnings, closing = done.stderr.splitlines()
    assert ["is not weighted" in line for line in warnings] == (
        [True] if "weight" in options else []
    )
    assert re.fullmatch(r"Merged \d profiles: \d functions, as text\.", closing)


def test_the_plain_shell_weighs_as_an_export_does(runs):
    query = """SET VARIABLE llvm_weights = MAP {'run=1': 3, 'pair=yes': 2};
               SELECT count FROM llvm_merged_counters WHERE name = 'twice'"""
    calls = [llvm_merge(file).counts("twice")[0] for file in RUNS]
    shown = run(tool("duckdb"), "-readonly", "-list", f"{runs.location}/catalog.duckdb", query)
    assert int(shown.split()[-1]) == 6 * calls[0] + 2 * calls[1] + sum(calls[2:])


def random_function(chance, names):
    """Few shapes and large numbers, so that records often clash and sums overflow."""
    counts = chance.choices(
        [0, 1, 5, 2**63, WARM, HOT], [8, 8, 8, 3, 1, 1], k=chance.choice([2, 2, 3])
    )
    # Every record has a bitmap, as LLVM's text reader would give one that had none its neighbour's.
    bitmap = chance.choices(range(256), k=chance.choice([1, 1, 1, 2]))
    lines = [chance.choice(names), chance.choice([1, 1, 2]), len(counts), *counts]
    lines += [f"${len(bitmap)}", *bitmap, 2]
    for kind, values in enumerate([names[:3], [1, 8, 513]]):
        lines += [kind, sites := chance.choice([1, 1, 1, 2])]
        for _ in range(sites):
            chosen = chance.sample(values, chance.randrange(3))
            lines += [len(chosen), *(f"{value}:{chance.choice([1, 9, 2**63])}" for value in chosen)]
    return " ".join(map(str, lines))


def test_random_clashing_profiles_merge_as_in_llvm(lake, tmp_path):
    chance, names = random.Random(1), [f"f{number}" for number in range(60)]
    contents = {
        f"part{part}": text(*(random_function(chance, names) for _ in range(90)))
        for part in range(4)
    }
    files = save(tmp_path, "proftext", **contents, again=contents["part0"])
    lake.ingest(files)
    expected = llvm_merge(*files, "--failure-mode=all")
    with lake._opened() as connection:
        assert merged(connection, *files) == expected
        (tmp_path / "ours").write_bytes(export(connection, "profdata", *files))
        counts = """SELECT (name, func_hash), list(count ORDER BY counter)
                    FROM llvm_merged_counters GROUP BY ALL"""
        assert dict(connection.fetch(counts)) == {
            k: f.counts for k, f in expected.functions.items()
        }
    assert llvm_merge(tmp_path / "ours") == expected


def test_weights_apply_as_in_llvm_which_spares_a_targets_first_count(lake, tmp_path):
    lake.ingest(RUNS[0], labels="set=small")
    lake.ingest(RUNS[1:], labels="set=large")
    lake.export("proftext", tmp_path / "out", weight=["set=small:2", "set=large:7"])
    inputs = [f"--weighted-input={2 if file == RUNS[0] else 7},{file}" for file in RUNS]
    assert read(tmp_path / "out") == llvm_merge(*inputs)


def test_mismatches_are_rows_diagnostics_and_a_summary(lake, tmp_path):
    first = text("longer 1 1 5", "rebuilt 1 1 5", "sites 1 1 5 1 0 1 0", f"full 1 1 {2**63}")
    second = text("longer 1 2 9 9", "rebuilt 2 1 6", "sites 1 1 5", f"full 1 1 {2**63}")
    lake.ingest(save(tmp_path, "proftext", first=first, second=second))
    assert rows(lake, "SELECT source_id, name, mismatch FROM llvm_mismatches ORDER BY name") == [
        (2, "longer", "counters"),
        (2, "rebuilt", "hash"),
        (2, "sites", "value_sites"),
    ]
    assert rows(lake, "SELECT source_id, code, severity FROM diagnostics ORDER BY code") == [
        (2, "counters_mismatch", "warning"),
        (2, "hash_mismatch", "info"),
        (2, "value_sites_mismatch", "warning"),
    ]
    warnings = cli(lake, "export", "profdata", "-o", tmp_path / "out").stderr
    assert "1 record, such as longer, with another number of counters" in warnings
    assert "1 counter overflowed" in warnings


def test_outside_targets_are_not_pooled_above_the_one_to_promote(lake, tmp_path):
    calls = [[(0x9000, 4), (1, 6), (0x9008, 5)]]
    segment = raw([Record("caller", [1], calls=calls), Record("callee", [6])])
    files = save(tmp_path, "profraw", one=segment, two=segment)
    lake.ingest(files)
    with lake._opened() as connection:
        site = f"3\ncallee:12\n{EXTERNAL}:10\n{EXTERNAL}:8\n"
        assert site.encode() in export(connection, "proftext", *files)
    shares = "SELECT target, share FROM llvm_merged_values ORDER BY count DESC"
    assert rows(lake, shares) == [("callee", 12 / 30), (None, 10 / 30), (None, 8 / 30)]


def test_unlike_kinds_of_profile_are_refused(lake, tmp_path):
    directives = {"ir": ":ir", "fe": ":fe", "entry": ":ir\n:entry_first"}
    contents = {
        name: text("f 1 1 1", directive=directive) for name, directive in directives.items()
    }
    ir, front_end, entry_first = save(tmp_path, "proftext", **contents)
    lake.ingest(ir, front_end, entry_first)
    refusal = cli(lake, "export", "profdata", "-o", tmp_path / "out", status=1).stderr
    assert refusal.startswith("error: front-end and IR profiles cannot be merged")
    assert "--select" in refusal
    assert rows(lake, "FROM diagnostics") == []
    with pytest.raises(QueryError, match="front-end and IR"):
        lake.table("llvm_merged_counters")
    with pytest.raises(QueryError, match="entry counters first"), lake._opened() as connection:
        export(connection, "proftext", ir, entry_first)


def test_no_export_is_made_over_a_failed_input_or_of_nothing(lake, tmp_path):
    command = ("export", "profdata", "-o", tmp_path / "out")
    lake.ingest(save(tmp_path, "profraw", died=b""))
    assert "died.profraw (failed)" in cli(lake, *command, status=1).stderr
    assert "nothing to merge" in cli(lake, *command, "--allow-incomplete", status=1).stderr
    assert not (tmp_path / "out").exists()


def test_a_sparse_export_of_functions_that_never_ran_is_empty_and_says_so(lake, tmp_path):
    lake.ingest(save(tmp_path, "proftext", idle=text("f 1 1 0")))
    done = cli(lake, "export", "profdata", "--sparse", "-o", tmp_path / "out")
    assert "no function ran" in done.stderr
    assert llvm_merge(tmp_path / "out").functions == {}


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--weight run=1", 2, "a weight is KEY=VALUE:N"),
        ("--weight run=1:0", 2, "N from 1"),
        ("--weight run=it's:2", 1, "no LLVM profile has the label run=it's"),
        ("--dedup none --dedup drains", 2, "cannot be combined"),
    ],
)
def test_bad_options_are_explained(runs, tmp_path, options, status, message):
    done = cli(runs, "export", "profdata", "-o", tmp_path / "out", *options.split(), status=status)
    assert message in done.stderr


def test_the_version_suits_the_oldest_compiler_unless_content_or_the_user_says(
    lake, caplog, tmp_path
):
    caplog.set_level("WARNING", "arrowprof")
    lake.ingest(LLVM / "versions")
    clang16, clang23 = LLVM / "versions/c16-ir.profraw", LLVM / "versions/c23-ir.profraw"
    with lake._opened() as connection:

        def version(*files, **options):
            (tmp_path / "out").write_bytes(export(connection, "profdata", *files, **options))
            return struct.unpack_from("<I", (tmp_path / "out").read_bytes(), 8)[0]

        assert (version(clang23), version(clang16, clang23), caplog.text) == (14, 7, "")
        assert version(clang16, VTABLES) == 12
        assert "vtable targets need it" in caplog.text
        assert version(VTABLES, indexed_version=11) == 11
        assert "vtable targets are left out" in caplog.text
    sites = (
        site
        for function in llvm_merge(tmp_path / "out").functions.values()
        for site in function.sites
    )
    assert {kind for kind, _ in sites} == {"indirect_call", "memop_size"}


def test_call_targets_have_llvms_counts_with_shares_and_readable_names(runs):
    report = cli(runs, "report", "call-targets", "--filter", "measure(*", "--format", "jsonl")
    found = json_lines(report.stdout)
    reference = read(LLVM / "reference/cpp22-vtables.proftext").functions
    (measure,) = (
        function for (name, _), function in reference.items() if name == "_Z7measureRK5Shape"
    )
    assert {(row["kind"], int(row["site"]), row["target"]): row["count"] for row in found} == {
        (*site, target): count for site, to in measure.sites.items() for target, count in to.items()
    }
    shares = {row["target_demangled"]: row["share"] for row in found}
    assert shares["Circle::area() const"] == shares["vtable for Circle"] == 28 / 60
    assert "shapes.cpp;(anonymous namespace)::Hidden::area() const" in shares


def test_hotspots_call_counter_0_an_entry_count_only_where_it_is_one(lake, tmp_path):
    directives = {"fe": ":fe", "ir": ":ir", "bytes": ":ir\n:single_byte_coverage"}
    contents = {
        name: text("_Z1fv 1 2 1 3", directive=directive) for name, directive in directives.items()
    }
    lake.ingest(save(tmp_path, "proftext", **contents))
    assert rows(lake, "SELECT source_id, symbol, metric, value FROM hotspots ORDER BY ALL") == [
        (1, "f()", "counter_sum", 4),
        (1, "f()", "function_entries", 1),
        (2, "f()", "counter_sum", 4),
        (3, "f()", "covered_counters", 4),
    ]


def test_traces_are_weighted_and_a_hundred_stand_for_more(lake, tmp_path):
    def temporal(first, second):
        return raw(
            [Record("a", [first, 1]), Record("b", [second, 1]), Record("idle", [0, 0])],
            flags=1 << 63,
        )

    files = save(tmp_path, "profraw", **{f"run{n}": temporal(n + 2, 1) for n in range(120)})
    lake.ingest(files, labels="suite=startup")
    order = "SELECT DISTINCT call_order, name FROM llvm_traces ORDER BY ALL"
    assert rows(lake, order) == [(0, "b"), (1, "a")]
    lake.export("proftext", tmp_path / "out", weight="suite=startup:5")
    assert read(tmp_path / "out").traces == [(5, "b,a,")] * 100
    assert "Stream Size:\n120\n" in (tmp_path / "out").read_text()
