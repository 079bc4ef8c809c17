"""The shape of each media route's reply.

These are strict about the one member that a route exists to return, and about little else.
"""

from __future__ import annotations

import re

from ...dialects.chat import completion as chat
from ...dialects.responses.members import USAGE
from ...findings.rule import Topic, openapi
from ...report.model import Json
from ...rules.shapes import COUNT, NAME, Limited, MapOf, Shape, may, need

TOPIC = Topic("Media: results", order=1)

RESULT_MISSING = TOPIC.rule(
    "media_result_missing",
    "fail",
    "server",
    "The reply lacks what the route exists to return.",
    why="Callers read the member at the path shown, and find nothing that they can use.",
    fix="Send the expected value at that path.",
    bad='{"data": []} for an image',
    good='{"data": [{"b64_json": "iVBOR..."}]}',
    source=openapi("the reply's schema"),
)


def _result(kind: object) -> Shape:
    """A member that the route exists to return."""
    return need(kind, RESULT_MISSING)


_BASE64 = Limited(
    (str,), "base64", lambda text: bool(re.fullmatch(r"[A-Za-z0-9+/\r\n]+={0,2}\s*", text))
)
_SCORE = Limited((int, float), "a number from 0 to 1", lambda score: 0 <= score <= 1 + 1e-6)
_SPAN = {"score": need(_SCORE), "start": need(COUNT), "end": need(COUNT)}
# Silence may have no words, so the text may be empty.
_TRANSCRIPT = {"text": _result(str), "language": may(str), "usage": may(dict)}
_IMAGE = {"b64_json": may(_BASE64, RESULT_MISSING), "url": may(str), "revised_prompt": may(str)}
_IMAGES = {"created": need(chat.SECONDS), "data": _result([_result(_IMAGE)]), "usage": may(dict)}
_JOB = {"id": _result(NAME), "status": _result(NAME)}
_VIDEO = {
    **dict.fromkeys(("object", "model", "prompt", "size", "remixed_from_video_id"), may(str)),
    **dict.fromkeys(("progress", "created_at", "completed_at", "expires_at"), may(float)),
    "seconds": may(Limited((str, int, float), "a length in seconds", lambda _: True)),
}
_MODERATED = {
    "flagged": _result(bool),
    "categories": need(MapOf(may(bool))),
    "category_scores": need(MapOf(may(float))),
    "category_applied_input_types": may(MapOf(may([str]))),
}
_UPLOAD = {
    "id": _result(NAME),
    "object": _result({"upload"}),
    "status": need({"pending", "completed", "cancelled", "expired"}),
    **dict.fromkeys(("bytes", "created_at", "expires_at"), need(COUNT)),
    **dict.fromkeys(("filename", "purpose"), need(str)),
}
_TABLES: dict[str, Json] = {
    "/audio/transcriptions": _TRANSCRIPT,
    "/audio/translations": _TRANSCRIPT,
    "/audio/voices": {"voices": _result(list)},
    "/images/generations": _IMAGES,
    "/images/edits": _IMAGES,
    "/moderations": {
        "id": need(NAME),
        "model": need(NAME),
        "results": _result([_result(_MODERATED)]),
    },
    "/responses/compact": {
        "id": need(NAME),
        "object": need({"response.compaction"}),
        "created_at": need(chat.SECONDS),
        "output": _result(
            [_result({"type": need(str), "id": may(str), "encrypted_content": may(str)})]
        ),
        "usage": may(USAGE),
    },
    "/realtime": {"type": _result({"session.created"}), "event_id": may(str), "session": may(dict)},
    "/uploads": _UPLOAD,
    "/videos": {**_JOB, **_VIDEO},
    "/3d/generations": {**_JOB, "status": need({"queued", "processing"}, missing=RESULT_MISSING)},
    "/segmentations": {"masks": _result([_result({"mask": _result(NAME)})])},
    "/audio/segmentations": {"sources": _result([_result({"audio": _result(_BASE64)})])},
    "/images/decompositions": {
        "data": _result({"layers": _result([_result({"b64_json": _result(_BASE64)})])})
    },
    "/qa": {"answers": _result([{"answer": _result(str), **_SPAN}])},
    "/ner": {"entities": _result([{"entity_group": _result(NAME), "word": _result(str), **_SPAN}])},
    "/classifications": {
        "classifications": _result([{"label": _result(NAME), "score": need(_SCORE)}])
    },
}
BY_ROUTE = {route: _result(table) for route, table in _TABLES.items()}
SPOKEN = _result(
    {"data": _result(_BASE64), "id": need(NAME), "expires_at": need(COUNT), "transcript": may(str)}
)
