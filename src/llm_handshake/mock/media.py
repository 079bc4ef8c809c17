"""The remaining routes, each with the least reply that is valid: audio, images, jobs, uploads and Realtime."""

from __future__ import annotations

import base64
import hashlib
import re
import struct
import time
import zlib
from collections.abc import Callable
from email.parser import BytesParser
from email.policy import HTTP
from typing import Any, NamedTuple

from .fields import invalid, items, one_of, required
from .generation import count_tokens
from .messages import Json, Reply, Request, encode, new_id, refusal
from .models import MODELS, chosen_model

VOICES = ("alloy", "echo", "nova")
_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455, section 1.3
_CATEGORIES = (
    "harassment",
    "harassment/threatening",
    "hate",
    "hate/threatening",
    "illicit",
    "illicit/violent",
    "self-harm",
    "self-harm/instructions",
    "self-harm/intent",
    "sexual",
    "sexual/minors",
    "violence",
    "violence/graphic",
)


def _wav() -> bytes:
    """A tenth of a second of silence."""
    sound = bytes(1600)
    layout = struct.pack("<IHHIIHH", 16, 1, 1, 8000, 16000, 2, 16)
    body = b"WAVEfmt " + layout + b"data" + struct.pack("<I", len(sound)) + sound
    return b"RIFF" + struct.pack("<I", len(body)) + body


def _png() -> bytes:
    """One transparent pixel."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(5)),
        b"IEND",
    )
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


_WAV, _PNG = (base64.b64encode(data).decode() for data in (_wav(), _png()))


def _head(body: Json, prefix: str) -> Json:
    return {"id": new_id(prefix), "created": int(time.time()), "model": body["model"]}


def _box() -> Json:
    return {"x1": 0.0, "y1": 0.0, "x2": 1.0, "y2": 1.0}


def _images(body: Json) -> Json:
    return {"created": int(time.time()), "data": [{"b64_json": _PNG}]}


def _moderation(body: Json) -> Json:
    result = {
        "flagged": False,
        "categories": dict.fromkeys(_CATEGORIES, False),
        "category_scores": dict.fromkeys(_CATEGORIES, 0.001),
        "category_applied_input_types": {name: ["text"] for name in _CATEGORIES},
    }
    return {"id": new_id("modr-"), "model": body["model"], "results": [result]}


def _video(body: Json) -> Json:
    unset = dict.fromkeys(("completed_at", "expires_at", "remixed_from_video_id", "error"))
    job = {
        "id": new_id("video_"),
        "object": "video",
        "model": body["model"],
        "status": "queued",
        "progress": 0,
    }
    return {
        **job,
        "created_at": int(time.time()),
        "prompt": body["prompt"],
        "size": "720x1280",
        "seconds": "4",
        **unset,
    }


def _model_3d(body: Json) -> Json:
    if not (body.get("image_url") or body.get("prompt")):
        raise refusal("Send 'image_url' or 'prompt'.", code="missing_input")
    return {
        **_head(body, "3d-"),
        "object": "3d.generation",
        "status": "queued",
        "estimated_completion_seconds": 1,
    }


def _masks(body: Json) -> Json:
    return {
        **_head(body, "seg-"),
        "masks": [{"mask": "01", "bbox": _box(), "score": 0.9, "instance_id": 0}],
    }


def _sources(body: Json) -> Json:
    source = {"audio": _WAV, "format": "wav", "label": "silence", "score": 0.9, "source_id": 0}
    return {**_head(body, "aseg-"), "sources": [source]}


def _layers(body: Json) -> Json:
    composite, *layers = (
        {"index": index, "label": label, "b64_json": _PNG, "bbox": _box()}
        for index, label in enumerate(("composite", "background", "subject"), -1)
    )
    return {**_head(body, "dec-"), "data": {"composite": composite, "layers": layers}}


def _analysis(body: Json, name: str, results: list[Json]) -> Json:
    tokens = count_tokens(body["input"])
    return {
        **_head(body, f"{name}-"),
        name: results,
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }


def _input(body: Json, kind: type) -> Any:
    if isinstance(body["input"], list):
        raise refusal("Send one input at a time.", param="input", code="batch_not_supported")
    return required(body, "input", kind)


def _names(text: str, field: str) -> list[Json]:
    """The capitalised words, which stand in for answers and entities."""
    found = re.finditer(r"\b[A-Z]\w+", text)
    return [
        {field: word[0], "score": 0.9, "start": word.start(), "end": word.end()} for word in found
    ]


def _answers(body: Json) -> Json:
    required(_input(body, dict), "question", str)
    return _analysis(
        body, "answers", _names(required(body["input"], "context", str), "answer")[-1:]
    )


def _entities(body: Json) -> Json:
    label = "entity" if body.get("aggregation_strategy") == "none" else "entity_group"
    return _analysis(
        body, "entities", [{label: "MISC", **name} for name in _names(_input(body, str), "word")]
    )


def _classes(body: Json) -> Json:
    _input(body, str)
    labels = items(body, "candidate_labels", str) or ["positive", "negative"]
    return _analysis(
        body, "classifications", [{"label": label, "score": 1 / len(labels)} for label in labels]
    )


class _Route(NamedTuple):
    kind: str  # of model
    required: str
    reply: Callable[[Json], Json | bytes]
    status: int = 200


_ROUTES = {
    "/audio/speech": _Route("speech", "model input voice", lambda body: _wav()),
    "/audio/transcriptions": _Route(
        "transcription", "model file", lambda body: {"text": "Silence."}
    ),
    "/audio/translations": _Route("translation", "model file", lambda body: {"text": "Silence."}),
    "/audio/segmentations": _Route("audio-segmentation", "model file prompt", _sources),
    "/images/generations": _Route("image", "prompt", _images),
    "/images/edits": _Route("image-edit", "image prompt", _images),
    "/images/decompositions": _Route("decomposition", "model prompt", _layers),
    "/moderations": _Route("moderation", "input", _moderation),
    "/videos": _Route("video", "prompt", _video),
    "/3d/generations": _Route("3d", "model", _model_3d, 202),
    "/segmentations": _Route("segmentation", "model image prompts", _masks),
    "/qa": _Route("qa", "model input", _answers),
    "/ner": _Route("ner", "model input", _entities),
    "/classifications": _Route("classification", "model input", _classes),
}


def create(request: Request) -> Reply:
    route, body = _ROUTES[request.route], request.body or _form(request)
    for name in route.required.split():
        required(body, name, str, bytes, list, dict)
    body = {"model": MODELS[route.kind], **body}
    chosen_model(body, route.kind)
    reply = Reply(route.reply(body), route.status)
    if isinstance(reply.body, bytes):
        reply.headers["Content-Type"] = "audio/wav"
    return reply


def _form(request: Request) -> Json:
    """A multipart body's fields: bytes for a file, else text."""
    head = f"Content-Type: {request.headers.get('content-type', '')}\r\n\r\n".encode()
    form: Json = {}
    for part in BytesParser(policy=HTTP).parsebytes(head + request.raw).iter_parts():
        name, data = (
            str(part.get_param("name", header="content-disposition")),
            part.get_payload(decode=True),
        )
        if isinstance(data, bytes):
            form[name.removesuffix("[]")] = (
                data if part.get_filename() else data.decode(errors="replace")
            )
    return form


