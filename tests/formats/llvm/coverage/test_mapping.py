"""Reading a coverage mapping, whole and damaged."""

import random
from contextlib import suppress

import pytest

from arrowprof.core.errors import BadInput
from arrowprof.formats.llvm.coverage import mapping, tables
from arrowprof.formats.llvm.coverage.mapping import Mapping
from tests.formats.llvm.coverage.fuzz import FUNCTIONS, SECTIONS
from tests.formats.llvm.coverage.writer import (
    Function,
    Region,
    Sections,
    counter,
    difference,
    expansion,
    sections,
    total,
)

PATHS = ["/src", "a.c", "../b.h"]


def read(table, functions, *columns, **options):
    rows = Mapping(Sections(sections(PATHS, functions, **options))).tables()[table]
    plain = (getattr(rows[name], "to_pylist", None) or rows[name].tolist for name in columns)
    return list(zip(*(values() for values in plain), strict=True))


def one_region(head, expressions=(), name="f", func_hash=1):
    return Function(name, [(1, [Region([head], 1, 1, 2, 2)])], list(expressions), func_hash)


def test_paths_are_relative_to_the_first_from_version_6_on():
    assert read(tables.FILES, FUNCTIONS, "path") == [("/src",), ("/src/a.c",), ("/b.h",)]
    assert read(tables.FILES, FUNCTIONS, "path", version=5) == [(path,) for path in PATHS]


def test_a_real_record_takes_the_place_of_an_unused_one_even_without_a_hash():
    records = [one_region(0, func_hash=0), one_region(0, name="g"), one_region(1, func_hash=0)]
    assert read(tables.FUNCTIONS, records, "name", "is_unused") == [("f", False), ("g", True)]


def test_expressions_that_share_parts_are_not_unfolded():
    doubled = [(counter(0), counter(0)), *((total(n), total(n)) for n in range(39))]
    function = one_region(difference(40), [*doubled, (counter(1), total(39))])
    assert read(tables.TERMS, [function], "counter", "factor") == [(0, -(2**40)), (1, 1)]


def test_batches_of_any_size_give_the_same_rows(monkeypatch):
    whole = read(tables.REGIONS, FUNCTIONS, *tables.REGIONS.names - {"mapping_id"})
    monkeypatch.setattr(mapping, "BATCH_BYTES", 1)
    assert read(tables.REGIONS, FUNCTIONS, *tables.REGIONS.names - {"mapping_id"}) == whole


@pytest.mark.parametrize(
    "function, cause",
    [
        (one_region(total(0), [(total(0), counter(0))]), "circular"),
        (one_region(total(1), [(counter(0), counter(1))]), "an expression is missing"),
        (one_region(expansion(1)), "expands to no file"),
        (one_region(7 << 3), "no region is of kind 7"),
        (one_region(2**32), "more than 32 bits"),
        (Function("f", [(3, [Region([1], 1, 1, 1, 2)])]), "a file that __llvm_covmap lacks"),
        (Function("f", [(1, [Region([1], 1, 5, 1, 2)])]), "ends before it starts"),
        (Function("f", [(1, []), (1, [Region([expansion(1)], 1, 1, 1, 2)])]), "nested over"),
    ],
)
def test_damage_is_named(function, cause):
    with pytest.raises(BadInput, match=cause):
        read(tables.REGIONS, [function], "kind")


def test_an_old_version_is_refused_by_its_number():
    with pytest.raises(BadInput, match="mapping version 3 is not read"):
        read(tables.FILES, FUNCTIONS, "path", version=3)


def test_cut_and_corrupted_sections_raise_nothing_but_bad_input():
    rnd, whole = random.Random(1), 0
    for _ in range(300):
        name = rnd.choice(list(SECTIONS))
        content = bytearray(SECTIONS[name])
        content[rnd.randrange(len(content))] = rnd.choice((0, 1, 0x80, 0xFF, rnd.randrange(256)))
        cut = bytes(content[: rnd.choice((None, None, rnd.randrange(len(content))))])
        with suppress(BadInput):
            whole += bool(Mapping(Sections(SECTIONS | {name: cut})).tables())
    assert 0 < whole < 300
