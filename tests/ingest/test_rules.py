"""The rules of identity and of runs, which are pure, as a table of cases.

A case is a list of commands, each a list of files. What is expected is the lake after them: its
runs apart by `|`, each source as its path, in brackets if it is there and is not counted, and last
the files that were refused, after a `!`.
"""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import count, groupby, pairwise

import hypothesis
import pytest
from hypothesis import strategies

from arrowprof.core.labels import parse
from arrowprof.ingest import identical
from arrowprof.ingest.facts import Evidence, Facts
from arrowprof.ingest.plan import Command, questions
from arrowprof.ingest.settle import settle

HOUR = 3600
INGESTED_AT = 1000
"""In seconds, as are the other times here."""


def file(path, content=None, *labels, format="iree", run=None, evidence=None, **facts):
    """`content` stands for its bytes, so a file continues those that it starts with."""
    content = content or path
    facts = {"head_digest": content[:3], "appeared_ns": 0} | facts
    labels, evidence = frozenset(parse(labels)), evidence or Evidence()
    return Facts(path, format, content, len(content), labels, run, evidence=evidence, **facts)


def growing(path, content, *labels, **facts):
    return file(path, content, *labels, body_digest=content, **facts)


def csv(path, records, *labels, **facts):
    """Each record is a letter, after a header of three."""
    timed = Evidence(1, len(records), launches=records) if records else None
    return growing(path, f"hdr{records}", *labels, evidence=timed, **facts)


def a_pass(path, at, *labels, work="w", out="out", **facts):
    """`pmc_1/10` is process 10 in the first pass, which took the second after `at`."""
    evidence = Evidence(
        at * 10**9, (at + 1) * 10**9, frozenset([f"{path}@{at}"]), launches=work, counters=path[:5]
    )
    facts |= {"collection": out, "slot": path.partition("/")[0], "evidence": evidence}
    return file(path, f"{at} {path}", *labels, format="rocprof", **facts)


def trace(part, began, ended, **facts):
    """One of the files that a process's traces are in. Those of `calls` span the process."""
    evidence = Evidence(began * 10**9, ended * 10**9, spans_process=part == "calls")
    facts |= {"collection": "out", "slot": f"/{part}", "evidence": evidence}
    return file(part, f"{began} {part}", format="rocprof", **facts)


def report(path, keys, **facts):
    return file(path, format="nsight_compute", evidence=Evidence(original_keys={*keys}), **facts)


def excerpt(path, key, **facts):
    evidence = Evidence(excerpt_keys={key}, parts={path})
    return file(path, format="nsight_compute", evidence=evidence, **facts)


def capture(path, processes, *labels, detail=0):
    evidence = Evidence(captures=frozenset(processes), detail=detail)
    return file(path, path + processes, *labels, format="rocprof", evidence=evidence)


def raw(path, totals, *labels, written=1, merged=False, program=1, appeared=0, **facts):
    evidence = Evidence(totals=totals, functions=frozenset([program]), is_merge=merged)
    evidence = evidence._replace(live_address=facts.pop("address", None))
    facts |= {"head_digest": facts.pop("inode", None)}
    facts |= {"modified_ns": written * 10**9 + 1, "appeared_ns": appeared * 10**9}
    content = f"{merged} {program} {totals}"
    return file(path, content, *labels, format="llvm", evidence=evidence, **facts)


def merged(path, totals, *labels, written=9, **facts):
    return raw(path, totals, *labels, written=written, merged=True, **facts)


