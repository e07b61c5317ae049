"""The commands on a real recording, against `perf report`, `perf script` and `perf annotate`.

The corpus has only the program's own binaries, so the frames of others are left out or go by file.
"""

import csv
import re
from collections import Counter
from pathlib import PurePath

import pytest

from arrowprof import Lake
from arrowprof.binaries.demangle import demangle
from tests.support import cli, corpus, json_lines, rows

OWN = ("orders", "libmix.so")
PERIOD_NS = 500_000


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder, lake = corpus("cpu"), Lake(tmp_path_factory.mktemp("cpu") / "test.lake")
    for name in ("fp", "twins"):
        recording = folder / f"rec/{name}.data"
        lake.ingest(recording, labels={"rec": name}, binary=folder / "bin", jobs=1)
    return lake


def ask(lake, *command, rec="fp"):
    return json_lines(cli(lake, *command, "--format=jsonl", f"--select=rec={rec}").stdout)


def top(lake, *options, rec="fp"):
    return ask(lake, "top", "--limit=0", *options, rec=rec)


def answer(name):
    return (corpus("cpu") / "expected" / name).read_text()


def table(name):
    return list(csv.DictReader(answer(name).splitlines()))


def report(name):
    """The lines of `perf report`, as words."""
    return [line.replace("[.]", "").split() for line in answer(name).splitlines()]


def function(binary, symbol):
    return (binary, demangle(symbol) if binary in OWN else None)


def total(pairs):
    counts = Counter()
    for key, count in pairs:
        counts[key] += int(count)
    return counts


def test_inclusive_is_perfs_children(lake):
    expected = {
        function(binary, symbol): (children, int(own) * PERIOD_NS)
        for children, _, own, binary, symbol in report("fp.children.txt")
        if binary in OWN
    }
    counts = {
        function(row["file"], row["symbol"]): int(row["samples"])
        for row in table("fp.inclusive.csv")
        if row["file"] in OWN
    }
    physical = top(lake, "--inclusive", "--no-inline")
    ours = {(row["binary"], row["symbol"]): row for row in physical if row["binary"] in OWN}
    assert {key: (f"{row['percent']:.2f}%", row["self"]) for key, row in ours.items()} == expected
    assert {key: row["samples"] for key, row in ours.items()} == counts

    inlined = {(row["binary"], row["symbol"]): row["samples"] for row in top(lake, "--inclusive")}
    assert counts.items() < inlined.items()
    assert inlined["orders", "scramble(unsigned int)"] == 80


def test_stacks_are_those_of_perf_script(lake, tmp_path):
    lake.export("folded", tmp_path / "out", select="rec=fp")
    own = {demangle(row["symbol"]) for row in table("fp.inclusive.csv") if row["file"] in OWN}

    def key(thread, names):
        return thread, *(name if name in own else None for name in names)

    folded = (line.rpartition(" ") for line in (tmp_path / "out").read_text().splitlines())
    ours = (
        (key(thread, names), int(ns) // PERIOD_NS)
        for stack, _, ns in folded
        for thread, *names in [stack.split(";")]
    )
    expected = (
        (key(row["comm"], map(demangle, re.findall(r"!(\S+)", row["stack"]))), row["samples"])
        for row in table("fp.stacks.csv")
    )
    assert total(ours) == total(expected)


def test_callers_callees_and_call_targets_are_its_edges(lake):
    own = {demangle(row["symbol"]) for row in table("fp.inclusive.csv") if row["file"] in OWN}

    def edges(triples):
        """Those that start or end in the program."""
        named = (((a if a in own else None, b if b in own else None), n) for a, b, n in triples)
        return total((ends, count) for ends, count in named if any(ends))

    expected = edges(
        (demangle(row["caller"]), demangle(row["callee"]), row["samples"])
        for row in table("fp.edges.csv")
    )
    up, down = (ask(lake, command, "*", "--no-inline") for command in ("callers", "callees"))
    assert edges((row["caller"], row["symbol"], row["samples"]) for row in up) == expected
    assert edges((row["symbol"], row["callee"], row["samples"]) for row in down) == expected
    sites = ask(lake, "report", "call-targets")
    assert {row["kind"] for row in sites} == {"stack"}
    calls = ((row["caller_demangled"], row["target_demangled"], row["count"]) for row in sites)
    assert edges(calls) == expected


def test_samples_have_their_times_and_threads(lake):
    ours = rows(
        lake,
        """SELECT time_ns, tid, thread, "binary", mangled_name
           FROM stack_samples JOIN stack_frames USING (source_id, stack_id)
           WHERE source_id = 1 AND NOT is_inlined
           QUALIFY depth = min(depth) OVER (PARTITION BY time_ns, tid)""",
    )
    assert {(*sample[:3], function(*sample[3:])) for sample in ours} == {
        (int(row["time_ns"]), int(row["tid"]), row["comm"], function(row["file"], row["symbol"]))
        for row in table("fp.samples.csv")
    }


def test_by_thread(lake):
    ours = top(lake, "--rows=thread,binary,symbol")
    assert {
        (row["thread"], function(row["binary"], row["symbol"])): row["samples"] for row in ours
    } == {
        (thread, function(binary, symbol)): int(count)
        for _, count, thread, binary, symbol in report("fp.threads.txt")
    }


def test_a_window_of_time(lake):
    ours = top(lake, "--time", answer("fp.window.bounds.txt").strip())
    assert {
        function(row["binary"], row["symbol"]): (f"{row['percent']:.2f}%", row["samples"])
        for row in ours
    } == {
        function(binary, symbol): (percent, int(count))
        for percent, count, binary, symbol in report("fp.window.txt")
    }


def test_by_line(lake):
    ours = top(lake, "--rows=line", "--in-binary=orders")
    assert {
        f"{PurePath(row['file']).name}:{row['line']}": (f"{row['percent']:.2f}%", row["samples"])
        for row in ours
    } == {place: (percent, int(count)) for percent, count, place in report("fp.srcline.txt")}


def test_by_instruction_and_with_the_source(lake):
    counts = re.findall(r"(?m)^ +([1-9]\d*) : +(\w+):", answer("fp.annotate.txt"))
    ours = top(lake, "--rows=address", "--filter=_ZN4book3feeEj")
    assert {row["address"]: row["samples"] for row in ours} == {
        int(address, 16): int(count) for count, address in counts
    }
    listing = ask(lake, "annotate", "_ZN4book3feeEj", "--source-dir", corpus("cpu") / "src")
    [hot] = (row for row in listing if row["value"])
    assert hot["samples"] == sum(int(count) for count, _ in counts)
    assert hot["code"].startswith("NOINLINE unsigned fee(unsigned x)")


@pytest.mark.parametrize("options", [(), ("--inclusive",)])
def test_two_static_functions_of_one_name_stay_two_rows(lake, options):
    expected = [int(count) for _, count, *_, name in report("twins.self.txt") if name == "helper"]
    twins = top(lake, "--filter=helper", *options, rec="twins")
    assert [row["value"] // PERIOD_NS for row in twins] == expected
