"""`report overlap` against llvm-profdata, on random profiles and on real ones."""

import random
import re

import pytest

from arrowprof.core.errors import QueryError
from tests.formats.llvm.writer import save, text
from tests.support import DATA, run, tool

COLUMNS = {
    "Edge profile overlap": "overlap_percent",
    "Mismatched count percentage (Edge)": "head_changed_percent",
    "Percentage of Edge profile only in test_profile": "head_added_percent",
    "Edge profile base count sum": "base_count",
    "Edge profile test count sum": "head_count",
    "IndirectCall profile overlap": "call_overlap_percent",
    "MemOP profile overlap": "size_overlap_percent",
}


def both_answers(lake, base, head):
    printed = run(tool("llvm-profdata-22"), "overlap", base, head)
    figures = dict(re.findall(r"^ *(.+): ([\d.]+)%?$", printed, re.MULTILINE))
    theirs = {column: float(figures[name]) for name, column in COLUMNS.items() if name in figures}
    for side, file in (("base", base), ("head", head)):
        assert not lake.ingest(file, labels={"side": side}).failures
    (ours,) = lake.report("overlap", base="side=base", head="side=head").to_pylist()
    return {column: ours[column] for column in theirs}, theirs


def random_profile(rnd):
    functions = []
    for name in rnd.sample(range(60), 50):
        size = rnd.choice((3, 3, 3, 3, 4))
        counts = [rnd.choice((0, rnd.randrange(1000))) for _ in range(size)]
        functions.append(f"f{name} {rnd.choice((1, 1, 1, 2))} {size} {' '.join(map(str, counts))}")
    return text(*functions)


def test_changed_added_and_removed_functions_count_as_in_llvm(lake, tmp_path):
    rnd = random.Random(1)
    files = save(tmp_path, "proftext", base=random_profile(rnd), head=random_profile(rnd))
    ours, theirs = both_answers(lake, *files)
    assert (len(theirs), ours) == (5, theirs)
    functions = lake.report("overlap", base="side=base", head="side=head", rows="function")
    lost = sum(functions["lost_overlap_percent"].to_pylist())
    assert lost == pytest.approx(100 - theirs["overlap_percent"], abs=0.05)


def test_call_targets_and_sizes_overlap_as_in_llvm(lake):
    ours, theirs = both_answers(lake, *(DATA / f"llvm/runs/run{n}.profraw" for n in (1, 5)))
    assert (len(theirs), ours) == (5, theirs)


def test_sides_that_cannot_be_compared_are_refused(lake, tmp_path):
    kinds = {"ir": text("f 1 1 5"), "fe": text("f 1 1 5", directive=":fe"), "idle": text("f 1 1 0")}
    lake.ingest(save(tmp_path, "proftext", **kinds, cut=b":ir\nf\n1\n"), layout="{kind}.proftext")
    causes = {"fe": "front-end and IR", "idle": "all counts are 0", "cut": "1 incomplete input"}
    with lake.session() as session:
        for kind, cause in {**causes, "none": "LLVM profile has the labels"}.items():
            with pytest.raises(QueryError, match=cause):
                session.report("overlap", base="kind=ir", head=f"kind={kind}")
