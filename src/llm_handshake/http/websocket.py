"""Just enough WebSocket to hear a server's first message. https://www.rfc-editor.org/rfc/rfc6455#section-5.2"""

from __future__ import annotations

import os
from contextlib import suppress

from .body import check_size
from .connection import Connection, TransportError

_CONTINUATION, _TEXT, _BINARY, _CLOSE, _PING, _PONG = 0, 1, 2, 8, 9, 10
_FINAL = _MASKED = 0x80


def read_first_message(connection: Connection, limit: int) -> bytes:
    """The first whole text message. Pings and binary messages before it count towards the limit."""
    message = bytearray()
    started: int | None = None  # the type of the message whose frames are arriving
    received = 0
    while True:
        is_final, opcode, length = _read_frame_header(connection)
        received += length + 2
        check_size(received, limit)
        payload = connection.take(length, "cut")
        if opcode == _CLOSE:
            raise TransportError(
                "cut", "the server closed the WebSocket before its first text message"
            )
        if opcode in (_PING, _PONG):
            continue
        if opcode not in ((_TEXT, _BINARY) if started is None else (_CONTINUATION,)):
            raise TransportError(
                "framing", "a WebSocket frame is of an unknown type, or out of order"
            )
        started = started or opcode
        if started == _TEXT:
            message += payload
            if is_final:
                return bytes(message)
        elif is_final:
            started = None


def say_goodbye(connection: Connection) -> None:
    """Sends an empty close frame, so that the server ends its session at once."""
    with suppress(TransportError):
        connection.send(bytes((_FINAL | _CLOSE, _MASKED)) + os.urandom(4))


def _read_frame_header(connection: Connection) -> tuple[bool, int, int]:
    first, length = connection.take(2, "cut")
    if first & 0x70 or length & _MASKED:
        raise TransportError(
            "framing", "a WebSocket frame is masked, or uses an extension that was not agreed"
        )
    if length >= 126:
        length = int.from_bytes(connection.take(2 if length == 126 else 8, "cut"), "big")
    return bool(first & _FINAL), first & 0x0F, length
