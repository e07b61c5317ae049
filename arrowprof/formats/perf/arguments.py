"""Cutting a recording's command line before the arguments of its program, which may be secret."""

from pathlib import PurePosixPath

# Options of `record` whose value is the next word. One that is missing here only ends the line
# early, at its value. One that had no value would pass the program, and let its options through.
_TAKE_A_VALUE = frozenset(
    """
    -c -C -D -e -F -G -j -k -m -o -p -r -t -u
    --app --branch-filter --call-graph --cgroup --clockid --count --cpu --delay --duration --event
    --filter --freq --mmap-pages --output --pid --tid --uid
    """.split()  # noqa: SIM905
)


def without_arguments(words: list[str]) -> list[str]:
    """The recorder, its own options and the program's name. In doubt, fewer words."""
    if not words or "perf" not in PurePosixPath(words[0]).name:
        return words[:1]
    if words[1:2] != ["record"]:
        return words[:2]
    position = 2
    while position < len(words) and words[position].startswith("-"):
        if words[position] == "--":
            return words[: position + 2]
        position += 2 if words[position] in _TAKE_A_VALUE else 1
    return words[: position + 1]
