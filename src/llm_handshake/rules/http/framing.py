"""Whether a successful reply can be read at all: its type and its JSON."""

from __future__ import annotations

from codecs import BOM_UTF8

from ...findings.describe import keyword, kind_of
from ...findings.rule import HTTP, JSON, SSE, Findings, Topic, openapi
from ...wire.duplicates import duplicate_keys
from ...wire.jsontext import JsonError
from ...wire.reply import Reply
from ..errors.complaints import OUTPUT_DISCARDED, output_was_discarded
from ..shapes import FIELD_TYPE, FIELD_VALUE

TOPIC = Topic("The body", order=2)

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
    why="Python clients throw while decoding it, "
    "and JavaScript ones put U+FFFD in place of the bytes.",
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
    fix="Encode the body as UTF-8 without a byte order mark.",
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
    why="Clients raise a parse error or see no answer, "
    "and do not retry as they would for an error status.",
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
    why="Clients see no failure, skip their retry and rate-limit handling, "
    "and crash on the missing result.",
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
    "The stream ended early with an error event.",
    why="This is the right way to report a late failure, but a small, "
    "valid request did not complete.",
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
    why="Clients that choose their parser by the header return a string, not an object.",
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

_BY_JSON_ERROR = {"empty": BODY_EMPTY, "utf8": BODY_NOT_UTF8}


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
    body = reply.body
    if reply.api.has_result(body):
        return False
    return bool(body.get("error")) or body.get("object") == "error"


def error_with_200(reply: Reply) -> Findings:
    if reply.status is None and not reply.streamed:
        return  # a saved body may have come with any status
    seen = f"HTTP {reply.status or 200}"
    yield ERROR_WITH_200.at("error", "a 4xx or 5xx status", seen, _first_error_event(reply))


def _first_error_event(reply: Reply) -> int | None:
    return reply.error_events[0][0] if reply.error_events else None


def is_web_page(reply: Reply) -> bool:
    start = reply.exchange.body[:200].lstrip().lower()
    return start.startswith((b"<!doctype html", b"<html", b"<head"))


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
        rule = _BY_JSON_ERROR.get(error.kind, BODY_NOT_JSON)
        yield rule.at("body", "JSON", str(error))


def _check_stream(reply: Reply) -> Findings:
    exchange = reply.exchange
    if reply.asked and not reply.asked.get("stream"):
        yield UNASKED_STREAM.at("body", "one JSON object", "server-sent events")
        return
    if exchange.headers is not None and reply.media_type != "text/event-stream":
        yield STREAM_CONTENT_TYPE.at("Content-Type", "text/event-stream", _label(reply))
    event = _first_error_event(reply)
    if output_was_discarded(reply):
        yield OUTPUT_DISCARDED.at("error", "a finished answer", "an error event", event)
    elif carries_error(reply) and not reply.chunks:  # after a chunk, it is too late for a status
        yield from error_with_200(reply)
    elif reply.error_events:
        yield STREAM_ERROR.at("error", "a finished answer", "an error event", event)
    elif not (reply.chunks or reply.unreadable or exchange.stream_flaws):
        yield BODY_EMPTY.at("body", "at least one chunk", "none")
    if exchange.left_open:
        yield LEFT_OPEN.at("connection", "the end of the body", "still open after the last event")
