"""From the body of a Chat Completions request, which may hold anything, to an Ask."""

from __future__ import annotations

from typing import Any

from ...report.model import Json
from ...wire.ask import Ask, Message, ToolCall
from ...wire.jsontext import as_count, as_object, as_objects, as_text
from ..openai_request import read_common, read_content, read_format

_LIMIT_MEMBERS = ("max_completion_tokens", "max_tokens")  # the newer one wins


def read_ask(body: Json) -> Ask:
    return read_common(body, _LIMIT_MEMBERS)._replace(
        messages=tuple(map(_message, as_objects(body.get("messages")))),
        format=read_format(body.get("response_format")),
        stops=_stops(body.get("stop")),
        choices=as_count(body.get("n")) or 1,
        logprobs=body.get("logprobs") is True,
        top_logprobs=as_count(body.get("top_logprobs")) or 0,
        stream_usage=as_object(body.get("stream_options")).get("include_usage") is True,
        may_echo=bool(body.get("echo")),
    )


def _message(message: Json) -> Message:
    return Message(
        as_text(message.get("role")),
        read_content(message.get("content")),
        calls=tuple(map(_call, as_objects(message.get("tool_calls")))),
        call_id=as_text(message.get("tool_call_id")),
    )


def _call(call: Json) -> ToolCall:
    function = as_object(call.get("function"))
    return ToolCall(
        as_text(call.get("id")), as_text(function.get("name")), as_text(function.get("arguments"))
    )


def _stops(given: Any) -> tuple[str, ...]:
    if not isinstance(given, list):
        given = [given]
    return tuple(stop for stop in given if as_text(stop))
