"""What arrowprof has to say of a file, and the codes under which that is said."""

from typing import Literal, NamedTuple

Severity = Literal["failure", "error", "warning", "info"]


class Code(NamedTuple):
    """A kind of finding. Each is declared in a `codes` module, and gathered by the registry."""

    name: str
    severity: Severity
    """The worst that a finding of this kind can have."""
    meaning: str
    is_stored: bool = True
    """False for a finding that is only in an ingest's summary."""
    loses_data: bool = False
    """Whether the source's figures then lack something that the run did."""


def declared_in(namespace: dict[str, object]) -> tuple[Code, ...]:
    return tuple(code for code in namespace.values() if isinstance(code, Code))


class Diagnostic(NamedTuple):
    """A finding about a source, as it is stored."""

    severity: Severity
    code: str
    message: str
    byte_offset: int | None


class Finding(NamedTuple):
    """A finding in an ingest's summary."""

    path: str | None
    """The file concerned; None if it is not about one file."""
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class Refusal(Finding):
    """A finding that is a failure, rather than a warning."""
