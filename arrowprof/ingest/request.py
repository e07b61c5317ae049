"""What an ingest was asked to do."""

from dataclasses import dataclass

from arrowprof.formats.base import Options
from arrowprof.labels import Label


@dataclass(frozen=True)
class Request:
    labels: tuple[Label, ...]
    jobs: int
    replace: bool
    run: str | None
    skip_identical: bool
    options: Options
    progress: bool
