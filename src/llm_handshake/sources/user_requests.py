"""Reads the requests that `check --request` sends.

Of a saved request, only the route and the body are kept, and a few headers that are part of the
protocol. Its host, its query and its credentials stay behind.
"""

from __future__ import annotations

import json
import os
import re
from typing import Any

from ..catalogue.registry import all_apis
from ..common.errors import InputError
from ..common.files import read_file
from ..common.redact import REDACTED
from ..config.user_request import UserRequest
from ..report.model import Json
from ..wire.api import Api, Dialect
from ..wire.jsontext import JsonError, as_objects, dumps, loads, loads_or_none
from .apis import address_of
from .capture import MAX_FILE_BYTES, Capture, SavedRequest, content_of
from .har import is_har, read_har
from .request import read_request
from .secrets import secrets_in

# Gateways take a key or another address in the body, and an MCP tool carries its server's token.
_CREDENTIAL = re.compile(
    r"(.+_)?(api_?key|secret(_access_key)?|access_key_id|password|credentials?|authorization)"
    r"|(.+_)?(access|session|auth|authorization|ad)_token|(extra_)?headers|api_base|base_url",
    re.IGNORECASE,
)
_ONLY_IN_DIALECTS = {"stream", "tools", "temperature"}
_SHORTEST_SECRET = 12  # a shorter value, such as the key "ollama", can be an ordinary word


def read_requests(source: bytes | str | os.PathLike[str] | Json) -> tuple[UserRequest, ...]:
    """For `Config(requests=...)`. The source is a dict, a Path, or the content of a file.

    It holds a body, an object with `method`, `path` and `body`, or a HAR file.
    """
    file = ""
    if isinstance(source, os.PathLike):
        file = os.fspath(source)
        source = read_file(file, MAX_FILE_BYTES)
    try:
        return tuple(one._replace(file=file) for one in _read(_content(source)))
    except InputError as error:
        name = f"--request {file}" if file else "the request"
        raise InputError(f"{name} {error}") from None


def _content(source: bytes | str | Json) -> bytes:
    if isinstance(source, (bytes, str)):
        return content_of(source)
    try:
        return dumps(source)
    except (TypeError, ValueError, RecursionError):
        raise InputError("holds a value that JSON cannot carry") from None


def _read(data: bytes) -> list[UserRequest]:
    if is_har(data):
        return _har_requests(data)
    if data.lstrip().startswith((b"{", b"[")):
        _parsed(data)  # broken JSON is refused here, with its line and column
    saved = read_request(data)
    return [_user_request(saved, _api_of(saved))]


def _har_requests(data: bytes) -> list[UserRequest]:
    found = []
    for capture in read_har(data):
        saved = capture.request or SavedRequest()
        api = address_of(saved).api
        names_model = b'"model"' in (saved.body or b"")
        if api and api.model_kind and saved.method == "POST" and names_model:
            found.append(_har_request(saved, api, capture.entry))
    if not found:
        raise InputError(f"is a HAR file with no body of a call to {_routes()}")
    return found


def _har_request(saved: SavedRequest, api: Api, entry: int | None) -> UserRequest:
    try:
        return _user_request(saved, api)
    except InputError as error:
        raise InputError(f"entry {entry} {error}") from None


def _routes() -> str:
    *others, last = (api.route for api in all_apis() if api.model_kind)
    return f"{', '.join(others)} or {last}"


def _parsed(data: bytes) -> Json:
    try:
        value = loads(data)
    except JsonError as error:
        raise InputError(f"is not valid JSON: it has {error}{_place_of_error(data)}") from None
    if not isinstance(value, dict):
        raise InputError("is not a JSON object; give one request, or a HAR file")
    return value


def _place_of_error(data: bytes) -> str:
    try:
        json.loads(data)
    except json.JSONDecodeError as error:
        return f", at line {error.lineno}, column {error.colno}"
    except (ValueError, RecursionError):
        pass
    return ""


