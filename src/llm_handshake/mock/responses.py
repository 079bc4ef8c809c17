"""The Responses API: create, retrieve, delete and compact."""

from __future__ import annotations

import time
from collections import OrderedDict
from typing import Any, NamedTuple

from .fields import items, optional
from .generation import (
    MESSAGE_TOKENS,
    Output,
    Usage,
    check_context,
    count_usage,
    generate,
    prompt_tokens,
)
from .messages import ABSENT, Json, Reply, Request, copied, new_id, present, refusal
from .models import chosen_model
from .response_events import INCOMPLETE_REASONS, events, output_items
from .responses_request import input_items, read_task

STORED_RESPONSES = 1000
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
    recalled = _recalled(request)
    given = _given(request)
    task = read_task(body, given, recalled)
    request.apply("task", task)
    input_tokens = prompt_tokens(task)
    check_context(input_tokens, "input")
    output = generate(task, request, request.thinking)
    response = _response(body, model, output, count_usage(input_tokens, [output], request))
    if optional(body, "store", bool, default=True):
        _save(request, response, recalled + given + response["output"])
    if not optional(body, "stream", bool):
        return Reply(copied(response), tokens=output.tokens)
    reply = Reply(events=events(response, output))
    reply.named_events = True
    return reply


def retrieve(request: Request, response_id: str) -> Reply:
    return Reply(copied(_find_stored(request, response_id).response))


def delete(request: Request, response_id: str) -> Reply:
    _find_stored(request, response_id)  # refuses an unknown id
    _store(request).pop(response_id, None)
    return Reply({"id": response_id, "object": "response", "deleted": True})


def compact(request: Request) -> Reply:
    chosen_model(request.body, "compaction", "chat")
    tokens = prompt_tokens(read_task(request.body, _given(request), _recalled(request)))
    check_context(tokens, "input")
    summary = {"type": "compaction", "id": new_id("cmp_"), "encrypted_content": new_id("")}
    head = {"id": new_id("resp_"), "object": "response.compaction", "created_at": int(time.time())}
    return Reply({**head, "output": [summary], "usage": _usage(Usage(tokens, MESSAGE_TOKENS))})


def _store(request: Request) -> OrderedDict[str, _Stored]:
    store: OrderedDict[str, _Stored] = request.state.setdefault("responses", OrderedDict())
    return store


def _save(request: Request, response: Json, conversation: list[Json]) -> None:
    store = _store(request)
    store[response["id"]] = _Stored(response, conversation)
    if len(store) > STORED_RESPONSES:
        store.popitem(last=False)  # the oldest


def _find_stored(
    request: Request, response_id: str, status: int = 404, param: str | None = None
) -> _Stored:
    stored = _store(request).get(response_id)
    if stored is None:
        message = f"Response with id '{response_id}' not found."
        code = "previous_response_not_found" if param else None
        raise refusal(message, status, param=param, code=code)
    return stored


def _given(request: Request) -> list[Json]:
    responses = [stored.response for stored in list(_store(request).values())]
    return input_items(request.body, (item for one in responses for item in one["output"]))


def _recalled(request: Request) -> list[Json]:
    """The items of the stored turns that the request continues."""
    previous_id = optional(request.body, "previous_response_id", str)
    if not previous_id:
        return []
    return _find_stored(request, previous_id, 400, "previous_response_id").conversation


def _response(body: Json, model: str, output: Output, usage: Usage) -> Json:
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
        "usage": _usage(usage),
        "metadata": optional(body, "metadata", dict, default={}),
        "text": {"format": {"type": "text"}, **optional(body, "text", dict, default={})},
        "tools": [_with_defaults(tool) for tool in items(body, "tools")],
    }
    if output.finish in INCOMPLETE_REASONS:
        response["completed_at"] = None
        response["status"] = "incomplete"
        response["incomplete_details"] = {"reason": INCOMPLETE_REASONS[output.finish]}
    for name, default in _SETTINGS.items():
        response[name] = default if body.get(name) is None else body[name]
    return present(response)


def _with_defaults(tool: Json) -> Json:
    if tool.get("type") != "function":
        return tool
    return {"parameters": None, "strict": True, **tool}


def _usage(usage: Usage) -> Any:
    if not usage.is_reported:
        return ABSENT
    counts = {
        "input_tokens": usage.input,
        "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": 0},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.total,
    }
    return present(counts)
