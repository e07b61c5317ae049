"""Each run counts once, however its files arrive: with profiles of programs built here."""

import os
import shutil
from pathlib import Path

import pytest

from arrowprof import Lake
from tests.formats.llvm.reference import llvm_merge, read
from tests.formats.llvm.writer import Record, raw, save, text
from tests.lake.test_released import unpack
from tests.support import DATA, rows, run, tool

RUNS = DATA / "llvm/runs"
RUNS_TOTAL = 4748
IDLE_FUNCTIONS = 300

# Each argument is a call of `work`. Most functions never run, as in any large program.
PROGRAM = """
int __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);
int system(const char *);
volatile int sink;
{idle}
void work(void) {{ sink++; }}
void rare{tag}(void) {{ sink--; }}
int main(int count, char **words) {{
  for (int at = 1; at < count; at++) {{
    work();
    if (words[at][0] == 'r') rare{tag}();
    if (words[at][0] == 'w') __llvm_profile_write_file(), __llvm_profile_reset_counters();
    if (words[at][0] == 's') system("cp \\"$LIVE\\" \\"$LIVE.snapshot\\"");
  }}
}}
"""
BUILDS = {
    "front_end": (22, "-fprofile-instr-generate"),
    "clang19": (19, "-fprofile-instr-generate"),
    "ir": (22, "-fprofile-generate"),
    "coverage": (22, "-fprofile-generate -mllvm -pgo-block-coverage"),
    "temporal": (22, "-fprofile-generate -mllvm -pgo-temporal-instrumentation"),
    "continuous": (22, "-fprofile-instr-generate -fprofile-continuous"),
}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for name, (version, flags) in BUILDS.items():
        idle = "\n".join(f"void {name}{n}(void) {{ sink = {n}; }}" for n in range(IDLE_FUNCTIONS))
        (folder / f"{name}.c").write_text(PROGRAM.format(idle=idle, tag=name))
        run(tool(f"clang-{version}"), *flags.split(), folder / f"{name}.c", "-o", folder / name)
    return folder


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    """Calls `same` and `differs` twice each. Both are defined weakly in two files."""
    folder = tmp_path_factory.mktemp("weak")
    definitions = """__attribute__((weak)) int same(int x) {{ return x + 1; }}
                     __attribute__((weak)) int differs(int x) {{ {} }}
                     int {}(void) {{ return same(1) + differs(1); }}"""
    sources = {
        "a": definitions.format("if (x) x++; return x;", "a"),
        "b": definitions.format("while (x < 9) x++; return x;", "b"),
        "main": "int a(void), b(void); int main(void) { return !(a() + b()); }",
    }
    files = save(folder, "c", **{name: source.encode() for name, source in sources.items()})
    run(tool("clang-22"), "-fprofile-instr-generate", *files, "-o", folder / "weak")
    return folder / "weak"


def profile(program, file, words=""):
    run(program, *words, env=os.environ | {"LLVM_PROFILE_FILE": str(file)})
    return file


def merge(output, *arguments, version=22):
    run(tool(f"llvm-profdata-{version}"), "merge", *arguments, "-o", output)
    return output


def total(lake, metric="counter_sum", symbol="*"):
    query = "SELECT sum(value) FROM hotspots WHERE metric = $metric AND symbol GLOB $symbol"
    return rows(lake, query, metric=metric, symbol=symbol)[0][0]


def calls(lake, symbol="work"):
    return total(lake, "function_entries", symbol)


def counted(lake):
    """The names of the files that count."""
    return sorted(Path(path).name for (path,) in rows(lake, "SELECT path FROM counted_sources"))


def test_a_moved_folder_is_not_counted_again(lake, tmp_path):
    lake.ingest(shutil.copytree(RUNS, tmp_path / "a"))
    lake.ingest((tmp_path / "a").rename(tmp_path / "b"))
    assert total(lake) == RUNS_TOTAL


def test_equal_bytes_written_anew_under_another_label_are_another_run(lake, tmp_path):
    for commit in ("old", "new"):
        file = Path(shutil.copy(RUNS / "run1.profraw", tmp_path / "default.profraw"))
        lake.ingest(file, labels={"commit": commit})
        file.unlink()
    assert rows(lake, "SELECT labels FROM runs ORDER BY run_id") == [
        (["commit=old"],),
        (["commit=new"],),
    ]


