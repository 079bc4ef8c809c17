"""Which function answers which route. Endpoint modules are imported when first asked for."""

from __future__ import annotations

import re
from importlib import import_module

from .messages import Reply, Request, refusal

_MEDIA_ROUTES = (
    "/audio/speech|/audio/transcriptions|/audio/translations|/audio/segmentations|/images/generations|/images/edits"
    "|/images/decompositions|/moderations|/videos|/3d/generations|/segmentations|/qa|/ner|/classifications"
)
# Method, pattern, and the endpoint, which takes the request and the pattern's groups. The first match decides.
ROUTES = (
    ("POST", "/chat/completions", "chat.create"),
    ("GET", "/models", "models.listing"),
    ("GET", "/models/(.+)", "models.retrieve"),
    ("POST", "/completions", "completions.create"),
    ("POST", "/embeddings", "retrieval.embed"),
    ("POST", "/rerank", "retrieval.rerank"),
    ("POST", "/reranking", "retrieval.rerank"),
    ("POST", "/responses", "responses.create"),
    ("POST", "/responses/compact", "responses.compact"),
    ("GET", "/responses/(?!compact$)([^/]+)", "responses.retrieve"),
    ("DELETE", "/responses/(?!compact$)([^/]+)", "responses.delete"),
    ("POST", _MEDIA_ROUTES, "media.create"),
    ("GET", "/audio/voices", "media.voices"),
    ("GET", "/files|/batches", "media.empty_list"),
    ("POST", "/uploads", "media.upload"),
    ("POST", "/uploads/([^/]+)/cancel", "media.cancel_upload"),
    ("GET", "/realtime", "media.realtime"),
)


def dispatch(request: Request) -> Reply:
    allowed = []
    for method, pattern, endpoint in ROUTES:
        if match := re.fullmatch(pattern, request.route):
            if method == request.method:
                return _call(endpoint, request, match.groups())
            allowed.append(method)
    where = f"{request.method} {request.path.partition('?')[0]}"
    if not allowed:
        raise refusal(f"Unknown request URL: {where}.", 404, code="unknown_url")
    error = refusal(f"Method not allowed: {where}.", 405, code="method_not_allowed")
    error.reply.headers["Allow"] = ", ".join(allowed)
    raise error


def _call(endpoint: str, request: Request, groups: tuple[str, ...]) -> Reply:
    multipart = request.headers.get("content-type", "").startswith("multipart/form-data")
    if (
        request.method == "POST"
        and request.raw
        and not (multipart or request.body)
        and request.json is None
    ):
        raise refusal("The body of the request must be a valid JSON object.", code="invalid_json")
    module, function = endpoint.split(".")
    reply: Reply = getattr(import_module(f".{module}", __package__), function)(request, *groups)
    return reply
