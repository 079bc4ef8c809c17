"""Turns a saved body into the exchange that the client would have recorded.

The saved headers may describe an earlier form of the body. curl usually removes the chunks and
may inflate the content, and an editor may change line endings. So each decoding step runs only
when the body itself still shows that form.
"""

from __future__ import annotations

import re
from contextlib import suppress

from ..common.errors import InputError
from ..engine.evidence.transcript import is_binary
from ..http.chunked import ChunkDecoder, starts_with_chunk
from ..http.compression import CODINGS, GZIP_START, Inflater
from ..http.errors import TransportError
from ..http.exchange import Exchange, Failure
from ..http.footprint import MAX_FOOTPRINT, footprint
from ..http.sse import fill_body
from .apis import address_of
from .capture import MAX_FILE_BYTES, Capture


def decoded(capture: Capture) -> Capture:
    """The capture with its body's chunk framing and compression removed."""
    headers = capture.headers or {}
    body = _without_chunks(capture.body, headers)
    saw_last_chunk = body is not capture.body
    capture = _decompressed(capture._replace(body=body, whole=capture.whole or saw_last_chunk))
    if capture.failure or not _lacks_body(capture) or _needs_only_status(capture):
        return capture
    if (capture.status or 0) < 300:
        raise InputError("has headers but not the body; save both with curl -i")
    return capture._replace(losses=frozenset({"body"}))


def _needs_only_status(capture: Capture) -> bool:
    """The route map's commands print just a status line. Outside our APIs, no more is judged."""
    if capture.headers or not (capture.request and capture.request.url):
        return False
    return address_of(capture.request).api is None


def _lacks_body(capture: Capture) -> bool:
    """Whether the server sent a body that was not saved."""
    headers = capture.headers or {}
    if capture.body.strip():
        return False
    if "content-length" in headers:
        return len(capture.body) < content_length(headers)
    return not capture.exact


def exchange_of(capture: Capture) -> Exchange:
    exchange = Exchange(None, capture.status, capture.headers, failure=capture.failure)
    fill_body(exchange, capture.body)
    _check_limits(exchange)
    if not capture.exact and "unterminated" in exchange.stream_flaws:
        exchange.stream_flaws.remove("unterminated")
    return exchange


def _check_limits(exchange: Exchange) -> None:
    if exchange.failure and exchange.failure.kind == "too_large":
        raise InputError(f"has {exchange.failure.detail}, which is the limit")
    if footprint(exchange) > MAX_FOOTPRINT:
        limit = f"the limit of {MAX_FOOTPRINT >> 20} MiB"
        raise InputError(f"has a reply that would take more than {limit} once parsed")


def _without_chunks(body: bytes, headers: dict[str, str]) -> bytes:
    """curl has removed the framing already, unless it ran with --raw."""
    was_chunked = "chunked" in headers.get("transfer-encoding", "").lower()
    if not (was_chunked and starts_with_chunk(body)):
        return body
    decoder = ChunkDecoder(MAX_FILE_BYTES)
    content = bytearray()
    # What follows the last chunk does not matter, and an editor may have changed its line break.
    with suppress(TransportError):
        for piece in decoder.feed(body.rstrip() + b"\r\n"):
            content += piece
    if not decoder.saw_last_chunk:
        raise InputError("has chunk sizes that do not fit its body; save it without curl's --raw")
    return bytes(content)


def content_length(headers: dict[str, str]) -> int:
    """The length that the decoded body should have. 0 when it is not known."""
    length = headers.get("content-length", "")
    if "content-encoding" in headers or not re.fullmatch(r"[0-9]{1,18}", length):
        return 0
    return int(length)


def _decompressed(capture: Capture) -> Capture:
    body = capture.body
    coding = _content_coding(body, capture.headers)
    if coding == "identity" or not body:
        return capture
    if is_binary(body):
        return capture._replace(body=_inflated(body, coding, may_be_cut=bool(capture.failure)))
    # curl inflates only what it asked for. If it asked for nothing, the server sent this text.
    if _asked_for_identity(capture) and not capture.failure:
        failure = Failure("encoding", "a plain body under a Content-Encoding")
        return capture._replace(failure=failure)
    return capture


def _content_coding(body: bytes, headers: dict[str, str] | None) -> str:
    if headers is not None:
        return headers.get("content-encoding", "identity").lower()
    return "gzip" if body.startswith(GZIP_START) else "identity"


def _asked_for_identity(capture: Capture) -> bool:
    if not capture.request or not capture.request.headers:
        return False
    return capture.request.headers.get("accept-encoding") == "identity"


def _inflated(body: bytes, coding: str, may_be_cut: bool) -> bytes:
    advice = "save it with curl --compressed"
    if coding not in CODINGS:
        raise InputError(f"has a body that is compressed, but not with gzip; {advice}")
    inflater = Inflater(coding, MAX_FILE_BYTES)
    content = bytearray()
    try:
        for piece in inflater.feed(body):
            content += piece
    except TransportError as error:
        if error.failure.kind == "too_large":
            limit = f"the limit of {MAX_FILE_BYTES >> 20} MiB"
            raise InputError(f"has a body that inflates past {limit}") from None
    # A shell may have added a line break. Anything else that is left over is damage.
    left_over = body[inflater.finished_at :].strip()
    if left_over and not may_be_cut:
        raise InputError(f"has a compressed body that does not inflate; {advice}")
    return bytes(content)
