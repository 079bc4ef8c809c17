"""The synthetic prompts, tools and schemas.

They are tuned so that a 135M model still gives the evidence that a rule needs.
"""

from __future__ import annotations

import json
from typing import Any

from ..report.model import Json
from ..wire.ask import Ask, Message, OutputFormat, Tool, ToolCall

GREETING = "Say hello in one short phrase."
COUNTING = "Count from 1 to 10, separated by commas."
STORY = (
    "Write a long story, of at least three hundred words, about a lighthouse keeper who finds a "
    "map in a bottle and sets out across the sea."
)
# Its arrival shows in the prompt's token count. It is longer than any default system prompt
# that it may replace.
FILLER = (
    "Here is some background that needs no reply. The village has a bakery, a mill, two bridges "
    "and a small school. The river runs past the market, under the old road and down to the "
    "harbour, where the boats tie up at night. On most days the wind comes from the west, and "
    "the rain comes soon after it."
)

FEW_TOKENS = 16  # enough for a few words; some servers refuse a lower limit
FEWEST_TOKENS = 1  # when the answer does not matter; a run learns a server's minimum
SHORT_LIMIT = 6  # for requests that test the limit


def closed_object(**properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def strict_format(name: str, schema: Json) -> OutputFormat:
    return OutputFormat("json_schema", name, schema, strict=True)


def order(tool: Tool, **arguments: Any) -> str:
    """The words that ask for a call."""
    written = json.dumps(arguments, ensure_ascii=False)
    return f"Call the {tool.name} function with arguments {written}."


RECORD = Tool("recordNumber", "Record a number", closed_object(value={"type": "integer"}))
RECORD_ORDER = order(RECORD, value=7)
ORDER_TOKENS = 12  # RECORD_ORDER is at most this much longer than GREETING
CLOCK = Tool("get_time", "Get the time", {"type": "object", "properties": {}})
BOTH_TOOLS = (RECORD, CLOCK)
READ = Tool("read_file", "Read a file", closed_object(path={"type": "string"}))

# An agent's requests start with these in every API, so that a server can use its prompt cache.
AGENT_ROLE = "You work on files."
AGENT_TOOLS = (READ, CLOCK)

# The prompt asks for prose and never names the field, so only an enforced schema gives it.
PROSE_QUESTION = "How many legs does a spider have? Answer in one short sentence."
TALLY = closed_object(tally={"type": "integer"})
TALLY_FORMAT = strict_format("count", TALLY)


def record_call(value: int, call_id: str, text: str | None = None) -> Message:
    """An assistant's turn that calls RECORD."""
    call = ToolCall(call_id, RECORD.name, json.dumps({"value": value}))
    return Message("assistant", text, calls=(call,))


def record_round(value: int) -> tuple[Message, Message]:
    """A call to RECORD, and its result."""
    call_id = f"call{value:05}"  # every server takes an id of nine characters
    return record_call(value, call_id, text=""), Message("tool", "ok", call_id=call_id)


def _examples() -> tuple[Message, ...]:
    """Two finished rounds with a call each. Even a tiny model follows those, but not just one."""
    messages: list[Message] = []
    for value in (3, 8):
        messages += [
            Message("user", order(RECORD, value=value)),
            *record_round(value),
            Message("assistant", "Done."),
        ]
    return tuple(messages)


PRIMED = Ask((*_examples(), Message("user", RECORD_ORDER)), tools=BOTH_TOOLS, limit=64)
