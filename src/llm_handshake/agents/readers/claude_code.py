"""How Claude Code reads a stream of Messages.

It reads the events whose `event:` line it knows, and builds blocks by index. A block counts from
its `content_block_stop` on. What a damaged stream does to it depends on how far it had come:

- with no block finished, it asks again without streaming;
- with a call finished, it runs the call and goes on;
- otherwise it tries the stream a few more times, and ends with an error.
"""

from __future__ import annotations

import json
import re
from typing import Any

from ...findings.describe import ABSENT, keyword, kind_of
from ...report.model import Json
from ...rules.shapes import need
from ...wire.ask import ToolCall
from ...wire.jsontext import as_object, as_objects, as_text, loads_or_none
from ...wire.marks import says
from ...wire.reply import Reply
from ..reading import (
    BODY_OPEN,
    COMPACTS,
    NOT_JSON,
    Obstacle,
    Reading,
    Stop,
    StreamEvent,
    demand,
    demand_end_of_body,
    events_in,
    parse,
    stream_bytes,
)

_MOST_TOKENS = 950_000  # about where it compacts, with a model that it does not know
_LONGEST_WAIT = 60  # seconds

_EVENT_NAMES = (
    *("message", "message_start", "message_delta", "message_stop"),
    *("content_block_start", "content_block_delta", "content_block_stop"),
)
_BLOCK_EVENT = re.compile(says("type", "content_block_[a-z]+"))
# For each type of delta: the member that it carries, and the type of block that takes it.
_DELTAS = {
    "text_delta": ("text", "text"),
    "input_json_delta": ("partial_json", "tool_use"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("signature", "thinking"),
}
_MEMBERS = {
    "message_start": need({"message": need(dict)}),
    "message_delta": need({"delta": need(dict)}),
    "content_block_start": need({"content_block": need(dict)}),
    "content_block_delta": need({"delta": need({"type": need(str)})}),
}
# After a turn with no call, each of these makes it ask again, and end with an error.
_BAD_ENDINGS = ("tool_use", "max_tokens", "model_context_window_exceeded")

_MALFORMED = Obstacle("takes the stream for malformed")
_NOT_JSON = _MALFORMED._replace(codes=NOT_JSON)
_UNNAMED = _MALFORMED._replace(codes="messages_event_line")
_WRONG_DELTA = _MALFORMED._replace(codes="messages_delta_type messages_block_unreadable")
_CLOSED = _MALFORMED._replace(codes="messages_block_stopped_twice messages_delta_after_block_stop")
_NOT_STARTED = Obstacle(
    "gets an event for a block that was not started",
    "messages_block_not_started messages_event_line messages_event_type_missing",
)
_NO_START = Obstacle(
    "gets no message_start",
    "messages_event_line messages_start_missing messages_event_type_missing",
)
_NO_ENDING = Obstacle(
    "finds no end to the message, and takes the connection for lost",
    "messages_stop_missing messages_event_line messages_block_unclosed",
)
_ERROR = Obstacle("ends with the stream's error", "stream_error")
_UNCLOSED = Obstacle("drops a block that is not closed", "messages_block_unclosed")
_TYPE_UNKNOWN = Obstacle("ignores an event or a delta of a type that it does not know")
_BAD_ENDING = Obstacle("does not take this stop reason for the end of a turn")
_BAD_ID = Obstacle("cannot answer a call that has no id", "tool_id_missing")
_NO_CONTENT = Obstacle("finds no content in the message")


class _Message:
    def __init__(self) -> None:
        self.is_started = False
        self.is_stopped = False
        self.stop_reason: Any = None
        self.usage: Json = {}
        self.open: dict[str, Json] = {}  # by index
        self.closed: set[str] = set()
        self.blocks: list[Json] = []  # the finished ones
        self.skipped: list[Obstacle] = []

    def take(self, event: StreamEvent) -> None:
        if event.name == "error":
            raise Stop(_ERROR.at("error", "a finished answer", "an error event", event.number))
        if not event.name and _BLOCK_EVENT.search(event.data or b""):
            raise Stop(_UNNAMED.at("event", "the event's type", "no event line", event.number))
        if event.name not in _EVENT_NAMES:
            return
        data = parse(event, _NOT_JSON)
        demand(need(dict), data, _MALFORMED, event.number)
        kind = as_text(data.get("type"))
        if kind in _MEMBERS:
            demand(_MEMBERS[kind], data, _MALFORMED, event.number)
        if kind == "message_start":
            self.is_started = True
            self._count(data["message"].get("usage"))
        elif kind == "message_delta":
            self.stop_reason = data["delta"].get("stop_reason") or self.stop_reason
            self._count(data.get("usage"))
        elif kind == "message_stop":
            self.is_stopped = True
        elif kind == "content_block_start":
            self._start_block(data)
        elif kind == "content_block_delta":
            self._add_delta(self._block_of(data, event.number), data["delta"], event.number)
        elif kind == "content_block_stop":
            self._stop_block(data, event.number)
        elif kind != "ping":
            seen = keyword(data.get("type", ABSENT))
            self.skipped.append(_TYPE_UNKNOWN.at("type", "the event's name", seen, event.number))

    def _count(self, usage: Any) -> None:
        self.usage |= {name: count for name, count in as_object(usage).items() if count}

    def _start_block(self, data: Json) -> None:
        """Text that is in the start is thrown away."""
        block = dict(data["content_block"])
        for member, kind in _DELTAS.values():
            if block.get("type") == kind:
                block[member] = ""
        self.open[_index_of(data)] = block
        self.closed.discard(_index_of(data))

    def _block_of(self, data: Json, event: int) -> Json:
        index = _index_of(data)
        if index in self.closed:
            raise Stop(_CLOSED.at("index", "an open block", "one that was stopped", event))
        if index not in self.open:
            seen = keyword(data.get("index", ABSENT))
            raise Stop(_NOT_STARTED.at("index", "that of an open block", seen, event))
        return self.open[index]

    def _add_delta(self, block: Json, delta: Json, event: int) -> None:
        kind = delta["type"]
        if kind not in _DELTAS:
            self.skipped.append(
                _TYPE_UNKNOWN.at("delta.type", "a known type", keyword(kind), event)
            )
            return
        member, block_type = _DELTAS[kind]
        if kind == "signature_delta" and block.get("type") == "tool_use":
            return
        if block.get("type") != block_type:
            seen = f"{keyword(kind)} for a block of type {keyword(block.get('type', ABSENT))}"
            raise Stop(_WRONG_DELTA.at("delta.type", "a delta of the block's type", seen, event))
        demand(need({member: need(str)}), delta, _WRONG_DELTA, event, "delta")
        if kind == "signature_delta":
            block[member] = ""
        block[member] += delta[member]

    def _stop_block(self, data: Json, event: int) -> None:
        block = self._block_of(data, event)
        if not self.is_started:
            raise Stop(_NO_START)
        self.blocks.append(block)
        del self.open[_index_of(data)]
        self.closed.add(_index_of(data))

    def check_ending(self) -> None:
        if not self.is_started:
            raise Stop(_NO_START)
        if not (self.stop_reason or (self.is_stopped and self.blocks)):
            raise Stop(_NO_ENDING)


def read(reply: Reply) -> Reading:
    if not reply.asked.get("stream"):
        return _read_plain(reply)
    message = _Message()
    damage = _read_stream(reply, message)
    reading = _reading_of(message.blocks)
    reading.skipped = message.skipped + [_UNCLOSED for _ in message.open]
    if damage and not message.blocks:
        return Reading(failure=damage, falls_back=True)
    if damage is BODY_OPEN or (damage and not reading.calls):
        reading.failure = damage
    reading.failure = reading.failure or _check_ending(message.stop_reason, message.usage, reading)
    return reading


def gives_up_at(error: Reply) -> str:
    should_retry = error.headers.get("x-should-retry")
    if should_retry == "false":
        return f"a {error.status} with x-should-retry: false"
    if error.status == 403 and should_retry != "true":
        return "a 403"
    wait = error.headers.get("retry-after", "")
    if wait.isdecimal() and float(wait) > _LONGEST_WAIT:
        return f"a {error.status} with a Retry-After of more than {_LONGEST_WAIT} seconds"
    return ""


def _read_stream(reply: Reply, message: _Message) -> Obstacle | None:
    try:
        for event in events_in(stream_bytes(reply)):
            message.take(event)
        demand_end_of_body(reply)
        message.check_ending()
    except Stop as stop:
        # After the stop reason it has all that it needs, unless it sees that a part was lost.
        # A cut connection is such a loss: it may take the unread events with it.
        is_harmless = stop.obstacle.effect == _MALFORMED.effect
        return None if message.stop_reason and is_harmless else stop.obstacle
    return None


def _read_plain(reply: Reply) -> Reading:
    content = reply.body.get("content", ABSENT)
    if not isinstance(content, list):
        return Reading(failure=_NO_CONTENT.at("content", "an array", kind_of(content)))
    reading = _reading_of(as_objects(content))
    usage = as_object(reply.body.get("usage"))
    reading.failure = reading.failure or _check_ending(
        reply.body.get("stop_reason"), usage, reading
    )
    return reading


def _reading_of(blocks: list[Json]) -> Reading:
    reading = Reading()
    content = []
    for block in blocks:
        if block.get("type") == "text":
            reading.text += as_text(block.get("text"))
            if not as_text(block.get("text")).strip():
                continue
        elif block.get("type") == "tool_use":
            if any(call.id == block.get("id") for call in reading.calls):
                continue
            block = _take_call(block, reading)
        content.append(block)
    reading.sent_back = [{"role": "assistant", "content": content}]
    return reading


def _take_call(block: Json, reading: Reading) -> Json:
    """Returns the block to send back. The input in its start counts only if no delta has any."""
    whole = dict(block)
    arguments = whole.pop("partial_json", "") or json.dumps(as_object(block.get("input")))
    given = block.get("id", ABSENT)
    if not isinstance(given, str):
        reading.failure = _BAD_ID.at("content_block.id", "a string", kind_of(given))
    reading.calls.append(ToolCall(as_text(given), as_text(block.get("name")), arguments))
    return whole | {"input": as_object(loads_or_none(arguments))}


def _check_ending(reason: Any, usage: Json, reading: Reading) -> Obstacle | None:
    if reason == "refusal" or (reason in _BAD_ENDINGS and not reading.calls):
        return _BAD_ENDING.at("delta.stop_reason", '"end_turn"', keyword(reason))
    if not reading.calls:
        return None
    for name in ("input_tokens", "output_tokens"):
        count = usage.get(name, 0)
        # It adds up the counts, and in JavaScript a string makes that a number of many digits.
        if isinstance(count, str) or (isinstance(count, (int, float)) and count > _MOST_TOKENS):
            return COMPACTS.at(f"usage.{name}", "a true count", keyword(count))
    return None


def _index_of(data: Json) -> str:
    """As a key in JavaScript, where 1, 1.0 and "1" are the same, and any value will do."""
    return str(data.get("index", ABSENT)).removesuffix(".0")