def test_files_that_accumulate_supersede_themselves(lake, tmp_path, programs):
    patterns = {"front_end": "%m", "clang19": "app-%3m", "continuous": "%c%m"}
    out = tmp_path / "out"
    for turn, words in enumerate(["xx", "rx", "xx", "xx"], 1):  # The second reaches new code.
        for name, pattern in patterns.items():
            profile(programs / name, out / f"{pattern}.profraw", words)
        assert lake.ingest(out).failures == []
        assert calls(lake) == 2 * turn * len(patterns)
    assert counted(lake) == sorted(file.name for file in out.iterdir())


def test_a_pool_goes_on_after_a_move_but_another_hosts_does_not(lake, tmp_path, programs):
    def count_in(folder, words):
        profile(programs / "front_end", folder / "%m.profraw", words)
        lake.ingest(folder)
        return calls(lake)

    assert count_in(tmp_path / "first", "x") == 1
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    assert count_in(moved, "x") == 2
    lake.ingest(copied := shutil.copytree(moved, tmp_path / "copied"))
    shutil.rmtree(moved)
    assert count_in(copied, "x") == 3
    shutil.rmtree(copied)  # The next file may well get its inode.
    assert count_in(tmp_path / "other host", "xxxx") == 3 + 4


def test_a_running_process_may_have_gone_on_counting_or_started_anew(lake, tmp_path, programs):
    live, out = tmp_path / "live", tmp_path / "default.profraw"
    variables = {"LLVM_PROFILE_FILE": f"{live}%c", "LIVE": str(live)}
    run(programs / "continuous", *"xsrx", env=os.environ | variables)
    lake.ingest(shutil.copy(tmp_path / "live.snapshot", out))
    (doubt,) = lake.ingest(shutil.copy(live, out)).failures
    assert (doubt.code, "--replace" in doubt.message, calls(lake)) == ("may_repeat", True, 2)
    lake.ingest(out, replace=True)
    assert calls(lake) == 4
    run(programs / "continuous", *"xsrxx", env=os.environ | variables)
    lake.ingest(shutil.copy(live, out))
    assert calls(lake) == 4 + 5


def test_a_pool_that_was_cleared_or_a_plain_file_is_another_run(lake, tmp_path, programs):
    out = tmp_path / "out"
    for pooled, plain in (("rxx", "x"), ("xxxxx", "xx")):
        shutil.rmtree(out, ignore_errors=True)
        profile(programs / "front_end", out / "%m.profraw", pooled)
        profile(programs / "front_end", out / "default.profraw", plain)
        lake.ingest(out)
    assert calls(lake) == 3 + 1 + 5 + 2


