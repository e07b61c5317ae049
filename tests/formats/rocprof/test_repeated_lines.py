"""Reading by groups gives what parsing every line gives, or else declines."""

import random

import numpy as np
import pyarrow as pa
import pytest

from arrowprof.formats.rocprof.csv.cells import Chunk
from arrowprof.formats.rocprof.csv.header import Header
from arrowprof.formats.rocprof.csv.repeated_lines import find_line_groups

KERNELS = ("k", "copy(float*, int)", "gemm<a; b, c>" * 9)
PAIR = 3


def random_file(chance):
    separator, ending = chance.choice(",;\t"), chance.choice(["\n", "\r\n", "\n\n"])
    cells_after = chance.randrange(3)
    lines = []
    for dispatch in range(chance.randrange(1, 12)):
        before = [dispatch * 7, f'"{chance.choice(KERNELS)}"', 64]
        after = [chance.randrange(10**6) for _ in range(cells_after)]
        for counter in range(chance.randrange(1, 5)):
            pair = [f'"{"SQ" * (counter + 1)}"', chance.randrange(10**9) / 8]
            lines.append(separator.join(map(str, before + pair + after)))
    text = ending + ending.join(lines) + chance.choice([ending, ""])
    return bytearray(text.encode()), Header(("name",) * (5 + cells_after), separator, 0)


def both_ways(content, header):
    chunk = Chunk(np.frombuffer(content, np.uint8), 0, len(content), header)
    types = dict.fromkeys(range(len(header.names)), pa.string())
    if not (found := find_line_groups(chunk, types, PAIR)):
        return None
    cells = {column: first.take(found.owners) for column, first in found.firsts.items()}
    cells |= {PAIR: found.names, PAIR + 1: found.values}
    return cells, chunk.parse_strictly(chunk.lines, types)


@pytest.mark.parametrize("seed", range(3))
def test_regular_lines_are_read_by_groups(seed):
    chance = random.Random(seed)
    for _ in range(50):
        by_groups, parsed = both_ways(*random_file(chance))
        assert by_groups == parsed


def test_a_changed_byte_anywhere_is_noticed():
    chance, declined = random.Random(0), 0
    for _ in range(1000):
        content, header = random_file(chance)
        place = chance.choice([at for at, byte in enumerate(content) if byte != ord('"')])
        content[place] = chance.choice(b"0x,;\t\n\r\xff")
        if readings := both_ways(content, header):
            assert readings[0] == readings[1]
        declined += not readings
    assert 100 < declined < 900
