"""From a saved body to the exchange that the client would have had. Its headers may describe an earlier form."""

from __future__ import annotations

import re
import zlib

from ..common.errors import InputError
from ..engine.transcript import is_binary
from ..http.endings import ends_stream
from ..http.exchange import Exchange, Failure
from ..http.footprint import MAX_FOOTPRINT, footprint
from ..http.sse import fill_body
from ..wire.jsontext import loads_or_none
from .capture import MAX_FILE_BYTES, Capture

_CHUNK = re.compile(rb"([0-9A-Fa-f]{1,8})(?:;[^\r\n]*)?\r\n")
_WRAPPED = 32 + zlib.MAX_WBITS  # gzip or zlib, by its first bytes


def exchange_of(capture: Capture) -> Exchange:
    headers = capture.headers or {}
    exchange = Exchange(None, capture.status, capture.headers, failure=capture.failure)
    body = (
        _unchunked(capture.body)
        if "chunked" in headers.get("transfer-encoding", "").lower()
        else capture.body
    )
    body = _without_prompt(body, headers)
    fill_body(exchange, _decoded(body, capture, exchange))
    if exchange.failure and exchange.failure.kind == "too_large":
        raise InputError(f"has {exchange.failure.detail}, which is the limit")
    if footprint(exchange) > MAX_FOOTPRINT:
        raise InputError(
            f"has a reply that would take more than the limit of {MAX_FOOTPRINT >> 20} MiB once parsed"
        )
    if not capture.exact and "unterminated" in exchange.stream_flaws:
        exchange.stream_flaws.remove("unterminated")
    if not exchange.failure and "content-encoding" not in headers:
        exchange.failure = _shortfall(exchange, body, capture.exact)
    return exchange


def _unchunked(body: bytes) -> bytes:
    """curl has removed the framing, unless it ran with --raw."""
    parts: list[bytes] = []
    at = 0
    while size := _CHUNK.match(body, at):
        at = size.end() + int(size[1], 16)
        if at == size.end():
            return b"".join(parts)
        parts.append(body[size.end() : at])
        at += 2
    if parts and body[at:].strip() != b"0":
        raise InputError("has chunk sizes that do not fit its body; save it without curl's --raw")
    return b"".join(parts) if parts else body


def _announced(headers: dict[str, str]) -> int:
    length = headers.get("content-length", "")
    return int(length) if re.fullmatch(r"[0-9]{1,18}", length) else 0


def _without_prompt(body: bytes, headers: dict[str, str]) -> bytes:
    """What follows a whole JSON body of the announced length is a shell's prompt, or what curl's -w wrote."""
    length = _announced(headers)
    return (
        body[:length] if length < len(body) and loads_or_none(body[:length]) is not None else body
    )


def _decoded(body: bytes, capture: Capture, exchange: Exchange) -> bytes:
    coding = (capture.headers or {}).get("content-encoding", "identity").lower()
    if (
        coding == "identity"
        and (capture.headers is not None or not body.startswith(b"\x1f\x8b"))
        or not body
    ):
        return body
    if not is_binary(body):
        # curl decodes only what it asked for.
        sent = capture.request.headers if capture.request else None
        if sent and sent.get("accept-encoding") == "identity":
            exchange.failure = exchange.failure or Failure(
                "encoding", "a plain body under a Content-Encoding"
            )
        return body
    if coding not in ("identity", "gzip", "x-gzip", "deflate"):
        raise InputError(
            "has a body that is compressed, and not with gzip; save it with curl --compressed"
        )
    wrapped = coding != "deflate" or body[0] & 0x0F == zlib.DEFLATED
    stream = zlib.decompressobj(_WRAPPED if wrapped else -zlib.MAX_WBITS)
    try:
        plain = stream.decompress(body, MAX_FILE_BYTES + 1)
    except zlib.error:
        plain = b""
    if len(plain) > MAX_FILE_BYTES:
        raise InputError(f"has a body that inflates past the limit of {MAX_FILE_BYTES >> 20} MiB")
    if not exchange.failure and (not stream.eof or stream.unused_data.strip()):
        raise InputError(
            "has a compressed body that does not inflate; save it with curl --compressed"
        )
    return plain


def _shortfall(exchange: Exchange, body: bytes, exact: bool) -> Failure | None:
    """A body below its Content-Length was cut, unless it is whole in itself: people reformat and shorten them."""
    length = _announced(exchange.headers or {})
    if (
        len(body) + (0 if exact else body.count(b"\n") + 2) >= length
    ):  # an editor may have dropped CRs
        return None
    if not body.strip() and (exchange.status or 0) < 300 and not exact:
        raise InputError("has headers and not the body that they announce; save both with curl -i")
    whole = ends_stream(exchange.events[-1]) if exchange.events else loads_or_none(body) is not None
    return None if whole else Failure("cut", f"{len(body):,} of {length:,} bytes")
