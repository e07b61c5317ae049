"""`check`: reading every file, and comparing it with what was committed."""

import logging
from collections.abc import Iterator

from arrowprof.core.errors import LakeError
from arrowprof.core.results import Checkup
from arrowprof.core.schema import SOURCE_ID
from arrowprof.core.text import counted
from arrowprof.lake.catalog.statements import is_current
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.base import reporting_write_errors
from arrowprof.lake.store.history import History
from arrowprof.lake.store.lease import clear_leftovers
from arrowprof.lake.store.manifest import Manifest
from arrowprof.lake.tables import SHARED_SETS, SOURCES
from arrowprof.lake.upkeep.adopt import Recount
from arrowprof.lake.upkeep.repair import repair as repair_lake
from arrowprof.lake.upkeep.unlisted import unlisted_commits
from arrowprof.lake.write.files import damage
from arrowprof.lake.write.migrations import Steps, bring_up_to_date

log = logging.getLogger(__name__)


def check(connection: Connection, steps: Steps, recount: Recount, repair: bool) -> Checkup:
    """Verify the latest commit, and clear what killed commands left."""
    store, checkup = connection.store, Checkup()
    if repair:
        repair_lake(connection, steps, recount, checkup)
    history = History(store)
    manifest = history.manifest
    if history.is_edited:
        checkup.problems.append("the manifest was changed after it was committed")
    for files in manifest.tables.values():
        for file in files:
            checkup.files += 1
            checkup.rows += file.rows
            if problem := damage(store, file):
                checkup.problems.append(f"{file.path}: {problem}")
    if not checkup.problems:
        if not is_current(connection.definitions, manifest):
            bring_up_to_date(connection, steps)
            manifest = connection.store.manifest()
        connection.refresh(manifest)
        checkup.problems += _broken_links(connection)
    unlisted = unlisted_commits(store, connection.definitions) or Manifest()
    committed = history.bypassed_paths() | unlisted.live_paths()
    if lacking := committed - history.manifest.named_paths():
        checkup.problems.append(
            f"the manifest lacks {counted(len(lacking), 'file')} that a commit named. "
            "Was an older one put back?"
        )
    try:
        with reporting_write_errors(store), store.lock():
            checkup.leftovers_cleared = clear_leftovers(store)
    except LakeError as error:
        log.warning("leftovers, if any, were not cleared: %s", error)
    return checkup


def _broken_links(connection: Connection) -> Iterator[str]:
    repeated = f"SELECT source_id FROM {SOURCES.name} GROUP BY ALL HAVING count(*) > 1 LIMIT 1"
    for (source_id,) in connection.fetch(repeated):
        yield f"{SOURCES.name}: has source {source_id} more than once"
    for name, table in connection.definitions.tables.items():
        if table.owner is SOURCE_ID:
            owners = f"SELECT source_id FROM {SOURCES.name}"
        elif table.is_shared:
            owners = f"SELECT share_id FROM {SHARED_SETS.name}"
        else:
            continue
        if connection.manifest.files(name):
            owner = table.owner.name
            for (orphan,) in connection.fetch(
                f"SELECT {owner} FROM {name} EXCEPT {owners} LIMIT 1"
            ):
                yield f"{name}: has rows of {owner} {orphan}, which is not in the lake"
