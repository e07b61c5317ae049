"""What an ingest has to say of a file."""

from typing import Literal, NamedTuple

Severity = Literal["info", "warning", "error"]


class Diagnostic(NamedTuple):
    severity: Severity
    code: str
    message: str
    byte_offset: int | None


class Finding(NamedTuple):
    path: str | None
    """The file concerned; None if it is not about one file."""
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class Refusal(Finding):
    """What `Format.finish_ingest` returns for a failure, rather than a warning."""
