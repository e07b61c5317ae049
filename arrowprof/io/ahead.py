"""Decoding the pieces of one file on several threads, in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 4
"""More would only wait for the one that writes their rows."""


def map_ahead(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, with a few results in the making. A single item starts no thread."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:
        yield from map(function, first)
        return
    threads = min(pa.cpu_count(), MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[R]] = deque()
        for item in chain(first, items):
            waiting.append(pool.submit(function, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