def _api_of(saved: SavedRequest) -> Api:
    if saved.body is None:
        raise InputError("has no body")
    if saved.method != "POST":
        raise InputError(f"has the method {saved.method}; only a POST can be sent")
    if not saved.url:
        return _api_by_members(_parsed(saved.body))
    api = address_of(saved).api
    if api is None or not api.model_kind:
        raise InputError(f"has a path that does not end in {_routes()}")
    return api


def _api_by_members(body: Json) -> Api:
    sendable = [api for api in all_apis() if api.model_kind]
    likely = [api for api in sendable if _holds_conversation(body, api)]
    likely = likely or [api for api in sendable if body.keys() & api.marks.request]
    if likely:
        return max(likely, key=lambda api: len(body.keys() & api.marks.request))
    example = '{"method": "POST", "path": "/v1/embeddings", "body": {...}}'
    raise InputError(f"does not show which API it is for; give its path too, as in {example}")


def _holds_conversation(body: Json, api: Api) -> bool:
    """A model and a string alone are not enough: an embeddings request is the same."""
    if not isinstance(api, Dialect) or api.messages_member not in body:
        return False
    return bool(as_objects(body[api.messages_member]) or body.keys() & _ONLY_IN_DIALECTS)


def _user_request(saved: SavedRequest, api: Api) -> UserRequest:
    body = _parsed(_without_secrets(saved))
    if loads_or_none(dumps(body)) is None:
        raise InputError("has a number that is too large to send")
    _convert_limits_to_int(body, api)
    dropped = _drop_credentials(body)
    given = saved.headers or {}
    headers = tuple((name, given[name]) for name in api.protocol_headers if name in given)
    for name, value in headers:
        if not re.fullmatch(r"[ -~]*", value):
            raise InputError(f"has a line break or a non-ASCII character in its {name} header")
    return UserRequest(api.route, body, headers, dropped=tuple(dropped))


def _convert_limits_to_int(body: Json, api: Api) -> None:
    for name in api.limit_members:
        limit = body.get(name)
        if limit is None:
            continue
        is_whole = type(limit) is int or (type(limit) is float and limit.is_integer())
        if not is_whole:
            raise InputError(f"has a {name} that is not a whole number, so its cost is unknown")
        body[name] = int(limit)


def _without_secrets(saved: SavedRequest) -> bytes:
    """The body may repeat a key of the headers or the URL."""
    data = saved.body or b""
    keys = {name: value for name, value in (saved.headers or {}).items() if "session" not in name}
    head_only = Capture(b"", request=saved._replace(headers=keys, body=None))
    for secret in secrets_in(head_only):
        bare = secret.rpartition(" ")[2]  # without "Bearer"
        if len(bare) >= _SHORTEST_SECRET:
            as_in_json = dumps(bare)[1:-1]
            data = data.replace(as_in_json, REDACTED.encode())
    return data


def credentials_in(body: Json) -> list[str]:
    """The values that would be dropped as credentials."""
    texts = []
    for _, holder, name in _credential_members(body):
        value = holder[name]
        values = value.values() if isinstance(value, dict) else [value]
        texts += [text for text in values if isinstance(text, str)]
    return texts


def _drop_credentials(body: Json) -> list[str]:
    dropped = []
    for prefix, holder, name in _credential_members(body):
        del holder[name]
        dropped.append(prefix + name)
    return list(dict.fromkeys(dropped))


def _credential_members(body: Json) -> list[tuple[str, Json, str]]:
    """In the body itself, and in the objects directly in it, such as each tool.

    Each is given as its holder's path, its holder and its name.
    """
    holders: list[tuple[str, Any]] = [("", body)]
    for name, value in body.items():
        if isinstance(value, dict):
            holders.append((f"{name}.", value))
        holders += [(f"{name}[].", element) for element in as_objects(value)]
    members = []
    for prefix, holder in holders:
        members += [(prefix, holder, name) for name in holder if _CREDENTIAL.fullmatch(name)]
    return members
