"""Tools as MCP servers and schema libraries write them.

What OpenAI itself refuses is left out: a union at a schema's root, and an array with no `items`.
"""

from __future__ import annotations

from ...report.model import Json
from ...rules.turn.lost_parts import Place
from ...wire.ask import Ask, Tool, user
from ..probe import Probe
from ..prompts import GREETING, closed_object
from ..suite import Suite
from .building import padded_parts, rich_probe

_STRING = {"type": "string"}
_INTEGER = {"type": "integer"}
_NULL = {"type": "null"}
_SAFE_INTEGER = 2**53 - 1  # Zod bounds every integer with this


def _object(**properties: Json | bool) -> Json:
    return {"type": "object", "properties": properties}


def _array(items: Json, **keywords: object) -> Json:
    return {"type": "array", "items": items, **keywords}


_ZOD = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    **_object(
        query={"type": "string", "pattern": "[a-z]+", "minLength": 1},
        day={"type": "string", "pattern": r"^\d{4}-\d{2}\s?\w*$"},
        slug={"type": "string", "pattern": r"^(?!\.)(?:[\w\-.]+?)$"},
        text={"type": "string", "maxLength": 524288},
        address={"type": "string", "format": "uri"},
        offset={"type": "integer", "minimum": -_SAFE_INTEGER, "maximum": _SAFE_INTEGER},
        ratio={"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1.5, "multipleOf": 0.1},
        mode={"type": "string", "const": "fast"},
        env={"type": "object", "propertyNames": _STRING, "additionalProperties": _STRING},
        extra={"type": "object", "additionalProperties": {}},
        never={"anyOf": [{"not": {}}, _STRING]},
        options=_object(note={"type": "string", "maxLength": 10000, "pattern": "^[a-z]+$"}),
        again={"$ref": "#/properties/address"},
    ),
    "required": ["query"],
    "additionalProperties": False,
}
_PYDANTIC = {
    "title": "Arguments",
    **_object(
        folder={"anyOf": [_STRING, _NULL], "default": None, "title": "Folder"},
        tree={"$ref": "#/$defs/Node", "description": "The root"},
        colour={"allOf": [{"$ref": "#/$defs/Colour"}], "default": "red"},
        pet={"oneOf": [closed_object(kind={"const": "cat"}), {"$ref": "#/$defs/Node"}]},
        when={"type": "string", "format": "date-time"},
        key={"type": "string", "format": "uuid", "deprecated": True},
        tags=_array(_STRING, uniqueItems=True, minItems=1, maxItems=10000, default=["a"]),
        pair=_array(_INTEGER, prefixItems=[_INTEGER, _INTEGER]),
        level={"type": "integer", "enum": [1, 2], "examples": [1]},
        sure={"type": "boolean", "enum": [True]},
        value={"title": "Value"},
        data={"type": "object", "additionalProperties": True},
    ),
    "$defs": {
        "Colour": {"type": "string", "enum": ["red", "blue"]},
        "Node": _object(children=_array({"$ref": "#/$defs/Node"})),
    },
}
# From Rust and Go libraries, from OpenAPI documents, and by hand.
_OTHERS = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$id": "urn:app:edit",
    "type": "object",
    "properties": {
        "anything": True,
        "count": {"type": ["integer", "null"], "format": "uint64", "minimum": 0.0},
        "either": {"type": ["string", "number"]},
        "state": {"type": ["string", "null"], "enum": ["open", "", None]},
        "owner": {"type": "string", "nullable": True, "readOnly": True, "x-order": 1},
        "blob": {"type": "string", "contentEncoding": "base64", "$comment": "raw"},
        "rows": _array(_array({})),
        "deep": _object(a=_object(b=_array(_object(c=_object(d=_object(e=_STRING)))))),
        "labels": {"type": "object", "patternProperties": {"^x-": _STRING}, "minProperties": 1},
        "range": {
            **_object(start=_INTEGER, end=_INTEGER),
            "anyOf": [{"required": ["start"]}, {"required": ["end"]}],
            "dependentRequired": {"end": ["start"]},
            "if": {"required": ["start"]},
            "then": {"required": ["end"]},
        },
        "old": {"$ref": "#/definitions/Old"},
    },
    "required": [],
    "definitions": {"Old": _STRING},
}
# Some servers take 1,024 characters at most. Long words pass that in few tokens.
_LONG_DESCRIPTION = " ".join(["international environmental communication"] * 27)
_WITH_KEYWORDS = (
    Tool("search_files", _LONG_DESCRIPTION, _ZOD),
    Tool("plant_tree", "Plant a tree", _PYDANTIC),
    Tool("edit", "Edit it", _OTHERS),
)

_INLINE = "Write each schema in place, with no `$ref`."
_IN_DESCRIPTION = "Describe the parameters in the tool's own description too."
_PARTS = padded_parts(
    Place("the first tool", "Offer fewer tools."),
    Place("the last tool", "Offer fewer tools."),
    Place("the `description` of a parameter", _IN_DESCRIPTION),
    Place("the `properties` of a nested object", _IN_DESCRIPTION),
    Place("a schema in `$defs`, behind a `$ref`", _INLINE),
    Place("a schema in `anyOf`", _IN_DESCRIPTION),
)
# A template may take these for keywords, or for methods of a dictionary.
_KEYWORDS_AS_NAMES = ("type", "properties", "required", "items", "description", "enum", "keys")
_LONGEST_NAME = "mcp__project-tracker__list_open_issues_by_label_and_by_milestone"


def _padded_tools() -> tuple[Tool, ...]:
    first, last, parameter, nested, referred, option = (part.text for part in _PARTS)

    # A template may leave out a nested description. No call is valid without the allowed values.
    def only(value: str) -> Json:
        return {"type": "string", "enum": [value]}

    shapes = _object(
        path={"type": "string", "description": parameter},
        inner=_object(choice=only(nested)),
        shared={"$ref": "#/$defs/Shared"},
        either={"anyOf": [only(option), _NULL]},
    )
    return (
        Tool("open", first, shapes | {"$defs": {"Shared": only(referred)}}),
        Tool("Finish", last, _object()),
    )


def _odd_tools(free_names: bool) -> tuple[Tool, ...]:
    odd_names = [*_KEYWORDS_AS_NAMES, "-i", "file.path"]
    if free_names:
        odd_names += ["$filter", "ids[]", "größe"]
    return (
        Tool("21st-Item", 'Says "hi"\n\t<b>{{ x }}</b> é 😀', closed_object(), strict=True),
        Tool("_private", "Takes an empty schema", {}),
        Tool(_LONGEST_NAME, "Takes no schema"),
        Tool("x", "", _object(**dict.fromkeys(odd_names, _STRING))),
    )


def _offering(*tools: Tool) -> Ask:
    return Ask(user(GREETING), tools=tools)


def probes(suite: Suite) -> list[Probe]:
    first, *others = map(_offering, _WITH_KEYWORDS)
    return [
        rich_probe(
            suite,
            "tool-schemas",
            first,
            "tools with every common JSON Schema keyword, huge bounds and a long description",
            capability="tool-schemas",
            more=others,
        ),
        rich_probe(
            suite,
            "tool-definitions",
            _offering(*_padded_tools()),
            "odd names and empty or absent parameters; each part of a schema reaches the model",
            capability="tool-definitions",
            parts=_PARTS,
            more=[_offering(*_odd_tools("free_names" in suite.dialect.can_ask))],
        ),
    ]
