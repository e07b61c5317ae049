"""Random mappings against llvm-cov, with areas that cross, repeat and are empty."""

import random

from tests.formats.llvm.coverage.reference import llvm_cov_lcov, our_lcov
from tests.formats.llvm.coverage.writer import (
    BRANCH,
    GAP,
    SKIPPED,
    Function,
    Region,
    counter,
    difference,
    expansion,
    link,
    sections,
    total,
)
from tests.formats.llvm.writer import save, text

FILES, COUNTERS = 400, 6
# ((c0 + c1) + c2) - c1, so that no difference is below 0.
EXPRESSIONS = [(counter(0), counter(1)), (total(0), counter(2)), (total(1), counter(1))]
COUNTS = [*map(counter, range(COUNTERS)), total(0), total(1), difference(2), 0]


def random_regions(rnd, first_line, heads):
    lines = range(first_line, first_line + 9)
    regions = [Region([counter(0)], lines[0], 1, lines[-1], 9)]
    for head in [
        *heads,
        *rnd.choices(("code", "code", "gap", "skip", "branch"), k=rnd.randrange(6)),
    ]:
        start, stop = sorted((rnd.choice(lines), rnd.choice((1, 3, 5, 7))) for _ in range(2))
        if head == "skip":  # Whole lines, as compilers skip.
            regions.append(Region([SKIPPED], start[0], 1, *stop))
        elif head == "branch":
            regions.append(Region([BRANCH, *rnd.choices(COUNTS, k=2)], *start, *stop))
        elif head in ("code", "gap"):
            end_column = stop[1] | GAP * (head == "gap")
            regions.append(Region([rnd.choice(COUNTS)], *start, stop[0], end_column))
        else:
            regions.append(Region([head], *start, *stop))
    return sorted(regions, key=lambda region: region.line)


def random_function(rnd, name, file):
    depth = rnd.choice((0, 0, 0, 1, 2))
    files = [
        (
            file,
            random_regions(rnd, rnd.choice((1, 1, 5, 9, 20, 30)), [expansion(n + 1)][: depth - n]),
        )
        for n in range(depth + 1)
    ]
    return Function(name, files, EXPRESSIONS)


def test_lcov_of_random_mappings_is_llvm_covs(lake, tmp_path):
    rnd = random.Random(1)
    functions = [
        random_function(rnd, f"f{file}_{n}", file)
        for file in range(1, FILES + 1)
        for n in range(rnd.choice((1, 1, 2, 3)))
    ]
    paths = ["/src", *(f"lib/../{file}.c" for file in range(FILES))]
    binary = link(tmp_path / "program", sections(paths, functions))
    records = [
        f"{f.name} 1 {COUNTERS} "
        + " ".join(str(rnd.choice((0, rnd.randrange(999)))) for _ in range(COUNTERS))
        for f in functions
    ]
    profiles = save(tmp_path, "proftext", run=text(*records, directive=":fe"))
    assert not lake.ingest(profiles, binary=binary).failures
    assert our_lcov(lake, tmp_path) == llvm_cov_lcov(tmp_path, [binary], profiles)


def test_a_difference_below_zero_is_zero_and_a_damaged_mapping_adds_nothing(lake, tmp_path):
    def program(name, operand):
        regions = [Region([counter(0)], 1, 1, 1, 9), Region([difference(0)], 2, 1, 2, 9)]
        function = Function("f", [(1, regions)], [(counter(0), operand)])
        contents = sections(["/src", "f.c"], [function])
        # As -profile-correlate=binary has the names.
        contents |= {"__llvm_covnames": contents.pop("__llvm_prf_names"), "__llvm_covdata": b"\0"}
        return link(tmp_path / name, contents)

    profiles = save(tmp_path, "proftext", raced=text("f 1 2 5 6", directive=":fe"))
    (failure,) = lake.ingest(profiles, binary=program("damaged", difference(0))).failures
    assert (failure.code, len(lake.table("llvm_mappings"))) == ("bad_binary", 0)
    records = our_lcov(lake, tmp_path, binary=program("whole", counter(1)))["/src/f.c"]
    assert [record for record in records if record.startswith("DA:")] == ["DA:1,5", "DA:2,0"]
