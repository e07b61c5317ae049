"""What a definitions file says of a name."""

from dataclasses import dataclass
from pathlib import Path

from arrowprof.analysis.metrics.syntax import parse
from arrowprof.analysis.metrics.tree import Dialect, Node
from arrowprof.core.errors import QueryError, cause_of

LARGEST_FILE_BYTES = 16 * 2**20

ANY_ARCH = "*"
BUILT_IN = "built in"
"""The origin of what arrowprof itself defines."""
DURATION = "duration_ns"
"""The name by which any formula has its dispatch's duration."""


@dataclass(frozen=True)
class Definition:
    """A derived metric if it has an expression, and otherwise a hardware counter."""

    name: str
    origin: str
    expression: str | None = None
    block: str | None = None
    description: str | None = None
    dialect: Dialect = Dialect.SDK
    preferred: str | None = None
    """An expression that goes first, where its inputs were recorded."""
    fallback: str | None = None
    """What --approximate takes, where those of `expression` were not."""
    always_falls_back: bool = False
    """Whether `fallback` serves even without --approximate."""
    zero_with: str | None = None
    """Failing all those, the metric is 0 where this expression is, and elsewhere NULL."""
    caveat: str | None = None
    """What users are told of the fallback."""
    prefers_one_pass: bool = True
    """If not, each counter is from the first pass that has it, as in a merged workload."""

    @property
    def tree(self) -> Node | None:
        """Parsed on first use, so that one bad formula does not cost a file's others."""
        return None if self.expression is None else parse(self.expression, self.dialect)


ByArch = dict[str, dict[str, Definition]]


class DefinitionsError(QueryError):
    def __init__(self, file: Path, cause: str, line: int | None = None) -> None:
        super().__init__(f"{file}{f', line {line}' if line else ''}: {cause}")


def read_file(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(LARGEST_FILE_BYTES + 1)
    except OSError as error:
        raise DefinitionsError(file, cause_of(error)) from error
    if len(content) > LARGEST_FILE_BYTES:
        raise DefinitionsError(file, f"it is larger than {LARGEST_FILE_BYTES:,} bytes")
    return content
