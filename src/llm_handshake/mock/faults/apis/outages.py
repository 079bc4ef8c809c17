"""A route fails, or refuses a request for a reason that it does not name."""

from __future__ import annotations

from ..rows import Rows, always, has_body

_APIS = (
    ("embeddings", "/embeddings", "embeddings-single"),
    ("responses", "/responses", "responses-text"),
    ("completions", "/completions", "completions-text"),
)

for _api, _route, _probe in _APIS:
    _rows = Rows(__name__, _route)
    _rows.refuses(f"{_api}-crash", "server_error", _probe, has_body, "Internal error", 500)
    _rows.refuses(f"{_api}-refused", "request_rejected", _probe, has_body, "Bad request")

Rows(__name__, "/models").refuses(
    "models-crash", "server_error", "models", always, "Internal error", 500
)
Rows(__name__).refuses(
    "empty-messages-crash",
    "client_mistake_as_5xx",
    "invalid-request",
    lambda body: body.get("messages") == [],
    "List index out of range",
    500,
)
