"""Protocol Buffers messages that are declared in Python, so that no build step needs protoc."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple


class Field(NamedTuple):
    number: int
    type: str
    """A scalar type, or the name of a message."""
    is_repeated: bool = False


def message_classes(
    messages: Mapping[str, Mapping[str, Field]], syntax: Literal["proto2", "proto3"]
) -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    declared = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="messages.proto", syntax=syntax)
    for message_name, fields in messages.items():
        message = file.message_type.add(name=message_name)
        for name, (number, type, is_repeated) in fields.items():
            label = declared.LABEL_REPEATED if is_repeated else declared.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if type in messages:
                field.type, field.type_name = declared.TYPE_MESSAGE, type
            else:
                field.type = declared.Type.Value(f"TYPE_{type.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    found = map(pool.FindMessageTypeByName, messages)
    return {message.name: message_factory.GetMessageClass(message) for message in found}
