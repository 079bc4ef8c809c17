"""The features of the Responses API."""

from __future__ import annotations

from ...findings.rule import Topic, openapi
from ...rules.errors.absence import absent_rule
from ...rules.errors.refusal_rules import feature
from ...wire.ask import Ask

TOPIC = Topic("Responses: refusals")

ABSENT = absent_rule(TOPIC, "responses_absent", "the Responses API")


def _has_an_answer(ask: Ask) -> bool:
    return any(message.role == "assistant" and message.content for message in ask.messages)


PREVIOUS = feature(
    TOPIC,
    "responses_previous_rejected",
    "previous_response_id",
    ("previous_response_id",),
    wording="previous_response_id",
    is_in=lambda ask: ask.members.get("previous_response_id"),
    fix="Accept previous_response_id.",
    workaround="Send the whole conversation as input on every turn.",
    source=openapi("CreateResponse.previous_response_id"),
)

STORE = feature(
    TOPIC,
    "responses_store_rejected",
    "a stored response",
    ("store",),
    wording=r"\bstore\b",
    is_in=lambda ask: ask.members.get("store") is True,
    fix='Accept "store": true.',
    workaround='Send "store": false, and the whole conversation as input on every turn.',
    source=openapi("CreateResponse.store"),
)

TOOL_HISTORY = feature(
    TOPIC,
    "responses_tool_history_rejected",
    "function calls and their outputs as input items",
    ("input",),
    fix="Accept the server's own output items back as input: without that, no tool loop "
    "reaches its second turn.",
    source=openapi("CreateResponse.input"),
)

HISTORY = feature(
    TOPIC,
    "responses_history_rejected",
    "an earlier assistant message as an input item",
    ("input",),
    is_in=_has_an_answer,
    fix="Accept an assistant message with output_text parts and no id, status or annotations.",
    source=openapi("CreateResponse.input"),
)

TOOLS = feature(
    TOPIC,
    "responses_tools_rejected",
    "function tools with a forced choice in Responses",
    ("tools", "tool_choice"),
    wording=r"tool.choice|support tools|\btools\W? (is |are )?not supported",
    is_in=lambda ask: ask.must_call,
    fix="Use a model and template that support tools, or leave tool_choice at auto.",
    source=openapi("CreateResponse.tools"),
)

FORMAT = feature(
    TOPIC,
    "responses_format_rejected",
    "a JSON format in Responses",
    ("text",),
    wording=r"text\.format.{0,60}not supported",
    is_in=lambda ask: ask.format_kind != "text",
    fix="Accept text.format, and constrain decoding to it.",
    workaround="As a stopgap, ask for the JSON in the prompt, validate the answer and retry.",
    source=openapi("CreateResponse.text"),
)


NAMEABLE = (
    PREVIOUS,
    STORE,
    TOOLS,
    FORMAT,
)
