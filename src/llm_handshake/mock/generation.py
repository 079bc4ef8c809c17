"""The mock's "model": it follows a few simple instructions, within the request's limits. Every text API uses it."""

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
    "The keeper of the north light woke before dawn and found that the lamp had gone out. She climbed the stairs "
    "with a can of oil in one hand and a box of matches in the other, counting each step as her father had taught "
    "her. At the top the wind had broken a pane, and a small grey bird sat shivering on the cold brass. She wrapped "
    "it in her scarf, nailed a board over the gap and lit the wick again. Far out on the water a fishing boat saw "
    "the beam return and turned away from the rocks. By noon the storm had passed, and the crew rowed over with "
    "bread, coffee and a new sheet of glass. They stayed until evening, mending the window and telling tales of "
    "other nights. The bird stayed all winter, and in spring it flew south without once looking back."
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


class Call:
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
        self.calls: list[Call] = []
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
    return len(tokenize(value if isinstance(value, str) else to_json(value))) if value else 0


def check_context(tokens: int, param: str) -> None:
    if tokens > CONTEXT_TOKENS:
        message = f"This model's maximum context length is {CONTEXT_TOKENS} tokens, but the request has {tokens}."
        raise refusal(message, param=param, code="context_length_exceeded")


def generate(task: Task, request: Request) -> Output:
    output = Output(task.limit)
    thought = min(task.thinking, (task.limit or task.thinking) + 1)
    output.reasoning = output.spend(list(islice(cycle(tokenize(_THOUGHT)), thought)))
    if calls := _calls(task):
        output.finish = "length" if output.finish == "length" else "tool_calls"
        for name, arguments in calls:
            if output.spend([name]):
                output.calls.append(Call(name, output.spend(tokenize(to_json(arguments)))))
    else:
        text = _text(task)
        kept = _before_stop(text, task.stops)
        output.text, output.after_stop = output.spend(tokenize(kept)), text[len(kept) :]
    request.apply("output", output)
    return output


def _text(task: Task) -> str:
    if task.schema:
        return to_json(sample(task.schema))
    text = _follow(task.prompt)
    return text if task.schema is None else to_json({"answer": text})


def _follow(prompt: str) -> str:
    if repeat := re.search(r"\bRepeat\b[^:]{0,200}:\s*(.+)", prompt, re.DOTALL | re.IGNORECASE):
        return repeat[1]
    if count := re.search(r"\bCount from (\d{1,9}) to (\d{1,9})", prompt, re.IGNORECASE):
        return (
            ", ".join(map(str, range(int(count[1]), int(count[2]) + 1)[:_MAX_COUNT])) or _GREETING
        )
    return _STORY if re.search(r"\bstory\b", prompt, re.IGNORECASE) else _GREETING


def _before_stop(text: str, stops: Sequence[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=len(text))]


def _calls(task: Task) -> list[tuple[str, object]]:
    if (
        not task.tools
        or task.tool_choice == "none"
        or (task.after_tool and task.tool_choice == "auto")
    ):
        return []
    asked = _mentions(task.prompt, list(task.tools))
    if task.named_tool:
        asked = [mention for mention in asked if mention[0] == task.named_tool][:1]
    if not asked and task.tool_choice == "required":
        asked = [(task.named_tool or next(iter(task.tools)), None)]
    return [
        (name, sample(task.tools[name]) if arguments is None else arguments)
        for name, arguments in asked[: None if task.parallel else 1]
    ]


def _mentions(prompt: str, names: list[str]) -> list[tuple[str, Json | None]]:
    """The tools that the prompt names, each with the JSON object after it. A repeat needs an object of its own."""
    found: list[tuple[str, Json | None]] = []
    name, position = None, 0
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
            found = [mention for mention in found if mention != (name, None)] + [(name, arguments)]
            name = None
    return found
