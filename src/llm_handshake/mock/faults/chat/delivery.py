"""Faults in how a reply travels: its encoding, its timing, and what becomes of the connection."""

from __future__ import annotations

import time
import zlib

from ...connection import gzipped
from ...messages import Piece, Request, Wire
from .. import fault

# Both still show on a busy machine, where a client does not count the time that it stood still.
_BURST_GAP = 0.4  # seconds
_WHOLE_STREAM_HOLD = 1.2  # seconds
_SLOW_STREAM = 0.6  # seconds; long enough for a client to leave in the middle


def _send_only(wire: Wire, data: bytes) -> None:
    wire.raw = True
    wire.pieces = [Piece(data)]
    wire.ending = "cut"


def _stay_silent(wire: Wire) -> None:
    wire.raw = True
    wire.pieces = []
    wire.ending = "hang"


def _accepts_gzip(wire: Wire, request: Request) -> bool:
    return wire.streamed and "gzip" in request.headers.get("accept-encoding", "")


@fault("wire", "timeout", "chat")
def never_answers(wire: Wire, request: Request) -> None:
    """A chat request is accepted, and nothing comes back."""
    _stay_silent(wire)


@fault("wire", "timeout", "stream")
def stream_stalls(wire: Wire, request: Request) -> None:
    """A stream stops after three events, and stays open."""
    if wire.streamed:
        wire.pieces = wire.pieces[:3]
        wire.ending = "hang"


@fault("wire", "connection_closed", "chat")
def connection_dropped(wire: Wire, request: Request) -> None:
    """The connection is closed before any reply."""
    _send_only(wire, b"")


@fault("wire", "keep_alive_not_kept", "stream")
def closes_after_stream(wire: Wire, request: Request) -> None:
    """A stream announces keep-alive, and the connection is closed after its end."""
    if wire.streamed:
        wire.headers["Keep-Alive"] = "timeout=5, max=100"
        wire.ending = "close"


@fault("wire", "not_http", "chat")
def not_http(wire: Wire, request: Request) -> None:
    """What answers speaks another protocol."""
    _send_only(wire, b"-ERR unknown command\r\n")


@fault("wire", "http_framing", "chat")
def chunk_size_invalid(wire: Wire, request: Request) -> None:
    """The headers announce a chunked body, and the body is not chunked."""
    kind = wire.headers["Content-Type"]
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nTransfer-Encoding: chunked\r\n\r\n"
    _send_only(wire, head.encode() + wire.data + b"\r\n")


@fault("wire", "reply_cut", "chat")
def body_shorter_than_its_length(wire: Wire, request: Request) -> None:
    """The connection is closed halfway through a plain reply."""
    if not wire.streamed:
        wire.headers["Content-Length"] = str(len(wire.data))
        wire.ending = "cut"
        wire.rewrite(lambda data: data[: len(data) // 2])


@fault("wire", "reply_cut", "stream")
def stream_cut(wire: Wire, request: Request) -> None:
    """The connection is closed after a stream's third event."""
    if wire.streamed:
        wire.pieces = wire.pieces[:3]
        wire.ending = "cut"


@fault("wire", "connection_left_open", "stream")
def connection_open_after_end(wire: Wire, request: Request) -> None:
    """A stream's body does not end after [DONE]."""
    if wire.streamed:
        wire.ending = "hang"


@fault("wire", "connection_left_open", "stream")
def connection_open_without_done(wire: Wire, request: Request) -> None:
    """After a stream's last chunk comes neither [DONE] nor the end of the body."""
    if wire.streamed:
        wire.pieces = wire.pieces[:-1]
        wire.ending = "hang"


@fault("wire", "content_encoding", "chat")
def content_encoding_on_plain_body(wire: Wire, request: Request) -> None:
    """Content-Encoding says gzip, but a proxy has already inflated the body."""
    wire.headers["Content-Encoding"] = "gzip"


@fault("wire", "reply_too_large", "chat")
def reply_too_large(wire: Wire, request: Request) -> None:
    """A plain reply is padded to 17 MiB."""
    if not wire.streamed:
        wire.pieces.append(Piece(b" " * (17 * 1024 * 1024)))


@fault("wire", "stream_buffered", "buffering")
def stream_buffered_by_proxy(wire: Wire, request: Request) -> None:
    """A stream is held back, and delivered twenty events at a time."""
    if not wire.streamed:
        return
    bursts = []
    for start in range(0, len(wire.pieces), 20):
        data = b"".join(piece.data for piece in wire.pieces[start : start + 20])
        bursts.append(Piece(data, _BURST_GAP))
    wire.pieces = bursts


@fault("wire", "stream_buffered", "buffering")
def stream_held_until_end(wire: Wire, request: Request) -> None:
    """A slow stream arrives all at once, when it is over."""
    if wire.streamed:
        wire.pause += _WHOLE_STREAM_HOLD
        wire.gather()


@fault("wire", "stream_buffered", "stream")
def stream_with_content_length(wire: Wire, request: Request) -> None:
    """A stream is collected, and sent with a Content-Length."""
    wire.chunked = False
    wire.gather()


@fault("wire", "stream_buffered_by_gzip", "buffering")
def stream_buffered_by_gzip(wire: Wire, request: Request) -> None:
    """For a client that accepts gzip, a slow stream is compressed as a whole."""
    if _accepts_gzip(wire, request):
        stream_held_until_end(wire, request)
        wire.rewrite(gzipped)
        wire.headers["Content-Encoding"] = "gzip"


@fault("wire", "down_after_hang_up", "hang-up")
def wedged_after_hang_up(wire: Wire, request: Request) -> None:
    """Once a client has left in mid-stream, no chat request is answered."""
    time.sleep(0.05)  # lets the thread that serves the stream notice first
    if request.state.get("wedged"):
        _stay_silent(wire)
    elif wire.streamed:
        added = _SLOW_STREAM / len(wire.pieces)
        wire.pieces = [Piece(data, pause + added) for data, pause in wire.pieces]
        wire.on_hangup = lambda: request.state.update(wedged=True)


@fault("wire", "", "buffering")
def stream_gzipped_event_by_event(wire: Wire, request: Request) -> None:
    """For a client that accepts gzip, a stream is compressed and flushed after each event."""
    if _accepts_gzip(wire, request):
        packer = zlib.compressobj(wbits=31)
        wire.rewrite(lambda data: packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH))
        wire.pieces.append(Piece(packer.flush()))
        wire.headers["Content-Encoding"] = "gzip"


@fault("wire", "", "buffering")
def whole_answer_streamed_at_once(wire: Wire, request: Request) -> None:
    """All of a quick stream's events come in one HTTP chunk."""
    wire.gather()
