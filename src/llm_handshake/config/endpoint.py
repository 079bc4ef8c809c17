"""Base and proxy URLs: what is accepted, and what may be shown of them.

No message here repeats a URL: a malformed one may hold a password.
"""

from __future__ import annotations

import hashlib
import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import SplitResult, urlsplit

from ..common.errors import InputError

_DEFAULT_PORTS = {"http": 80, "https": 443}
_COMMON_PATH = re.compile(r"(/(api|openai|v\d\w{0,6}))*/?")


def check_base_url(url: str, allow_http: bool, flag: str) -> str:
    """The URL in its normal form: lower-case host, no default port, no trailing slash."""
    parts = _split(url, flag)
    if parts.query or parts.fragment:
        raise InputError(f"{flag} cannot have a query or fragment; use --query NAME=VALUE")
    if parts.scheme == "http" and not allow_http and not _is_loopback(parts):
        raise InputError(
            f"{flag} is plain HTTP to another machine; use https, or --allow-http to send in the clear"
        )
    return origin(url.strip()) + parts.path.rstrip("/")


def check_proxy_url(url: str, base_url: str, allow_http: bool) -> None:
    parts = _split(url, "--proxy")
    if parts.scheme != "http" or parts.path.strip("/") or parts.query:
        raise InputError(
            "--proxy must be http://HOST:PORT; HTTPS endpoints are reached through it with CONNECT"
        )
    if base_url.startswith("http:") and not allow_http and not _is_loopback(parts):
        raise InputError(
            "--proxy would carry plain HTTP to another machine; add --allow-http to send in the clear"
        )


def origin(url: str) -> str:
    """Scheme, host and port: all that a report says of a URL, since paths often name an account."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def private_parts(url: str, models: Iterable[str]) -> list[str]:
    """What a server must not repeat of a base URL: its path unless that is like /v1, and the ids within it."""
    path, named = urlsplit(url).path, " ".join(models)
    if _COMMON_PATH.fullmatch(path):
        return []
    ids = [
        part
        for part in path.split("/")
        if len(part) >= 8 and re.search(r"\d", part) and part not in named
    ]
    return [path, re.sub(r"/v\d\w{0,6}$", "", path), *ids]


def fingerprint(base_url: str, model: str | None) -> str:
    return hashlib.sha256(f"{base_url}\n{model or ''}".encode()).hexdigest()


def _split(url: str, flag: str) -> SplitResult:
    url = url.strip()
    if not re.fullmatch(r"[!-~]+", url) or "\\" in url:
        raise InputError(f"{flag} is empty, or has a space, backslash or non-ASCII character")
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"{flag} must start with http:// or https://")
    authority, _, path = url.partition("://")[2].partition("/")
    # The second form is a password with a slash in it: what follows the colon is no port.
    if "@" in authority or "@" in path and re.search(r"[^\d\]]", authority.partition(":")[2]):
        raise InputError(f"{flag} cannot hold credentials; put the key in an environment variable")
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and parts.hostname.encode("idna"):
            return parts
    except ValueError:
        pass
    raise InputError(f"{flag} has no valid host and port")


def _is_loopback(parts: SplitResult) -> bool:
    try:
        return (
            parts.hostname == "localhost" or ipaddress.ip_address(parts.hostname or "").is_loopback
        )
    except ValueError:
        return False
