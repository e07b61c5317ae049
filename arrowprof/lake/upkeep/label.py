"""`label`: changing the labels of runs and failed inputs."""

from collections.abc import Collection

from arrowprof.core.labels import Label, spell, unspell
from arrowprof.core.results import Relabelled
from arrowprof.lake.connection import Connection
from arrowprof.lake.tables import FAILURES, LABELS, SOURCES
from arrowprof.lake.upkeep.choice import Choice, choose


def label(
    connection: Connection,
    choice: Choice,
    labels: Collection[Label],
    remove: Collection[str],
    add: bool,
) -> Relabelled:
    """Give labels, in place of their keys' other values unless `add`; `remove` keys or labels.

    To choose a source is to choose its run, or a run could come to be on both sides of a diff.
    """
    dropped = {*remove, *(() if add else (key for key, _ in labels))}

    def revised(old: Collection[Label]) -> list[Label]:
        kept = (label for label in old if dropped.isdisjoint((label[0], spell(label))))
        return sorted({*kept, *labels})

    with connection.amend() as change:
        entries = connection.fetch(
            f"SELECT source_id, path FROM {choose(connection, choice).alias}"
        )
        chosen = change.records(SOURCES, source_id={id for id, _ in entries} - {None})
        members = change.records(SOURCES, run_id={source["run_id"] for source in chosen})
        sources: dict[int, list[Label]] = {source["source_id"]: [] for source in members}
        for source_id, key, value in change.read(LABELS, source_id=sources):
            sources[source_id].append((key, value))
        change.delete(LABELS, source_id=sources)
        change.insert(LABELS, [(id, *new) for id, old in sources.items() for new in revised(old)])

        paths = [path for id, path in entries if id is None]
        failures = [
            (*row, list(map(spell, revised(list(map(unspell, spelled))))), modified_ns)
            for *row, spelled, modified_ns in change.read(FAILURES, path=paths)
        ]
        change.delete(FAILURES, path=paths)
        change.insert(FAILURES, failures)
    return Relabelled(len(sources), len(failures))
