"""Long names, shortened in the middle so that they can still be told apart."""

from collections import defaultdict
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from arrowprof.core.text import common_start

_LEAD = 4
"""Characters kept before the first that tells two names apart."""


def shortened(names: Sequence[str], width: int) -> list[str]:
    short = {name: _without_middle(name, width) for name in names}
    alike = defaultdict(list)
    for name, text in short.items():
        alike[text].append(name)
    for group in (group for group in alike.values() if len(group) > 1):
        # Instances of one template have the same two ends, so each keeps where it differs.
        group.sort()
        for at, name in enumerate(group):
            if cell_len(name) <= width:
                continue
            neighbours = group[max(at - 1, 0) : at + 2]
            shared = max(len(common_start([name, other])) for other in neighbours if other != name)
            start = _start(name, width // 2) + "…"
            rest = name[max(shared - _LEAD, len(start) - 1) :]
            room = width - cell_len(start)
            short[name] = start + (rest if cell_len(rest) <= room else _start(rest, room - 1) + "…")
    return [short[name] for name in names]


def _without_middle(name: str, width: int) -> str:
    """A function is best known by its start, and a file by its end."""
    if cell_len(name) <= width:
        return name
    start = _start(name, width // 5 if name.startswith("/") else width * 3 // 5)
    return f"{start}…{_start(name[::-1], width - cell_len(start) - 1)[::-1]}"


def _start(text: str, width: int) -> str:
    return set_cell_size(text, width).rstrip()
