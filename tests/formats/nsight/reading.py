"""Reading a file without a lake, which would cost far more than a small file does."""

from collections import defaultdict

import numpy as np

from arrowprof.formats import FORMATS
from arrowprof.formats.base import HEAD_BYTES, Candidate, Source
from arrowprof.lake.write.columns import join_pieces, make_piece
from arrowprof.lake.write.sink import Sink


class Tables(defaultdict):
    """Rows by the table's name, without its format's prefix."""

    def write(self, table, rows):
        converted = join_pieces(table, [make_piece(table, rows)])
        self[table.name.split("_", 2)[-1]] += converted.to_pylist()

    @property
    def codes(self):
        return [row["code"] for row in self["diagnostics"]]


def read(format, file, content=None, keep_arguments=False):
    """None if the format does not take it."""
    if content is not None:
        file.write_bytes(content)
    content, options = file.read_bytes(), {"keep_arguments": keep_arguments}
    candidate = Candidate(file, content[:HEAD_BYTES], len(content), True, options)
    if not (profile := FORMATS[format].probe(candidate)):
        return None
    source = Source(file, np.frombuffer(content, np.uint8), profile.sidecars, options)
    FORMATS[format].read(source, Sink(tables := Tables(list), 1, set()))
    return tables
