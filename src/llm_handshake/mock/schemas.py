"""Makes a value that fits a JSON Schema."""

from __future__ import annotations

import math
from typing import Any

from .messages import Json, refusal

_WORD = "sample"
_MAX_VALUES = 10_000
_SHALLOW = 8  # deeper than this, take the smallest option, so that a recursive schema ends


def sample(schema: Json) -> Any:
    try:
        return _Sampler(schema).value(schema, 0)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        message = "Invalid schema: it is malformed, endless or too large."
        raise refusal(message, code="invalid_json_schema") from None


class _Sampler:
    def __init__(self, root: Json) -> None:
        self.root = root
        self.values_left = _MAX_VALUES

    def value(self, schema: Any, depth: int) -> Any:
        self._spend(1)
        if schema is True:
            return None
        if "$ref" in schema:
            return self.value(self._target(schema["$ref"]), depth + 1)
        if "const" in schema:
            return schema["const"]
        if "enum" in schema:
            return schema["enum"][0]
        options = schema.get("anyOf") or schema.get("oneOf")
        if options:
            option = options[0] if depth < _SHALLOW else options[-1]
            return self.value(option, depth + 1)
        return self._typed(schema, depth)

    def _typed(self, schema: Json, depth: int) -> Any:
        is_shallow = depth < _SHALLOW
        kind = _type_of(schema, is_shallow)
        if kind == "object":
            properties = schema.get("properties", {})
            names = properties if is_shallow else schema.get("required", [])
            return {name: self.value(properties.get(name, True), depth + 1) for name in names}
        if kind == "array":
            wanted = 1 if is_shallow else 0
            length = _within(wanted, schema.get("minItems"), schema.get("maxItems"))
            return [self.value(schema.get("items", True), depth + 1) for _ in range(length)]
        if kind == "string":
            length = _within(len(_WORD), schema.get("minLength"), schema.get("maxLength"))
            self._spend(length // len(_WORD))
            return _WORD.ljust(length, "s")[:length]
        if kind in ("integer", "number"):
            return _number(schema, kind == "integer")
        return {"boolean": True, "null": None}[kind]

    def _target(self, reference: str) -> Any:
        target: Any = self.root
        for name in reference.split("/")[1:]:
            target = target[name.replace("~1", "/").replace("~0", "~")]
        return target

    def _spend(self, values: int) -> None:
        self.values_left -= values
        if self.values_left < 0:
            raise ValueError("too large")


def _type_of(schema: Json, is_shallow: bool) -> Any:
    """The type to make. Of a list of types, null is taken only to end a deep recursion."""
    kind = schema.get("type", "array" if "items" in schema else "object")
    if not isinstance(kind, list):
        return kind
    if not is_shallow and "null" in kind:
        return "null"
    return next((name for name in kind if name != "null"), kind[0])


def _within(wanted: Any, low: Any, high: Any) -> Any:
    """The value nearest to the wanted one, between the bounds that are given."""
    if low is not None:
        wanted = max(wanted, low)
    if high is not None:
        wanted = min(wanted, high)
    return wanted


def _number(schema: Json, whole: bool) -> Any:
    above = math.nextafter(schema.get("exclusiveMinimum", -math.inf), math.inf)
    below = math.nextafter(schema.get("exclusiveMaximum", math.inf), -math.inf)
    low = max(schema.get("minimum", -math.inf), above)
    high = min(schema.get("maximum", math.inf), below)
    if not whole:
        return _within(2.5, low, high)
    value = _within(7, low, high)
    if math.ceil(value) <= high:
        return math.ceil(value)
    return math.floor(value)
