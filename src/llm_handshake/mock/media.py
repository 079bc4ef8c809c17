"""Audio, images, video and text analysis. Each route gives the smallest reply that is valid."""

from __future__ import annotations

import base64
import re
import struct
import time
import zlib
from collections.abc import Callable
from email.parser import BytesParser
from email.policy import HTTP
from typing import Any, NamedTuple

from .fields import items, required
from .generation import count_tokens
from .messages import Json, Reply, Request, new_id, refusal
from .models import MODELS, chosen_model
from .speech import VOICES, WAV, WAV_BASE64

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


def _png() -> bytes:
    """One transparent pixel."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(5)),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(_png_chunk, chunks))


def _png_chunk(chunk: bytes) -> bytes:
    """Adds the length, which does not count the four letters of the type, and the checksum."""
    return struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))


_PNG_BASE64 = base64.b64encode(_png()).decode()


def _head(body: Json, prefix: str) -> Json:
    return {"id": new_id(prefix), "created": int(time.time()), "model": body["model"]}


def _box() -> Json:
    return {"x1": 0.0, "y1": 0.0, "x2": 1.0, "y2": 1.0}


def _transcript(body: Json) -> Json:
    return {"text": "Silence."}


def _images(body: Json) -> Json:
    return {"created": int(time.time()), "data": [{"b64_json": _PNG_BASE64}]}


def _moderation(body: Json) -> Json:
    result = {
        "flagged": False,
        "categories": dict.fromkeys(_CATEGORIES, False),
        "category_scores": dict.fromkeys(_CATEGORIES, 0.001),
        "category_applied_input_types": {name: ["text"] for name in _CATEGORIES},
    }
    return {"id": new_id("modr-"), "model": body["model"], "results": [result]}


def _video(body: Json) -> Json:
    return {
        "id": new_id("video_"),
        "object": "video",
        "model": body["model"],
        "status": "queued",
        "progress": 0,
        "created_at": int(time.time()),
        "prompt": body["prompt"],
        "size": "720x1280",
        "seconds": "4",
        "completed_at": None,
        "expires_at": None,
        "remixed_from_video_id": None,
        "error": None,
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
    source = {
        "audio": WAV_BASE64,
        "format": "wav",
        "label": "silence",
        "score": 0.9,
        "source_id": 0,
    }
    return {**_head(body, "aseg-"), "sources": [source]}


def _layers(body: Json) -> Json:
    def layer(index: int, label: str) -> Json:
        return {"index": index, "label": label, "b64_json": _PNG_BASE64, "bbox": _box()}

    composite = layer(-1, "composite")
    layers = [layer(0, "background"), layer(1, "subject")]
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
    names = _names(required(body["input"], "context", str), "answer")
    return _analysis(body, "answers", names[-1:])


def _entities(body: Json) -> Json:
    label = "entity" if body.get("aggregation_strategy") == "none" else "entity_group"
    names = _names(_input(body, str), "word")
    return _analysis(body, "entities", [{label: "MISC", **name} for name in names])


def _classes(body: Json) -> Json:
    _input(body, str)
    labels = items(body, "candidate_labels", str) or ["positive", "negative"]
    classes = [{"label": label, "score": 1 / len(labels)} for label in labels]
    return _analysis(body, "classifications", classes)


class _Route(NamedTuple):
    kind: str  # of model
    required: str  # the names of fields, separated by spaces
    reply: Callable[[Json], Json | bytes]
    status: int = 200


_ROUTES = {
    "/audio/speech": _Route("speech", "model input voice", lambda body: WAV),
    "/audio/transcriptions": _Route("transcription", "model file", _transcript),
    "/audio/translations": _Route("translation", "model file", _transcript),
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
    route = _ROUTES[request.route]
    body = request.body or _form(request)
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
        name = str(part.get_param("name", header="content-disposition")).removesuffix("[]")
        data = part.get_payload(decode=True)
        if isinstance(data, bytes):
            form[name] = data if part.get_filename() else data.decode(errors="replace")
    return form


def voices(request: Request) -> Reply:
    return Reply({"voices": list(VOICES)})
