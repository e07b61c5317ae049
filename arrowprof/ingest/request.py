"""What an ingest was asked to do."""

from dataclasses import dataclass

from arrowprof.core.labels import Label, Layout
from arrowprof.formats import FORMATS
from arrowprof.formats.base import Options
from arrowprof.ingest.facts import Facts
from arrowprof.ingest.identify import Identified
from arrowprof.ingest.inputs import Input
from arrowprof.ingest.mirror import path_of
from arrowprof.io.paths import path_text


@dataclass(frozen=True)
class Request:
    labels: tuple[Label, ...]
    layout: Layout | None
    jobs: int | None
    scheduler: str | None
    replace: bool
    run: str | None
    skip_identical: bool
    options: Options
    progress: bool

    def facts_of(self, file: Identified) -> Facts:
        input, profile = file.input, file.profile
        collection = path_text(path_of(profile.collection)) if profile.collection else None
        return Facts(
            input.path,
            file.format,
            file.digest,
            input.size,
            self.labels_of(input),
            self.run,
            collection,
            slot=path_text(profile.slot or input.file.name) if collection else None,
            modified_ns=input.modified_ns,
            head_digest=_head_digest(file),
            is_packed=input.origin is not None,
            appeared_ns=input.appeared_ns,
        )

    def labels_of(self, input: Input) -> frozenset[Label]:
        return frozenset((*self.labels, *self.layout_labels(input)))

    def layout_labels(self, input: Input) -> tuple[Label, ...]:
        """Read from the folder or archive that was named, or else off the end of a named path.

        A pattern that starts with a plain name may start with that folder's own, or one above it.
        """
        if (layout := self.layout) is None:
            return ()
        outer = input.origin or input
        tries = [(input.below, False), (outer.below, False)]
        if layout.starts_with_name:
            tries.append((input.path, True))
        if layout.starts_with_name or outer.below is None:
            tries.append((outer.path, True))
        for path, from_the_end in dict.fromkeys(tries):
            if path and (labels := layout.read(path, from_the_end=from_the_end)):
                return labels
        return ()


def _head_digest(file: Identified) -> str | None:
    """What the file will have in common with its later states, and with few other files."""
    format = FORMATS[file.format]
    if format.accumulates(file.input.file.name):
        return file.input.inode_digest()
    return None if format.runs_can_be_identical else file.head_digest
