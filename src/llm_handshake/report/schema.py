"""JSON Schema for the types that the codec writes and reads.

Each record that a type mentions is added to `definitions`, which becomes the schema's "$defs".
"""

from __future__ import annotations

from typing import Any

from .codec import SCALARS, fields_of, shape_of
from .model import Json


def type_schema(hint: Any, definitions: Json) -> Json:
    shape, inner = shape_of(hint)
    if shape == "scalar":
        return {"type": SCALARS[hint]}
    if shape == "choice":
        return {"enum": list(inner)}
    if shape == "record":
        definitions[hint.__name__] = record_schema(hint, definitions)
        return {"$ref": f"#/$defs/{hint.__name__}"}
    parts = [type_schema(one, definitions) for one in inner]
    shapes: dict[str, Json] = {
        "optional": {"anyOf": [*parts, {"type": "null"}]},
        "list": {"type": "array", "items": parts[0]},
        "tuple": {
            "type": "array",
            "prefixItems": parts,
            "minItems": len(parts),
            "maxItems": len(parts),
        },
        "map": {"type": "object", "additionalProperties": parts[0]},
    }
    return shapes[shape]


def record_schema(kind: type, definitions: Json) -> Json:
    fields = fields_of(kind)
    return {
        "type": "object",
        "required": [name for name, field in fields.items() if field.required],
        "properties": {
            name: type_schema(field.hint, definitions) for name, field in fields.items()
        },
    }
