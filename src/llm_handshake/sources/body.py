"""Turns a saved body into the exchange that the client would have recorded.

The saved headers may describe an earlier form of the body. curl usually removes the chunks and
may inflate the content, and an editor may change line endings. So each decoding step runs only
when the body itself still shows that form.
"""

from __future__ import annotations

import re
from contextlib import suppress

from ..catalogue.registry import all_apis
from ..common.errors import InputError
from ..engine.evidence.transcript import is_binary
from ..http.chunked import ChunkDecoder, starts_with_chunk
from ..http.compression import CODINGS, GZIP_START, Inflater
from ..http.errors import TransportError
from ..http.exchange import Exchange, Failure
from ..http.footprint import MAX_FOOTPRINT, footprint
from ..http.sse import fill_body
from ..wire.jsontext import loads_or_none
from .capture import MAX_FILE_BYTES, Capture


def exchange_of(capture: Capture) -> Exchange:
    headers = capture.headers or {}
    exchange = Exchange(None, capture.status, capture.headers, failure=capture.failure)
    body = _without_chunks(capture.body, headers)
    body = _without_trailing_text(body, headers)
    fill_body(exchange, _decoded(body, capture, exchange))
    _check_limits(exchange)
    if not capture.exact and "unterminated" in exchange.stream_flaws:
        exchange.stream_flaws.remove("unterminated")
    if not exchange.failure and "content-encoding" not in headers:
        exchange.failure = _cut_short(exchange, body, capture.exact)
    return exchange


def _check_limits(exchange: Exchange) -> None:
    if exchange.failure and exchange.failure.kind == "too_large":
        raise InputError(f"has {exchange.failure.detail}, which is the limit")
    if footprint(exchange) > MAX_FOOTPRINT:
        limit = f"the limit of {MAX_FOOTPRINT >> 20} MiB"
        raise InputError(f"has a reply that would take more than {limit} once parsed")


def _without_chunks(body: bytes, headers: dict[str, str]) -> bytes:
    """curl has removed the framing already, unless it ran with --raw."""
    if "chunked" not in headers.get("transfer-encoding", "").lower() or not starts_with_chunk(body):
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


def _content_length(headers: dict[str, str]) -> int:
    """0 when it is absent or is not a number."""
    length = headers.get("content-length", "")
    return int(length) if re.fullmatch(r"[0-9]{1,18}", length) else 0


def _without_trailing_text(body: bytes, headers: dict[str, str]) -> bytes:
    """Text after whole JSON of the announced length is a shell's prompt, or is from curl -w."""
    length = _content_length(headers)
    if length < len(body) and loads_or_none(body[:length]) is not None:
        return body[:length]
    return body


def _decoded(body: bytes, capture: Capture, exchange: Exchange) -> bytes:
    coding = _content_coding(body, capture.headers)
    if coding == "identity" or not body:
        return body
    if is_binary(body):
        return _inflated(body, coding, may_be_cut=exchange.failure is not None)
    # curl inflates only what it asked for. If it asked for nothing, the server sent this text.
    if _asked_for_identity(capture) and not exchange.failure:
        exchange.failure = Failure("encoding", "a plain body under a Content-Encoding")
    return body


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
        raise InputError(f"has a body that is compressed, and not with gzip; {advice}")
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


def _cut_short(exchange: Exchange, body: bytes, exact: bool) -> Failure | None:
    """The failure of a body that is shorter than its Content-Length."""
    length = _content_length(exchange.headers or {})
    longest_original = len(body)
    if not exact:
        # An editor may have dropped each CR, and the last line break.
        longest_original += body.count(b"\n") + 2
    if longest_original >= length:
        return None
    if not body.strip() and (exchange.status or 0) < 300 and not exact:
        raise InputError("has headers and not the body that they announce; save both with curl -i")
    if _is_complete(exchange, body):
        return None  # people reformat and shorten what they save
    return Failure("cut", f"{len(body):,} of {length:,} bytes")


def _is_complete(exchange: Exchange, body: bytes) -> bool:
    if exchange.events:
        return any(api.ends_stream(exchange.events[-1]) for api in all_apis())
    return loads_or_none(body) is not None
