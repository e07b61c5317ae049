"""Small profiles from readable stacks."""

from functools import cache
from typing import NamedTuple

from arrowprof.formats.pprof.proto import profile_class


class Sample(NamedTuple):
    stack: str
    """Root first, as `main:3;libc.so!outer>inner:7`. `;` is a call and `>` an inlined one; `:`
    comes before a line, and `!` after a binary. A function `f` is in the file `/src/f.c`."""
    values: list[int]
    labels: dict | None = None


def profile(*samples, types=("cpu/nanoseconds",), **header):
    """A Profile message. Its ids are sparse, which the format allows."""
    message = profile_class()(string_table=[b""])

    @cache
    def string(text):
        message.string_table.append(text.encode(errors="surrogateescape"))
        return len(message.string_table) - 1

    @cache
    def mapping(binary):
        start = 0x10000 * (len(message.mapping) + 1)
        fields = {"memory_start": start, "memory_limit": start + 0x1000, "has_functions": True}
        return message.mapping.add(id=start, filename=string(f"/bin/{binary}"), **fields).id

    @cache
    def function(name):
        names = {"name": string(name), "filename": string(f"/src/{name}.c")}
        return message.function.add(id=3 * len(message.function) + 1, **names).id

    @cache
    def location(text):
        binary, _, frames = text.rpartition("!")
        added = message.location.add(id=5 * len(message.location) + 2)
        added.mapping_id = mapping(binary or "app")
        for name, _, line in (frame.partition(":") for frame in reversed(frames.split(">"))):
            if name:
                added.line.add(function_id=function(name), line=int(line or 0))
        return added.id

    for type, _, unit in (type.partition("/") for type in types):
        message.sample_type.add(type=string(type), unit=string(unit))
    for stack, values, labels in samples:
        ids = [location(text) for text in reversed(stack.split(";")) if text]
        sample = message.sample.add(location_id=ids, value=values)
        for key, value in (labels or {}).items():
            content = {"num": value} if isinstance(value, int) else {"str": string(value)}
            sample.label.add(key=string(key), **content)
    for name, value in header.items():
        setattr(message, name, string(value) if isinstance(value, str) else value)
    return message


def write(file, *samples, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(profile(*samples, **options).SerializeToString())
    return file
