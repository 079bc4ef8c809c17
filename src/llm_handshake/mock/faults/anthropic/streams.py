"""Faults in the order and the form of a Messages stream's events, and oddities that are allowed."""

from __future__ import annotations

import json
from collections.abc import Callable

from ...messages import ABSENT, DONE, Json, Reply, Request, Wire, copied
from .. import MESSAGES, Edit, add, fault
from ..members import put
from ..rows import Rows

_rows = Rows(__name__, MESSAGES)
_STREAM = "messages-stream"
_CALLS = "messages-tool-stream"
_THINKING = "messages-thinking"


def _events(codes: str, probes: str = _STREAM) -> Callable[[Edit], Edit]:
    return fault("events", codes, probes, MESSAGES)


def _kind(event: Json) -> str:
    """The type of the event, or of its delta if that has one."""
    kind: str = event.get("delta", {}).get("type", event["type"])
    return kind


def _of_kind(events: list[Json], kind: str) -> list[Json]:
    return [event for event in events if _kind(event) == kind]


def _drops(name: str, codes: str, probes: str, kinds: str, summary: str) -> None:
    """Leaves out the events of those kinds, separated by spaces."""

    def edit(events: list[Json], request: Request) -> None:
        events[:] = [event for event in events if _kind(event) not in kinds.split()]

    add(__name__, f"messages-{name}", summary, "events", MESSAGES, codes, probes, edit)


_drops(
    "start-missing", "messages_start_missing", _CALLS, "message_start", "No message_start is sent."
)
_drops(
    "block-start-missing",
    "messages_block_not_started",
    _STREAM,
    "content_block_start",
    "No content_block_start is sent.",
)
_drops(
    "block-stop-missing",
    "messages_block_unclosed",
    _CALLS,
    "content_block_stop",
    "No content_block_stop is sent.",
)
_drops("stop-missing", "messages_stop_missing", _STREAM, "message_stop", "No message_stop is sent.")
_drops(
    "closing-events-missing",
    "messages_stop_missing",
    _STREAM,
    "content_block_stop message_delta message_stop",
    "The stream closes after the last delta.",
)
_drops(
    "tool-input-lost",
    "tool_arguments_empty",
    _CALLS,
    "input_json_delta",
    "A tool_use block starts and stops with no deltas.",
)
_drops(
    "stream-signature-missing",
    "messages_signature_missing",
    _THINKING,
    "signature_delta",
    "No signature_delta is sent.",
)

_rows.streamed(
    "messages-delta-usage-missing",
    "messages_stream_usage_missing",
    _STREAM,
    "usage",
    ABSENT,
    "message_delta has no usage.",
)
_rows.streamed(
    "messages-start-input-zero",
    "messages_input_count_late",
    _STREAM,
    "message.usage.input_tokens",
    0,
    "message_start counts 0 input tokens, and message_delta has the true count.",
)


@fault("event", "messages_block_index", _STREAM, MESSAGES)
def messages_indexes_from_one(event: Json, request: Request) -> None:
    """Blocks are numbered from 1."""
    if "index" in event:
        event["index"] += 1


@fault("reply", "messages_event_line", _STREAM, MESSAGES)
def messages_event_lines_missing(reply: Reply, request: Request) -> None:
    """Events have data lines and no event lines."""
    reply.named_events = False


@fault("wire", "messages_event_type_missing", _STREAM, MESSAGES)
def messages_type_missing_in_data(wire: Wire, request: Request) -> None:
    """Only the event line says what a content_block_stop is."""
    wire.rewrite(lambda data: data.replace(b'"type":"content_block_stop",', b""))


@_events("messages_block_index", _CALLS)
def messages_index_reused(events: list[Json], request: Request) -> None:
    """Every block has the index 0."""
    for event in events:
        if "index" in event:
            event["index"] = 0


@_events("messages_delta_type")
def messages_delta_type_mismatch(events: list[Json], request: Request) -> None:
    """A thinking_delta is sent into a text block."""
    for event in _of_kind(events, "text_delta")[:1]:
        event["delta"] = {"type": "thinking_delta", "thinking": event["delta"]["text"]}


