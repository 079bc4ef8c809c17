"""The mock's "model", which every text API uses.

It follows a few instructions in the last user message: "Repeat ...: TEXT", "Count from A to B", and
a request for a story. It calls a tool that the message names, with the JSON object that follows the
name as its arguments; after "one at a time", it makes the next of those calls in each turn. To
anything else it says hello. It keeps to the request's limits and schema.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import cycle, islice, takewhile
from typing import Any

from .messages import Json, Request, new_id, refusal, to_json
from .schemas import sample
from .task import Message, Task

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


class GeneratedCall:
    def __init__(self, name: str, arguments: list[str]) -> None:
        self.id = new_id("call_")
        self.name = name
        self.arguments = arguments
        self.namespace = ""


class Output:
    """What was generated, as lists of tokens."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.reasoning: list[str] = []
        self.text: list[str] = []
        self.after_stop = ""  # the stop sequence that matched, and the text after it
        self.calls: list[GeneratedCall] = []
        self.finish = "stop"  # or "length", "tool_calls" or "content_filter"
        self.tokens = 0
        self._limit = task.lowest_limit

    def spend(self, tokens: list[str]) -> list[str]:
        """As many of the tokens as the limit still allows."""
        kept = tokens
        if self._limit is not None:
            kept = tokens[: self._limit - self.tokens]
        self.tokens += len(kept)
        if len(kept) < len(tokens):
            self.finish = "length"
        return kept


class Usage:
    """A reply's token counts. A fault may give a count any value, or ABSENT."""

    def __init__(self, input_tokens: int, output_tokens: int, reasoning_tokens: int = 0) -> None:
        self.input: Any = input_tokens
        self.output: Any = output_tokens
        self.total: Any = input_tokens + output_tokens
        self.cached: Any = 0
        self.reasoning: Any = reasoning_tokens
        self.is_reported = True


def tokenize(text: str) -> list[str]:
    """A token is an ASCII word or any one other character, with the space before it."""
    return _TOKEN.findall(text)


def count_tokens(value: object) -> int:
    if not value:
        return 0
    text = value if isinstance(value, str) else to_json(value)
    return len(tokenize(text))


def prompt_tokens(task: Task) -> int:
    tokens = sum(map(_message_tokens, task.conversation))
    tokens += count_tokens(task.instructions) + count_tokens(task.other_tools)
    return tokens + count_tokens([tool.definition for tool in task.tools])


def _message_tokens(message: Message) -> int:
    tokens = MESSAGE_TOKENS + MEDIA_TOKENS * len(message.media)
    tokens += sum(map(count_tokens, message.texts))
    for name, arguments in message.calls:
        tokens += count_tokens(name) + count_tokens(arguments)
    return tokens


def check_context(tokens: int, param: str) -> None:
    if tokens > CONTEXT_TOKENS:
        message = (
            f"This model's maximum context length is {CONTEXT_TOKENS} tokens, "
            f"but the request has {tokens}."
        )
        raise refusal(message, param=param, code="context_length_exceeded")


def generate(task: Task, request: Request, thinking: int = 0) -> Output:
    output = Output(task)
    output.reasoning = output.spend(_thoughts(task, thinking))
    calls = _calls(task)
    if calls:
        _generate_calls(output, calls)
    else:
        text = _text(task)
        kept = _before_stop(text, task.stops)
        output.text = output.spend(tokenize(kept))
        output.after_stop = text[len(kept) :]
    request.apply("output", output)
    return output


def count_usage(input_tokens: int, outputs: list[Output], request: Request) -> Usage:
    output_tokens = sum(output.tokens for output in outputs)
    reasoning_tokens = sum(len(output.reasoning) for output in outputs)
    usage = Usage(input_tokens, output_tokens, reasoning_tokens)
    request.apply("usage", usage)
    return usage


def _thoughts(task: Task, count: int) -> list[str]:
    if task.lowest_limit:
        count = min(count, task.lowest_limit + 1)  # one too many is enough to reach the limit
    return list(islice(cycle(tokenize(_THOUGHT)), count))


def _generate_calls(output: Output, calls: list[tuple[str, object]]) -> None:
    if output.finish != "length":
        output.finish = "tool_calls"
    for name, arguments in calls:
        if output.spend([name]):  # a call's name takes one token
            tokens = output.spend(tokenize(to_json(arguments)))
            call = GeneratedCall(name, tokens)
            call.namespace = output.task.callable_tools[name].namespace
            output.calls.append(call)


def _text(task: Task) -> str:
    if task.format == "json_schema" and task.schema:
        return to_json(sample(task.schema))
    text = _follow(task.prompt)
    if task.format == "text":
        return text
    return to_json({"answer": text})


def _follow(prompt: str) -> str:
    """The answer to the prompt's instruction, or the greeting if it has none."""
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
    schemas = {name: tool.schema for name, tool in task.callable_tools.items()}
    if not schemas or task.tool_choice == "none":
        return []
    must_call = task.tool_choice in ("required", "named")
    asked = _mentions(task.prompt, list(schemas))
    if "one at a time" in task.prompt:
        done = _results_since_prompt(task)
        asked = asked[done : done + 1]
    elif _ends_with_result(task) and not must_call:
        return []
    if task.named_tool:
        asked = [(name, arguments) for name, arguments in asked if name == task.named_tool][:1]
    if not asked and must_call:
        asked = [(task.named_tool or task.tools[0].name, None)]
    if not task.parallel:
        asked = asked[:1]
    return [
        (name, sample(schemas[name]) if arguments is None else arguments)
        for name, arguments in asked
    ]


def _ends_with_result(task: Task) -> bool:
    roles = [message.role for message in task.conversation if message.role != "system"]
    return bool(roles) and roles[-1] in ("tool", "function")


def _results_since_prompt(task: Task) -> int:
    since = takewhile(lambda message: message.role != "user", reversed(task.conversation))
    return sum(message.role == "tool" for message in since)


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