def test_a_file_that_its_process_appends_to_supersedes_itself(lake, tmp_path, programs):
    whole = profile(programs / "front_end", tmp_path / "whole", "xwxxx").read_bytes()
    first_write = whole[: len(whole) // 2]
    lake.ingest(save(tmp_path, "profraw", server=first_write))
    assert calls(lake) == 2
    lake.ingest(save(tmp_path, "profraw", server=whole, another=whole))
    assert calls(lake) == 2 * 5


@pytest.mark.parametrize("order", ["together", "merges last", "merges first"])
def test_merges_of_every_kind_beside_their_inputs_count_once(lake, tmp_path, programs, order):
    inputs, merges = [], []
    for number, (name, (version, _)) in enumerate(BUILDS.items()):
        folder, flag = tmp_path / name, "%c" if name == "continuous" else ""
        for place, words in enumerate(["x", "rx", "rx", "xxxxxxx"]):
            profile(programs / name, folder / f"{flag}{place}.profraw", words + "x" * number)
        files = sorted(folder.iterdir())
        ways = {
            "all.profdata": files,
            "sparse.profdata": ["--sparse", *files],
            "all.proftext": ["--text", *files],
            "part.profdata": files[::3],
            "one.profdata": ["--sparse", files[1]],
        }
        inputs += files
        merges += [merge(folder / way, *ways[way], version=version) for way in ways]
    binaries = [*(tmp_path / "ir").glob("*.profraw"), *(tmp_path / "temporal").glob("*.profraw")]
    merges.append(merge(tmp_path / "binaries.profdata", "--sparse", *binaries))
    commands = {
        "together": [sorted(inputs + merges)],
        "merges last": [inputs, merges],
        "merges first": [merges[::5][: len(BUILDS)], inputs],
    }
    for files in commands[order]:
        assert lake.ingest(files).failures == []
    assert counted(lake) == sorted(file.name for file in inputs)


def test_a_merge_that_may_hold_what_is_counted_is_refused(lake, tmp_path, programs):
    kept, deleted = (
        profile(programs / "front_end", tmp_path / f"{words}.profraw", words)
        for words in ("r", "xx")
    )
    merged = merge(tmp_path / "all.profdata", "--sparse", kept, deleted)
    converted = merge(tmp_path / "all.proftext", "--text", merged)
    failures = lake.ingest(kept, merged, converted).failures
    assert ["--run NAME" in failure.message for failure in failures] == [True, True]
    assert calls(lake) == 1


def test_profiles_with_equal_counts_in_other_functions_all_count(lake, tmp_path):
    """As one merged profile per test case leaves."""
    names = [f"case{number}" for number in range(40)]
    contents = {
        name: text("main 1 1 1", *(f"{other} 1 1 {int(other == name)}" for other in names))
        for name in names
    }
    assert lake.ingest(save(tmp_path, "proftext", **contents)).failures == []
    assert total(lake, symbol="main") == len(names)


def test_a_device_file_is_overwritten_even_under_a_pool_name(lake, tmp_path):
    for count in (3, 4):
        name = "gfx90a.1234567890123456789_0"
        lake.ingest(save(tmp_path, "profraw", **{name: raw([Record("f", [count])])}))
    assert total(lake) == 3 + 4


def test_records_that_share_counters_count_once_unless_told_otherwise(lake, tmp_path, weak):
    file, out = profile(weak, tmp_path / "weak.profraw"), tmp_path / "out"
    assert lake.ingest(file).warnings == []
    assert (calls(lake, "same"), calls(lake, "differs")) == (2, 2)
    entries = """SELECT name, sum(count) FROM llvm_merged_counters
                 WHERE counter = 0 AND name IN ('same', 'differs') GROUP BY ALL"""
    assert dict(rows(lake, entries)) == {"same": 2, "differs": 2}
    assert dict(rows(lake, f"SET VARIABLE llvm_dedup = 'none'; {entries}"))["same"] == 4
    lake.export("proftext", out)
    assert read(out).counts("same") == [2]
    lake.export("proftext", out, dedup="none")
    assert read(out) == llvm_merge(file)


def test_merges_of_such_records_are_known_whether_they_doubled_them_or_not(lake, tmp_path, weak):
    file = profile(weak, tmp_path / "weak.profraw")
    exporter = Lake(tmp_path / "exporter.lake")
    exporter.ingest(file)
    exporter.export("profdata", tmp_path / "ours.profdata")
    theirs = merge(tmp_path / "theirs.profdata", file)
    assert lake.ingest(tmp_path / "ours.profdata", theirs, file).failures == []
    assert (counted(lake), calls(lake, "same")) == (["weak.profraw"], 2)


def test_a_migrated_lake_knows_the_merges_of_its_profiles_as_a_new_one_does(lake, tmp_path):
    migrated = unpack("1-miscounted", tmp_path / "old")
    lake.ingest(RUNS)
    sums = "SELECT DISTINCT digest, sums.* EXCLUDE (source_id) FROM llvm_class_sums AS sums"
    new, old = (
        set(rows(one, f"{sums} JOIN sources USING (source_id)")) for one in (lake, migrated)
    )
    assert set() < new < old


def test_counts_too_large_to_weigh_in_64_bits_still_show_a_merge(lake, tmp_path):
    segment = raw([Record("f", [2**56, 2**40, 3])])
    (file,) = save(tmp_path, "profraw", twice=segment * 2)
    lake.ingest(file, merge(tmp_path / "twice.profdata", file))
    assert counted(lake) == ["twice.profraw"]
