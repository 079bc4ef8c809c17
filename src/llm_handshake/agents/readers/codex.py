"""How Codex reads a stream of Responses.

It takes each output item from its `output_item.done`, and never from the deltas or the final
response. It stops at the first `response.completed`. Its parser is typed: an event or an item with
one member of the wrong type is dropped in silence, and unknown members are ignored.
"""

from __future__ import annotations

import json
import re
from codecs import BOM_UTF8
from collections import Counter

from ...findings.describe import keyword
from ...report.model import Json
from ...rules.shapes import FIELD_TYPE, ByType, Limited, may, need
from ...wire.ask import ToolCall
from ...wire.jsontext import as_object, as_text
from ...wire.reply import Reply
from ..reading import (
    COMPACTS,
    NOT_JSON,
    Obstacle,
    Reading,
    Stop,
    StreamEvent,
    demand,
    events_in,
    parse,
    stream_bytes,
)

_MOST_TOKENS = 250_000  # about where it compacts, with a model that it does not know
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_RETRY_AFTER = re.compile(r"[0-9]+|.+ GMT")  # the two forms that it reads

_EVENT_MEMBERS = {
    "type": need(str),
    "item_id": may(str),
    "call_id": may(str),
    "delta": may(str),
    "text": may(str),
    "summary_index": may(int),
    "content_index": may(int),
}
_EVENT = need(_EVENT_MEMBERS)
_MEMBERS_READ = {*_EVENT_MEMBERS, "item", "response"}
_PART = {
    "type": need({"output_text", "input_text"}),
    "text": need(str),
    "annotations": may(list),
    "logprobs": may(list),
}
_ITEMS = {
    "message": {
        "id": may(str),
        "status": may(str),
        "role": need(str),
        "content": need([_PART]),
        "phase": may({"commentary", "final_answer"}),
    },
    "function_call": {
        "id": may(str),
        "status": may(str),
        "call_id": need(str),
        "name": need(str),
        "namespace": may(str),
        "arguments": need(str),
        "encrypted_function_args": may(list),
    },
    "reasoning": {
        "id": may(str),
        "summary": may([{"type": need({"summary_text"}), "text": need(str)}]),
        "content": may([{"type": need({"reasoning_text", "text"}), "text": need(str)}]),
        "encrypted_content": may(str),
    },
}
_ITEM = need(ByType(_ITEMS))
_COUNT = Limited((int,), "an integer of 64 bits", lambda count: -(2**63) <= count < 2**63)
_CACHE_COUNTS = {"cached_tokens": need(_COUNT), "cache_write_tokens": may(_COUNT, null=FIELD_TYPE)}
_USAGE = {
    "input_tokens": need(_COUNT),
    "output_tokens": need(_COUNT),
    "total_tokens": need(_COUNT),
    "input_tokens_details": may(_CACHE_COUNTS),
    "output_tokens_details": may({"reasoning_tokens": need(_COUNT)}),
}
_COMPLETED = need({"id": need(str), "usage": may(_USAGE), "end_turn": may(bool)})

_UNDECODABLE = Obstacle("cannot decode the stream")
_EVENT_DROPPED = Obstacle("drops an event that it cannot parse", NOT_JSON)
_ITEM_DROPPED = Obstacle("drops an output item that it cannot parse")
_ENDING_UNREADABLE = Obstacle("cannot parse response.completed, and gives up after six tries")
_NO_ENDING = Obstacle(
    "finds no response.completed that it can read, and gives up after six tries",
    "response_ending_missing response_type_missing response_not_nested event_unterminated",
)
_FAILED = Obstacle("ends with the response's error", "response_failed response_error_misplaced")
_INCOMPLETE = Obstacle("takes the response for cut, and ends with an error")
_TURN_GOES_ON = Obstacle("asks again without end")


def read(reply: Reply) -> Reading:
    reading = Reading()
    try:
        response = _read_items(reply, reading)
    except Stop as stop:
        # It runs a call as soon as it has the item, and its next try is then the next turn.
        if not reading.calls or stop.obstacle.effect == _INCOMPLETE.effect:
            reading.failure = stop.obstacle
        return reading
    tokens = as_object(response.get("usage")).get("total_tokens", 0)
    if reading.calls and tokens > _MOST_TOKENS:
        reading.failure = COMPACTS.at(
            "response.usage.total_tokens", "a true count", keyword(tokens)
        )
    elif not reading.calls and response.get("end_turn") is False:
        reading.failure = _TURN_GOES_ON.at("response.end_turn", "true", "false")
    return reading


