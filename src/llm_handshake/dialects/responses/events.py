"""A Responses stream's events: their members, names and numbers, and how it begins and ends."""

from __future__ import annotations

from ...common.words import counted
from ...findings.describe import keyword, kind_of
from ...findings.rule import Findings, Topic, bounded, openapi
from ...report.model import Json
from ...rules.shapes import COUNT, FIELD_CONTRADICTS, NAME, may, need
from ...rules.turn import limits, lost_input, usage
from ...wire.jsontext import as_object, as_objects, as_text
from ...wire.reply import Reply
from ..chat.chunks import MODEL_CHANGES
from ..chat.order import DONE_EARLY
from .assembly import Assembly
from .deltas import deltas_of
from .items import DELTAS_DIFFER, ITEM_UNCLOSED, NOT_STREAMED, PART_UNCLOSED
from .members import ITEM, LOGPROBS, PART, check_members
from .output import TERMINAL_EVENTS

TOPIC = Topic("Responses: events", order=3)

_SOURCE = openapi("ResponseStreamEvent")

CREATED_MISSING = TOPIC.rule(
    "response_created_missing",
    "fail",
    "server",
    "The stream does not begin with one response.created.",
    why="Stream helpers build their snapshot from it, and throw on any event that comes first.",
    fix="Send response.created first, and once.",
    bad="response.output_item.added first",
    good="response.created first",
    source=openapi("ResponseCreatedEvent"),
)
ENDING_MISSING = TOPIC.rule(
    "response_ending_missing",
    "fail",
    "server",
    "The stream closes with no completed, incomplete or failed event.",
    why="Agents take it for a dropped connection, and retry or fail.",
    fix="End with response.completed, response.incomplete or response.failed, "
    "holding the whole response.",
    bad="response.output_item.done, then the end",
    good="response.completed, then the end",
    source=_SOURCE,
    needs_content=True,
)
TYPE_MISSING = TOPIC.rule(
    "response_type_missing",
    "fail",
    "server",
    "An event's data has no type.",
    why="Clients dispatch on the type in the JSON, not on the event line, "
    "and skip every event without one.",
    fix="Put the event's name in its data, as type.",
    bad='data: {"delta": "Hi"}',
    good='data: {"type": "response.output_text.delta", "delta": "Hi"}',
    source=_SOURCE,
    hides=(
        CREATED_MISSING,
        ENDING_MISSING,
        usage.MISSING,
        lost_input.UNPROVEN,
        ITEM_UNCLOSED,
        PART_UNCLOSED,
        NOT_STREAMED,
        DELTAS_DIFFER,
    ),
)
NAME_MISSING = TOPIC.rule(
    "response_event_line",
    "warn",
    "server",
    "An event has no event line that matches its type.",
    why="OpenAI's SDKs do not need it, "
    "but EventSource and clients that dispatch on the line miss the event.",
    fix="Write event: and the type before each data line.",
    bad='data: {"type": "response.created"}',
    good='event: response.created\\ndata: {"type": "response.created"}',
    source=_SOURCE,
)
NOT_NESTED = TOPIC.rule(
    "response_not_nested",
    "fail",
    "server",
    "A lifecycle event has no response object.",
    why="Clients read event.response, and never see the response begin or complete.",
    fix="Put the response's members under response, not beside type.",
    bad='{"type": "response.completed", "id": "resp_1"}',
    good='{"type": "response.completed", "response": {...}}',
    source=openapi("ResponseCompletedEvent"),
)
AFTER_ENDING = TOPIC.rule(
    "response_event_after_ending",
    "fail",
    "server",
    "Events follow the stream's terminal event.",
    why="Clients stop at the first terminal event and lose the rest, or finish the turn twice.",
    fix="Send one terminal event, last.",
    bad="response.completed twice",
    good="response.completed once",
    source=_SOURCE,
    hides=(ITEM_UNCLOSED, PART_UNCLOSED, NOT_STREAMED, DELTAS_DIFFER),
)
ENDING_MISMATCH = TOPIC.rule(
    "response_ending_mismatch",
    "warn",
    "server",
    "The terminal event's type and its response's status disagree.",
    why="Some clients go by the type and others by the status, "
    "so they differ on whether the answer is whole.",
    fix="Name the event after the status.",
    bad='response.completed with "status": "incomplete"',
    good="response.incomplete",
    source=openapi("ResponseIncompleteEvent"),
    hides=(limits.LIMIT_UNPROVEN,),
)
ID_CHANGES = TOPIC.rule(
    "response_id_changes",
    "fail",
    "server",
    "The response's id changes within one stream.",
    why="Stream helpers throw; other clients keep one id, "
    "which may be no use as previous_response_id.",
    fix="Make the id once for each request.",
    bad='"resp_1" when created, "resp_2" when completed',
    good='"resp_1" throughout',
    source=_SOURCE,
)
SEQUENCE_MISSING = TOPIC.rule(
    "response_sequence_missing",
    "warn",
    "server",
    "Events have no sequence_number.",
    why="Typed clients require it, and refuse the event.",
    fix="Number the events from 0.",
    bad='{"type": "response.created"}',
    good='{"type": "response.created", "sequence_number": 0}',
    source=_SOURCE,
)
SEQUENCE_BROKEN = TOPIC.rule(
    "response_sequence_broken",
    "warn",
    "server",
    "sequence_number does not rise by one from event to event.",
    why="Clients use it to resume and to drop repeats, and take a gap for a lost event.",
    fix="Renumber the events after adding or removing any.",
    bad="4, 5, 7",
    good="4, 5, 6",
    source=_SOURCE,
)
PLACE_MISSING = TOPIC.rule(
    "response_index_missing",
    "fail",
    "server",
    "An event does not say which item or part it belongs to.",
    why="Stream helpers look the item up by output_index, content_index or item_id, "
    "and throw without them.",
    fix="Send output_index on every item event, "
    "with item_id and content_index on those of its parts.",
    bad='{"delta": "Hi"}',
    good='{"item_id": "msg_1", "output_index": 0, "content_index": 0, "delta": "Hi"}',
    source=openapi("ResponseTextDeltaEvent"),
)
ITEM_MISSING = TOPIC.rule(
    "response_item_missing",
    "fail",
    "server",
    "An event that adds or finishes an item or part does not hold it.",
    why="Stream helpers read its type, and crash.",
    fix="Send the item as item, and the part as part.",
    bad='"item": null',
    good='"item": {"type": "message", ...}',
    source=openapi("ResponseOutputItemAddedEvent"),
)

