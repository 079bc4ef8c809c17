"""Which function answers which route. Endpoint modules are imported when first asked for."""

from __future__ import annotations

import re
from importlib import import_module

from .messages import Reply, Request, refusal

_MEDIA_ROUTES = (
    "/audio/(?:speech|transcriptions|translations|segmentations)"
    "|/images/(?:generations|edits|decompositions)"
    "|/moderations|/videos|/3d/generations|/segmentations|/qa|/ner|/classifications"
)
# Method, pattern and endpoint. The first match decides.
# An endpoint is called with the request and the pattern's groups.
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
    ("POST", "/messages", "anthropic.endpoints.create"),
    ("POST", "/messages/count_tokens", "anthropic.endpoints.count_tokens"),
    ("POST", _MEDIA_ROUTES, "media.create"),
    ("GET", "/audio/voices", "media.voices"),
    ("GET", "/files|/batches", "files.empty_list"),
    ("POST", "/uploads", "files.upload"),
    ("POST", "/uploads/([^/]+)/cancel", "files.cancel_upload"),
    ("GET", "/realtime", "realtime.connect"),
)


def dispatch(request: Request) -> Reply:
    allowed = []
    for method, pattern, endpoint in ROUTES:
        match = re.fullmatch(pattern, request.route)
        if match and method == request.method:
            return _call(endpoint, request, match.groups())
        if match:
            allowed.append(method)
    where = f"{request.method} {request.path.partition('?')[0]}"
    if not allowed:
        raise refusal(f"Unknown request URL: {where}.", 404, code="unknown_url")
    error = refusal(f"Method not allowed: {where}.", 405, code="method_not_allowed")
    error.reply.headers["Allow"] = ", ".join(allowed)
    raise error


def _call(endpoint: str, request: Request, groups: tuple[str, ...]) -> Reply:
    if _has_unreadable_body(request):
        raise refusal("The body of the request must be a valid JSON object.", code="invalid_json")
    module, function = endpoint.rsplit(".", 1)
    answer = getattr(import_module(f".{module}", __package__), function)
    reply: Reply = answer(request, *groups)
    return reply


def _has_unreadable_body(request: Request) -> bool:
    if request.method != "POST" or not request.raw or request.body:
        return False
    is_form = request.headers.get("content-type", "").startswith("multipart/form-data")
    return not is_form and request.json is None
