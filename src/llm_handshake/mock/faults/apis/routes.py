"""Routes that are absent, switched off or masked, and faults of the media routes."""

from __future__ import annotations

from ...messages import ABSENT, Json, Reply, Request, refusal
from .. import ANY, CHAT, fault
from ..rows import Rows, always


def _answers(name: str, codes: str, probes: str, route: str, status: int, message: str) -> None:
    Rows(__name__, route).refuses(name, codes, probes, always, message, status)


def _sets(
    name: str, codes: str, probes: str, route: str, path: str, value: object, summary: str
) -> None:
    Rows(__name__, route).plain(name, codes, probes, path, value, summary)


_answers(
    "speech-route-absent",
    "optional_route_absent media_absent",
    "route-audio-speech speech",
    "/audio/speech",
    404,
    "Not found",
)
_answers(
    "batches-route-absent", "extension_route_absent", "route-batches", "/batches", 404, "Not found"
)
_answers(
    "files-need-another-key",
    "route_unknown",
    "route-files",
    "/files",
    403,
    "This key may not list files",
)
_answers("ht-route-absent", "ht_route_absent", "route-qa qa", "/qa", 404, "Not found")
_answers(
    "images-switched-off",
    "route_switched_off media_absent",
    "route-images-generations image",
    "/images/generations",
    501,
    "Image generation is switched off",
)
_answers(
    "upload-cancel-absent", "upload_not_cancelled", "upload", "/uploads/upload_*", 404, "Not found"
)

_sets(
    "transcript-missing",
    "media_result_missing",
    "transcription",
    "/audio/transcriptions",
    "text",
    ABSENT,
    "A transcription has no text.",
)
_sets(
    "images-empty",
    "media_result_missing",
    "image",
    "/images/generations",
    "data",
    [],
    "No image comes back.",
)
_sets(
    "image-without-data",
    "media_result_missing",
    "image-edit",
    "/images/edits",
    "data.b64_json",
    None,
    "An image has neither data nor a URL.",
)
_sets(
    "job-id-missing", "media_result_missing", "video", "/videos", "id", ABSENT, "A job has no id."
)
_sets(
    "qa-offsets-in-bytes",
    "span_wrong",
    "qa",
    "/qa",
    "answers.start",
    lambda start: start + 4,
    "An answer's start is counted in bytes.",
)
_sets(
    "entities-reversed",
    "media_order_wrong",
    "ner",
    "/ner",
    "entities",
    lambda found: found[::-1],
    "Entities come last first.",
)
_sets(
    "omni-without-audio",
    "media_result_missing",
    "omni",
    CHAT,
    "choices.message.audio",
    ABSENT,
    "Audio is asked for, and only text comes.",
)


@fault("request", "core_route_absent", "route-chat-completions", CHAT)
def chat_route_needs_an_object(body: Json, request: Request) -> None:
    """A router that goes by the body's model answers 404 when the body is an array."""
    if request.raw == b"[]":
        raise refusal("Not found.", 404)


@fault("request", "route_unproven", "route-embeddings", "/embeddings")
def array_body_crashes(body: Json, request: Request) -> None:
    """A body that is not an object gets a 500."""
    if request.json is None:
        raise refusal("'list' object has no attribute 'get'", 500)


@fault("reply", "unknown_route_answered route_unknown", "route-impossible route-files", ANY)
def unknown_routes_answered(reply: Reply, request: Request) -> None:
    """A path that is not served gets 200 and an error string."""
    if reply.status == 404 and reply.body["error"]["code"] == "unknown_url":
        reply.status = 200
        reply.body = {"error": "Unexpected endpoint or method."}


@fault("reply", "speech_not_audio", "speech", "/audio/speech")
def speech_format_ignored(reply: Reply, request: Request) -> None:
    """WAV is asked for, and MP3 comes."""
    if isinstance(reply.body, bytes):
        reply.body = b"ID3" + bytes(64)
        reply.headers["Content-Type"] = "audio/mpeg"
