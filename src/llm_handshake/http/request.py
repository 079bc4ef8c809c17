"""The target and headers of a request. `plan`, curl commands and the client all take them from here."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote, urlencode

from .. import __version__

if TYPE_CHECKING:
    from ..config import Config
    from .exchange import Request

_UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    # RFC 6455's sample nonce. It is no secret, and a fixed one lets the plan show exactly what is sent.
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def request_target(config: Config, request: Request) -> str:
    """What follows the base URL: the route and the configured query."""
    if not config.query:
        return request.route
    return (
        request.route
        + ("&" if "?" in request.route else "?")
        + urlencode(config.query, quote_via=quote)
    )


def request_headers(config: Config, request: Request, shown: bool = False) -> dict[str, str]:
    """Every header sent but Host and Content-Length. When `shown`, each secret is `$VARIABLE` and none is read."""
    headers = [
        ("User-Agent", f"llm-handshake/{__version__}"),
        ("Accept", "application/json"),  # as OpenAI's SDKs send it, for streams too
        ("Accept-Encoding", "identity"),
    ]
    if request.body is not None:
        headers.append(("Content-Type", "application/json"))
    if key := _key(config, request, shown):
        headers.append(_with_key(key_header(config, request), key))
    headers += config.headers.items()
    if shown:
        headers += [(name, f"${variable}") for name, variable in config.header_env.items()]
    else:
        headers += config.secret_headers().items()
    if request.websocket:
        headers += _UPGRADE.items()
    headers += request.headers
    return dict(
        {name.lower(): (name, value) for name, value in headers}.values()
    )  # the last of a name wins


def key_header(config: Config, request: Request) -> str:
    """The name of the header that carries the key. The API chooses, unless the user did."""
    if config.auth_header == "Authorization":
        return request.key_header
    return config.auth_header


def _with_key(name: str, key: str) -> tuple[str, str]:
    """A bearer token in Authorization, and the bare key in any other header."""
    if name.lower() == "authorization":
        return name, f"Bearer {key}"
    return name, key


def _key(config: Config, request: Request, shown: bool) -> str | None:
    if config.api_key is None:
        return None
    if request.key is not None:
        return request.key
    return f"${config.api_key_env}" if shown else config.api_key