@_events("messages_block_stopped_twice")
def messages_block_stopped_twice(events: list[Json], request: Request) -> None:
    """Each block gets two content_block_stop events."""
    for stop in _of_kind(events, "content_block_stop"):
        events.insert(events.index(stop), copied(stop))


@_events("messages_delta_after_block_stop", _CALLS)
def messages_fragment_after_stop(events: list[Json], request: Request) -> None:
    """The last fragment of a block comes after its stop."""
    for stop in _of_kind(events, "content_block_stop"):
        place = events.index(stop)
        events[place - 1], events[place] = stop, events[place - 1]


@_events("messages_blocks_overlap", _CALLS)
def messages_blocks_stopped_at_end(events: list[Json], request: Request) -> None:
    """No block stops until all of them are whole."""
    stops = _of_kind(events, "content_block_stop")
    others = [event for event in events if event not in stops]
    events[:] = others[:-2] + stops + others[-2:]


@_events("tool_arguments", _CALLS)
def messages_parallel_calls_merged(events: list[Json], request: Request) -> None:
    """The arguments of the next call are added to a tool_use block."""
    for last in reversed(_of_kind(events, "input_json_delta")):
        if last["delta"]["partial_json"]:
            last["delta"]["partial_json"] += "{}"
            return


@_events("messages_event_after_ending")
def messages_stop_repeated(events: list[Json], request: Request) -> None:
    """message_stop is sent twice."""
    events.append(copied(events[-1]))


@_events("messages_stop_reason_changes", _CALLS)
def messages_second_ending(events: list[Json], request: Request) -> None:
    """A second message_delta says end_turn."""
    second = copied(events[-2])
    put(second, "delta.stop_reason", "end_turn")
    events.insert(-1, second)


@_events("messages_done_sent")
def messages_stream_with_done(events: list[object], request: Request) -> None:
    """The stream ends with [DONE]."""
    events.append(DONE)


@_events("stream_error")
def messages_error_event(events: list[Json], request: Request) -> None:
    """An error event takes the place of the stream's ending."""
    error = {"type": "api_error", "message": "Internal error"}
    events[-3:] = [{"type": "error", "error": error}]


@_events("", f"{_STREAM} {_CALLS}")
def messages_pings_and_new_events(events: list[Json], request: Request) -> None:
    """A ping and an event of a new type come before every event."""
    extras: list[Json] = [{"type": "ping"}, {"type": "content_block_progress", "index": 7}]
    padded = []
    for event in events:
        padded += [*extras, event]
    events[:] = padded


@_events("", _STREAM)
def messages_delta_usage_output_only(events: list[Json], request: Request) -> None:
    """The usage of message_delta has only output_tokens."""
    events[-2]["usage"] = {"output_tokens": events[-2]["usage"]["output_tokens"]}


@_events("", _THINKING)
def messages_signature_only_in_delta(events: list[Json], request: Request) -> None:
    """A thinking block starts with no signature member."""
    for event in events:
        put(event, "content_block.signature", ABSENT)


@_events("messages_member_missing", _CALLS)
def messages_input_missing_in_start(events: list[Json], request: Request) -> None:
    """A call's content_block_start has no input. Even an empty one comes as a delta."""
    deltas = _of_kind(events, "input_json_delta")
    with_input = {event["index"] for event in deltas if event["delta"]["partial_json"]}
    for start in _of_kind(events, "content_block_start"):
        is_call = start["content_block"].pop("input", None) is not None
        if is_call and start["index"] not in with_input:
            delta = {"type": "input_json_delta", "partial_json": "{}"}
            event = {"type": "content_block_delta", "index": start["index"], "delta": delta}
            events.insert(events.index(start) + 1, event)


@_events("", _CALLS)
def messages_input_whole_in_start(events: list[Json], request: Request) -> None:
    """A call's whole input is in its content_block_start."""
    deltas = _of_kind(events, "input_json_delta")
    for start in _of_kind(events, "content_block_start"):
        own = [event for event in deltas if event["index"] == start["index"]]
        text = "".join(event["delta"]["partial_json"] for event in own)
        if text:
            start["content_block"]["input"] = json.loads(text)
    events[:] = [event for event in events if event not in deltas]
