"""GET /realtime: upgrades to a WebSocket, announces a session, and closes it."""

from __future__ import annotations

import base64
import hashlib
import struct

from .fields import invalid
from .messages import Reply, Request, encode, new_id
from .models import MODELS

_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455, section 1.3
_CLOSE_FRAME = struct.pack(">BBH", 0x88, 2, 1000)  # 1000 is a normal close


def connect(request: Request) -> Reply:
    key = request.headers.get("sec-websocket-key")
    if not key or request.headers.get("upgrade", "").lower() != "websocket":
        raise invalid("Upgrade", "a WebSocket handshake")
    session = {
        "type": "realtime",
        "id": new_id("sess_"),
        "object": "realtime.session",
        "model": MODELS["realtime"],
    }
    event = encode({"type": "session.created", "event_id": new_id("event_"), "session": session})
    reply = Reply(_text_frame(event) + _CLOSE_FRAME, 101)
    digest = hashlib.sha1((key + _WEBSOCKET_GUID).encode(), usedforsecurity=False).digest()
    reply.headers = {
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec-WebSocket-Accept": base64.b64encode(digest).decode(),
    }
    return reply


def _text_frame(text: bytes) -> bytes:
    """In the form for 126 to 65535 bytes."""
    return struct.pack(">BBH", 0x81, 126, len(text)) + text
