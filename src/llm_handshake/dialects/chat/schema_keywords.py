"""One tool as a schema library writes it. If it is refused, the shrinker finds the keyword."""

from __future__ import annotations

from ...probes.prompts import GREETING
from ...wire.ask import Ask, Tool, user
from .suite import SUITE

_SEARCH = Tool(
    "search_files",
    "Searches the files of a project.",
    {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {
            "query": {"type": "string", "pattern": "[a-z]+"},
            "address": {"type": "string", "format": "uri"},
            "timeout": {"type": "integer", "exclusiveMinimum": 0, "maximum": 2**53 - 1},
            "folder": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
        },
        "required": ["query"],
    },
)

PROBE = SUITE.probe(
    SUITE.counted_step("schema-keywords", Ask(user(GREETING), tools=(_SEARCH,)), shrink=True),
    "tools",
    "a tool with the keywords that schema libraries write is accepted",
    (),
    ("chat",),
    opt_in=True,
    exercises=("tool-calls",),
)
