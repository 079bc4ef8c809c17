"""Whether a successful reply can be read at all: its type, its JSON and its event syntax."""

from __future__ import annotations

from codecs import BOM_UTF8

from ...findings.describe import keyword, kind_of
from ...findings.rule import HTTP, JSON, MAX_FINDINGS, SSE, Findings, Topic, openapi
from ...wire.duplicates import duplicate_keys
from ...wire.jsontext import JsonError
from ...wire.reply import Reply
from ..errors.complaints import OUTPUT_DISCARDED, botched_output
from ..shapes import FIELD_TYPE, FIELD_VALUE

TOPIC = Topic("HTTP and SSE")

WEB_PAGE = TOPIC.rule(
    "web_page",
    "fail",
    "setup",
    "The URL answers with a web page, not the API.",
    why="A web interface or a login page answers every path with HTML.",
    fix="Give the API's root as --base-url; it usually ends in /v1.",
    bad="https://chat.example.com",
    good="https://chat.example.com/api/v1",
    source=HTTP,
    effect="stops_if_first",
)
BODY_NOT_JSON = TOPIC.rule(
    "body_not_json",
    "fail",
    "server",
    "The reply's body is not valid JSON.",
    why="Every client fails to parse it.",
    fix="Send one JSON value in UTF-8; report a failure with an error status.",
    bad='{"id": "c1", "choices": [',
    good='{"id": "c1", "choices": [...]}',
    source=JSON,
    effect="blocks",
)
BODY_NOT_UTF8 = TOPIC.rule(
    "body_not_utf8",
    "fail",
    "server",
    "The reply's body is not UTF-8.",
    why="Python clients throw while decoding it, and JavaScript ones put U+FFFD in place of the bytes.",
    fix="Encode the whole body as UTF-8, and never cut a character in two.",
    bad="the Latin-1 byte FC",
    good="the UTF-8 bytes C3 BC",
    source=JSON,
    effect="blocks",
)
BODY_BOM = TOPIC.rule(
    "body_starts_with_bom",
    "fail",
    "server",
    "The reply's body starts with a byte order mark.",
    why="JSON forbids it. The main SDKs skip it, but strict parsers refuse the whole reply.",
    fix="Encode the body as UTF-8 without a signature.",
    bad="EF BB BF, then the JSON",
    good="the JSON alone",
    source=JSON,
    effect="blocks",
)
BODY_EMPTY = TOPIC.rule(
    "body_empty",
    "fail",
    "server",
    "The reply has a success status and no body.",
    why="Clients raise a parse error or see no answer, and do not retry as they would for an error status.",
    fix="Send the reply, or an error status if there is none.",
    bad="200, Content-Length: 0",
    good="503 with an error object",
    source=JSON,
    effect="blocks",
)
NOT_FINITE = TOPIC.rule(
    "json_not_finite",
    "fail",
    "server",
    "The reply holds NaN or Infinity, which JSON does not have.",
    why="JavaScript and most typed parsers refuse the whole reply; Python passes the NaN on.",
    fix="Find where the number went wrong, and serialise with non-finite numbers forbidden.",
    bad='"relevance_score": NaN',
    good='"relevance_score": 0.12',
    source=JSON,
    any_client=True,
    loses_content=True,
    hides=(FIELD_TYPE, FIELD_VALUE),
)
DUPLICATE_KEY = TOPIC.rule(
    "json_duplicate_key",
    "warn",
    "server",
    "A JSON object has the same key twice.",
    why="Python and JavaScript keep the last value. Other parsers keep the first, or refuse it.",
    fix="Send each key once. A gateway must replace a member, not add a second one.",
    bad='{"model": "a", "model": "b"}',
    good='{"model": "b"}',
    source=JSON,
)
ERROR_WITH_200 = TOPIC.rule(
    "error_with_200",
    "fail",
    "server",
    "An error is sent with a success status.",
    why="Clients see no failure, skip their retry and rate-limit handling, and crash on the missing result.",
    fix="Check the request before the reply starts, and send the error with a 4xx or 5xx status.",
    bad='200 {"error": {"message": "..."}}',
    good='400 {"error": {"message": "..."}}',
    source=openapi("ErrorResponse"),
    effect="stops_if_plain",
)
STREAM_ERROR = TOPIC.rule(
    "stream_error",
    "fail",
    "rejected",
    "The stream broke off with an error event.",
    why="This is the right way to report a late failure, but a small, valid request did not complete.",
    fix="Read the server's message with --evidence, or in its log.",
    bad='data: {"error": {"message": "out of memory"}}',
    good="a finish_reason, then data: [DONE]",
    source=openapi("ErrorResponse"),
    effect="blocks",
)
JSON_CONTENT_TYPE = TOPIC.rule(
    "json_content_type",
    "fail",
    "server",
    "A JSON reply is not labelled application/json.",
    why="Clients that choose their parser by the header hand the application a string.",
    fix="Send Content-Type: application/json.",
    bad="Content-Type: text/plain",
    good="Content-Type: application/json",
    source=JSON,
)
STREAM_CONTENT_TYPE = TOPIC.rule(
    "stream_content_type",
    "warn",
    "server",
    "An event stream is not labelled text/event-stream.",
    why="EventSource and clients built on it refuse the stream, and proxies buffer it.",
    fix="Send Content-Type: text/event-stream.",
    bad="Content-Type: application/json",
    good="Content-Type: text/event-stream",
    source=SSE,
)
NOT_STREAMED = TOPIC.rule(
    "stream_ignored",
    "fail",
    "server",
    "A stream was asked for and something else came back.",
    why="Stream readers find no events in it, and end with an empty answer or an error.",
    fix="Answer stream: true with server-sent events, or refuse it with a 400.",
    bad='{"object": "chat.completion", ...}',
    good='data: {"object": "chat.completion.chunk", ...}',
    source=openapi("CreateChatCompletionRequest.stream"),
    effect="blocks",
    any_client=True,
)
UNASKED_STREAM = TOPIC.rule(
    "stream_unrequested",
    "fail",
    "server",
    "An event stream came back although none was asked for.",
    why="Clients parse the body as JSON and fail.",
    fix="Treat an absent stream member as false.",
    bad='data: {"choices": ...}',
    good='{"choices": ...}',
    source=openapi("CreateChatCompletionRequest.stream"),
    effect="blocks",
)
EVENT_NOT_JSON = TOPIC.rule(
    "event_not_json",
    "fail",
    "server",
    "An event's data is not a JSON object.",
    why="SDKs parse every data field and abort the stream on the first that fails.",
    fix="Write each event whole, as one JSON object in UTF-8. A proxy must not re-frame by network read.",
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
    why="SSE allows it, but openai-python and what is built on it parse the empty data as JSON and abort the stream.",
    fix="Use comment lines for keep-alives, and leave retry out or put it in an event that has data.",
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
    "The stream has a line that is no SSE field.",
    why="Parsers drop such a line without a word, so whatever it carried is lost.",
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
LEFT_OPEN = TOPIC.rule(
    "connection_left_open",
    "fail",
    "server",
    "The reply stays open after the stream's last event.",
    why="Clients that read to the end of the body wait until their own timeout.",
    fix="End the HTTP body after the last event.",
    bad="data: [DONE], then silence",
    good="data: [DONE], then the final zero chunk",
    source="https://github.com/diegosouzapw/OmniRoute/issues/6777",
    effect="blocks",
)


def check(reply: Reply) -> Findings:
    request = reply.exchange.request
    if request and not reply.api.returns_json(request):
        return  # such as audio, which only the API's own rules can judge
    yield from _check_keys(reply)
    if reply.streamed:
        yield from _check_stream(reply)
    elif reply.json_error:
        yield from _check_unparsed(reply, reply.json_error)
    elif reply.not_finite:
        yield NOT_FINITE.at("body", "JSON", "NaN or Infinity")
    elif carries_error(reply):
        yield from error_with_200(reply)
    elif reply.asked.get("stream") is True:
        yield NOT_STREAMED.at("body", "server-sent events", f"{kind_of(reply.value)} in plain JSON")
    elif reply.exchange.headers is not None and not reply.media_type.endswith(("/json", "+json")):
        yield JSON_CONTENT_TYPE.at("Content-Type", "application/json", _label(reply))


def _check_keys(reply: Reply) -> Findings:
    path = "data" if reply.streamed else "body"
    for event, key in duplicate_keys(reply):
        yield DUPLICATE_KEY.at(path, "each key once", f"{keyword(key)} more than once", event)


def carries_error(reply: Reply) -> bool:
    """Whether the reply is an error and nothing else, whatever its status."""
    if reply.streamed:
        return bool(reply.error_events) and not reply.delta_times
    has_result = (
        any(reply.body.get(name) for name in ("choices", "data", "results"))
        or "output" in reply.body
    )
    return not has_result and bool(reply.body.get("error") or reply.body.get("object") == "error")


def error_with_200(reply: Reply) -> Findings:
    if reply.status is not None or reply.streamed:  # a saved body may have come with any status
        event = reply.error_events[0][0] if reply.streamed else None
        yield ERROR_WITH_200.at(
            "error", "a 4xx or 5xx status", f"HTTP {reply.status or 200}", event
        )


def is_web_page(reply: Reply) -> bool:
    return (
        reply.exchange.body[:200]
        .lstrip()
        .lower()
        .startswith((b"<!doctype html", b"<html", b"<head"))
    )


def _label(reply: Reply) -> str:
    return keyword(reply.media_type) if reply.media_type else "none"


def _check_unparsed(reply: Reply, error: JsonError) -> Findings:
    if is_web_page(reply):
        yield WEB_PAGE.at("body", "JSON", "HTML")
    elif reply.asked.get("stream") is True and error.kind != "empty":
        yield NOT_STREAMED.at("body", "server-sent events", "lines without data:")
    elif reply.exchange.body.startswith(BOM_UTF8):
        yield BODY_BOM.at("body", "JSON", "a byte order mark")
    else:
        broken = {"empty": BODY_EMPTY, "utf8": BODY_NOT_UTF8}.get(error.kind, BODY_NOT_JSON)
        yield broken.at("body", "JSON", str(error))


def _check_stream(reply: Reply) -> Findings:
    exchange = reply.exchange
    if reply.asked and not reply.asked.get("stream"):
        yield UNASKED_STREAM.at("body", "one JSON object", "server-sent events")
        return
    if exchange.headers is not None and reply.media_type != "text/event-stream":
        yield STREAM_CONTENT_TYPE.at("Content-Type", "text/event-stream", _label(reply))
    if botched_output(reply):
        yield OUTPUT_DISCARDED.at(
            "error", "a finished answer", "an error event", reply.error_events[0][0]
        )
    elif carries_error(reply) and not reply.chunks:  # after a chunk, it is too late for a status
        yield from error_with_200(reply)
    elif reply.error_events:
        yield STREAM_ERROR.at(
            "error", "a finished answer", "an error event", reply.error_events[0][0]
        )
    elif not (reply.chunks or reply.unreadable or exchange.stream_flaws):
        yield BODY_EMPTY.at("body", "at least one chunk", "none")
    yield from _check_events(reply)
    if exchange.left_open:
        yield LEFT_OPEN.at("connection", "the end of the body", "still open after the last event")


def _check_events(reply: Reply) -> Findings:
    events, flaws = reply.exchange.events or [], reply.exchange.stream_flaws
    for number, error in reply.unreadable[:MAX_FINDINGS]:
        if (events[number].data or b"").lstrip().startswith(b":"):
            yield COMMENT_AS_DATA.at("data", "a JSON object", "a comment", number)
        else:
            broken = {"extra": EVENTS_JOINED, "constant": NOT_FINITE}.get(
                error.kind if error else "", EVENT_NOT_JSON
            )
            yield broken.at("data", "one JSON object", str(error or "another JSON value"), number)
    for number in reply.dataless[:MAX_FINDINGS]:
        broken = EVENT_WITHOUT_DATA if events[number].data is None else EVENT_DATA_EMPTY
        yield broken.at("data", "a JSON object", "nothing", number)
    if "stray_line" in flaws or "stray_json" in flaws:
        seen = "JSON without data: before it" if "stray_json" in flaws else "another line"
        yield STRAY_LINE.at("body", "data, event, id or retry fields, or comments", seen)
    if "unterminated" in flaws and not reply.exchange.hung_up:
        yield UNTERMINATED.at(
            "body", "a blank line", "the end of the body", len(events) - 1 if events else None
        )
