"""Which requests are relayed, and the two headers that change on the way.

The proxy has the same paths as the server, so a target is passed on as it is.
"""

from __future__ import annotations

import json
import re
from urllib.parse import unquote, urlsplit

from ...http.compression import CODINGS
from ...http.head import RequestHead
from .call import Unjudged

FOREIGN_HOST = Unjudged("foreign-host", "not relayed: its Host is not this machine")
WEB_PAGE = Unjudged("web-page", "not relayed: it came from a web page")
OUTSIDE = Unjudged("outside-base-url", "not relayed: its target is not a path below --base-url")
MALFORMED = Unjudged("malformed", "not relayed: it is not a valid HTTP/1.1 request")
REFUSALS = (FOREIGN_HOST, WEB_PAGE, OUTSIDE, MALFORMED)

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?", re.IGNORECASE)
# Only browsers send these. Node's fetch sends Sec-Fetch-Mode, so that one shows nothing.
_BROWSER_HEADERS = {"origin", "sec-fetch-site"}
# Servers differ in what separates segments, and some ignore what follows a semicolon.
_PARENT_SEGMENT = re.compile(r"[/\\]\.\.\s*([/\\;?#\0]|$)")
_MOST_DECODINGS = 4  # each gateway on the way may decode the path once more


def refusal_of(head: RequestHead, base_url: str) -> Unjudged | None:
    if head.method == "CONNECT" or not _is_below(head.target, urlsplit(base_url).path):
        return OUTSIDE
    if not _OWN_HOST.fullmatch(head.headers.get("host", "")):
        return FOREIGN_HOST
    if _BROWSER_HEADERS & head.headers.keys():
        return WEB_PAGE
    # With either of these, the server could find a second request that was never checked.
    has_two_lengths = {"content-length", "transfer-encoding"} <= head.headers.keys()
    is_chunked_in_old_http = "transfer-encoding" in head.headers and head.version != "HTTP/1.1"
    if has_two_lengths or is_chunked_in_old_http:
        return MALFORMED
    if any("\r" in value for _, value in head.lines):
        return MALFORMED
    return None


def _is_below(target: str, base_path: str) -> bool:
    path = target.partition("?")[0]
    if not path.startswith("/") or not f"{path}/".startswith(f"{base_path}/"):
        return False
    for _ in range(_MOST_DECODINGS):
        path = unquote(path)
    return not _PARENT_SEGMENT.search(path)


def refusal_reply(refusal: Unjudged) -> bytes:
    """In OpenAI's form of an error, so that an SDK shows the reason."""
    status = "400 Bad Request" if refusal is MALFORMED else "403 Forbidden"
    error = {"message": f"llm-handshake watch: {refusal.reason}", "type": "invalid_request_error"}
    body = json.dumps({"error": error})
    headers = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close"
    return f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}".encode()


def for_server(head: RequestHead, host: str) -> RequestHead:
    lines = []
    for name, value in head.lines:
        if name.lower() == "host":
            value = host
        elif name.lower() == "accept-encoding":
            value = _readable_codings(value)
        lines.append((name, value))
    return head._replace(lines=lines)


def _readable_codings(accepted: str) -> str:
    """Takes zstd and Brotli off a list that also has gzip, so that the reply can be judged.

    Nothing is added, and gzip stays, because a server may stream differently with it.
    """
    items = [item.strip() for item in accepted.split(",")]
    readable = [item for item in items if _coding(item) in (*CODINGS, "identity")]
    if readable == items or "gzip" not in readable:
        return accepted
    return ", ".join(readable)


def _coding(item: str) -> str:
    return item.partition(";")[0].strip().lower()
