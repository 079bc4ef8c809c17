"""The pieces of a JSON Schema. Every dialect holds its schemas in the same form."""

from __future__ import annotations

from typing import Any

from . import Link, Outline, Path, keyword, member_kind

# Keywords, by what their value holds.
_ONE_SCHEMA = (
    "items",
    "additionalProperties",
    "additionalItems",
    "contains",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
    "unevaluatedProperties",
    "unevaluatedItems",
)
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_DEFINITIONS = ("$defs", "definitions")
_SCHEMA_MAPS = (*_DEFINITIONS, "patternProperties", "dependentSchemas")
_IN_PLACE_OF_TYPE = ("anyOf", "oneOf", "allOf", "$ref", "enum", "const")
_PROSE = ("description", "title", "$comment")
_SAMPLES = ("default", "const", "enum", "examples", "example")
_SYNTAX = ("type", "$ref", "$schema", "pattern", "format", "required", "dependentRequired")

_TYPES = ("string", "boolean", "integer", "number", "array", "object")
# Kinds of piece that the simplest applications send too.
_BASIC = (
    *(f"a schema of type `{name}` as a property" for name in _TYPES),
    *(f"`{name}` in a schema" for name in ("description", "properties", "required")),
    "a schema as a property",
    "a name in `required`",
    "a property name",
    "a tool of type `function`",
    "`description` in a tool",
)
_BOUNDS = {
    "minimum": "maximum",
    "exclusiveMinimum": "exclusiveMaximum",
    "minLength": "maxLength",
    "minItems": "maxItems",
    "minProperties": "maxProperties",
}


def outline_schema(outline: Outline, root: Path, strict: Path | None = None) -> None:
    """`strict` is the member that, while it is there, makes every property required."""
    outline.basic.update(_BASIC)
    schema = _Schema(outline, root, strict)
    schema.walk(root, depth=0)
    for path in schema.referred_to:
        outline.values.pop(path, None)  # a `$ref` holds this name, so it cannot be replaced


class _Schema:
    def __init__(self, outline: Outline, root: Path, strict: Path | None) -> None:
        self.outline = outline
        self.root = root
        self.strict = strict
        self.referred_to: list[Path] = []

    def walk(self, path: Path, depth: int) -> None:
        schema = self.outline.at(path)
        if not isinstance(schema, dict):
            return
        for name in schema:
            self._declare_keyword(path, name)
            self._declare_value((*path, name), depth)
        self._declare_properties(path, depth)
        self._link_keywords(path)

    def _declare_keyword(self, path: Path, name: str) -> None:
        schema = self.outline.at(path)
        is_root = path == self.root
        if name in ("type", "items") or (name == "properties" and is_root):
            return  # many servers need these, so a schema without them would mislead
        instead = None  # a schema that loses what defined it gets a type
        defining = [one for one in _IN_PLACE_OF_TYPE if one in schema]
        if defining[:1] == [name] and "type" not in schema:
            instead = {"type": "object" if is_root else "string"}
        place = "a schema"
        if is_root and name in _IN_PLACE_OF_TYPE:
            place = "the root of a schema"
        kind = member_kind(name, schema[name], place)
        if name == "enum" and _has_other_than_strings(schema[name]):
            kind = f"an `enum` with a value that is not a string, in {place}"
        self.outline.optional((*path, name), kind, instead)

    def _declare_value(self, path: Path, depth: int) -> None:
        outline = self.outline
        name, value = path[-1], outline.at(path)
        if name == "type" and isinstance(value, list) and value:
            plain = next((one for one in value if one != "null"), "string")
            outline.form(path, "a list as `type` in a schema", plain)
        elif name in _SYNTAX:
            outline.public(path)
        elif name in _PROSE:
            outline.text(path, f"the text of `{name}` in a schema")
        elif name in _SAMPLES:
            outline.text(path, f"the value of `{name}` in a schema", _plain_sample(value))
        elif name in _BOUNDS or name in _BOUNDS.values():
            outline.number(path, f"`{name}` in a schema")
        elif name in _ONE_SCHEMA and isinstance(value, dict):
            self.walk(path, depth + 1)
        elif name in _SCHEMA_LISTS or name in _SCHEMA_MAPS:
            for child in outline.children(path):
                outline.optional(child, f"{_described(outline.at(child))} in `{name}`")
                self.walk(child, depth + 1)
            outline.needs(path, *outline.children(path))

    def _declare_properties(self, path: Path, depth: int) -> None:
        outline = self.outline
        if not isinstance(outline.at((*path, "properties")), dict):
            return
        properties = outline.children((*path, "properties"))
        for child in properties:
            if depth:
                outline.optional(child, f"a property at depth {depth + 1}")
            else:
                outline.optional(child, f"{_described(outline.at(child))} as a property")
            outline.name(child, "a property name", scope=path, is_key=True)
            self.walk(child, depth + 1)
        if path != self.root:
            outline.needs((*path, "properties"), *properties)
        self._declare_required(path, properties)

    def _declare_required(self, path: Path, properties: list[Path]) -> None:
        outline = self.outline
        entries = outline.children((*path, "required"))
        for entry in entries:
            named = (*path, "properties", outline.at(entry))
            if named not in properties:
                outline.optional(entry, "a name in `required` that is not a property")
                continue
            outline.optional(entry, "a name in `required`")
            outline.name(entry, "a property name", scope=path)
            outline.needs(entry, named)
            if self.strict:
                outline.links.append(Link((self.strict, named), (entry,)))
        outline.needs((*path, "required"), *entries)

    def _link_keywords(self, path: Path) -> None:
        outline = self.outline
        schema = outline.at(path)
        for lower, upper in _BOUNDS.items():
            low = (*path, lower)
            high = (*path, upper)
            # If only the upper bound were made small, it could end up below the lower one.
            if low in outline.values and high in outline.values and schema[lower] > 0:
                outline.links.append(Link((low,), (high,), of_value=True, to_value=True))
        for branch in ("then", "else"):
            if branch in schema and "if" in schema:
                outline.needs((*path, branch), (*path, "if"))
        if self.strict and schema.get("additionalProperties") is False:
            outline.links.append(Link((self.strict, path), ((*path, "additionalProperties"),)))
        target = self._target(schema.get("$ref"))
        if target:
            outline.needs((*path, "$ref"), target)

    def _target(self, reference: Any) -> Path | None:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            return None
        path = self.root
        for escaped in reference[2:].split("/"):
            part = escaped.replace("~1", "/").replace("~0", "~")
            is_index = isinstance(self.outline.at(path), list) and part.isdecimal()
            path = (*path, int(part) if is_index else part)
            if path[-2] == "properties":
                self.referred_to.append(path)
        return path


def _has_other_than_strings(values: Any) -> bool:
    return isinstance(values, list) and not all(isinstance(value, str) for value in values)


def _described(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "a boolean schema"
    if isinstance(schema.get("type"), str):
        return f"a schema of type `{keyword(schema['type'])}`"
    if any(name in schema for name in ("type", *_IN_PLACE_OF_TYPE)):
        return "a schema"
    return "a schema with no type"


def _plain_sample(value: Any) -> Any:
    """The same value without the user's words."""
    if isinstance(value, str) and value:
        return "a"
    if isinstance(value, dict):
        return {}
    if isinstance(value, list):
        plain = [_plain_sample(one) for one in value]
        return [one for index, one in enumerate(plain) if plain.index(one) == index]
    return value
