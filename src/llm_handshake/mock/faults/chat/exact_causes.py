"""Refusals whose error says nothing, so that only the shrinker can name their cause."""

from __future__ import annotations

from collections.abc import Callable

from ...messages import Json
from ..members import objects
from ..rows import Rows

_rows = Rows(__name__)
_PROBE = "tool-schemas"


def _any_property(test: Callable[[Json], object]) -> Callable[[Json], bool]:
    def has_one(body: Json) -> bool:
        functions = objects([tool.get("function") for tool in objects(body.get("tools"))])
        schemas = objects([function.get("parameters") for function in functions])
        tables = objects([schema.get("properties") for schema in schemas])
        return any(test(one) for table in tables for one in objects(list(table.values())))

    return has_one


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
