"""What an ingest was asked to do."""

from dataclasses import dataclass

from arrowprof.formats.base import Options
from arrowprof.ingest.inputs import Input
from arrowprof.labels import Label, Layout


@dataclass(frozen=True)
class Request:
    labels: tuple[Label, ...]
    layout: Layout | None
    jobs: int
    scheduler: str | None
    replace: bool
    run: str | None
    skip_identical: bool
    options: Options
    progress: bool

    def labels_of(self, input: Input) -> tuple[Label, ...]:
        return tuple(dict.fromkeys((*self.labels, *self.layout_labels(input))))

    def layout_labels(self, input: Input) -> tuple[Label, ...]:
        """Read from the folder or archive that was named, or else off the end of a named path."""
        if self.layout is None:
            return ()
        if input.below and (labels := self.layout.read(input.below)):
            return labels
        outer = input.origin or input
        if outer.below is None:
            return self.layout.read(outer.path, from_the_end=True)
        return self.layout.read(outer.below)
