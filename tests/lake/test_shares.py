"""Rows that sources share are stored once, for as long as one of them is in the lake."""

from arrowprof.core.schema import TEXT, U64, Column, Table
from arrowprof.lake import tables
from arrowprof.lake.catalog.definitions import Definitions, Module
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.folder import FolderStore
from arrowprof.lake.store.manifest import Manifest
from arrowprof.lake.write.batch import BatchWriter
from arrowprof.lake.write.sink import Sink

NAMES = Table(
    "names", "A name.", (Column("name", TEXT, "It."),), owner=Column("binary", U64, "Id.")
)
DEFINITIONS = Definitions(tables.MODULE, Module("names", tables=[NAMES]))


def test_shared_rows_are_stored_once_and_leave_with_their_last_user(tmp_path):
    store = FolderStore(str(tmp_path))
    store.initialize(Manifest)
    connection = Connection(store, DEFINITIONS)

    def use(sink, binary):
        sink.share(binary, lambda: {NAMES: {"name": [f"{binary}a", f"{binary}b"]}})

    def batch(lease, uses):
        with BatchWriter(store, lease.new_folder()) as writer:
            known = set()
            for source_id, binary in uses:
                use(Sink(writer, source_id, known), binary)
            return writer.finish()

    def names():
        return [name for (name,) in connection.fetch("SELECT name FROM names ORDER BY ALL")]

    with connection.amend() as change:
        change.add(batch(change.lease, [(1, 7), (2, 7)]))
        change.add(batch(change.lease, [(3, 7), (4, 8)]))
    with connection.amend() as change:
        use(change.sink(1), 8)
        use(change.sink(1), 9)
    assert names() == ["7a", "7b", "8a", "8b", "9a", "9b"]
    with connection.amend() as change:
        change.remove_sources([1, 2])
    assert names() == ["7a", "7b", "8a", "8b"]
    with connection.amend() as change:
        change.remove_sources([3])
    assert names() == ["8a", "8b"]
