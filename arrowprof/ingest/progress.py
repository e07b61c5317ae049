"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(total_bytes: int, shown: bool) -> Iterator[Callable[[float], object]]:
    """Gives the function that advances it."""
    if not shown:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc="Ingesting", total=total_bytes, unit="B", unit_scale=True, leave=False) as bar:
        yield lambda size: bar.update(int(size))
