"""Guessing where value blocks start, among words that look like their headers."""

import random
import struct
from itertools import accumulate

import numpy as np
import pytest

from arrowprof.core.errors import BadInput
from arrowprof.formats.llvm import values
from arrowprof.formats.llvm.values import skip_blocks


def header(order, words, kinds=1):
    return struct.pack(f"{order}II", 8 * words, kinds)


def block(rng, order, decoys):
    words = rng.choice([1, 2, 5, 9, 200])
    body = (
        header(order, rng.randrange(12)) if rng.random() < decoys else rng.randbytes(8)
        for _ in range(words - 1)
    )
    return header(order, words, rng.choice([0, *[1, 2, 3] * 9])) + b"".join(body)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("decoys", [0, 0.02, 0.5])
def test_the_starts_are_those_that_the_sizes_give(order, decoys, monkeypatch):
    monkeypatch.setattr(values, "MOST_BLOCKS_WALKED", 1)
    rng = random.Random(0)
    for _ in range(200):
        blocks = [block(rng, order, decoys) for _ in range(rng.randrange(1, 8))]
        count = rng.randint(1, len(blocks))
        data = np.frombuffer(bytes(16) + b"".join(blocks), np.uint8)
        *starts, end = accumulate(map(len, blocks[:count]), initial=16)
        found, found_end = skip_blocks(data, 16, count, order)
        assert (found.tolist(), found_end) == (starts, end)
        with pytest.raises(BadInput, match="truncated"):
            skip_blocks(data[: rng.randrange(16, end)], 16, count, order)
