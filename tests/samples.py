"""Inputs for tests of the lake itself, and ways to compare lakes."""

from collections import Counter
from pathlib import Path

from arrowprof.registry import DEFINITIONS
from tests.formats.iree.writer import bundle, chunk, dispatch, function


def profile(number, events=3):
    """A small bundle that no other number gives. Each of its dispatches takes `number` ticks."""
    spans = (dispatch(1, 1 + number, event_id=index + 1) for index in range(events))
    name = chunk("executable-functions", function(0, b"kernel"))
    return bundle(name, chunk("dispatch-events", *spans))


DAMAGED = profile(0)[:-150] + b"\xff" * 150


def write(folder, files):
    """Write files from a mapping of relative paths to bytes, or to a number for `profile`."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(profile(content) if isinstance(content, int) else content)
    return folder


def numbers(lake, **selection):
    """Which profiles the lake counts, in the order of their ids."""
    groups = lake.sql("SELECT min_ticks::INT AS number FROM iree_dispatch_groups", **selection)
    return groups["number"].to_pylist()


def lake_files(lake):
    return sorted(Path(lake.location).rglob("*.parquet"))


def contents(lake, *, paths=True):
    """Every stored row, by table, with each source and run id replaced by its place in order."""
    about_files = {"path", "collection", "stamp", "archive", "modified_ns"}
    tables = {}
    with lake._opened() as connection:
        ids = connection.fetch("SELECT source_id, run_id FROM sources ORDER BY digest, path")
        places = {
            name: {row[column]: place for place, row in enumerate(ids)}
            for name, column in {"source_id": 0, "original_id": 0, "run_id": 1}.items()
        }
        for name, table in DEFINITIONS.tables.items():
            if not connection.manifest.files(name) or not (paths or name != "archives"):
                continue
            left_out = {"ingested_at"} if paths else {"ingested_at", *about_files}
            columns = [column for column in table.types if column not in left_out]
            rows = connection.relation(name).to_arrow_table().select(columns).to_pylist()
            for row in rows:
                row.update({key: places[key][row[key]] for key in places if key in row})
            tables[name] = Counter(map(repr, rows))
    return tables