def lake_after(commands):
    lake, twins, refused, ids = [], set(), [], count(1)
    for files in commands:
        flags = {flag: True for flag in files if isinstance(flag, str)}
        files = [replace(file, source_id=next(ids)) for file in files if isinstance(file, Facts)]
        for arriving, (sizes, wholes) in questions(lake, files).items():
            arriving.prefixes = {size: arriving.digest[:size] for size in sizes}
            arriving.start_of = [s.digest for s in wholes if s.digest.startswith(arriving.digest)]
        settled = settle(lake, files, Command(**flags))
        assert not settled.put_off
        for source, decision in settled.added.items():
            source.run_id = settled.runs.run_ids[source]
            source.ingested_at = datetime.fromtimestamp(INGESTED_AT, UTC).replace(tzinfo=None)
            source.labels = source.labels.union(*(old.labels for old in decision.supersedes))
        for old, new in settled.successors.items():
            if new:
                new.earlier_digests |= {old.digest, *old.earlier_digests} - {new.digest}
        for source, originals in settled.repeats.originals.items():
            source.original_ids |= {original.source_id for original in originals}
        lake = [*settled.staying, *settled.added]
        refused += settled.repeats.doubts
        twins |= settled.repeats.twins
    counted = {}
    for source in sorted(twins, key=lambda source: (-source.evidence.detail, source.source_id)):
        first = counted.setdefault(source.evidence.captures, source)  # As _repeated_sources does.
        source.original_ids |= {first.source_id} - {source.source_id}
    return lake, refused


def describe(lake, refused):
    by_run = sorted(lake, key=lambda source: (source.run_id, source.source_id))
    runs = (
        " ".join(f"({s.path})" if s.original_ids else s.path for s in sources)
        for _, sources in groupby(by_run, lambda source: source.run_id)
    )
    return " ! ".join([" | ".join(runs), *(file.path for file in refused)])


