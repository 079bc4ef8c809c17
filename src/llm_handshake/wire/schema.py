"""Whether a value fits a JSON Schema, for the keywords that structured output and tools use."""

from __future__ import annotations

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


def misfit(value: Any, schema: Any) -> Misfit | None:
    """The first place where the value departs from the schema. Unknown keywords are taken as met."""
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
        if isinstance(reference := schema.get("$ref"), str):
            return self.check(value, self._resolve(reference), path)
        options = schema.get("anyOf") or schema.get("oneOf")
        if isinstance(options, list) and all(
            self.check(value, as_object(option), path) for option in options
        ):
            return Misfit(path, "one of the schema's alternatives", value)
        return (
            _wrong_type(value, schema, path)
            or _wrong_value(value, schema, path)
            or self._inside(value, schema, path)
        )

    def _resolve(self, reference: str) -> Json:
        target = self.root
        for name in reference.split("/")[1:]:
            target = as_object(target.get(name))
        return target

    def _inside(self, value: Any, schema: Json, path: str) -> Misfit | None:
        members: list[tuple[Any, Any, str]] = []
        if isinstance(value, list):
            members = [
                (item, schema.get("items"), f"{path}[{n}]")
                for n, item in enumerate(value[:_MAX_STEPS])
            ]
        elif isinstance(value, dict):
            properties, required = as_object(schema.get("properties")), schema.get("required")
            for name in required if isinstance(required, list) else ():
                if isinstance(name, str) and name not in value:
                    return Misfit(path, f"an object with {name}", value)
            if schema.get("additionalProperties") is False and value.keys() - properties.keys():
                return Misfit(path, "an object with only the schema's members", value)
            members = [
                (value[name], part, f"{path}.{name}")
                for name, part in properties.items()
                if name in value
            ]
        return next(
            filter(None, (self.check(item, as_object(part), at) for item, part, at in members)),
            None,
        )


def _wrong_type(value: Any, schema: Json, path: str) -> Misfit | None:
    declared = schema.get("type")
    names = [
        n
        for n in (declared if isinstance(declared, list) else [declared])
        if isinstance(n, str) and n in _TYPES
    ]
    kind = (
        int if type(value) is float and value.is_integer() else type(value)
    )  # 1.0 is an integer in JSON Schema
    if names and not any(kind in _TYPES[name] for name in names):
        return Misfit(path, " or ".join(names), value)
    return None


def _wrong_value(value: Any, schema: Json, path: str) -> Misfit | None:
    allowed = [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(allowed, list) and value not in allowed:
        texts = tuple(text for text in allowed[:100] if isinstance(text, str))
        return Misfit(path, "a value that the schema lists", value, texts)
    size, low, high = (
        (len(value), "minItems", "maxItems")
        if isinstance(value, list)
        else (value, "minimum", "maximum")
    )
    for keyword, sign in ((low, 1), (high, -1)):
        bound = schema.get(keyword)
        if {type(size), type(bound)} <= {int, float} and sign * size < sign * schema[keyword]:
            return Misfit(path, f"{keyword} {bound}", value)
    return None