def gives_up_at(error: Reply) -> str:
    if error.status == 429 and not _RETRY_AFTER.fullmatch(error.headers.get("retry-after", "")):
        return "a 429 without a Retry-After in whole seconds"
    return ""


def _read_items(reply: Reply, reading: Reading) -> Json:
    """Returns the completed response."""
    for event in _events(stream_bytes(reply)):
        try:
            data = _parse_event(event)
            if data["type"] == "response.output_item.done":
                demand(_ITEM, data.get("item"), _ITEM_DROPPED, event.number, "item")
                _take_item(data["item"], event.number, reading)
        except Stop as stop:
            reading.skipped.append(stop.obstacle)
            continue
        if data["type"] == "response.failed":
            raise Stop(_FAILED.at("type", "response.completed", "response.failed", event.number))
        if data["type"] == "response.incomplete":
            seen = "response.incomplete"
            raise Stop(_INCOMPLETE.at("type", "response.completed", seen, event.number))
        if data["type"] == "response.completed" and data.get("response") is not None:
            demand(_COMPLETED, data["response"], _ENDING_UNREADABLE, event.number, "response")
            return as_object(data["response"])
    raise Stop(_NO_ENDING)


def _events(stream: bytes) -> list[StreamEvent]:
    if stream.startswith(BOM_UTF8):
        raise Stop(_UNDECODABLE.at("body", "an event", "a byte order mark"))
    try:
        stream.decode()
    except UnicodeDecodeError:
        raise Stop(_UNDECODABLE.at("body", "UTF-8", "other bytes")) from None
    # After a last CR, it waits to see whether an LF follows.
    events = events_in(stream.removesuffix(b"\r"))
    return [event for event in events if event.data is not None]


def _parse_event(event: StreamEvent) -> Json:
    data = parse(event, _EVENT_DROPPED)
    demand(_EVENT, data, _EVENT_DROPPED, event.number)
    repeated = repeated_members(event.data or b"") & _MEMBERS_READ
    if repeated:
        raise Stop(_EVENT_DROPPED.at(min(repeated), "the member once", "twice", event.number))
    for name in sorted(data.keys() & _MEMBERS_READ):
        if _has_lone_surrogate(data[name]):
            raise Stop(_EVENT_DROPPED.at(name, "valid Unicode", "a lone surrogate", event.number))
    return as_object(data)


def _has_lone_surrogate(value: object) -> bool:
    """An escape for one half of a surrogate pair. Rust's strings cannot hold that."""
    return _SURROGATE.search(json.dumps(value, ensure_ascii=False)) is not None


def repeated_members(text: bytes | str) -> set[str]:
    """Those of the outermost object. The text must be valid JSON."""
    counts = Counter(name for name, _ in json.loads(text, object_pairs_hook=list))
    return {name for name, count in counts.items() if count > 1}


def _take_item(item: Json, event: int, reading: Reading) -> None:
    kind = item["type"]
    if kind not in _ITEMS:
        raise Stop(_ITEM_DROPPED.at("item.type", "a known type", keyword(kind), event))
    reading.sent_back.append(_as_sent_back(item))
    if kind == "function_call":
        reading.calls.append(ToolCall(item["call_id"], _full_name(item), item["arguments"]))
    elif kind == "message":
        demand(need({"assistant"}), item["role"], _ITEM_DROPPED, event, "item.role")
        reading.text = "".join(part["text"] for part in item["content"])  # the last one counts


def _full_name(call: Json) -> str:
    if call.get("namespace") in (None, "", "functions"):
        return as_text(call["name"])
    return f"{call['namespace']}.{call['name']}"


def _as_sent_back(item: Json) -> Json:
    """With the members that it knows, and an id only if that has a prefix, as in `fc_1`."""
    known = ("type", *_ITEMS[item["type"]])
    kept = {name: item[name] for name in known if item.get(name) is not None}
    if "_" not in kept.get("id", ""):
        kept.pop("id", None)
    if item["type"] == "reasoning":
        return {"summary": [], "content": None, "encrypted_content": None} | kept
    return kept
