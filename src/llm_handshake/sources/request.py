"""The file that --request names."""

from __future__ import annotations

import base64
import re
from typing import Any

from ..common.errors import InputError
from ..report.model import Json
from ..wire.jsontext import as_object, as_objects, as_text, dumps, loads_or_none
from .capture import METHODS, SavedRequest, add_header


def read_request(data: bytes) -> SavedRequest:
    """A body as it was sent, well-formed or not; or an object with the method, path or url, headers and body."""
    if not data.strip():
        raise InputError("is empty")
    value = loads_or_none(data)
    if value is None and re.match(rb'\s*(#|/[/*]|\{\s*"(method|path|url|name|side|format)")', data):
        raise InputError("is not valid JSON, nor a body that is malformed on purpose")
    if value is None and re.match(rb"\s*(curl |HTTP/|[A-Z]+ \S+ HTTP/)", data):
        raise InputError("is a command or an HTTP message; give the request's JSON body")
    entry = as_object(value)
    if as_text(entry.get("format")).startswith("llm-handshake-plan/"):
        planned = as_objects(entry.get("requests"))
        if len(planned) != 1:
            raise InputError(
                f"is a plan of {len(planned)} requests; give one entry of its requests list"
            )
        entry = planned[0]
    url = as_text(entry.get("path") or entry.get("url")).strip()
    if not (url or "method" in entry or isinstance(entry.get("body"), dict)):
        return SavedRequest("POST", body=data)
    body = _body(entry)
    headers = headers_from(entry["headers"]) if "headers" in entry else None
    method = as_text(entry.get("method")).strip().upper() or ("POST" if body else "GET")
    if method not in METHODS:
        raise InputError(f"has a method other than {', '.join(METHODS)}")
    return SavedRequest(method, url, headers, body)


def headers_from(given: Any) -> dict[str, str]:
    """From an object, or from HAR's list of names and values."""
    listed = [(header.get("name"), header.get("value")) for header in as_objects(given)]
    headers: dict[str, str] = {}
    for name, value in [*as_object(given).items(), *listed][:1000]:
        if isinstance(name, str) and isinstance(value, str):
            add_header(headers, name, value)
    return headers


def _body(entry: Json) -> bytes | None:
    if "body_base64" in entry:
        try:
            return base64.b64decode(as_text(entry["body_base64"]), validate=True)
        except ValueError:
            raise InputError("has a body_base64 that is not base64") from None
    body = next(
        (entry[name] for name in ("body", "raw_body", "body_text") if entry.get(name) is not None),
        None,
    )
    return (
        None
        if body is None
        else body.encode(errors="surrogatepass")
        if isinstance(body, str)
        else dumps(body)
    )
