"""Checks a chat request, and turns it into a task for the model."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .fields import (
    check_sampling,
    integer,
    invalid,
    items,
    one_of,
    optional,
    required,
    stop_strings,
)
from .generation import MEDIA_TOKENS, MESSAGE_TOKENS, Task, check_context, count_tokens
from .messages import Json, refusal

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_PARTS = ("text", "refusal", "image_url", "input_audio", "input_video", "file")


def read_task(body: Json, thinking: int) -> tuple[Task, int]:
    """The task, and the number of tokens in its prompt."""
    required(body, "messages", list)
    messages = items(body, "messages")
    if not messages:
        raise invalid("messages", "at least one message", "empty_array")
    tokens = sum(map(_message_tokens, messages))
    tokens += count_tokens(body.get("tools") or body.get("functions"))
    check_context(tokens, "messages")
    _check_tool_results(messages)
    check_sampling(body)
    limits = [integer(body, name, 1) for name in ("max_tokens", "max_completion_tokens")]
    task = Task(
        prompt=next(
            (_text(message) for message in reversed(messages) if message["role"] == "user"), ""
        ),
        limit=min(filter(None, limits), default=None),
        stops=stop_strings(body),
        schema=_schema(body, messages),
        after_tool=messages[-1]["role"] in ("tool", "function"),
        thinking=thinking,
    )
    if uses_legacy_functions(body):
        return _with_legacy_functions(task, body), tokens
    choice = body.get("tool_choice")
    named = _function(choice) if isinstance(choice, dict) else None
    return with_tools(task, body, [_function(tool) for tool in items(body, "tools")], named), tokens


def uses_legacy_functions(body: Json) -> bool:
    return bool(body.get("functions")) and not body.get("tools")


def _with_legacy_functions(task: Task, body: Json) -> Task:
    """`functions` and `function_call` came before `tools`, and allow one call a turn."""
    choice = body.get("function_call")
    named = choice if isinstance(choice, dict) else None
    settings: Json = {"parallel_tool_calls": False}
    if named is None:
        settings["tool_choice"] = one_of(body, "function_call", ("none", "auto"), "auto")
    return with_tools(task, settings, items(body, "functions"), named)


def with_tools(task: Task, body: Json, functions: Sequence[Json], named: Json | None) -> Task:
    """Adds the functions on offer and the choice among them, which Responses states in the same way."""
    tools = {
        required(tool, "name", str): optional(tool, "parameters", dict, default={})
        for tool in functions
    }
    if not all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in tools):
        raise invalid("tools", "function names of up to 64 letters, digits, _ and -")
    name = None if named is None else required(named, "name", str)
    choice = (
        "required"
        if name is not None
        else one_of(body, "tool_choice", ("none", "auto", "required"), "auto")
    )
    if choice == "required" and not (tools if name is None else name in tools):
        raise invalid("tool_choice", "a choice among the functions in 'tools'")
    parallel = optional(body, "parallel_tool_calls", bool, default=True)
    return task._replace(tools=tools, tool_choice=choice, named_tool=name, parallel=parallel)


def _function(holder: Json) -> Json:
    one_of(holder, "type", ("function",))
    function: Json = required(holder, "function", dict)
    return function


def _parts(message: Json) -> list[Json]:
    content = optional(message, "content", str, list)
    return (
        [{"type": "text", "text": content}]
        if isinstance(content, str)
        else items(message, "content")
    )


def _text(message: Json) -> str:
    return "\n".join(part["text"] for part in _parts(message) if part["type"] == "text")


def _message_tokens(message: Json) -> int:
    role = one_of(message, "role", _ROLES)
    calls = items(message, "tool_calls")
    if not (role == "assistant" and (calls or message.get("function_call"))):
        required(message, "content", str, list)
    tokens = MESSAGE_TOKENS
    for part in _parts(message):
        kind = one_of(part, "type", _PARTS)
        value = required(part, kind, str if kind in ("text", "refusal") else dict)
        tokens += count_tokens(value) if isinstance(value, str) else MEDIA_TOKENS
    for function in map(_function, calls):
        tokens += count_tokens(required(function, "name", str)) + count_tokens(
            required(function, "arguments", str)
        )
    return tokens


def _check_tool_results(messages: list[Json]) -> None:
    waiting: set[str] = set()
    for message in messages:
        if message["role"] == "tool":
            if required(message, "tool_call_id", str) not in waiting:
                raise refusal(
                    "A 'tool' message must answer one of the preceding 'tool_calls'.",
                    param="messages",
                )
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = {required(call, "id", str) for call in items(message, "tool_calls")}
    if waiting:
        raise refusal(
            "Each of a message's 'tool_calls' must be followed by a 'tool' message.",
            param="messages",
        )


def _schema(body: Json, messages: list[Json]) -> Json | None:
    wanted = optional(body, "response_format", dict, default={"type": "text"})
    kind = one_of(wanted, "type", ("text", "json_object", "json_schema"))
    if kind == "json_schema":
        described = required(wanted, "json_schema", dict)
        required(described, "name", str)
        schema: Json = optional(described, "schema", dict, default={})
        return schema
    if kind == "json_object" and not any("json" in _text(message).lower() for message in messages):
        raise refusal(
            "'messages' must contain the word 'json' to use 'json_object'.", param="messages"
        )
    return {} if kind == "json_object" else None
