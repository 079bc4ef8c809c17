"""The JSON Schema of a report, from the types that write and read it. Run this module to print it."""

from __future__ import annotations

from typing import Any

from ..report.codec import SCALARS, fields_of, shape_of
from ..report.model import Json, Report
from .json import FORMAT, dumps
from .scoring import STATUSES, Score
from .verdicts import ClientVerdict


def report_schema() -> Json:
    definitions: Json = {}
    report = _record(Report, definitions)
    derived = {
        "complete": _schema(bool, definitions),
        "summary": {
            "type": "object",
            "properties": dict.fromkeys(STATUSES, _schema(int, definitions)),
        },
        "score": _schema(Score, definitions),
        "clients": _schema(dict[str, ClientVerdict], definitions),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "llm-handshake report",
        "description": "Fields may be added within a format version; ignore those you do not know.",
        "type": "object",
        "required": ["format", *report["required"]],
        "properties": {"format": {"const": FORMAT}, **derived, **report["properties"]},
        "$defs": definitions,
    }


def _schema(hint: Any, definitions: Json) -> Json:
    shape, inner = shape_of(hint)
    if shape == "scalar":
        return {"type": SCALARS[hint]}
    if shape == "choice":
        return {"enum": list(inner)}
    if shape == "record":
        definitions[hint.__name__] = _record(hint, definitions)
        return {"$ref": f"#/$defs/{hint.__name__}"}
    parts = [_schema(one, definitions) for one in inner]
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


def _record(kind: type, definitions: Json) -> Json:
    fields = fields_of(kind)
    return {
        "type": "object",
        "required": [name for name, field in fields.items() if field.required],
        "properties": {name: _schema(field.hint, definitions) for name, field in fields.items()},
    }


if __name__ == "__main__":
    print(dumps(report_schema()), end="")
