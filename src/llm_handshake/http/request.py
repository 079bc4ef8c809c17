"""The target and headers of a request.

The client, `plan` and the curl commands all take them from here, so they cannot differ.
"""

from __future__ import annotations

from collections.abc import Mapping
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
    # RFC 6455's sample nonce. A fixed one lets the plan show exactly what is sent.
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def request_target(config: Config, request: Request, shown: bool = False) -> str:
    """What follows the base URL: the route and the query. When `shown`, a secret is `$VARIABLE`."""
    if not shown:
        return with_query(request.route, config.query)
    target = with_query(request.route, config.inline_secrets.shown_members(config.query))
    for variable in config.inline_secrets.variables.values():
        target = target.replace(f"=%24{variable}", f"=${variable}")
    return target


def with_query(route: str, query: Mapping[str, str]) -> str:
    if not query:
        return route
    separator = "&" if "?" in route else "?"
    return route + separator + urlencode(query, quote_via=quote)


def request_headers(config: Config, request: Request, shown: bool = False) -> dict[str, str]:
    """Every header that is sent, except Host and Content-Length.

    When `shown`, each secret appears as `$VARIABLE`, and no variable is read.
    """
    headers = [
        ("User-Agent", f"llm-handshake/{__version__}"),
        ("Accept", "application/json"),  # as OpenAI's SDKs send it, for streams too
        ("Accept-Encoding", "identity"),
    ]
    if request.body is not None:
        headers.append(("Content-Type", "application/json"))
    headers += request.api_headers
    key = _key(config, request, shown)
    if key:
        headers += [_with_key(name, key) for name in key_headers(config, request)]
    if shown:
        headers += config.inline_secrets.shown_members(config.headers).items()
        headers += [(name, f"${variable}") for name, variable in config.header_env.items()]
    else:
        headers += config.headers.items()
        headers += config.secret_headers().items()
    if request.websocket:
        headers += _UPGRADE.items()
    headers += request.headers
    last_of_each_name = {name.lower(): (name, value) for name, value in headers}
    return dict(last_of_each_name.values())


def key_headers(config: Config, request: Request) -> tuple[str, ...]:
    """The names of the headers that carry the key. The API chooses, unless the user did."""
    if config.auth_header is None:
        return request.key_headers
    return (config.auth_header,)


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
    if shown:
        return f"${config.api_key_env}"
    return config.api_key
