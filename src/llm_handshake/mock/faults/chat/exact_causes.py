"""Refusals whose error says nothing, so that only the shrinker can name their cause."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...messages import Json
from ..members import objects
from ..rows import Rows
from .parts import offered_functions

_rows = Rows(__name__)
_PROBE = "tool-schemas"


def _any_property(test: Callable[[Json], object]) -> Callable[[Json], bool]:
    """A test of a request, from a test of the schema of a tool's parameter."""
    return lambda body: any(map(test, _parameter_schemas(body)))


def _parameter_schemas(body: Json) -> Iterator[Json]:
    for function in offered_functions(body):
        schema = function.get("parameters")
        if isinstance(schema, dict) and isinstance(schema.get("properties"), dict):
            yield from objects(list(schema["properties"].values()))


_rows.refuses(
    "unanchored-pattern-rejected",
    "part_rejected",
    _PROBE,
    _any_property(lambda schema: not schema.get("pattern", "^").startswith("^")),
    "Cannot build a grammar",
)
_rows.refuses(
    "any-of-with-default-rejected",
    "combination_rejected",
    _PROBE,
    _any_property(lambda schema: "anyOf" in schema and "default" in schema),
    "Bad request",
)
_rows.refuses(
    "huge-bound-rejected",
    "limit_exceeded",
    _PROBE,
    _any_property(lambda schema: schema.get("maximum", 0) >= 2**31),
    "Value out of range",
)
_rows.refuses(
    "uri-format-crash",
    "part_causes_server_error",
    _PROBE,
    _any_property(lambda schema: schema.get("format") == "uri"),
    "Internal error",
    500,
)
