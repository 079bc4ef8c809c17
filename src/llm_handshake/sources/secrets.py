"""The credentials in a capture, which must not reach its report."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import parse_qsl, unquote

from ..common.redact import REDACTED, Redactor
from ..config.checks import holds_key
from ..rules.errors.mistakes import WRONG_KEY
from .capture import Capture, SavedRequest

_MAX_SECRETS = 32  # from each place, so that the time to redact stays linear
_MAX_SECRET_LENGTH = 4096
_SECRET_NAME = re.compile(
    r"auth|key|token(?!s)|secret|passw|session|sig(nature)?$|organi[sz]ation|project|account|^code$"
)
_NOT_A_SECRET = re.compile(
    r"www-authenticate|proxy-authenticate|:authority|.*-spend|sec-websocket-.*"
)
_PLACEHOLDER = re.compile(r"(\w+ )?(\$\{?\w+}?|<.*>|[\[*x.]*(redacted)?[\]*x.]*)", re.IGNORECASE)
# A reply saved without its request can still repeat the key.
_KEYLIKE = re.compile(rb"(?:sk-|gsk_|hf_|xai-|AIza|nvapi-|Bearer )[\w.~+/-]{16,400}")
_LABELLED_KEY = re.compile(
    rb"""(?:[Bb]earer |(?:api|API|Api)[_-]?(?:key|KEY|Key)["']?[:=] ?["']?)([\w.~+/-]{8,400})"""
)
# Of a request's headers, only these are shown with their values.
_SHOWN = ("content-type", "accept", "accept-encoding", "user-agent", "openai-beta")
# Of a query, only a version or a switch is shown with its value.
_SHOWN_IN_QUERY = re.compile(r"[^=]*(version=v?\d[\w.-]{0,23}|=(preview|latest|true|false|\d))")
_PARAMETER_NAME = re.compile(r"[A-Za-z][A-Za-z_.-]{0,31}\d?")
_MOST_PARAMETERS = 16


def secrets_in(capture: Capture) -> list[str]:
    request = capture.request or SavedRequest()
    places = (
        _in_headers(request.headers or {}),
        _in_headers(capture.headers or {}),
        _in_url(request.url),
        _in_body(request.body or b""),
        _in_body(capture.body),
    )
    found = [secret for place in places for secret in islice(place, _MAX_SECRETS)]
    return [secret[:_MAX_SECRET_LENGTH] for secret in found if not _is_placeholder(secret)]


def secrets_around(text: bytes) -> list[str]:
    """The secrets anywhere in a paste, such as in the command that was typed."""
    labelled = (found[1].decode() for found in _LABELLED_KEY.finditer(text))
    found = [*islice(_in_body(text), _MAX_SECRETS), *islice(labelled, _MAX_SECRETS)]
    return [secret for secret in found if not _is_placeholder(secret)]


def _is_placeholder(text: str) -> bool:
    return WRONG_KEY in text or _PLACEHOLDER.fullmatch(text[:200]) is not None


def shown_headers(headers: dict[str, str]) -> dict[str, str]:
    """A request's harmless headers, and the names of those that carried a key."""
    harmless = {name: headers[name] for name in _SHOWN if name in headers}
    keys = {name: REDACTED for name in headers if is_key_header(name)}
    return harmless | keys


def query_for_commands(url: str, redact: Redactor) -> dict[str, str]:
    """A request's query, as `Config.query`. A key is left out, because `check` refuses it there."""
    query = {}
    pairs = parse_qsl(url.partition("?")[2].partition("#")[0])
    for name, value in pairs[:_MOST_PARAMETERS]:
        if holds_key(name) or not _PARAMETER_NAME.fullmatch(name) or redact(name) != name:
            continue
        is_harmless = _SHOWN_IN_QUERY.fullmatch(f"{name}={value}") and redact(value) == value
        # A command names a variable in the place of a value that looks like a credential.
        query[name] = value if is_harmless else f"Bearer {name}"
    return query


def is_key_header(name: str) -> bool:
    return name in ("authorization", "api-key", "x-api-key", "x-goog-api-key")


def _in_headers(headers: dict[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if "cookie" in name:
            # A value that is short or has a space is a setting, and not a secret.
            for cookie in re.finditer(r"=([^;,]{16,})", value):
                if " " not in cookie[1]:
                    yield cookie[1]
        elif _SECRET_NAME.search(name) and not _NOT_A_SECRET.fullmatch(name):
            yield value


def _in_url(url: str) -> Iterator[str]:
    login = re.match(r"\w+://([^/?#]*)@", url)
    if login:
        yield from login[1].split(":")
    for pair in url.partition("?")[2].split("&"):
        name, _, value = pair.partition("=")
        if _SECRET_NAME.search(name.lower()):
            yield unquote(value)


def _in_body(data: bytes) -> Iterator[str]:
    for found in _KEYLIKE.finditer(data):
        within_word = data[max(found.start() - 1, 0) : found.start()].isalnum()
        if not within_word and re.search(rb"\d", found[0]):
            yield found[0].decode()
