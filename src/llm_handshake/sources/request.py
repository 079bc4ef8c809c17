"""Reads the file that --request names.

It holds a request's body as it was sent, even a malformed one. Or it holds a description: an object
with the method, the path or url, the headers and the body, such as an entry of a plan.
"""

from __future__ import annotations

import base64
import re
from typing import Any

from ..common.errors import InputError
from ..http.head import add_header
from ..report.model import Json
from ..wire.jsontext import as_object, as_objects, as_text, dumps, loads_or_none
from .capture import METHODS, SavedRequest

_MAX_HEADERS = 1000
# A comment, or a first member that only a description has.
_START_OF_DESCRIPTION = re.compile(rb'\s*(#|/[/*]|\{\s*"(method|path|url|name|side|format)")')
_START_OF_COMMAND_OR_MESSAGE = re.compile(rb"\s*(curl |HTTP/|[A-Z]+ \S+ HTTP/)")


def read_request(data: bytes) -> SavedRequest:
    if not data.strip():
        raise InputError("is empty")
    value = loads_or_none(data)
    if value is None and _START_OF_DESCRIPTION.match(data):
        raise InputError("is not valid JSON, nor a body that is malformed on purpose")
    if value is None and _START_OF_COMMAND_OR_MESSAGE.match(data):
        raise InputError("is a command or an HTTP message; give the request's JSON body")
    entry = as_object(value)
    if as_text(entry.get("format")).startswith("llm-handshake-plan/"):
        entry = _only_request(entry)
    url = as_text(entry.get("path") or entry.get("url")).strip()
    is_description = url or "method" in entry or isinstance(entry.get("body"), dict)
    if not is_description:
        return SavedRequest("POST", body=data)
    body = _body(entry)
    headers = headers_from(entry["headers"]) if "headers" in entry else None
    return SavedRequest(_method(entry, body), url, headers, body)


def headers_from(given: Any) -> dict[str, str]:
    """From an object, or from HAR's list of names and values."""
    pairs: list[tuple[Any, Any]] = list(as_object(given).items())
    pairs += [(header.get("name"), header.get("value")) for header in as_objects(given)]
    headers: dict[str, str] = {}
    for name, value in pairs[:_MAX_HEADERS]:
        if isinstance(name, str) and isinstance(value, str):
            add_header(headers, name.strip(), value.strip())
    return headers


def _only_request(plan: Json) -> Json:
    requests = as_objects(plan.get("requests"))
    if len(requests) != 1:
        advice = "give one entry of its requests list"
        raise InputError(f"is a plan of {len(requests)} requests; {advice}")
    return requests[0]


def _method(entry: Json, body: bytes | None) -> str:
    method = as_text(entry.get("method")).strip().upper()
    if not method:
        return "POST" if body else "GET"
    if method not in METHODS:
        raise InputError(f"has a method other than {', '.join(METHODS)}")
    return method


def _body(entry: Json) -> bytes | None:
    if "body_base64" in entry:
        try:
            return base64.b64decode(as_text(entry["body_base64"]), validate=True)
        except ValueError:
            raise InputError("has a body_base64 that is not base64") from None
    for name in ("body", "raw_body", "body_text"):
        body = entry.get(name)
        if isinstance(body, str):
            return body.encode(errors="surrogatepass")
        if body is not None:
            return dumps(body)
    return None
