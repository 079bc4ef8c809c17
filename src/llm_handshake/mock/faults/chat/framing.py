"""Faults in the bytes of a reply: its type, its JSON and its event syntax."""

from __future__ import annotations

import re
from typing import Any

from ...messages import Json, Piece, Reply, Request, Wire, encode
from .. import ANY, fault
from ..rows import Rows

_rows = Rows(__name__)
WEB_PAGE = b"<!DOCTYPE html><html><head><title>Chat</title></head><body></body></html>"

_rows.ignores(
    "stream-ignored",
    "stream_ignored",
    "stream",
    "stream stream_options",
    "A request for a stream gets one JSON object.",
)
_rows.both(
    "raw-unicode-line-separators",
    "",
    ("chat", "stream"),
    "system_fingerprint",
    "fp\u2028\u2029\x85",
    "A JSON string holds U+2028, U+2029 and U+0085, unescaped.",
)
_rows.both(
    "nan-in-json",
    "json_not_finite",
    ("chat", "stream"),
    "tokens_per_second",
    float("nan"),
    "A vendor's member is NaN, which JSON does not have.",
)


def _is_plain_answer(wire: Wire) -> bool:
    return wire.status == 200 and not wire.streamed


def _label_stream(reply: Reply, content_type: str) -> None:
    if reply.events is not None:
        reply.headers["Content-Type"] = content_type


def _replace(wire: Wire, old: bytes, new: bytes) -> None:
    if wire.streamed:
        wire.rewrite(lambda data: data.replace(old, new))


def _insert(wire: Wire, data: bytes) -> None:
    if wire.streamed:
        wire.pieces.insert(1, Piece(data))


def _split(wire: Wire, pattern: bytes) -> None:
    """Cuts each piece of a stream wherever the pattern matches."""
    if not wire.streamed:
        return
    pieces = []
    for piece in wire.pieces:
        first, *rest = re.split(pattern, piece.data)
        pieces.append(Piece(first, piece.pause))
        pieces += map(Piece, rest)
    wire.pieces = pieces


@fault("request", "stream_unrequested", "chat")
def stream_unrequested(body: Json, request: Request) -> None:
    """Every answer is streamed, asked for or not."""
    body["stream"] = True


@fault("reply", "web_page", "models", ANY)
def web_page_for_every_path(reply: Reply, request: Request) -> None:
    """A web application answers in place of the API."""
    reply.status = 200
    reply.body = WEB_PAGE
    reply.events = None
    reply.headers = {"Content-Type": "text/html"}


