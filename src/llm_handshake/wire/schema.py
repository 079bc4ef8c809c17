"""Whether a value fits a JSON Schema, for the keywords that structured output and tools use."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..report.model import Json
from .jsontext import as_object

_MAX_STEPS = 100_000  # references and alternatives can otherwise loop or explode

_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "null": (type(None),),
    "integer": (int,),
    "number": (int, float),
}


class Misfit(NamedTuple):
    path: str  # only of names that the schema has
    expected: str
    value: Any
    constants: tuple[str, ...] = ()  # the texts that the schema allows here
    types: tuple[str, ...] = ()  # the types that it allows, if the value has another


def misfit(value: Any, schema: Any) -> Misfit | None:
    """The first place where the value does not fit. Unknown keywords are taken as met."""
    try:
        return _Fitter(as_object(schema)).check(value, as_object(schema), "$")
    except RecursionError:
        return None


class _Fitter:
    def __init__(self, root: Json) -> None:
        self.root = root
        self.steps = 0

    def check(self, value: Any, schema: Json, path: str) -> Misfit | None:
        self.steps += 1
        if self.steps > _MAX_STEPS:
            return None
        reference = schema.get("$ref")
        if isinstance(reference, str):
            return self.check(value, self._resolve(reference), path)
        if self._fits_no_alternative(value, schema, path):
            return Misfit(path, "one of the schema's alternatives", value)
        return (
            _wrong_type(value, schema, path)
            or _wrong_value(value, schema, path)
            or _wrong_members(value, schema, path)
            or self._inside(value, schema, path)
        )

    def _fits_no_alternative(self, value: Any, schema: Json, path: str) -> bool:
        options = schema.get("anyOf") or schema.get("oneOf")
        if not isinstance(options, list):
            return False
        return all(self.check(value, as_object(option), path) for option in options)

    def _resolve(self, reference: str) -> Json:
        """Only a pointer into this schema is followed. Any other reference allows anything."""
        start, *names = reference.split("/")
        if start != "#":
            return {}
        target = self.root
        for name in names:
            target = as_object(target.get(name))
        return target

    def _inside(self, value: Any, schema: Json, path: str) -> Misfit | None:
        for member, member_schema, member_path in _members(value, schema, path):
            wrong = self.check(member, as_object(member_schema), member_path)
            if wrong:
                return wrong
        return None


def _members(value: Any, schema: Json, path: str) -> Iterator[tuple[Any, Any, str]]:
    """Each member that the schema describes, with its own schema and its path."""
    if isinstance(value, list):
        for position, item in enumerate(value[:_MAX_STEPS]):
            yield item, _item_schema(schema, position), f"{path}[{position}]"
    elif isinstance(value, dict):
        for name, part in as_object(schema.get("properties")).items():
            if name in value:
                yield value[name], part, f"{path}.{name}"


def _item_schema(schema: Json, position: int) -> Any:
    prefix = schema.get("prefixItems")
    if isinstance(prefix, list) and position < len(prefix):
        return prefix[position]
    return schema.get("items")


def _wrong_type(value: Any, schema: Json, path: str) -> Misfit | None:
    declared = schema.get("type")
    if not isinstance(declared, list):
        declared = [declared]
    names = [name for name in declared if isinstance(name, str) and name in _TYPES]
    kind = type(value)
    if kind is float and value.is_integer():  # 1.0 is an integer in JSON Schema
        kind = int
    if names and not any(kind in _TYPES[name] for name in names):
        return Misfit(path, " or ".join(names), value, types=tuple(names))
    return None


def _wrong_value(value: Any, schema: Json, path: str) -> Misfit | None:
    allowed = [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(allowed, list) and value not in allowed:
        texts = tuple(text for text in allowed[:100] if isinstance(text, str))
        return Misfit(path, "a value that the schema lists", value, texts)
    if isinstance(value, list):
        size, low, high = len(value), "minItems", "maxItems"
    else:
        size, low, high = value, "minimum", "maximum"
    if _is_less(size, schema.get(low)):
        return Misfit(path, f"{low} {schema[low]}", value)
    if _is_less(schema.get(high), size):
        return Misfit(path, f"{high} {schema[high]}", value)
    return None


def _is_less(first: Any, second: Any) -> bool:
    are_numbers = type(first) in (int, float) and type(second) in (int, float)
    return are_numbers and bool(first < second)


def _wrong_members(value: Any, schema: Json, path: str) -> Misfit | None:
    if not isinstance(value, dict):
        return None
    required = schema.get("required")
    if isinstance(required, list):
        for name in required:
            if isinstance(name, str) and name not in value:
                return Misfit(path, f"an object with {name}", value)
    if schema.get("patternProperties"):
        return None  # the patterns are not run, so any member may be one that they allow
    unlisted = value.keys() - as_object(schema.get("properties")).keys()
    if unlisted and schema.get("additionalProperties") is False:
        return Misfit(path, "an object with only the schema's members", value)
    return None
