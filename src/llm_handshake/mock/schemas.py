"""Makes a value that fits a JSON Schema."""

from __future__ import annotations

import math
from typing import Any

from .messages import Json, refusal

_MAX_VALUES = 10_000
_SHALLOW = 8  # deeper than this, take the smallest option, so that a recursive schema ends


def sample(schema: Json) -> Any:
    try:
        return _Sampler(schema).value(schema, 0)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise refusal(
            "Invalid schema: it is malformed, endless or too large.", code="invalid_json_schema"
        ) from None


class _Sampler:
    def __init__(self, root: Json) -> None:
        self.root = root
        self.room = _MAX_VALUES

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
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return self.value(options[0 if depth < _SHALLOW else -1], depth + 1)
        return self._typed(schema, depth)

    def _typed(self, schema: Json, depth: int) -> Any:
        kind = schema.get("type", "array" if "items" in schema else "object")
        if isinstance(kind, list):
            kind = min(kind, key=lambda name: (name == "null") == (depth < _SHALLOW))
        if kind == "object":
            properties = schema.get("properties", {})
            names = properties if depth < _SHALLOW else schema.get("required", [])
            return {name: self.value(properties.get(name, True), depth + 1) for name in names}
        if kind == "array":
            length = _within(int(depth < _SHALLOW), schema.get("minItems"), schema.get("maxItems"))
            return [self.value(schema.get("items", True), depth + 1) for _ in range(length)]
        if kind == "string":
            length = _within(6, schema.get("minLength"), schema.get("maxLength"))
            self._spend(length // 6)
            return "sample".ljust(length, "s")[:length]
        if kind in ("integer", "number"):
            return _number(schema, kind == "integer")
        return {"boolean": True, "null": None}[kind]

    def _target(self, reference: str) -> Any:
        target: Any = self.root
        for name in reference.split("/")[1:]:
            target = target[name.replace("~1", "/").replace("~0", "~")]
        return target

    def _spend(self, values: int) -> None:
        self.room -= values
        if self.room < 0:
            raise ValueError("too large")


def _within(wanted: Any, low: Any, high: Any) -> Any:
    wanted = wanted if low is None else max(wanted, low)
    return wanted if high is None else min(wanted, high)


def _number(schema: Json, whole: bool) -> Any:
    low = max(
        schema.get("minimum", -math.inf),
        math.nextafter(schema.get("exclusiveMinimum", -math.inf), math.inf),
    )
    high = min(
        schema.get("maximum", math.inf),
        math.nextafter(schema.get("exclusiveMaximum", math.inf), -math.inf),
    )
    value = _within(7 if whole else 2.5, low, high)
    if not whole:
        return value
    return math.ceil(value) if math.ceil(value) <= high else math.floor(value)