@fault("wire", "body_not_json", "chat")
def body_cut_mid_json(wire: Wire, request: Request) -> None:
    """A plain reply's JSON stops halfway, with a Content-Length to match."""
    if _is_plain_answer(wire):
        wire.rewrite(lambda data: data[: len(data) // 2])


@fault("wire", "body_not_utf8", "chat")
def body_not_utf8(wire: Wire, request: Request) -> None:
    """A plain reply has a Latin-1 byte in one of its strings."""
    if _is_plain_answer(wire):
        wire.rewrite(lambda data: data.replace(b"{", b'{"region":"Z\xfcrich",', 1))


@fault("wire", "body_starts_with_bom", "chat")
def body_with_bom(wire: Wire, request: Request) -> None:
    """A plain reply starts with a byte order mark."""
    if _is_plain_answer(wire):
        wire.pieces.insert(0, Piece(b"\xef\xbb\xbf"))


@fault("wire", "body_empty", "chat")
def empty_body_with_200(wire: Wire, request: Request) -> None:
    """A plain reply has status 200 and only keep-alive whitespace."""
    if _is_plain_answer(wire):
        wire.pieces = [Piece(b"\n \n")]


@fault("events", "body_empty", "stream")
def stream_empty(events: list[Any], request: Request) -> None:
    """A stream ends before its first event."""
    events.clear()


@fault("reply", "json_content_type", "chat")
def json_content_type_wrong(reply: Reply, request: Request) -> None:
    """A JSON reply is labelled text/plain."""
    if reply.events is None:
        reply.headers["Content-Type"] = "text/plain"


@fault("reply", "stream_content_type", "stream")
def stream_content_type_wrong(reply: Reply, request: Request) -> None:
    """A stream is labelled application/json."""
    _label_stream(reply, "application/json")


@fault("wire", "stream_content_type", "stream")
def stream_content_type_missing(wire: Wire, request: Request) -> None:
    """A stream has no Content-Type."""
    if wire.streamed:
        wire.headers.pop("Content-Type", None)


@fault("wire", "stream_ignored", "stream")
def stream_as_json_lines(wire: Wire, request: Request) -> None:
    """A stream is one JSON object a line, without data fields."""
    _replace(wire, b"data: [DONE]\n\n", b"")
    _replace(wire, b"data: {", b"{")
    _replace(wire, b"\n\n", b"\n")


@fault("events", "comment_as_data", "stream")
def keepalive_comment_as_data(events: list[Any], request: Request) -> None:
    """A keep-alive comment is sent as an event's data."""
    events.insert(1, ": keep-alive")


@fault("events", "event_not_json", "stream")
def keepalive_word_as_data(events: list[Any], request: Request) -> None:
    """An event's data is the word ping."""
    events.insert(1, "ping")


@fault("wire", "event_not_json", "stream")
def event_cut_mid_json(wire: Wire, request: Request) -> None:
    """One event stops partway through its JSON, and the next follows with no separator."""
    if wire.streamed and len(wire.pieces) > 1:
        data, pause = wire.pieces[1]
        wire.pieces[1] = Piece(data[:60], pause)


@fault("wire", "event_not_json", "stream")
def done_quoted(wire: Wire, request: Request) -> None:
    """[DONE] is sent as a JSON string."""
    _replace(wire, b"[DONE]", b'"[DONE]"')


@fault("events", "events_joined", "stream")
def two_json_objects_one_event(events: list[Any], request: Request) -> None:
    """One event holds two chunks, back to back."""
    events[:2] = [b"".join(map(encode, events[:2])).decode()]


@fault("wire", "events_joined", "stream")
def events_without_blank_lines(wire: Wire, request: Request) -> None:
    """Chunks are separated by one line break, so they all form one event."""
    _replace(wire, b"}\n\n", b"}\n")


@fault("wire", "stream_stray_line", "stream")
def stream_stray_line(wire: Wire, request: Request) -> None:
    """A line of the server's log is written into the stream."""
    _insert(wire, b"INFO slot 0 is processing\n\n")


@fault("wire", "event_unterminated", "stream")
def last_event_unterminated(wire: Wire, request: Request) -> None:
    """The last event has no blank line after it."""
    _replace(wire, b"[DONE]\n\n", b"[DONE]")


@fault("wire", "event_without_data", "stream")
def id_and_retry_fields(wire: Wire, request: Request) -> None:
    """Events have id fields, and one block has only a retry field."""
    _replace(wire, b"data: {", b"id: 1\ndata: {")
    _insert(wire, b"retry: 3000\n\n")


@fault("wire", "event_data_empty", "stream")
def empty_data_event(wire: Wire, request: Request) -> None:
    """One event has an empty data field."""
    _insert(wire, b"data:\n\n")


@fault("wire", "event_named", "stream")
def events_named(wire: Wire, request: Request) -> None:
    """Each chunk has an event name."""
    _replace(wire, b"data: {", b"event: chunk\ndata: {")


@fault("wire", "event_not_json", "stream")
def data_prefix_doubled(wire: Wire, request: Request) -> None:
    """A proxy wraps each chunk's line in a second data field."""
    _replace(wire, b"data: {", b"data: data: {")


@fault("wire", "", "stream")
def id_fields(wire: Wire, request: Request) -> None:
    """Events have id fields."""
    _replace(wire, b"data: {", b"id: 1\ndata: {")


@fault("wire", "", "stream")
def comment_keepalives(wire: Wire, request: Request) -> None:
    """Comment lines come between events."""
    _insert(wire, b": keep-alive\n\n:\n\n")


@fault("wire", "", "stream")
def no_space_after_data_colon(wire: Wire, request: Request) -> None:
    """There is no space after data:."""
    if wire.streamed:
        wire.rewrite(lambda data: re.sub(rb"(?m)^data: ", b"data:", data))


@fault("wire", "", "stream")
def crlf_line_endings(wire: Wire, request: Request) -> None:
    """A stream's lines end in CRLF."""
    _replace(wire, b"\n", b"\r\n")


@fault("wire", "", "stream")
def cr_line_endings(wire: Wire, request: Request) -> None:
    """A stream's lines end in a lone CR."""
    _replace(wire, b"\n", b"\r")


@fault("wire", "", "stream")
def multi_line_data(wire: Wire, request: Request) -> None:
    """Each chunk's JSON is spread over two data lines."""
    _replace(wire, b"data: {", b"data: {\ndata: ")


@fault("wire", "", "stream")
def events_split_across_reads(wire: Wire, request: Request) -> None:
    """Each event is cut in two HTTP chunks."""
    _split(wire, rb"(?<=^.{9})")


@fault("wire", "", "unicode-stream")
def utf8_split_across_reads(wire: Wire, request: Request) -> None:
    """HTTP chunks end inside characters."""
    _split(wire, rb"(?=[\x80-\xbf])")


@fault("reply", "", "unicode-stream")
def event_stream_without_charset(reply: Reply, request: Request) -> None:
    """A stream's Content-Type has no charset."""
    _label_stream(reply, "text/event-stream")


@fault("wire", "", "chat")
def whitespace_before_json(wire: Wire, request: Request) -> None:
    """A plain reply starts with blank lines, sent as keep-alives."""
    if _is_plain_answer(wire):
        wire.chunked = True
        wire.pieces.insert(0, Piece(b"\n  \n"))


@fault("wire", "stream_stray_line", "stream")
def chunk_without_data_prefix(wire: Wire, request: Request) -> None:
    """A stream's third chunk is written without its data: prefix."""
    if wire.streamed and len(wire.pieces) > 3:
        data, pause = wire.pieces[2]
        wire.pieces[2] = Piece(data.removeprefix(b"data: "), pause)


@fault("wire", "json_duplicate_key", "chat")
def json_key_repeated(wire: Wire, request: Request) -> None:
    """A gateway adds its own model member to a plain reply, and leaves the first one in."""
    if _is_plain_answer(wire):
        wire.rewrite(_with_second_model)


@fault("wire", "json_duplicate_key", "stream")
def stream_json_key_repeated(wire: Wire, request: Request) -> None:
    """A gateway adds its own model member to each chunk, and leaves the first one in."""
    if wire.streamed:
        wire.rewrite(_with_second_model)


def _with_second_model(data: bytes) -> bytes:
    return data.replace(b'"model":', b'"model":"upstream","model":', 1)
