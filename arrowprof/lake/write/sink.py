"""The one thing that a reader knows of storage."""

from collections.abc import Callable, Mapping

from arrowprof.core import codes
from arrowprof.core.diagnostics import Code, Diagnostic
from arrowprof.core.schema import SOURCE_ID, Table
from arrowprof.lake.tables import READER_DIAGNOSTICS, SHARED_SETS
from arrowprof.lake.write.batch import BatchWriter
from arrowprof.lake.write.columns import Rows


class Sink:
    """Takes one source's rows. If its reader fails, none of them reach the lake."""

    def __init__(self, writer: BatchWriter, source_id: int, stored_shares: set[int]) -> None:
        self._writer = writer
        self._source_id = source_id
        self._stored_shares = stored_shares
        self._used_shares: set[int] = set()
        self.diagnostics: list[Diagnostic] = []
        self.partial = False

    def write(self, table: Table, rows: Rows) -> None:
        self._writer.write(table, {**rows, SOURCE_ID.name: self._source_id})

    def share(self, share_id: int, build: Callable[[], Mapping[Table, Rows]]) -> None:
        """Use rows that many sources have in common, named by a 64-bit hash of what they hold.

        The lake stores them once, in tables whose owner column gets `share_id`, for as long as a
        source uses them. `build` is not called if this batch has them already.
        """
        if share_id not in self._stored_shares:
            for table, rows in build().items():
                self._writer.write(table, {**rows, table.owner.name: share_id})
            self._stored_shares.add(share_id)
        if share_id not in self._used_shares:
            self._used_shares.add(share_id)
            self.write(SHARED_SETS, {"share_id": share_id})

    def diagnose(self, code: Code, message: str, byte_offset: int | None = None) -> None:
        """Record what was skipped or is suspect. Only the first place with each code is kept."""
        if all(earlier.code != code.name for earlier in self.diagnostics):
            diagnostic = Diagnostic(code.severity, code.name, message, byte_offset)
            self.diagnostics.append(diagnostic)
            self.write(READER_DIAGNOSTICS, diagnostic._asdict())

    def cut_short(self, message: str, byte_offset: int) -> None:
        """Mark the source as partial: what was written stands, and the rest of the file is lost."""
        self.partial = True
        self.diagnose(codes.CUT_SHORT, message, byte_offset)
