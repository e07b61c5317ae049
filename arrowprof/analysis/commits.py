"""The order of commits, by a git repository."""

import subprocess
from collections.abc import Sequence

from arrowprof.core.errors import QueryError, cause_of
from arrowprof.core.options import PathLike


def in_git_order(repository: PathLike, names: Sequence[str]) -> list[str]:
    """Those of the hashes, tags and branches that the repository has, each after its ancestors."""
    found = _git(repository, "cat-file", "--batch-check", lines=[f"{n}^{{commit}}" for n in names])
    hashes = {
        name: line.split()[0]
        for name, line in zip(names, found, strict=True)
        if not line.endswith((" missing", " ambiguous"))
    }
    if not hashes:
        return []
    history = _git(repository, "rev-list", "--topo-order", "--stdin", lines=list(hashes.values()))
    places = {commit: -age for age, commit in enumerate(history)}
    return sorted(hashes, key=lambda name: places[hashes[name]])


def _git(repository: PathLike, *arguments: str, lines: list[str]) -> list[str]:
    """Labels go in on standard input, where none can be taken for an option."""
    try:
        done = subprocess.run(
            ["git", "-C", repository, *arguments],
            input="".join(f"{line}\n" for line in lines),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise QueryError(f"--git needs the git program: {cause_of(error)}") from error
    if done.returncode:
        raise QueryError(f"git cannot read {repository}: {done.stderr.strip()}")
    return done.stdout.splitlines()
