"""The HAR file of --save. http://www.softwareishard.com/blog/har-12-spec/

Headers are kept by a list of harmless names, so an unknown way to send a key cannot leak.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable
from datetime import datetime, timezone

from ... import __version__
from ...common.redact import Redactor
from ...config import Config
from ...config.endpoint import is_public, origin
from ...report.model import Json
from ...wire.reply import Reply
from .call import Call

_HARMLESS = re.compile(r"accept|content-type|user-agent|server|retry-after(-ms)?|x-ratelimit-.*")
# How `read_har` is told, in Chrome's words, why a body is incomplete.
_ABANDONED = "net::ERR_ABORTED"
_CUT = "net::ERR_CONNECTION_CLOSED"


def har_text(entries: Iterable[Json]) -> str:
    creator = {"name": "llm-handshake", "version": __version__}
    log = {"version": "1.2", "creator": creator, "entries": list(entries)}
    return json.dumps({"log": log}, indent=1) + "\n"


def har_entry(call: Call, reply: Reply, config: Config, redact: Redactor) -> Json:
    milliseconds = round(call.duration * 1000, 1)
    started = datetime.fromtimestamp(call.started, timezone.utc)
    return {
        "startedDateTime": started.isoformat(timespec="milliseconds"),
        "time": milliseconds,
        "request": _request(call, reply, config, redact),
        "response": _response(call, reply, redact),
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
    }


def size_of(entry: Json) -> int:
    """The characters in its two bodies."""
    sent = entry["request"].get("postData", {}).get("text", "")
    return len(sent) + len(entry["response"]["content"]["text"])


def _request(call: Call, reply: Reply, config: Config, redact: Redactor) -> Json:
    base = config.base_url if is_public(config.base_url) else f"{origin(config.base_url)}/v1"
    sent = reply.exchange.request
    route = sent.route if sent else reply.api.route
    request = _message(call.request_headers, reply.api.protocol_headers, redact)
    request |= {"method": call.method, "url": base + redact(route), "queryString": []}
    if sent and sent.body:
        text = redact(sent.body.decode(errors="replace"))
        media_type = call.request_headers.get("content-type", "application/json")
        request["postData"] = {"mimeType": redact(media_type), "text": text}
    return request


def _response(call: Call, reply: Reply, redact: Redactor) -> Json:
    exchange = reply.exchange
    data = exchange.body or exchange.stream_bytes
    # Latin-1 keeps each byte, so that a reply that is not UTF-8 is saved as it was.
    data = redact(data.decode("latin-1")).encode("latin-1")
    content = {"size": len(data), "mimeType": redact(reply.media_type)}
    try:
        content["text"] = data.decode()
    except UnicodeError:
        content |= {"text": base64.b64encode(data).decode(), "encoding": "base64"}
    error = None
    if exchange.hung_up:
        error = _ABANDONED
    elif exchange.failure:
        error = _CUT
    return _message(reply.headers, (), redact) | {
        "status": call.status or 0,
        "statusText": "",
        "content": content,
        "redirectURL": "",
        "_error": error,
    }


def _message(headers: dict[str, str], also_kept: tuple[str, ...], redact: Redactor) -> Json:
    kept = [
        {"name": redact(name), "value": redact(value)}
        for name, value in headers.items()
        if _HARMLESS.fullmatch(name) or name in also_kept
    ]
    unknown_sizes = {"headersSize": -1, "bodySize": -1}
    return {"httpVersion": "HTTP/1.1", "cookies": [], "headers": kept, **unknown_sizes}
