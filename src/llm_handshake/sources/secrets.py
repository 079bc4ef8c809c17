"""The credentials in a capture, which must not reach its report."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from ..common.redact import REDACTED
from ..rules.errors import WRONG_KEY
from .capture import Capture

_MOST = 32  # from each source, so that the time to redact stays linear
_LONGEST = 4096
_SECRET_NAME = re.compile(
    r"auth|key|token(?!s)|secret|passw|session|sig(nature)?$|organi[sz]ation|project|account|^code$"
)
_NO_SECRET = re.compile(r"www-authenticate|proxy-authenticate|:authority|.*-spend|sec-websocket-.*")
_PLACEHOLDER = re.compile(r"(\w+ )?(\$\{?\w+}?|<.*>|[\[*x.]*(redacted)?[\]*x.]*)", re.IGNORECASE)
# A reply saved without its request can still repeat the key.
_KEYLIKE = re.compile(rb"(?:sk-|gsk_|hf_|xai-|AIza|nvapi-|Bearer )[\w.~+/-]{16,400}")
# Of a request's headers, only these are shown with their values.
_SHOWN = ("content-type", "accept", "accept-encoding", "user-agent", "openai-beta")


def secrets_in(capture: Capture) -> list[str]:
    request = capture.request
    found = [
        *islice(_of_headers(request and request.headers or {}), _MOST),
        *islice(_of_headers(capture.headers or {}), _MOST),
        *islice(_of_url(request.url if request else ""), _MOST),
        *islice(_keylike(request and request.body or b""), _MOST),
        *islice(_keylike(capture.body), _MOST),
    ]
    return [
        secret[:_LONGEST]
        for secret in found
        if WRONG_KEY not in secret and not _PLACEHOLDER.fullmatch(secret[:200])
    ]


def shown_headers(headers: dict[str, str]) -> dict[str, str]:
    """A request's harmless headers, and the names of those that carried a key."""
    keys = dict.fromkeys(filter(is_key_header, headers), REDACTED)
    return {**{name: headers[name] for name in _SHOWN if name in headers}, **keys}


def is_key_header(name: str) -> bool:
    return name in ("authorization", "api-key", "x-api-key", "x-goog-api-key")


def _of_headers(headers: dict[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if "cookie" in name:
            values = (
                pair[1] for pair in re.finditer(r"=([^;,]{16,})", value)
            )  # shorter ones are settings
            yield from (value for value in values if " " not in value)
        elif _SECRET_NAME.search(name) and not _NO_SECRET.fullmatch(name):
            yield value


def _of_url(url: str) -> Iterator[str]:
    if login := re.match(r"\w+://([^/?#]*)@", url):
        yield from login[1].split(":")
    for pair in url.partition("?")[2].split("&"):
        name, _, value = pair.partition("=")
        if _SECRET_NAME.search(name.lower()):
            yield unquote(value)


def _keylike(data: bytes) -> Iterator[str]:
    for found in _KEYLIKE.finditer(data):
        within_word = data[max(found.start() - 1, 0) : found.start()].isalnum()
        if not within_word and re.search(rb"\d", found[0]):
            yield found[0].decode()
