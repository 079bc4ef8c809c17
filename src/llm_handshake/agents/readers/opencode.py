"""How OpenCode reads a stream of Chat Completions, through @ai-sdk/openai-compatible.

It reads to the end of the body, past `[DONE]` too. One chunk that does not fit its schema fails the
turn. A call is finished as soon as its arguments are JSON. A turn without a call must end with a
finish reason that it knows; if not, it sends the request again, without end.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...dialects.chat.write import write_message
from ...findings.describe import ABSENT, keyword, kind_of
from ...report.model import Json
from ...rules.shapes import may, need
from ...wire.ask import Message, ToolCall
from ...wire.jsontext import JsonError, as_object, every_object, loads
from ...wire.reply import Reply
from ..reading import (
    NOT_JSON,
    Obstacle,
    Reading,
    Stop,
    demand,
    demand_end_of_body,
    events_in,
    parse,
    stream_bytes,
)

_FINAL_REASONS = ("stop", "length")

_NUMBER = may(float)
_SIGNATURE = {"google": may({"thought_signature": may(str)})}
_CALL = {
    "index": _NUMBER,
    "id": may(str),
    "function": need({"name": may(str), "arguments": may(str)}),
    "extra_content": may(_SIGNATURE),
}
_DELTA = {
    "role": may({"assistant"}),
    "content": may(str),
    "reasoning_content": may(str),
    "reasoning": may(str),
    "tool_calls": may([_CALL]),
}
_OUTPUT_COUNTS = ("reasoning_tokens", "accepted_prediction_tokens", "rejected_prediction_tokens")
_USAGE = {
    "prompt_tokens": _NUMBER,
    "completion_tokens": _NUMBER,
    "total_tokens": _NUMBER,
    "prompt_tokens_details": may({"cached_tokens": _NUMBER}),
    "completion_tokens_details": may(dict.fromkeys(_OUTPUT_COUNTS, _NUMBER)),
}
_CHUNK = need(
    {
        "id": may(str),
        "created": _NUMBER,
        "model": may(str),
        "choices": need([{"delta": may(_DELTA), "finish_reason": may(str)}]),
        "usage": may(_USAGE),
    }
)
_FIRST_FRAGMENT = need({"id": need(str), "function": need({"name": need(str)})})

_NOT_JSON = Obstacle("ends with an error at an event that is not JSON", NOT_JSON)
_BAD_CHUNK = Obstacle("ends with an error at a chunk that does not fit its schema")
_FORBIDDEN = Obstacle("ends with an error at a member that its JSON parser forbids")
_ERROR = Obstacle("takes a chunk with an error member for a failure", "stream_error")
_BAD_START = Obstacle(
    "takes a fragment with no id or no name for a new call, and ends with an error",
    "tool_index_missing tool_index_changes tool_id_missing tool_name_missing tool_name_late",
)
_FILTERED = Obstacle("takes the reply for filtered, and ends with an error")
_NO_ENDING = Obstacle(
    "finds no end to the turn, and asks again without end",
    "finish_reason_missing finish_reason_unknown finish_reason_empty finish_reason_changes",
)


@dataclass
class _Call:
    id: str
    name: str
    signature: Any
    arguments: str = ""
    is_finished: bool = False


class _Turn:
    def __init__(self) -> None:
        self.text = ""
        self.reasoning = ""
        self.finish_reason: Any = ABSENT
        self.calls: dict[float, _Call] = {}  # by index

    def take(self, chunk: Any, event: int) -> None:
        forbidden = forbidden_member(chunk)
        if forbidden:
            raise Stop(_FORBIDDEN.at("data", "no such member", f"a member {forbidden}", event))
        if "error" in as_object(chunk):
            raise Stop(_ERROR.at("error", "no such member", kind_of(chunk["error"]), event))
        demand(_CHUNK, chunk, _BAD_CHUNK, event)
        if not chunk["choices"]:
            return
        choice = chunk["choices"][0]
        if choice.get("finish_reason") is not None:
            self.finish_reason = choice["finish_reason"]
        delta = choice.get("delta") or {}
        self.text += delta.get("content") or ""
        self.reasoning += delta.get("reasoning_content") or delta.get("reasoning") or ""
        for fragment in delta.get("tool_calls") or ():
            self._take_fragment(fragment, event)

    def _take_fragment(self, fragment: Json, event: int) -> None:
        index = fragment.get("index")
        if index is None:  # it then takes the fragment for the start of a new call
            index = max(self.calls, default=-1) + 1
        if index not in self.calls:
            demand(_FIRST_FRAGMENT, fragment, _BAD_START, event, "choices[0].delta.tool_calls[0]")
            extra = as_object(as_object(fragment.get("extra_content")).get("google"))
            name = fragment["function"]["name"]
            self.calls[index] = _Call(fragment["id"], name, extra.get("thought_signature"))
        call = self.calls[index]
        if not call.is_finished:
            call.arguments += fragment["function"].get("arguments") or ""
            call.is_finished = _is_json(call.arguments)

    def check_ending(self) -> None:
        path = "choices[0].finish_reason"
        if self.finish_reason == "content_filter":
            raise Stop(_FILTERED.at(path, "a usual ending", keyword(self.finish_reason)))
        if not self.calls and self.finish_reason not in _FINAL_REASONS:
            raise Stop(_NO_ENDING.at(path, '"stop"', keyword(self.finish_reason)))


def read(reply: Reply) -> Reading:
    turn = _Turn()
    failure = None
    try:
        for event in events_in(stream_bytes(reply)):
            if event.data not in (None, b"[DONE]"):
                turn.take(parse(event, _NOT_JSON), event.number)
        demand_end_of_body(reply)
        turn.check_ending()
    except Stop as stop:
        failure = stop.obstacle
    kept = list({call.id: call for call in turn.calls.values()}.values())  # one for each id
    # It mends a name that is in the wrong case. All of its own are in lower case.
    calls = [ToolCall(call.id, call.name.lower(), call.arguments) for call in kept]
    message = write_message(Message("assistant", turn.text, tuple(calls)))
    if turn.reasoning:
        message["reasoning_content"] = turn.reasoning
    for call, written in zip(kept, message.get("tool_calls", ()), strict=True):
        if call.signature:
            written["extra_content"] = {"google": {"thought_signature": call.signature}}
    return Reading(calls, turn.text, [message], failure)


def forbidden_member(value: Any) -> str:
    """Its parser refuses what could change a prototype in JavaScript, at any depth."""
    for holder in every_object(value):
        if "__proto__" in holder:
            return "__proto__"
        if "prototype" in as_object(holder.get("constructor")):
            return "constructor.prototype"
    return ""


def gives_up_at(error: Reply) -> str:
    return f"a {error.status}" if error.status in (403, 404) else ""


def _is_json(text: str) -> bool:
    try:
        loads(text)
    except JsonError:
        return False
    return True
