"""Which API a capture belongs to: by its route, or else by the members of its request or its reply."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..http.exchange import Exchange
from ..report.model import Json
from ..wire.jsontext import as_object, loads_or_none


class Api(NamedTuple):
    name: str  # as rules know it
    route: str  # below the base URL
    area: str
    mark: bytes  # what its replies hold. Bytes are searched, since a reply that does not parse is of interest too.


def _says(member: str, value: str) -> bytes:
    return rf'"{member}"\s*:\s*"{value}"'.encode()


# The first that fits wins.
APIS = (
    Api(
        "responses",
        "/responses",
        "responses",
        _says("object", "response")
        + b"|"
        + _says("type", r"response\.[\w.]+")
        + rb'|"output"\s*:\s*\[\s*\{',
    ),
    Api(
        "chat",
        "/chat/completions",
        "chat",
        _says("object", r"chat\.completion[\w.]*")
        + rb'|(?s:\A(?=.*"choices"\s*:).*"(?:message|delta)"\s*:\s*\{)',
    ),
    Api(
        "completions",
        "/completions",
        "completions",
        _says("object", r"text_completion[\w.]*") + rb'|(?s:\A(?=.*"choices"\s*:).*"text"\s*:)',
    ),
    Api(
        "embeddings",
        "/embeddings",
        "embeddings",
        _says("object", "embedding") + rb'|"embedding"\s*:\s*["\[]',
    ),
    Api("rerank", "/rerank", "rerank", rb'"relevance_score"|(?s:\A(?=.*"index"\s*:).*"score"\s*:)'),
    Api(
        "models",
        "/models",
        "models",
        _says("object", "list") + rb'|\A\s*\{\s*"data"\s*:\s*\[\s*\{\s*"id"',
    ),
    Api("model", "/models/", "models", _says("object", "model")),
)
BY_NAME = {api.name: api for api in APIS}
OTHER = Api("other", "", "", b"")
MESSAGES_ROUTE = "/messages"  # Anthropic's

_VERSION = re.compile(r".*/v\d\w{0,6}(?=/)")
_REQUEST_MARKS = {
    "messages": "chat",
    "documents": "rerank",
    "prompt": "completions",
    "encoding_format": "embeddings",
    "max_output_tokens": "responses",
    "instructions": "responses",
}
_MESSAGES_TYPES = ("message", "message_start")  # of a whole reply, and of a stream's first event
_SAMPLE = 16 * 1024


def split_path(path: str, method: str) -> tuple[str, str, Api]:
    """The base URL's path, the route below it, and the route's API."""
    path = path.rstrip("/")
    for api in APIS:
        if path.endswith(api.route):
            return path.removesuffix(api.route), api.route, api
    if method == "GET" and (at := path.find("/models/")) >= 0:
        return path[:at], path[at:], BY_NAME["model"]
    version = _VERSION.match(path)
    at = version.end() if version else max(path.rfind("/"), 0)
    return path[:at], path[at:], OTHER


def api_of_reply(exchange: Exchange) -> Api | None:
    events = exchange.events or []
    sample = (
        b"\n".join((event.data or b"")[:_SAMPLE] for event in events[:8]) or exchange.body[:_SAMPLE]
    )
    found = next((api for api in APIS if re.search(api.mark, sample)), None)
    return found or (BY_NAME["chat"] if re.search(rb'"choices"\s*:', sample) else None)


def is_messages_reply(exchange: Exchange, route: str) -> bool:
    """Whether a reply is of Anthropic's Messages API. `route` is none of OpenAI's, or is empty."""
    if exchange.events is None:
        bodies = [exchange.body]
    else:
        bodies = [event.data or b"" for event in exchange.events[:8]]
    if any(_has_messages_form(as_object(loads_or_none(body))) for body in bodies):
        return True
    # An application may have a route of this name, and pass OpenAI's replies on under it.
    return route == MESSAGES_ROUTE and api_of_reply(exchange) is None


def _has_messages_form(body: Json) -> bool:
    is_token_count = "input_tokens" in body and not body.keys() & {"object", "choices"}
    return is_token_count or body.get("type") in _MESSAGES_TYPES


def api_of_request(body: Json) -> Api | None:
    return next((BY_NAME[name] for member, name in _REQUEST_MARKS.items() if member in body), None)
