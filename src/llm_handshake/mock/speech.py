"""The one sound that the mock can make, and chat replies that carry it."""

from __future__ import annotations

import base64
import struct
import time

from .fields import required
from .messages import Json, Reply, new_id, refusal

VOICES = ("alloy", "echo", "nova")


def _wav() -> bytes:
    """A tenth of a second of silence."""
    sound = bytes(1600)
    layout = struct.pack("<IHHIIHH", 16, 1, 1, 8000, 16000, 2, 16)
    body = b"WAVEfmt " + layout + b"data" + struct.pack("<I", len(sound)) + sound
    return b"RIFF" + struct.pack("<I", len(body)) + body


WAV = _wav()
WAV_BASE64 = base64.b64encode(WAV).decode()


def add_speech(reply: Reply, body: Json) -> None:
    """Gives a chat reply the sound that `modalities` asks for."""
    wanted = required(body, "audio", dict)
    if wanted.get("voice") not in VOICES:
        message = f"The voices are {', '.join(VOICES)}."
        raise refusal(message, param="audio.voice", code="unknown_voice")
    sound = {
        "id": new_id("audio_"),
        "data": WAV_BASE64,
        "format": "wav",
        "expires_at": int(time.time()) + 3600,
    }
    if reply.events is not None:
        reply.events[0]["choices"][0]["delta"]["audio"] = sound
        return
    for choice in reply.body["choices"]:
        choice["message"]["audio"] = {**sound, "transcript": choice["message"]["content"] or ""}
