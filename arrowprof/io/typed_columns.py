"""Python values that a file may have given any type, as the columns of a table."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from arrowprof.core.errors import BadInput
from arrowprof.core.schema import Table


def typed_columns(table: Table, columns: Mapping[str, Sequence[object]]) -> dict[str, pa.Array]:
    typed = {}
    for name, values in columns.items():
        try:
            typed[name] = pa.array(values, table.types[name].arrow)
        except (pa.ArrowException, OverflowError, UnicodeError) as error:
            cause = f"a {name} does not fit {table.types[name].sql} ({error})"
            raise BadInput(table.name, None, cause) from error
    return typed
