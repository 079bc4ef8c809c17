"""The syntax of server-sent events, whatever API they carry."""

from __future__ import annotations

from ...findings.rule import MAX_FINDINGS, SSE, Findings, Found, Topic
from ...wire.jsontext import JsonError
from ...wire.reply import Reply
from .framing import NOT_FINITE

TOPIC = Topic("Server-sent events", order=3)

EVENT_NOT_JSON = TOPIC.rule(
    "event_not_json",
    "fail",
    "server",
    "An event's data is not a JSON object.",
    why="SDKs parse every data field and abort the stream on the first that fails.",
    fix="Write each event whole, as one JSON object in UTF-8. "
    "A proxy must not turn each network read into an event.",
    bad='data: {"choices": [{"del',
    good='data: {"choices": [{"delta": {}}]}',
    source=SSE,
    loses_content=True,
)
COMMENT_AS_DATA = TOPIC.rule(
    "comment_as_data",
    "fail",
    "server",
    "A keep-alive comment is sent as an event's data.",
    why="SDKs parse it as JSON and abort the stream.",
    fix="Pass lines that start with a colon through as they are, without a data: prefix.",
    bad="data: : keep-alive",
    good=": keep-alive",
    source=SSE,
)
EVENTS_JOINED = TOPIC.rule(
    "events_joined",
    "fail",
    "server",
    "One event holds more than one JSON value.",
    why="SDKs parse an event as one value and abort the stream.",
    fix="End every event with a blank line.",
    bad='data: {"id": ...}{"id": ...}',
    good='data: {"id": ...}\\n\\ndata: {"id": ...}',
    source=SSE,
    loses_content=True,
)
EVENT_WITHOUT_DATA = TOPIC.rule(
    "event_without_data",
    "warn",
    "server",
    "The stream has an event with no data, such as a lone retry field.",
    why="SSE allows it, but openai-python and what is built on it parse the empty data "
    "as JSON and abort the stream.",
    fix="Use comment lines for keep-alives, "
    "and leave retry out or put it in an event that has data.",
    bad="retry: 3000",
    good=": keep-alive",
    source="https://github.com/openai/openai-python/pull/2721",
)
EVENT_DATA_EMPTY = TOPIC.rule(
    "event_data_empty",
    "fail",
    "server",
    "An event's data field is empty.",
    why="SDKs parse the empty text as JSON and abort the stream.",
    fix="Use comment lines for keep-alives.",
    bad="data: and nothing more",
    good=": keep-alive",
    source=SSE,
)
STRAY_LINE = TOPIC.rule(
    "stream_stray_line",
    "fail",
    "server",
    "The stream has a line that is not an SSE field.",
    why="Parsers silently drop such a line, so its content is lost.",
    fix="Start every payload line with data:, errors included.",
    bad='{"choices": [...]}',
    good='data: {"choices": [...]}',
    source=SSE,
    loses_content=True,
)
UNTERMINATED = TOPIC.rule(
    "event_unterminated",
    "warn",
    "server",
    "The last event has no blank line after it.",
    why="The standard tells parsers to discard it, so strict clients never see that event.",
    fix="End every event, the last one too, with two line breaks.",
    bad="data: [DONE]",
    good="data: [DONE]\\n\\n",
    source=SSE,
)

_BY_JSON_ERROR = {"extra": EVENTS_JOINED, "constant": NOT_FINITE}


def check(reply: Reply) -> Findings:
    events = reply.exchange.events or []
    flaws = reply.exchange.stream_flaws
    for number, error in reply.unreadable[:MAX_FINDINGS]:
        yield _unreadable(events[number].data or b"", error, number)
    for number in reply.dataless[:MAX_FINDINGS]:
        rule = EVENT_WITHOUT_DATA if events[number].data is None else EVENT_DATA_EMPTY
        yield rule.at("data", "a JSON object", "nothing", number)
    if "stray_line" in flaws or "stray_json" in flaws:
        seen = "JSON without data: before it" if "stray_json" in flaws else "another line"
        yield STRAY_LINE.at("body", "data, event, id or retry fields, or comments", seen)
    if "unterminated" in flaws and not reply.exchange.hung_up:
        last = len(events) - 1 if events else None
        yield UNTERMINATED.at("body", "a blank line", "the end of the body", last)


def _unreadable(data: bytes, error: JsonError | None, number: int) -> Found:
    if data.lstrip().startswith(b":"):
        return COMMENT_AS_DATA.at("data", "a JSON object", "a comment", number)
    if error is None:
        return EVENT_NOT_JSON.at("data", "one JSON object", "another JSON value", number)
    rule = _BY_JSON_ERROR.get(error.kind, EVENT_NOT_JSON)
    return rule.at("data", "one JSON object", str(error), number)
