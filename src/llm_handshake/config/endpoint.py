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

# For a Config about saved replies, whose endpoint is not known. It is neither called nor shown.
UNKNOWN_URL = "https://capture.invalid"

_DEFAULT_PORTS = {"http": 80, "https": 443}
_COMMON_PATH = re.compile(r"(/(api|openai|v\d\w{0,6}))*/?")


def check_base_url(url: str, allow_http: bool, flag: str) -> str:
    """The URL in its normal form: lower-case host, no default port, no trailing slash."""
    parts = _split(url, flag)
    if parts.query or parts.fragment:
        raise InputError(f"{flag} cannot have a query or fragment; use --query NAME=VALUE")
    if parts.scheme == "http" and not allow_http and not is_loopback(parts):
        raise InputError(
            f"{flag} is plain HTTP to another machine; "
            "use https, or --allow-http to send in the clear"
        )
    return origin(url.strip()) + parts.path.rstrip("/")


def check_proxy_url(url: str, base_url: str, allow_http: bool) -> None:
    parts = _split(url, "--proxy")
    if parts.scheme != "http" or parts.path.strip("/") or parts.query:
        raise InputError(
            "--proxy must be http://HOST:PORT; HTTPS endpoints are reached through it with CONNECT"
        )
    if base_url.startswith("http:") and not allow_http and not is_loopback(parts):
        raise InputError(
            "--proxy would carry plain HTTP to another machine; "
            "add --allow-http to send in the clear"
        )


def origin(url: str) -> str:
    """Scheme, host and port. A report says no more of a URL, since paths often name an account."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if ":" in host:
        host = f"[{host}]"
    if parts.port in (None, _DEFAULT_PORTS[parts.scheme]):
        return f"{parts.scheme}://{host}"
    return f"{parts.scheme}://{host}:{parts.port}"


def same_origin(url: str, base_url: str) -> bool:
    """Whether an unchecked URL has the origin of a checked one."""
    try:
        return origin(url) == origin(base_url)
    except (ValueError, KeyError):  # a bad host or port, or another scheme
        return False


def same_endpoint(url: str, base_url: str) -> bool:
    """Whether an unchecked URL is a way to write a checked base URL."""
    try:
        return check_base_url(url, allow_http=True, flag="") == base_url
    except InputError:
        return False


def is_public(url: str) -> bool:
    """Whether a report may show the whole base URL, because its path is one like /v1."""
    return url != UNKNOWN_URL and _COMMON_PATH.fullmatch(urlsplit(url).path) is not None


def private_parts(url: str, models: Iterable[str]) -> list[str]:
    """What to redact of a base URL: its path, unless that is like /v1, and the ids in the path."""
    path = urlsplit(url).path
    if _COMMON_PATH.fullmatch(path):
        return []
    without_version = re.sub(r"/v\d\w{0,6}$", "", path)
    model_names = " ".join(models)
    ids = [part for part in path.split("/") if _is_id(part) and part not in model_names]
    return [path, without_version, *ids]


def fingerprint(base_url: str, model: str | None) -> str:
    return hashlib.sha256(f"{base_url}\n{model or ''}".encode()).hexdigest()


def _is_id(part: str) -> bool:
    return len(part) >= 8 and re.search(r"\d", part) is not None


def _split(url: str, flag: str) -> SplitResult:
    url = url.strip()
    if not re.fullmatch(r"[!-~]+", url) or "\\" in url:
        raise InputError(f"{flag} is empty, or has a space, backslash or non-ASCII character")
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"{flag} must start with http:// or https://")
    if _has_credentials(url):
        raise InputError(f"{flag} cannot hold credentials; put the key in an environment variable")
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and parts.hostname.encode("idna"):
            return parts
    except ValueError:
        pass
    raise InputError(f"{flag} has no valid host and port")


def _has_credentials(url: str) -> bool:
    authority, _, path = url.partition("://")[2].partition("/")
    if "@" in authority:
        return True
    # A password with a slash puts the @ in the path. Then what follows the colon is not a port.
    port = authority.partition(":")[2]
    return "@" in path and re.search(r"[^\d\]]", port) is not None


def is_loopback(parts: SplitResult) -> bool:
    if parts.hostname == "localhost":
        return True
    try:
        return ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False