_INDEX = need(COUNT, missing=PLACE_MISSING)
_IN_ITEM = {
    "output_index": _INDEX,
    "item_id": need(NAME, missing=PLACE_MISSING, invalid=PLACE_MISSING),
}
_IN_PART = {**_IN_ITEM, "content_index": _INDEX}
_IN_SUMMARY = {**_IN_ITEM, "summary_index": _INDEX}
_DELTA = {"delta": need(str), "obfuscation": may(str)}
_TEXT = {"text": need(str)}
_ITEM = {"output_index": _INDEX, "item": need(ITEM, missing=ITEM_MISSING, wrong=ITEM_MISSING)}
_PART = {"part": need(PART, missing=ITEM_MISSING, wrong=ITEM_MISSING)}
_TABLES: dict[str, Json] = {
    "output_item.added": _ITEM,
    "output_item.done": _ITEM,
    "content_part.added": {**_IN_PART, **_PART},
    "content_part.done": {**_IN_PART, **_PART},
    "output_text.delta": {**_IN_PART, **_DELTA, "logprobs": LOGPROBS},
    "output_text.done": {**_IN_PART, **_TEXT, "logprobs": LOGPROBS},
    "refusal.delta": {**_IN_PART, **_DELTA},
    "refusal.done": {**_IN_PART, "refusal": need(str)},
    "reasoning_text.delta": {**_IN_PART, **_DELTA},
    "reasoning_text.done": {**_IN_PART, **_TEXT},
    "reasoning_summary_part.added": {**_IN_SUMMARY, **_PART},
    "reasoning_summary_part.done": {**_IN_SUMMARY, **_PART},
    "reasoning_summary_text.delta": {**_IN_SUMMARY, **_DELTA},
    "reasoning_summary_text.done": {**_IN_SUMMARY, **_TEXT},
    "function_call_arguments.delta": {**_IN_ITEM, **_DELTA},
    # The spec requires name here, but clients take it from the item.
    "function_call_arguments.done": {**_IN_ITEM, "arguments": need(str), "name": may(str)},
}
SEQUENCE = need(COUNT, missing=SEQUENCE_MISSING)
_SHAPES = {f"response.{name}": need(table) for name, table in _TABLES.items()}
_LIFECYCLE = ("response.created", "response.queued", "response.in_progress", *TERMINAL_EVENTS)
_CONSTANT_MEMBERS = {"id": ID_CHANGES, "model": MODEL_CHANGES}
_STRAY_DATA = frozenset({"stray_line", "stray_json"})  # flaws of a stream: data outside any event

Events = list[tuple[int, str, Json]]  # each event's number, type and data


def check(reply: Reply) -> Findings:
    if not reply.streamed:
        return
    events = _own_events(reply)
    yield from reply.counting_merged(bounded(_check_names(reply)))
    yield from reply.counting_merged(bounded(_check_members(events)))
    # Events that could not be read leave holes, which would look like faults of order.
    if reply.unreadable or _STRAY_DATA.intersection(reply.exchange.stream_flaws):
        return
    yield from bounded(_check_sequence(reply))
    yield from _first_difference_only(_check_order(reply, events))


