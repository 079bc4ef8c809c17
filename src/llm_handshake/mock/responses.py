"""The Responses API: create, retrieve, delete and compact."""

from __future__ import annotations

import time
from collections import OrderedDict
from typing import NamedTuple

from .chat_request import with_tools
from .fields import check_sampling, integer, invalid, items, one_of, optional, required
from .generation import (
    MEDIA_TOKENS,
    MESSAGE_TOKENS,
    Output,
    Task,
    check_context,
    count_tokens,
    generate,
)
from .messages import Json, Reply, Request, copied, new_id, refusal
from .models import chosen_model
from .response_events import events, output_items

STORED_RESPONSES = 1000
_ITEMS = ("message", "function_call", "function_call_output", "reasoning", "compaction")
_TEXT_PARTS = ("input_text", "output_text")
# The request's settings that a response repeats, and their defaults.
_SETTINGS: Json = {
    "instructions": None,
    "max_output_tokens": None,
    "previous_response_id": None,
    "parallel_tool_calls": True,
    "store": True,
    "temperature": 1.0,
    "top_p": 1.0,
    "tool_choice": "auto",
    "truncation": "disabled",
}


class _Stored(NamedTuple):
    response: Json
    conversation: list[Json]


def create(request: Request) -> Reply:
    body = request.body
    model = chosen_model(body, "chat", "vision")
    conversation, tokens = _conversation(request)
    output = generate(_task(body, conversation, request.thinking), request)
    response = _response(body, model, output, tokens)
    if optional(body, "store", bool, default=True):
        store = _store(request)
        store[response["id"]] = _Stored(response, conversation + response["output"])
        if len(store) > STORED_RESPONSES:
            store.popitem(last=False)
    if not optional(body, "stream", bool):
        return Reply(copied(response), tokens=output.tokens)
    reply = Reply(events=events(response, output))
    reply.named_events = True
    return reply


def retrieve(request: Request, response_id: str) -> Reply:
    return Reply(copied(_stored(request, response_id).response))


def delete(request: Request, response_id: str) -> Reply:
    _stored(request, response_id)
    _store(request).pop(response_id, None)
    return Reply({"id": response_id, "object": "response", "deleted": True})


def compact(request: Request) -> Reply:
    chosen_model(request.body, "compaction", "chat")
    _, tokens = _conversation(request)
    summary = {"type": "compaction", "id": new_id("cmp_"), "encrypted_content": new_id("")}
    head = {"id": new_id("resp_"), "object": "response.compaction", "created_at": int(time.time())}
    return Reply({**head, "output": [summary], "usage": _usage(tokens, MESSAGE_TOKENS, 0)})


def _store(request: Request) -> OrderedDict[str, _Stored]:
    store: OrderedDict[str, _Stored] = request.state.setdefault("responses", OrderedDict())
    return store


def _stored(
    request: Request, response_id: str, status: int = 404, param: str | None = None
) -> _Stored:
    stored = _store(request).get(response_id)
    if stored is None:
        message = f"Response with id '{response_id}' not found."
        code = "previous_response_not_found" if param else None
        raise refusal(message, status, param=param, code=code)
    return stored


def _conversation(request: Request) -> tuple[list[Json], int]:
    """The earlier turns and the new input as items, and the number of input tokens."""
    body = request.body
    conversation = _input_items(body)
    previous_id = optional(body, "previous_response_id", str)
    if previous_id:
        previous = _stored(request, previous_id, 400, "previous_response_id")
        conversation = previous.conversation + conversation
    if not conversation:
        raise invalid("input", "at least one item", "empty_array")
    tokens = sum(map(_item_tokens, conversation))
    tokens += count_tokens(optional(body, "instructions", str)) + count_tokens(body.get("tools"))
    check_context(tokens, "input")
    if _call_ids(conversation, "function_call") != _call_ids(conversation, "function_call_output"):
        message = "Each function_call needs a function_call_output with the same call_id."
        raise refusal(message, param="input")
    return conversation, tokens


def _input_items(body: Json) -> list[Json]:
    given = required(body, "input", str, list)
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    return items(body, "input")


def _call_ids(conversation: list[Json], kind: str) -> set[str]:
    return {required(item, "call_id", str) for item in conversation if item.get("type") == kind}


def _item_tokens(item: Json) -> int:
    kind = one_of(item, "type", _ITEMS, "message")
    if kind == "function_call":
        call = required(item, "name", str) + " " + required(item, "arguments", str)
        return MESSAGE_TOKENS + count_tokens(call)
    if kind == "function_call_output":
        return MESSAGE_TOKENS + count_tokens(required(item, "output", str, list))
    if kind != "message":
        return MESSAGE_TOKENS
    one_of(item, "role", ("system", "developer", "user", "assistant"))
    media = [part for part in _parts(item) if part["type"] not in _TEXT_PARTS]
    return MESSAGE_TOKENS + count_tokens(_text(item)) + MEDIA_TOKENS * len(media)


def _parts(message: Json) -> list[Json]:
    content = required(message, "content", str, list)
    if isinstance(content, str):
        return [{"type": "input_text", "text": content}]
    parts = items(message, "content")
    for part in parts:
        one_of(part, "type", (*_TEXT_PARTS, "refusal", "input_image", "input_file"))
    return parts


def _text(message: Json) -> str:
    return "\n".join(
        required(part, "text", str) for part in _parts(message) if part["type"] in _TEXT_PARTS
    )


def _task(body: Json, conversation: list[Json], thinking: int) -> Task:
    check_sampling(body)
    schema = _schema(body)
    messages = [
        item
        for item in conversation
        if item.get("type") in (None, "message") and item["role"] == "user"
    ]
    task = Task(
        prompt=_text(messages[-1]) if messages else "",
        limit=integer(body, "max_output_tokens", 16),
        schema=schema,
        after_tool=conversation[-1].get("type") == "function_call_output",
        thinking=thinking,
    )
    tools = items(body, "tools")
    for tool in tools:
        one_of(tool, "type", ("function",))
    choice = body.get("tool_choice")
    named = choice if isinstance(choice, dict) else None
    return with_tools(task, body, tools, named)


def _schema(body: Json) -> Json | None:
    text = optional(body, "text", dict, default={})
    wanted = optional(text, "format", dict, default={"type": "text"})
    kind = one_of(wanted, "type", ("text", "json_object", "json_schema"))
    if kind == "text":
        return None
    if kind == "json_object":
        return {}
    schema: Json = required(wanted, "schema", dict)
    return schema


def _response(body: Json, model: str, output: Output, input_tokens: int) -> Json:
    now = int(time.time())
    response: Json = {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": now,
        "completed_at": now,
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "model": model,
        "output": output_items(output),
        "usage": _usage(input_tokens, output.tokens, len(output.reasoning)),
        "metadata": optional(body, "metadata", dict, default={}),
        "text": {"format": {"type": "text"}, **optional(body, "text", dict, default={})},
        "tools": [{"parameters": None, "strict": True, **tool} for tool in items(body, "tools")],
    }
    if output.finish == "length":
        response["completed_at"] = None
        response["status"] = "incomplete"
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    for name, default in _SETTINGS.items():
        response[name] = default if body.get(name) is None else body[name]
    return response


def _usage(input_tokens: int, output_tokens: int, reasoning_tokens: int) -> Json:
    return {
        "input_tokens": input_tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": output_tokens,
        "output_tokens_details": {"reasoning_tokens": reasoning_tokens},
        "total_tokens": input_tokens + output_tokens,
    }
