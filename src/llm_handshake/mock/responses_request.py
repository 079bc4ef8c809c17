"""Checks a Responses request, and turns it into a task for the model."""

from __future__ import annotations

from .fields import check_sampling, integer, invalid, items, one_of, optional, required
from .messages import Json, refusal, to_json
from .task import Message, Task, read_tool, read_tool_choice

_ITEMS = ("message", "function_call", "function_call_output", "reasoning", "compaction")
_ROLES = ("system", "developer", "user", "assistant")
_TEXT_PARTS = ("input_text", "output_text")
_OTHER_PARTS = {"refusal": "refusal", "input_image": "image", "input_file": "file"}


def input_items(body: Json) -> list[Json]:
    given = required(body, "input", str, list)
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    return items(body, "input")


def read_task(body: Json, recalled: list[Json]) -> Task:
    """`recalled` has the items of the stored turns that the request continues."""
    given = input_items(body)
    conversation = recalled + given
    if not conversation:
        raise invalid("input", "at least one item", "empty_array")
    task = Task([_message(item) for item in given], [_message(item) for item in recalled])
    _check_call_outputs(conversation)
    check_sampling(body)
    task.instructions = optional(body, "instructions", str, default="")
    task.limit = integer(body, "max_output_tokens", 16)
    _read_format(task, body)
    _read_tools(task, body)
    return task


def _message(item: Json) -> Message:
    kind = one_of(item, "type", _ITEMS, "message")
    if kind == "function_call":
        call = (required(item, "name", str), required(item, "arguments", str))
        return Message("assistant", calls=[call])
    if kind == "function_call_output":
        result = required(item, "output", str, list)
        return Message("tool", [result if isinstance(result, str) else to_json(result)])
    if kind != "message":
        return Message(kind)  # the model does not read these
    message = Message(one_of(item, "role", _ROLES))
    for part in _parts(item):
        kind = one_of(part, "type", (*_TEXT_PARTS, *_OTHER_PARTS))
        if kind in _TEXT_PARTS:
            message.texts.append(required(part, "text", str))
        else:
            message.media.append(_OTHER_PARTS[kind])
    return message


def _parts(message: Json) -> list[Json]:
    content = required(message, "content", str, list)
    if isinstance(content, str):
        return [{"type": "input_text", "text": content}]
    return items(message, "content")


def _check_call_outputs(conversation: list[Json]) -> None:
    if _call_ids(conversation, "function_call") != _call_ids(conversation, "function_call_output"):
        reason = "Each function_call needs a function_call_output with the same call_id."
        raise refusal(reason, param="input")


def _call_ids(conversation: list[Json], kind: str) -> set[str]:
    return {required(item, "call_id", str) for item in conversation if item.get("type") == kind}


def _read_format(task: Task, body: Json) -> None:
    text = optional(body, "text", dict, default={})
    wanted = optional(text, "format", dict, default={"type": "text"})
    task.format = one_of(wanted, "type", ("text", "json_object", "json_schema"))
    if task.format == "json_schema":
        task.schema = required(wanted, "schema", dict)


def _read_tools(task: Task, body: Json) -> None:
    for tool in items(body, "tools"):
        one_of(tool, "type", ("function",))
        task.tools.append(read_tool(tool, tool))
    named = None
    if isinstance(body.get("tool_choice"), dict):
        named = body["tool_choice"]
    read_tool_choice(task, body, named)