def _own_events(reply: Reply) -> Events:
    """Any other event, such as a keep-alive, is a vendor's own and clients pass over it."""
    received = reply.exchange.events or []
    events = []
    for number, data in reply.chunks:
        kind = as_text(data.get("type")) or received[number].name
        if kind.startswith("response."):
            events.append((number, kind, data))
    return events


def _check_names(reply: Reply) -> Findings:
    received = reply.exchange.events or []
    for number, data in reply.chunks:
        line, kind = received[number].name, as_text(data.get("type"))
        if not kind and (line.startswith("response.") or not line):
            yield TYPE_MISSING.at("type", "the event's name", kind_of(data.get("type")), number)
        elif line != kind and kind.startswith("response."):
            seen = "another name" if line else "no event line"
            yield NAME_MISSING.at("event", "the data's type", seen, number)


def _check_members(events: Events) -> Findings:
    first_values: dict[str, str] = {}
    for number, kind, data in events:
        yield from SEQUENCE.check(data.get("sequence_number"), "sequence_number", number)
        if kind in _SHAPES:
            yield from _SHAPES[kind].check(data, event=number)
        if kind not in _LIFECYCLE:
            continue
        response = data.get("response")
        if not isinstance(response, dict):
            yield NOT_NESTED.at("response", "an object", kind_of(response), number)
            continue
        yield from check_members(response, "response.", number, finished=kind in TERMINAL_EVENTS)
        if kind == "response.created":
            yield from _check_beginning(response, number)
        for member, rule in _CONSTANT_MEMBERS.items():
            value = as_text(response.get(member))
            if value and value != first_values.setdefault(member, value):
                expected = f"the first event's {member}"
                yield rule.at(f"response.{member}", expected, "another", number)


def _check_beginning(response: Json, event: int) -> Findings:
    """Stream helpers start from this response, and add every later event to it."""
    status = as_text(response.get("status"))
    if f"response.{status}" in TERMINAL_EVENTS:
        expected = '"in_progress" at first'
        yield FIELD_CONTRADICTS.at("response.status", expected, keyword(status), event)
    items = as_objects(response.get("output"))
    if items:
        expected = "no item before it is added"
        yield FIELD_CONTRADICTS.at("response.output", expected, str(len(items)), event)


def _first_difference_only(findings: Findings) -> Findings:
    """Three done events repeat the text, so one lost delta shows in each of them."""
    first_path = None
    for finding in findings:
        if finding.rule is DELTAS_DIFFER:
            first_path = first_path or finding.path
            if finding.path != first_path:
                continue
        yield finding


def _check_sequence(reply: Reply) -> Findings:
    for number, expected, given in deltas_of(reply).sequence_breaks:
        yield SEQUENCE_BROKEN.at("sequence_number", keyword(expected), keyword(given), number)


def _check_order(reply: Reply, events: Events) -> Findings:
    yield from _check_created([kind for _, kind, _ in events])
    assembly = Assembly()
    for position, (number, kind, data) in enumerate(events):
        if kind in TERMINAL_EVENTS:
            yield from _check_ending(reply, events[position:], assembly)
            return
        findings = assembly.take(number, kind.removeprefix("response."), data)
        yield from reply.counting_merged(findings)
        assembly.take_merged(deltas_of(reply).merged_after.get(number, []))
    if not reply.exchange.hung_up:
        yield ENDING_MISSING.at("type", "a terminal event", "the end of the body")


def _check_created(kinds: list[str]) -> Findings:
    expected = "response.created, first and once"
    times = kinds.count("response.created")
    if times != 1:
        yield CREATED_MISSING.at("type", expected, counted(times, "time"), 0)
    elif kinds[0] != "response.created":
        yield CREATED_MISSING.at("type", expected, "after another event", 0)


def _check_ending(reply: Reply, from_terminal: Events, assembly: Assembly) -> Findings:
    (number, kind, data), *following = from_terminal
    late = reply.events_of(event for event, _, _ in following)
    if late:
        yield AFTER_ENDING.at("type", "nothing more", counted(len(late), "event"), late[0])
    if reply.done and reply.done[0] < number:
        yield DONE_EARLY.at("data", "nothing after [DONE]", "the terminal event", number)
    response = as_object(data.get("response"))
    status = as_text(response.get("status"))
    if f"response.{status}" in TERMINAL_EVENTS and kind != f"response.{status}":
        expected = keyword(kind.removeprefix("response."))
        yield ENDING_MISMATCH.at("response.status", expected, keyword(status), number)
    if kind != "response.failed":
        yield from assembly.finish(number, response, completed=status == "completed")
