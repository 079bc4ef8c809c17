"""HTTP Archives, as browsers and proxies export them.

http://www.softwareishard.com/blog/har-12-spec/
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator

from ..common.errors import InputError
from ..http.exchange import Failure
from ..report.model import Json
from ..wire.jsontext import as_object, as_objects, as_text
from .capture import METHODS, Capture, SavedRequest
from .request import headers_from

# An object with a "log" member. A few members with string values may come before it.
_START = re.compile(rb'\s*\{\s*(?:"[^"\\]*"\s*:\s*"[^"\\]*"\s*,\s*){0,8}"log"\s*:\s*\{')
_NO_STATUS = "it has no status from the server: the request failed, or came from a cache"


def is_har(data: bytes) -> bool:
    return bool(_START.match(data))


def read_har(data: bytes) -> Iterator[Capture]:
    try:
        entries = as_object(json.loads(data).get("log")).get("entries")
    except json.JSONDecodeError as error:
        raise InputError(
            f"is a damaged HAR file ({error.msg}: line {error.lineno}, column {error.colno})"
        ) from None
    except (ValueError, RecursionError):
        raise InputError("is a HAR file that is not in UTF-8, or is nested too deeply") from None
    if not isinstance(entries, list):
        raise InputError("is a HAR file without log.entries")
    for number, entry in enumerate(map(as_object, entries), 1):
        request = _request(as_object(entry.get("request")))
        if request.method in METHODS:
            reply = _reply(as_object(entry.get("response")))
            yield reply._replace(request=request, entry=number)


def _request(request: Json) -> SavedRequest:
    text = as_text(as_object(request.get("postData")).get("text"))
    headers = _with_cookies(request, "cookie")
    return SavedRequest(
        as_text(request.get("method")).upper(),
        as_text(request.get("url")),
        headers,
        text.encode(errors="surrogatepass") or None,
    )


def _reply(response: Json) -> Capture:
    status = _status(response)
    if not status or status == 304:
        return Capture(b"", missing=_NO_STATUS)
    content = as_object(response.get("content"))
    headers = _reply_headers(response, content)
    try:
        body = _body(content)
    except ValueError:
        return Capture(b"", status, missing="its body is not the base64 that it claims to be")
    if not body and headers.get("content-length") != "0":
        return Capture(b"", status, headers, missing="it was exported without its body")
    capture = Capture(body, status, headers or None, exact=True, verbatim=True)
    return _with_ending(capture, response)


def _status(response: Json) -> int | None:
    """It may be written as 200, 200.0 or "200"."""
    digits = re.fullmatch(r"([1-5][0-9][0-9])(\.0)?", str(response.get("status")))
    return int(digits[1]) if digits else None


def _reply_headers(response: Json, content: Json) -> dict[str, str]:
    headers = _with_cookies(response, "set-cookie")
    media_type = as_text(content.get("mimeType"))
    if media_type:
        headers.setdefault("content-type", media_type)
    # A HAR file holds the body with its encodings undone, so these no longer describe it.
    for name in ("content-encoding", "transfer-encoding"):
        headers.pop(name, None)
    return headers


def _with_ending(capture: Capture, response: Json) -> Capture:
    """HAR does not say whether the server or the user ended a reply. Chrome says it in _error."""
    error = as_text(response.get("_error"))
    if re.search("INCOMPLETE_CHUNKED|LENGTH_MISMATCH|CONNECTION_(RESET|CLOSED)", error):
        return capture._replace(failure=Failure("cut", "the browser's network error"))
    if error:
        return capture._replace(exact=False)
    return capture._replace(whole="_error" in response)


def _body(content: Json) -> bytes:
    text = as_text(content.get("text"))
    if content.get("encoding") == "base64":
        return base64.b64decode("".join(text.split()), validate=True)
    return text.encode(errors="surrogatepass")


def _with_cookies(message: Json, name: str) -> dict[str, str]:
    """The headers. Cookies are secrets, so the `cookies` list stands in for a missing header."""
    headers = headers_from(message.get("headers"))
    values = [as_text(cookie.get("value")) for cookie in as_objects(message.get("cookies"))]
    if not values:
        return headers
    cookie_header = "; ".join(f"={value}" for value in values)
    return {name: cookie_header, **headers}