POOL = "12345678901234567_0.profraw"
CASES = {
    # Copies, and paths that are used again.
    "a copy": ([[file("a", "x")], [file("b", "x")]], "a"),
    "a copy in one command": ([[file("a", "x"), file("b", "x")]], "a"),
    "a copy under another label": ([[file("a", "x", "c=1")], [file("a", "x", "c=2")]], "a"),
    "new content at a known path": ([[file("a", "x")], [file("a", "y")]], "a | a"),
    # --replace.
    "replace takes the last run": (
        [[file("a", "x")], [file("a", "y")], ["replace", file("a", "z")]],
        "a | a",
    ),
    "replace takes its own content alone": (
        [[file("a", "x")], [file("a", "y")], ["replace", file("a", "x")]],
        "a | a",
    ),
    "replace leaves other labels": (
        [[file("a", "x", "c=1")], ["replace", file("a", "y", "c=2")]],
        "a | a",
    ),
    "replace leaves other names": (
        [
            [file("a", "x", run="1")],
            ["replace", file("a", "y", run="2")],
            ["replace", file("a", "z")],
        ],
        "a | a | a",
    ),
    # Files that grow.
    "grown": ([[growing("a", "abcd")], [file("a", "abcdef")]], "a"),
    "renamed when done": ([[growing("a.part", "abcd")], [file("b", "abcdef")]], "b"),
    "grown under another label": (
        [[growing("a", "abcd", "c=1")], [file("a", "abcdef", "c=2")]],
        "a | a",
    ),
    "begun alike": ([[growing("a", "abcd")], [file("a", "abcxyz")]], "a | a"),
    "its start is met again": (
        [[growing("a", "abcd")], [file("a", "abcdef")], [growing("b", "abcd")]],
        "a",
    ),
    "its .part lies beside it": ([[growing("a.part", "abcd"), file("a", "abcdef")]], "a"),
    "grown twice in one command": (
        [[growing("a", "abcd")], [growing("a", "abcd"), file("b", "abcdef")]],
        "b",
    ),
    "its start comes late": ([[growing("a", "abcdef")], [growing("b", "abcd")]], "a"),
    "its .part comes late": (
        [[file("a", "abcdef", head_digest=None)], [growing("a.part", "abcd")]],
        "a",
    ),
    "its starts come with it": ([[csv("a", "x"), csv("b", "xyz"), csv("c", "xy")]], "(a) b (c)"),
    "a start too short for a head": ([[csv("a", "x", head_digest=None), csv("b", "xy")]], "(a) b"),
    "a start and its copy": ([[csv("a", "x"), file("b", "hdrx"), csv("c", "xy")]], "(a) c"),
    "a start under another label": ([[csv("a", "x", "c=1"), csv("b", "xy", "c=2")]], "a | b"),
    "begun alike, in one command": ([[csv("a", "xz"), csv("b", "xyz")]], "a | b"),
    "a start without times": (
        [[growing(n, f"hdr{n}", evidence=Evidence(launches=n)) for n in ("x", "xy")]],
        "x | xy",
    ),
    "a bare header": ([[csv("a", ""), csv("b", "x")]], "a | b"),
    "a start whose whole is gone": (
        [[replace(csv("a", "xy"), digest="gone")], [csv("b", "x")]],
        "a (b)",
    ),
    # Passes.
    "passes": ([[a_pass("pmc_1/10", 0), a_pass("pmc_2/11", 5)]], "pmc_1/10 pmc_2/11"),
    "ranks pair by order": (
        [
            [
                a_pass(f"pmc_{n}/{pid}", at)
                for n, pid, at in [(1, 9, 1), (1, 10, 0), (2, 20, 5), (2, 21, 6)]
            ]
        ],
        "pmc_1/9 pmc_2/20 | pmc_1/10 pmc_2/21",
    ),
    "a reused workspace": (
        [[a_pass("pmc_1/1", at), a_pass("pmc_2/1", at + 5)] for at in (0, 20)],
        "pmc_1/1 pmc_2/1 | pmc_1/1 pmc_2/1",
    ),
    "a workspace that was not cleaned": (
        [
            [a_pass("pmc_1/10", 0)],
            [a_pass("pmc_1/10", 0), a_pass("pmc_1/20", 20), a_pass("pmc_2/21", 25)],
        ],
        "pmc_1/10 | pmc_1/20 pmc_2/21",
    ),
    "an old run and a lone pass, at once": (
        [[a_pass("pmc_1/10", 0), a_pass("pmc_1/20", 20), a_pass("pmc_2/11", 5)]],
        "pmc_1/10 pmc_2/11 | pmc_1/20",
    ),
    "a further pass": (
        [[a_pass("pmc_1/1", 0)], [a_pass("pmc_1/1", 0), a_pass("pmc_2/2", 5, work="other")]],
        "pmc_1/1 pmc_2/2",
    ),
    "a further pass, by itself": (
        [[a_pass("pmc_1/1", 0)], [a_pass("pmc_2/2", 5)]],
        "pmc_1/1 pmc_2/2",
    ),
    "a pass of other work, by itself": (
        [[a_pass("pmc_1/1", 0)], [a_pass("pmc_2/2", 5, work="other")]],
        "pmc_1/1 | pmc_2/2",
    ),
    "a pass under another label": (
        [[a_pass("pmc_1/1", 0, "c=1")], [a_pass("pmc_1/1", 0, "c=2"), a_pass("pmc_2/2", 5, "c=2")]],
        "pmc_1/1 | pmc_2/2",
    ),
    "a pass of another day": (
        [[a_pass("pmc_1/1", 0)], [a_pass("pmc_1/1", 0), a_pass("pmc_2/2", 24 * HOUR)]],
        "pmc_1/1 | pmc_2/2",
    ),
    "passes of one name": (
        [[a_pass("pmc_1/1", 0, run="r")], [a_pass("pmc_2/2", 24 * HOUR, run="r")]],
        "pmc_1/1 pmc_2/2",
    ),
    "passes labelled by their folder": (
        [[a_pass("pmc_1/1", 0, "pass=1"), a_pass("pmc_2/2", 5, "pass=2")]],
        "pmc_1/1 pmc_2/2",
    ),
    "a pass by itself, with other keys": (
        [[a_pass("pmc_1/1", 0, "job=1")], [a_pass("pmc_2/2", 5, "c=new")]],
        "pmc_1/1 | pmc_2/2",
    ),
    "passes of one name, anywhere": (
        [[a_pass("pmc_1/1", 0, run="r", out="a")], [a_pass("pmc_2/2", 5, run="r", out="b")]],
        "pmc_1/1 pmc_2/2",
    ),
    "repetitions of one name": (
        [[a_pass("pmc_1/1", 0, run="r", out="a"), a_pass("pmc_1/2", 5, run="r", out="b")]],
        "pmc_1/1 | pmc_1/2",
    ),
    "a further pass after a move": (
        [
            [a_pass("pmc_1/1", 0)],
            [a_pass("pmc_1/1", 0, out="b"), a_pass("pmc_2/2", 5, "c=1", out="b")],
        ],
        "pmc_1/1 pmc_2/2",
    ),
    "two nights, over which process ids wrap": (
        [
            [
                a_pass(*named)
                for named in [("pmc_1/900", 0), ("pmc_2/3", 5), ("pmc_1/50", 90), ("pmc_2/51", 95)]
            ]
        ],
        "pmc_1/900 pmc_2/3 | pmc_1/50 pmc_2/51",
    ),
    "ranks after an aborted attempt": (
        [
            [
                a_pass(f"pmc_{n}/{pid}", at)
                for n, pid, at in [(1, 1, 0), (1, 10, 9), (1, 11, 9), (2, 20, 15), (2, 21, 15)]
            ]
        ],
        "pmc_1/1 | pmc_1/10 pmc_2/20 | pmc_1/11 pmc_2/21",
    ),
    "ranks one by one": (
        [[a_pass(f"pmc_{n}/{n}{rank}", 5 * n)] for n in (1, 2) for rank in (0, 1)],
        "pmc_1/10 pmc_2/20 | pmc_1/11 pmc_2/21",
    ),
    "ranks by their work": (
        [
            [
                a_pass(f"pmc_{n}/{pid}", 5 * n, work=w)
                for n, pid, w in [(1, 1, "a"), (1, 2, "b"), (2, 3, "b"), (2, 4, "a")]
            ]
        ],
        "pmc_1/1 pmc_2/4 | pmc_1/2 pmc_2/3",
    ),
    "replace takes every pass of the run": (
        [[a_pass("pmc_1/1", 0), a_pass("pmc_2/1", 5)], ["replace", a_pass("pmc_1/1", 50)]],
        "pmc_1/1",
    ),
    "replace takes no run twice": (
        [
            *([a_pass("pmc_1/1", at), a_pass("pmc_2/1", at + 5)] for at in (0, 20)),
            ["replace", a_pass("pmc_1/1", 40), a_pass("pmc_2/1", 45)],
        ],
        "pmc_1/1 pmc_2/1 | pmc_1/1 pmc_2/1",
    ),
    "replace by name, with new process ids": (
        [[a_pass("pmc_1/1", 0, run="r")], ["replace", a_pass("pmc_1/7", 50, run="r")]],
        "pmc_1/7",
    ),
    "replace puts passes together": (
        [
            [a_pass("pmc_1/1", 0)],
            [a_pass("pmc_2/2", 24 * HOUR)],
            ["replace", a_pass("pmc_1/1", 0), a_pass("pmc_2/2", 24 * HOUR)],
        ],
        "pmc_1/1 pmc_2/2",
    ),
    # The traces of a process.
    "copies long before the kernels": ([[trace("copy", 0, 1), trace("work", 9, 10)]], "copy work"),
    "stale calls": (
        [[trace("calls", 0, 5), trace("copies", 7, 8), trace("kernels", 9, 10)]],
        "calls | copies kernels",
    ),
    "stale calls that the lake has": (
        [[trace("calls", 0, 5)], [trace("calls", 0, 5), trace("kernels", 9, 10)]],
        "calls | kernels",
    ),
    "calls that were cut short": (
        [[trace("calls", 0, 5, status="partial"), trace("kernels", 9, 10)]],
        "calls kernels",
    ),
    # What may have been printed of a report.
    "an excerpt": ([[excerpt("x/csv", "a"), report("y/rep", "ab")]], "y/rep ! x/csv"),
    "an excerpt comes first": ([[excerpt("x/csv", "a")], [report("x/rep", "ab")]], "x/csv ! x/rep"),
    "an excerpt with a name": (
        [[report("x/rep", "ab")], [excerpt("x/csv", "a", run="r")]],
        "x/rep | x/csv",
    ),
    "an excerpt far away": ([[report("y/rep", "ab")], [excerpt("x/csv", "a")]], "y/rep | x/csv"),
    # One capture in several files.
    "two formats": ([[capture("csv", "p"), capture("db", "p", detail=1)]], "(csv) db"),
    "converted later": ([[capture("db", "p", detail=1)], [capture("csv", "p", "c=2")]], "db (csv)"),
    "merged beside its parts": (
        [[capture("merged", "pq"), capture("p", "p"), capture("q", "q")]],
        "(merged) | p | q",
    ),
    "parts after the merge": (
        [[capture("merged", "pq")], [capture("p", "p"), capture("q", "q")]],
        "merged (p) (q)",
    ),
    "a merge of more": ([[capture("p", "p")], [capture("merged", "pq")]], "(p) merged"),
    "a better part after both": (
        [
            [capture("p", "p"), capture("q", "q"), capture("merged", "pq")],
            [capture("json", "p", detail=1)],
        ],
        "(p) json | q | (merged)",
    ),
    "merges that overlap": ([[capture("m", "pq")], [capture("n", "qr")]], "m ! n"),
    # Identical LLVM profiles.
    "other names": ([[raw("a", (1,))], [raw("b", (1,))]], "a | b"),
    "in one command": ([[raw("1/a", (1,)), raw("2/a", (1,))]], "1/a | 2/a"),
    "moved": (
        [[raw(f"{folder}/{n}/a", (1,), f"c={folder}") for n in (1, 2)] for folder in "xy"],
        "x/1/a | x/2/a",
    ),
    "moved, with one more": (
        [[raw("x/1/a", (1,))], [raw("y/1/a", (1,)), raw("y/2/a", (1,), written=2)]],
        "x/1/a | y/2/a",
    ),
    "written anew": ([[raw("a", (1,), "c=1")], [raw("a", (1,), "c=1", written=2)]], "a"),
    "written anew for another label": (
        [[raw("a", (1,), "c=1")], [raw("a", (1,), "c=2", written=2)]],
        "a | a",
    ),
    "the next night's, beside the last": (
        [[raw("1/a", (1,))], [raw("1/a", (1,)), raw("2/a", (1,), written=2)]],
        "1/a | 2/a",
    ),
    "left out by a kill": ([[raw("1/a", (1,))], [raw("1/a", (1,)), raw("2/a", (1,))]], "1/a | 2/a"),
    "backed up since": (
        [[raw("1/a", (1,))], [raw("1/a", (1,)), raw("2/a", (1,), appeared=INGESTED_AT + 1)]],
        "1/a",
    ),
    "beside its own archive": ([[raw("x.tar/a", (1,), is_packed=True), raw("x/a", (1,))]], "x/a"),
    "written anew beside a new drain": (
        [
            [
                raw("a", (1,), written=n, collection="a", slot="a"),
                raw("gfx.a", (n, 0), collection="a", slot="gfx.a"),
            ]
            for n in (1, 2)
        ],
        "a gfx.a | a gfx.a",
    ),
    "untouched, under another --run": (
        [[raw("a", (1,), run=name)] for name in (None, "1", "2")],
        "a",
    ),
    "written anew, under another --run": (
        [[raw("a", (1,), run=name, written=n)] for n, name in enumerate("122", 1)],
        "a | a",
    ),
    "--skip-identical": ([["skip_identical", raw("a", (1,)), raw("b", (1,))]], "a"),
    # Cumulative and merged ones.
    "cumulative": ([[raw(POOL, (n, 1))] for n in (1, 2, 3)], POOL),
    "cumulative, begun again": ([[raw(POOL, (2, 2))], [raw(POOL, (3, 1))]], f"{POOL} | {POOL}"),
    "cumulative, and moved": (
        [[raw(f"a/{POOL}", (1,), inode="7")], [raw(f"b/{POOL}", (2,), inode="7")]],
        f"b/{POOL}",
    ),
    "cumulative, on two hosts": (
        [[raw(f"a/{POOL}", (1,), inode="7")], [raw(f"b/{POOL}", (2,), inode="8")]],
        f"a/{POOL} | b/{POOL}",
    ),
    "continuous": ([[raw("a", (n,), address=7)] for n in (1, 2)], "a ! a"),
    "continuous, and started again": ([[raw("a", (n,), address=n)] for n in (1, 2)], "a | a"),
    "continuous, and reset": ([[raw("a", (n,), address=7)] for n in (2, 1)], "a | a"),
    "forked": ([[raw(name, (n,), address=7)] for n, name in enumerate("ab", 1)], "a | b"),
    "larger, and not cumulative": ([[raw("a", (1,))], [raw("a", (2,))]], "a | a"),
    "a merge and its inputs": (
        [[merged("d/m", (3, 5)), raw("d/a", (1, 2)), raw("d/b", (2, 3))]],
        "(d/m) | d/a | d/b",
    ),
    "its inputs come later": (
        [[merged("d/m", (3, 5))], [raw("d/a", (1, 2)), raw("d/b", (2, 3))]],
        "(d/m) | d/a | d/b",
    ),
    "a merge of some": (
        [[raw("d/a", (1, 2)), raw("d/b", (1, 1)), raw("d/c", (2, 3)), merged("d/m", (3, 5))]],
        "d/a | d/b | d/c | (d/m)",
    ),
    "a merge of a merge and more": (
        [
            [merged("m", (3, 5))],
            [raw("d/a", (1, 1), written=10), merged("d/n", (4, 6), written=11)],
        ],
        "m | d/a | (d/n)",
    ),
    "a merge of these and others": ([[raw("d/a", (1, 2)), merged("d/m", (3, 5))]], "d/a ! d/m"),
    "which --run settles": ([[raw("d/a", (1, 2))], [merged("d/m", (3, 5), run="r")]], "d/a | d/m"),
    "an older merge": ([[merged("d/m", (3, 5)), raw("d/a", (1, 2), written=20)]], "d/m | d/a"),
    "another program's": ([[merged("d/m", (3, 5)), raw("d/a", (1, 2), program=2)]], "d/m | d/a"),
    "another commit's": ([[merged("1/m", (1, 2), "c=1"), raw("2/a", (1, 2), "c=2")]], "1/m | 2/a"),
    "labelled by their names": (
        [[merged("d/m", (3, 5), "t=m"), raw("d/a", (1, 2), "t=a"), raw("d/b", (2, 3), "t=b")]],
        "(d/m) | d/a | d/b",
    ),
    "its inputs come one by one, from elsewhere": (
        [[merged("m/m", (3, 5))], [raw("d/a", (1, 2))], [raw("d/b", (2, 3))]],
        "(m/m) | d/a | d/b",
    ),
    "with some of its inputs, from elsewhere": (
        [[raw("d/a", (1, 2)), merged("m/m", (3, 5))]],
        "d/a ! m/m",
    ),
    "copied just before its inputs": (
        [[merged("d/m", (3, 5)), raw("d/a", (1, 2), written=10)]],
        "d/a ! d/m",
    ),
    "beside a cumulative file that ran on": (
        [[merged("d/m", (1, 1)), raw(f"d/{POOL}", (2, 2), written=50)]],
        f"d/{POOL} ! d/m",
    ),
    "cumulative, and compressed since": (
        [[raw(POOL, (1,))], [raw(f"{POOL}.gz", (2,))]],
        f"{POOL}.gz",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    commands, expected = CASES[case]
    assert describe(*lake_after(commands)) == expected


@hypothesis.given(strategies.randoms(use_true_random=True))
@hypothesis.settings(max_examples=500)
def test_each_process_counts_once_in_any_order_and_grouping(chance):
    files = [
        capture(f"{number}", "".join(chance.sample("pqrs", size)), detail=chance.randrange(2))
        for number in range(8)
        for size in [chance.choice([1, 1, 1, 2, 3])]
    ]
    cuts = [0, *sorted(chance.sample(range(1, 8), chance.randrange(4))), 8]
    lake, refused = lake_after(files[start:end] for start, end in pairwise(cuts))
    counted = sorted(
        p for source in lake if not source.original_ids for p in source.evidence.captures
    )
    assert counted == sorted({p for source in lake for p in source.evidence.captures})
    assert len(lake) + len(refused) == len(files)


def test_thousands_of_identical_runs_are_told_apart_without_comparing_every_pair(monkeypatch):
    compared = count()
    monkeypatch.setattr(identical, "_came_after", lambda *_: next(compared) < 0)
    nights = [
        [
            raw(f"{folder}/{n}/a", (1,), f"test={n}", f"night={night}", written=night * 10_000 + n)
            for n in range(2000)
        ]
        for folder, night in (("x", 1), ("y", 2), ("moved", 1))
    ]
    assert len(lake_after(nights)[0]) == 4000
    assert next(compared) < 10_000
