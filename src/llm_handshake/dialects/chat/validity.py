"""What makes a Chat Completions request invalid on every conforming server."""

from __future__ import annotations

from typing import Any

from ...findings.describe import kind_of
from ...findings.rule import Findings
from ...report.model import Json
from ...rules.request import REQUEST_INVALID, CallLedger, tool_not_offered
from ...wire.jsontext import as_object, as_objects, as_text

_NEED_CONTENT = ("system", "developer", "user", "tool")


def check_request(body: Json) -> Findings:
    yield from _check_messages(body.get("messages"))
    yield from _check_tools(body)
    if body.get("stream_options") and not body.get("stream"):
        yield REQUEST_INVALID.at("stream_options", "`stream: true` beside it", "no stream")


def _check_messages(messages: Any) -> Findings:
    if not isinstance(messages, list) or not messages:
        seen = "an empty array" if messages == [] else kind_of(messages)
        yield REQUEST_INVALID.at("messages", "at least one message", seen)
        return
    calls = CallLedger()
    for index, message in enumerate(map(as_object, messages)):
        path = f"messages[{index}]"
        role = as_text(message.get("role"))
        if not role:
            yield REQUEST_INVALID.at(f"{path}.role", "a role", "a message with none")
        content = message.get("content")
        if role in _NEED_CONTENT and not isinstance(content, (str, list)):
            yield REQUEST_INVALID.at(f"{path}.content", "a string or an array", kind_of(content))
        if role == "tool":
            yield from calls.result(as_text(message.get("tool_call_id")), f"{path}.tool_call_id")
            continue
        yield from calls.close()
        for number, call in enumerate(as_objects(message.get("tool_calls"))):
            yield from _check_call(call, f"{path}.tool_calls[{number}]", calls)
    yield from calls.close()


def _check_call(call: Json, path: str, calls: CallLedger) -> Findings:
    yield from calls.call(as_text(call.get("id")), path)
    arguments = as_object(call.get("function")).get("arguments", "")
    if not isinstance(arguments, str):
        place = f"{path}.function.arguments"
        yield REQUEST_INVALID.at(place, "JSON in a string", kind_of(arguments))


def _check_tools(body: Json) -> Findings:
    names = []
    for index, tool in enumerate(as_objects(body.get("tools"))):
        names.append(_name_of(tool))
        if tool.get("type") == "function" and not names[-1]:
            yield REQUEST_INVALID.at(f"tools[{index}].function.name", "a name", "a tool with none")
    choice = body.get("tool_choice")
    forced = _name_of(as_object(choice))
    forces_unknown_tool = forced and forced not in names
    if forces_unknown_tool or (choice == "required" and not names):
        yield tool_not_offered()


def _name_of(tool: Json) -> str:
    return as_text(as_object(tool.get("function") or tool.get("custom")).get("name"))
