"""The synthetic prompts and tools, and the builder of chat requests.

The prompts are tuned so that a 135M model still gives the evidence that a rule needs.
"""

from __future__ import annotations

import json
from typing import Any

from ..config import DEFAULT_OUTPUT_TOKENS, Config
from ..http.exchange import Request
from ..report.model import Json
from ..wire.expectation import NOTHING, Expectation
from .probe import Step, post

CHAT_ROUTE = "/chat/completions"

GREETING = "Say hello in one short sentence."
COUNTING = "Count from 1 to 10."
STORY = (
    "Write a long story, of at least three hundred words, about a lighthouse keeper who finds a map in a bottle "
    "and sets out across the sea."
)
# Text whose arrival shows in the prompt's token count. It is longer than any default system prompt it may replace.
FILLER = (
    "Here is some background that needs no reply. The village has a bakery, a mill, two bridges and a small school. "
    "The river runs past the market, under the old road and down to the harbour, where the boats tie up at night. "
    "On most days the wind comes from the west, and the rain comes soon after it."
)

# For requests whose answer does not matter. Some servers refuse a limit below this.
FEW_TOKENS = 16


def say(role: str, content: Any) -> Json:
    return {"role": role, "content": content}


def chat_body(config: Config, prompt: str | list[Json], tokens: int, **members: Any) -> Json:
    messages = [say("user", prompt)] if isinstance(prompt, str) else prompt
    return {
        "model": config.model,
        "messages": messages,
        config.token_limit_field: tokens,
        **members,
    }


def chat(
    name: str,
    prompt: str | list[Json],
    tokens: int = DEFAULT_OUTPUT_TOKENS,
    *,
    expect: Expectation = NOTHING,
    tests_limit: bool = False,
    request: Json | None = None,
    step: Json | None = None,
    **members: Any,
) -> Step:
    """A chat step. `members` go in the body; `request` and `step` hold further fields of those two types."""

    def build(config: Config) -> Request:
        limit = tokens if tests_limit else config.max_output_tokens or tokens
        return post(
            config, CHAT_ROUTE, chat_body(config, prompt, limit, **members), **request or {}
        )

    return Step(name, "chat", build, model="chat", inference=True, expect=expect, **step or {})


def accepted(
    name: str, prompt: str | list[Json], expect: Expectation = NOTHING, **members: Any
) -> Step:
    """A chat step that is judged by its status and token counts, whatever the model says."""
    return chat(name, prompt, FEW_TOKENS, expect=expect._replace(any_answer=True), **members)


def closed_object(**properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def strict_format(name: str, schema: Json) -> Json:
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


def tool(name: str, description: str, parameters: Json, **members: Any) -> Json:
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters, **members},
    }


def named(function: Json) -> Json:
    return {"type": "function", "function": {"name": function["function"]["name"]}}


def order(function: Json, **arguments: Any) -> str:
    return f"Call the {function['function']['name']} function with arguments {json.dumps(arguments, ensure_ascii=False)}."


def call_message(identity: str, name: str, arguments: str, **members: Any) -> Json:
    call = {"id": identity, "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", **members, "tool_calls": [call]}


def tool_result(identity: str, content: str) -> Json:
    return {"role": "tool", "tool_call_id": identity, "content": content}


def weather_tool(*cities: str, **members: Any) -> Json:
    city = {"type": "string", "enum": list(cities)}
    return tool("get_weather", "Get the weather for a city", closed_object(city=city), **members)


RECORD = tool("record_number", "Record a number", closed_object(value={"type": "integer"}))
RECORD_ORDER = order(RECORD, value=7)
CLOCK = tool("get_time", "Get the time", closed_object())

# The field's name is nowhere in the prompt, which asks for prose: only an enforced schema yields it.
PROSE_QUESTION = "How many legs does a spider have? Answer in one short sentence."
TALLY = closed_object(tally={"type": "integer"})


def primed() -> list[Json]:
    """Three worked calls, then the order again: even a tiny model follows. Any server takes nine-character ids."""
    messages = []
    for value in (3, 8, 5):
        identity = f"call{value:05}"
        messages += [
            say("user", order(RECORD, value=value)),
            call_message(identity, "record_number", json.dumps({"value": value}), content=""),
            tool_result(identity, "ok"),
            say("assistant", "Done."),
        ]
    return [*messages, say("user", RECORD_ORDER)]
