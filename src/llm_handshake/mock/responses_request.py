"""Checks a Responses request, and turns it into a task for the model."""

from __future__ import annotations

from collections.abc import Iterable

from .fields import check_sampling, integer, invalid, items, one_of, optional, required
from .messages import Json, refusal
from .task import Message, Task, read_tool, read_tool_choice

# Each kind of call, with the member that holds what the model wrote.
_CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
_RESULTS = tuple(f"{kind}_output" for kind in _CALLS)
# Items that are accepted. The model sees none of their content, except the text of reasoning.
_UNREAD = ("reasoning", "compaction", "web_search_call", "tool_search_call", "tool_search_output")
_ITEMS = ("message", *_CALLS, *_RESULTS, *_UNREAD)
_HOSTED_TOOLS = ("web_search", "web_search_preview", "tool_search")  # accepted, and never run
_ROLES = ("system", "developer", "user", "assistant")
_TEXT_PARTS = ("input_text", "output_text")
_OTHER_PARTS = {"refusal": "refusal", "input_image": "image", "input_file": "file"}


def input_items(body: Json, stored: Iterable[Json]) -> list[Json]:
    """Each `item_reference` is replaced by the item of `stored` that it names."""
    given = required(body, "input", str, list)
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    by_id = {item.get("id"): item for item in stored}
    return [_resolved(item, by_id) for item in items(body, "input")]


def _resolved(item: Json, by_id: dict[object, Json]) -> Json:
    if item.get("type") != "item_reference":
        return item
    item_id = required(item, "id", str)
    if item_id not in by_id:
        raise refusal(f"Item with id '{item_id}' not found.", 404, param="input")
    return by_id[item_id]


def read_task(body: Json, given: list[Json], recalled: list[Json]) -> Task:
    """`given` has the request's own items, and `recalled` those of the turns that it continues."""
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
    if kind in _CALLS:
        call = (required(item, "name", str), required(item, _CALLS[kind], str))
        return Message("assistant", calls=[call])
    if kind in _RESULTS:
        return _with_parts(Message("tool"), _parts(item, "output"))
    if kind == "reasoning":
        return Message(kind, [required(part, "text", str) for part in items(item, "content")])
    if kind in _UNREAD:
        return Message(kind)
    return _with_parts(Message(one_of(item, "role", _ROLES)), _parts(item, "content"))


def _with_parts(message: Message, parts: list[Json]) -> Message:
    for part in parts:
        kind = one_of(part, "type", (*_TEXT_PARTS, *_OTHER_PARTS))
        if kind in _TEXT_PARTS:
            message.texts.append(required(part, "text", str))
        else:
            message.media.append(_OTHER_PARTS[kind])
    return message


def _parts(item: Json, member: str) -> list[Json]:
    content = required(item, member, str, list)
    if isinstance(content, str):
        return [{"type": "input_text", "text": content}]
    return items(item, member)


def _check_call_outputs(conversation: list[Json]) -> None:
    for kind in _CALLS:
        if _call_ids(conversation, kind) != _call_ids(conversation, f"{kind}_output"):
            reason = f"Each {kind} needs a {kind}_output with the same call_id."
            raise refusal(reason, param="input")


def _call_ids(conversation: list[Json], kind: str) -> set[str]:
    return {required(item, "call_id", str) for item in conversation if item.get("type") == kind}


def _read_format(task: Task, body: Json) -> None:
    text = optional(body, "text", dict, default={})
    wanted = optional(text, "format", dict, default={"type": "text"})
    task.format = one_of(wanted, "type", ("text", "json_object", "json_schema"))
    if task.format == "json_schema":
        task.schema = required(wanted, "schema", dict)


def _check_other_tool(tool: Json) -> None:
    if tool["type"] not in _HOSTED_TOOLS:
        required(tool, "name", str)
    for member in items(tool, "tools"):
        one_of(member, "type", ("function", "custom"))
        read_tool(member, member)


def _read_tools(task: Task, body: Json) -> None:
    for tool in items(body, "tools"):
        kind = one_of(tool, "type", ("function", "custom", "namespace", *_HOSTED_TOOLS))
        if kind == "function":
            task.tools.append(read_tool(tool, tool))
        else:
            _check_other_tool(tool)
            task.other_tools.append(tool)
    named = None
    if isinstance(body.get("tool_choice"), dict):
        named = body["tool_choice"]
    read_tool_choice(task, body, named)
