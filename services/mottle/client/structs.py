"""Options to and from the Struct that they travel in, whose only numbers are doubles."""

import json
import math
from collections.abc import Mapping
from typing import Any

from google.protobuf.struct_pb2 import Struct, Value

from mottle.errors import InputError


def to_struct(options: Mapping[str, Any]) -> Struct:
    struct = Struct()
    struct.update(json.loads(json.dumps(dict(options), default=_as_json)))
    return struct


def from_struct(struct: Struct) -> dict[str, Any]:
    """Keys come back sorted, and whole numbers as integers."""
    return {key: _plain(struct.fields[key]) for key in sorted(struct.fields)}


def _as_json(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return value.tolist()
    raise InputError(f"a {type(value).__name__} cannot be sent as an option; name a plugin")


def _plain(value: Value) -> Any:
    match value.WhichOneof("kind"):
        case "struct_value":
            return from_struct(value.struct_value)
        case "list_value":
            return [_plain(item) for item in value.list_value.values]
        case "number_value":
            number = value.number_value
            if not math.isfinite(number):
                raise InputError(f"an option should be a finite number, got {number}")
            return int(number) if number.is_integer() and abs(number) <= 2**53 else number
        case "string_value" | "bool_value" as kind:
            return getattr(value, kind)
    return None