def add_speech(reply: Reply, body: Json) -> None:
    """Gives a chat reply the sound that `modalities` asks for."""
    wanted = required(body, "audio", dict)
    if wanted.get("voice") not in VOICES:
        raise refusal(
            f"The voices are {', '.join(VOICES)}.", param="audio.voice", code="unknown_voice"
        )
    sound = {
        "id": new_id("audio_"),
        "data": _WAV,
        "format": "wav",
        "expires_at": int(time.time()) + 3600,
    }
    if reply.events is not None:
        reply.events[0]["choices"][0]["delta"]["audio"] = sound
        return
    for choice in reply.body["choices"]:
        choice["message"]["audio"] = {**sound, "transcript": choice["message"]["content"] or ""}


def voices(request: Request) -> Reply:
    return Reply({"voices": list(VOICES)})


def empty_list(request: Request) -> Reply:
    return Reply({"object": "list", "data": [], "first_id": "", "last_id": "", "has_more": False})


def upload(request: Request) -> Reply:
    body, now = request.body, int(time.time())
    required(body, "mime_type", str)
    created = {
        "id": new_id("upload_"),
        "object": "upload",
        "bytes": required(body, "bytes", int),
        "filename": required(body, "filename", str),
        "purpose": one_of(
            body, "purpose", ("assistants", "batch", "fine-tune", "vision", "user_data", "evals")
        ),
        "status": "pending",
        "created_at": now,
        "expires_at": now + 3600,
    }
    request.state.setdefault("uploads", {})[created["id"]] = created
    return Reply({**created})


def cancel_upload(request: Request, upload_id: str) -> Reply:
    pending = request.state.get("uploads", {}).pop(upload_id, None)
    if pending is None:
        raise refusal(f"No pending upload has the id '{upload_id}'.", 404)
    return Reply({**pending, "status": "cancelled"})


def realtime(request: Request) -> Reply:
    """Upgrades to a WebSocket, announces a session, and closes it."""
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
    text_frame = (
        struct.pack(">BBH", 0x81, 126, len(event)) + event
    )  # the form for 126 to 65535 bytes
    reply = Reply(text_frame + struct.pack(">BBH", 0x88, 2, 1000), 101)
    accept = base64.b64encode(
        hashlib.sha1((key + _WEBSOCKET_GUID).encode(), usedforsecurity=False).digest()
    )
    reply.headers = {
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec-WebSocket-Accept": accept.decode(),
    }
    return reply
