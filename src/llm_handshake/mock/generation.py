"""The mock's "model", which every text API uses.

It follows a few instructions in the last user message: "Repeat ...: TEXT", "Count from A to B", and
a request for a story. It calls a tool that the message names, with the JSON object that follows the
name as its arguments. To anything else it says hello. It keeps to the request's limits and schema.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

from .messages import Json, Request, new_id, refusal, to_json
from .schemas import sample

CONTEXT_TOKENS = 32_768
MESSAGE_TOKENS = 4  # the chat template's share of each message
MEDIA_TOKENS = 85  # an image, a sound or a file
_MAX_COUNT = 100_000

_TOKEN = re.compile(r" ?[A-Za-z0-9]{1,24}| ?\S|\s")
_GREETING = "Hello from the mock server."
_THOUGHT = " Let me think about what is being asked."
_STORY = (
    "The keeper of the north light woke before dawn and found that the lamp had gone out. She "
    "climbed the stairs with a can of oil in one hand and a box of matches in the other, counting "
    "each step as her father had taught her. At the top the wind had broken a pane, and a small "
    "grey bird sat shivering on the cold brass. She wrapped it in her scarf, nailed a board over "
    "the gap and lit the wick again. Far out on the water a fishing boat saw the beam return and "
    "turned away from the rocks. By noon the storm had passed, and the crew rowed over with "
    "bread, coffee and a new sheet of glass. They stayed until evening, mending the window and "
    "telling tales of other nights. The bird stayed all winter, and in spring it flew south "
    "without once looking back."
)


class Task(NamedTuple):
    prompt: str  # the last user message
    limit: int | None = None
    stops: Sequence[str] = ()
    schema: Json | None = None  # {} asks for any JSON object
    tools: dict[str, Json] | None = None  # each function's parameters, by name
    tool_choice: str = "auto"
    named_tool: str | None = None
    parallel: bool = True
    after_tool: bool = False  # the conversation ends with a tool's result
    thinking: int = 0


class GeneratedCall:
    def __init__(self, name: str, arguments: list[str]) -> None:
        self.id = new_id("call_")
        self.name = name
        self.arguments = arguments


class Output:
    """What was generated, as lists of tokens."""

    def __init__(self, limit: int | None) -> None:
        self.reasoning: list[str] = []
        self.text: list[str] = []
        self.after_stop = ""  # what a stop sequence kept from being generated, itself included
        self.calls: list[GeneratedCall] = []
        self.finish = "stop"
        self.tokens = 0
        self._limit = limit

    def spend(self, tokens: list[str]) -> list[str]:
        """As many of the tokens as the limit still allows."""
        kept = tokens if self._limit is None else tokens[: self._limit - self.tokens]
        self.tokens += len(kept)
        if len(kept) < len(tokens):
            self.finish = "length"
        return kept


def tokenize(text: str) -> list[str]:
    """A token is an ASCII word or any one other character, with the space before it."""
    return _TOKEN.findall(text)


def count_tokens(value: object) -> int:
    if not value:
        return 0
    text = value if isinstance(value, str) else to_json(value)
    return len(tokenize(text))


def check_context(tokens: int, param: str) -> None:
    if tokens > CONTEXT_TOKENS:
        message = (
            f"This model's maximum context length is {CONTEXT_TOKENS} tokens, "
            f"but the request has {tokens}."
        )
        raise refusal(message, param=param, code="context_length_exceeded")


def generate(task: Task, request: Request) -> Output:
    output = Output(task.limit)
    output.reasoning = output.spend(_thoughts(task))
    calls = _calls(task)
    if calls:
        _generate_calls(output, calls)
    else:
        text = _text(task)
        kept = _before_stop(text, task.stops)
        output.text, output.after_stop = output.spend(tokenize(kept)), text[len(kept) :]
    request.apply("output", output)
    return output


def _thoughts(task: Task) -> list[str]:
    count = task.thinking
    if task.limit:
        count = min(count, task.limit + 1)  # one too many is enough to reach the limit
    return list(islice(cycle(tokenize(_THOUGHT)), count))


def _generate_calls(output: Output, calls: list[tuple[str, object]]) -> None:
    if output.finish != "length":
        output.finish = "tool_calls"
    for name, arguments in calls:
        if output.spend([name]):
            tokens = output.spend(tokenize(to_json(arguments)))
            output.calls.append(GeneratedCall(name, tokens))


def _text(task: Task) -> str:
    if task.schema:
        return to_json(sample(task.schema))
    text = _follow(task.prompt)
    if task.schema is None:
        return text
    return to_json({"answer": text})


def _follow(prompt: str) -> str:
    repeat = re.search(r"\bRepeat\b[^:]{0,200}:\s*(.+)", prompt, re.DOTALL | re.IGNORECASE)
    if repeat:
        return repeat[1]
    count = re.search(r"\bCount from (\d{1,9}) to (\d{1,9})", prompt, re.IGNORECASE)
    if count:
        numbers = range(int(count[1]), int(count[2]) + 1)[:_MAX_COUNT]
        return ", ".join(map(str, numbers)) or _GREETING
    if re.search(r"\bstory\b", prompt, re.IGNORECASE):
        return _STORY
    return _GREETING


def _before_stop(text: str, stops: Sequence[str]) -> str:
    positions = [text.index(stop) for stop in stops if stop in text]
    return text[: min(positions, default=len(text))]


def _calls(task: Task) -> list[tuple[str, object]]:
    """The name and arguments of each tool to call."""
    if not task.tools or task.tool_choice == "none":
        return []
    if task.after_tool and task.tool_choice == "auto":
        return []
    asked = _mentions(task.prompt, list(task.tools))
    if task.named_tool:
        asked = [(name, arguments) for name, arguments in asked if name == task.named_tool][:1]
    if not asked and task.tool_choice == "required":
        asked = [(task.named_tool or next(iter(task.tools)), None)]
    if not task.parallel:
        asked = asked[:1]
    return [
        (name, sample(task.tools[name]) if arguments is None else arguments)
        for name, arguments in asked
    ]


def _mentions(prompt: str, names: list[str]) -> list[tuple[str, Json | None]]:
    """The tools that the prompt names, each with the JSON object that follows its name.

    A name that comes again counts only if it has an object of its own.
    """
    found: list[tuple[str, Json | None]] = []
    name = None  # the last tool named, until it has its arguments
    position = 0  # the end of the last object read
    for word in re.finditer(r"[\w-]+|\{", prompt):
        if word.start() < position:
            continue
        if word[0] in names:
            name = word[0]
            if all(name != earlier for earlier, _ in found):
                found.append((name, None))
        elif word[0] == "{" and name:
            try:
                arguments, position = json.JSONDecoder().raw_decode(prompt, word.start())
            except (ValueError, RecursionError):
                name = None
                continue
            if (name, None) in found:
                found.remove((name, None))
            found.append((name, arguments))
            name = None
    return found
