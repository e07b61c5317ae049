"""pprof's profile.proto.

A string is an index into `string_table`, whose first entry is empty.
"""

from functools import cache
from typing import Any

from arrowprof.io.protobuf_schema import Field, message_classes


def _int64s(first: int, *names: str) -> dict[str, Field]:
    return {name: Field(number, "int64") for number, name in enumerate(names, first)}


def _uint64s(first: int, *names: str) -> dict[str, Field]:
    return {name: Field(number, "uint64") for number, name in enumerate(names, first)}


def _bools(first: int, *names: str) -> dict[str, Field]:
    return {name: Field(number, "bool") for number, name in enumerate(names, first)}


MESSAGES = {
    "Profile": {
        "sample_type": Field(1, "ValueType", True),
        "sample": Field(2, "Sample", True),
        "mapping": Field(3, "Mapping", True),
        "location": Field(4, "Location", True),
        "function": Field(5, "Function", True),
        # Declared as strings, but profilers copy in whatever bytes a name or a label has.
        "string_table": Field(6, "bytes", True),
        **_int64s(7, "drop_frames", "keep_frames", "time_nanos", "duration_nanos"),
        "period_type": Field(11, "ValueType"),
        "period": Field(12, "int64"),
        "comment": Field(13, "int64", True),
        **_int64s(14, "default_sample_type", "doc_url"),
    },
    "ValueType": _int64s(1, "type", "unit"),
    "Sample": {
        "location_id": Field(1, "uint64", True),
        "value": Field(2, "int64", True),
        "label": Field(3, "Label", True),
    },
    "Label": _int64s(1, "key", "str", "num", "num_unit"),
    "Mapping": {
        **_uint64s(1, "id", "memory_start", "memory_limit", "file_offset"),
        **_int64s(5, "filename", "build_id"),
        **_bools(7, "has_functions", "has_filenames", "has_line_numbers", "has_inline_frames"),
    },
    "Location": {
        **_uint64s(1, "id", "mapping_id", "address"),
        "line": Field(4, "Line", True),
        "is_folded": Field(5, "bool"),
    },
    "Line": {"function_id": Field(1, "uint64"), **_int64s(2, "line", "column")},
    "Function": {
        "id": Field(1, "uint64"),
        **_int64s(2, "name", "system_name", "filename", "start_line"),
    },
}
PROFILE = MESSAGES["Profile"]
NAMES = {field.number: name for name, field in PROFILE.items()}
"""The names of a Profile's fields, by number."""


@cache
def profile_class() -> Any:
    return message_classes(MESSAGES, "proto3")["Profile"]
