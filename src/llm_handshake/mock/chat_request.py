"""Checks a chat request, and turns it into a task for the model."""

from __future__ import annotations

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
from .messages import Json, refusal
from .task import Message, Task, read_tool, read_tool_choice

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_TEXT_PARTS = ("text", "refusal")
_MEDIA_PARTS = {
    "image_url": "image",
    "input_audio": "audio",
    "input_video": "video",
    "file": "file",
}


def read_task(body: Json) -> Task:
    required(body, "messages", list)
    messages = items(body, "messages")
    if not messages:
        raise invalid("messages", "at least one message", "empty_array")
    task = Task([_message(message) for message in messages])
    _check_tool_results(messages)
    check_sampling(body)
    task.limit = integer(body, "max_tokens", 1)
    task.other_limit = integer(body, "max_completion_tokens", 1)
    task.stops = stop_strings(body)
    _read_format(task, body)
    if not uses_legacy_functions(body):
        _read_tools(task, body)
    return task


def uses_legacy_functions(body: Json) -> bool:
    return bool(body.get("functions")) and not body.get("tools")


def read_legacy_functions(task: Task, body: Json) -> None:
    """`functions` and `function_call` came before `tools`, and allow one call a turn."""
    task.tools = [read_tool(function, function) for function in items(body, "functions")]
    settings: Json = {"parallel_tool_calls": False}
    named = body.get("function_call")
    if not isinstance(named, dict):
        named = None
        settings["tool_choice"] = one_of(body, "function_call", ("none", "auto"), "auto")
    read_tool_choice(task, settings, named)


def _read_tools(task: Task, body: Json) -> None:
    task.tools = [read_tool(_function(tool), tool) for tool in items(body, "tools")]
    named = None
    if isinstance(body.get("tool_choice"), dict):
        named = _function(body["tool_choice"])
    read_tool_choice(task, body, named)


def _function(holder: Json) -> Json:
    one_of(holder, "type", ("function",))
    function: Json = required(holder, "function", dict)
    return function


def _message(sent: Json) -> Message:
    message = Message(one_of(sent, "role", _ROLES))
    calls = items(sent, "tool_calls")
    makes_call = message.role == "assistant" and (calls or sent.get("function_call"))
    if not makes_call:
        required(sent, "content", str, list)
    for part in _parts(sent):
        kind = one_of(part, "type", (*_TEXT_PARTS, *_MEDIA_PARTS))
        if kind in _TEXT_PARTS:
            message.texts.append(required(part, kind, str))
        else:
            required(part, kind, dict)
            message.media.append(_MEDIA_PARTS[kind])
    reasoning = sent.get("reasoning_content") or sent.get("reasoning")
    if calls and isinstance(reasoning, str):  # as templates do, only inside a tool loop
        message.texts.append(reasoning)
    for function in map(_function, calls):
        name = required(function, "name", str)
        message.calls.append((name, required(function, "arguments", str)))
    return message


def _parts(message: Json) -> list[Json]:
    content = optional(message, "content", str, list)
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return items(message, "content")


def _check_tool_results(messages: list[Json]) -> None:
    unanswered: set[str] = set()
    for message in messages:
        if message["role"] == "tool":
            call_id = required(message, "tool_call_id", str)
            if call_id not in unanswered:
                reason = "A 'tool' message must answer one of the preceding 'tool_calls'."
                raise refusal(reason, param="messages")
            unanswered.remove(call_id)
        elif unanswered:
            break
        else:
            unanswered = {required(call, "id", str) for call in items(message, "tool_calls")}
    if unanswered:
        reason = "Each of a message's 'tool_calls' must be followed by a 'tool' message."
        raise refusal(reason, param="messages")


def _read_format(task: Task, body: Json) -> None:
    wanted = optional(body, "response_format", dict, default={"type": "text"})
    task.format = one_of(wanted, "type", ("text", "json_object", "json_schema"))
    if task.format == "json_schema":
        described = required(wanted, "json_schema", dict)
        required(described, "name", str)
        task.schema = optional(described, "schema", dict, default={})
    if task.format == "json_object" and not _mentions_json(task):
        reason = "'messages' must contain the word 'json' to use 'json_object'."
        raise refusal(reason, param="messages")


def _mentions_json(task: Task) -> bool:
    return any("json" in message.text.lower() for message in task.messages)
