"""Refusals that went away when the run sent the same request in another form."""

from __future__ import annotations

from ...findings.rule import Topic, openapi

TOPIC = Topic("Refusals that have a workaround")

REFUSED_WHILE_THINKING = TOPIC.rule(
    "refused_while_thinking",
    "warn",
    "rejected",
    "The server refuses this request while the model thinks, and accepts it with thinking off.",
    why="Thinking is on by default, so an application gets an error until it turns thinking off.",
    fix="Accept the request in both modes.",
    bad="400 for a forced tool call in thinking mode",
    good="200 OK",
    source="https://github.com/deepseek-ai/DeepSeek-V3/issues/1376",
    any_client=True,
)
FORCED_CHOICE_REJECTED = TOPIC.rule(
    "forced_choice_rejected",
    "warn",
    "rejected",
    "The server refuses a tool_choice that names a function, and accepts the tools without it.",
    why="Frameworks name a function to get structured output, and get an error.",
    fix="Accept a named tool_choice.",
    bad='400 for "tool_choice": {"type": "function", ...}',
    good="200 OK",
    source=openapi("CreateChatCompletionRequest.tool_choice"),
    any_client=True,
)
