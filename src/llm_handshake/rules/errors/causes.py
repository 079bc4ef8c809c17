"""The exact causes of a refusal, which the shrinker proves by experiment."""

from __future__ import annotations

from ...findings.rule import HTTP, Topic, openapi

TOPIC = Topic("Exact causes of a refusal")

_SOURCE = openapi("the request's schema")
# Ends the `seen` of a refusal whose search ran out of requests, money or answers.
SEARCH_CUT_SHORT = "the search had to stop before the request was accepted"

PART_REJECTED = TOPIC.rule(
    "part_rejected",
    "warn",
    "rejected",
    "The server refuses a request because of one part of it.",
    why="An application that sends this part gets an error for the whole request.",
    fix="Accept this part, or ignore it. "
    "The curl command (see --verbose) sends the smallest request that is refused.",
    bad="400 if a tool's schema has a pattern, and 200 without it",
    good="200 OK",
    source=_SOURCE,
)
COMBINATION_REJECTED = TOPIC.rule(
    "combination_rejected",
    "warn",
    "rejected",
    "The server refuses parts of a request together, though it accepts each alone.",
    why="An application that sends them together gets an error for the whole request.",
    fix="Accept them together. "
    "The curl command (see --verbose) sends the smallest request that is refused.",
    bad="400 for tools with reasoning_effort, and 200 for either",
    good="200 OK",
    source=_SOURCE,
)
LIMIT_EXCEEDED = TOPIC.rule(
    "limit_exceeded",
    "warn",
    "rejected",
    "The server refuses a request because a number, count or size in it is over a limit.",
    why="An application has to know the limit, and most have a fixed default.",
    fix="Raise the limit, or document it. "
    "The curl command (see --verbose) sends a request that is just over it.",
    bad="400 for max_tokens 8193, and 200 for 8192",
    good="200 OK",
    source=_SOURCE,
)
PART_CRASHES = TOPIC.rule(
    "part_causes_server_error",
    "fail",
    "server",
    "The server fails with an error of its own because of one part of a request.",
    why="Clients treat a 500 as an outage and retry. Agents that could handle a 400 stop.",
    fix="Accept this part, or refuse it with a 400. "
    "The curl command (see --verbose) sends the smallest such request.",
    bad="500 if a message's content is a list, and 200 for a string",
    good="200 OK, or a 400 that names the member",
    source=f"{HTTP}#name-client-error-4xx",
)
