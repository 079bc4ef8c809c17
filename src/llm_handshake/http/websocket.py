"""Just enough WebSocket to read a server's first message.

https://www.rfc-editor.org/rfc/rfc6455#section-5.2
"""

from __future__ import annotations

import os
from contextlib import suppress

from .connection import Connection
from .errors import TransportError, check_size

# The types of frame.
_CONTINUATION = 0
_TEXT = 1
_BINARY = 2
_CLOSE = 8
_PING = 9
_PONG = 10

# The parts of a frame's first byte, and of its second.
_FINAL = 0x80
_EXTENSIONS = 0x70
_OPCODE = 0x0F
_MASKED = 0x80

# These two lengths mean that the real length follows, in so many bytes.
_LONG_LENGTHS = {126: 2, 127: 8}


def read_first_message(connection: Connection, limit: int) -> bytes:
    """The first whole text message. The frames before it count towards the limit."""
    message = bytearray()
    message_type: int | None = None  # None between messages
    received = 0
    while True:
        is_final, opcode, length = _read_frame_header(connection)
        received += length + 2
        check_size(received, limit)
        payload = connection.take(length, "cut")
        if opcode == _CLOSE:
            detail = "the server closed the WebSocket before its first text message"
            raise TransportError("cut", detail)
        if opcode in (_PING, _PONG):
            continue
        if message_type is None and opcode in (_TEXT, _BINARY):
            message_type = opcode
        elif message_type is None or opcode != _CONTINUATION:
            detail = "a WebSocket frame is of an unknown type, or out of order"
            raise TransportError("framing", detail)
        if message_type == _TEXT:
            message += payload
            if is_final:
                return bytes(message)
        elif is_final:
            message_type = None


def send_close(connection: Connection) -> None:
    """Sends an empty close frame, so that the server ends its session at once."""
    with suppress(TransportError):
        connection.send(bytes((_FINAL | _CLOSE, _MASKED)) + os.urandom(4))


def _read_frame_header(connection: Connection) -> tuple[bool, int, int]:
    first, length = connection.take(2, "cut")
    if first & _EXTENSIONS or length & _MASKED:
        detail = "a WebSocket frame is masked, or uses an extension that was not agreed"
        raise TransportError("framing", detail)
    if length in _LONG_LENGTHS:
        length = int.from_bytes(connection.take(_LONG_LENGTHS[length], "cut"), "big")
    return bool(first & _FINAL), first & _OPCODE, length
