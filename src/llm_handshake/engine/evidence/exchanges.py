"""A whole exchange for the report, without its secrets and cut down to a bounded size."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice

from ...common.redact import Redactor, Span, merged
from ...report.model import Evidence, Finding
from ...wire.reply import Reply
from .pointing import place_of
from .transcript import Transcript, is_binary, quote

# What is kept of a long body, in characters.
_START = 6000
_END = 2000
_NEAR = 1000  # on each side of a finding's place
_MOST_PLACES = 8

_HEADER_LENGTH = 200
_SAFE_HEADER = re.compile(
    r"content-(type|length|encoding)|transfer-encoding|connection|keep-alive|upgrade"
    r"|cache-control|vary|allow|date|server|via|location|retry-after(-ms)?|x-should-retry"
    r"|x-ratelimit-(limit|remaining|reset)-(requests|tokens)|x-accel-buffering|(x-)?request-id"
    r"|openai-(version|processing-ms)|x-litellm-version|cf-mitigated"
)
_ORIGIN = re.compile(r"(https?://)(?:[^/?#]*@)?([\w.:\[\]-]+)(?![^/?#])")


def evidence_of(
    transcript: Transcript, request_headers: dict[str, str], findings: Iterable[Finding]
) -> Evidence | None:
    request = transcript.reply.exchange.request
    redact = transcript.redact
    if request and request.status_only:
        return None
    request_text = _request_text(request.body) if request and request.body else ""
    places = filter(None, (place_of(transcript, finding) for finding in findings))
    body, truncated = _bounded(transcript.text, redact, list(islice(places, _MOST_PLACES)))
    return Evidence(
        {name: _header_value(value, redact) for name, value in request_headers.items()},
        _bounded(request_text, redact, [])[0],
        safe_headers(transcript.reply, redact),
        transcript.description or body,
        truncated,
    )


def safe_headers(reply: Reply, redact: Redactor) -> dict[str, str]:
    safe = {name: value for name, value in reply.headers.items() if _SAFE_HEADER.fullmatch(name)}
    if "location" in safe:
        origin = _ORIGIN.match(safe["location"])
        shown = origin[1] + origin[2] if origin else ""
        safe["location"] = f"{shown}/[path left out]"
    return {name: _header_value(value, redact) for name, value in safe.items()}


def _request_text(body: bytes) -> str:
    if is_binary(body) or b"\0" in body:  # a form's file comes after its text fields
        return f"[{len(body):,} bytes with binary data]"
    return body.decode(errors="backslashreplace")


def _header_value(value: str, redact: Redactor) -> str:
    return quote(value, redact, 0, min(len(value), _HEADER_LENGTH))[0]


def _bounded(text: str, redact: Redactor, places: list[Span]) -> tuple[str, bool]:
    """The start, the end and the places, and whether anything was left out."""
    size = len(text)
    wanted = [(0, _START), (size - _END, size)]
    for start, end in places:
        end = min(end, start + _NEAR)  # of a long place, only the beginning
        wanted.append((start - _NEAR, end + _NEAR))
    kept = merged(_whole_events(text, max(start, 0), min(end, size)) for start, end in wanted)
    parts = []
    shown_up_to = 0
    for start, end in kept:
        if start > shown_up_to:
            parts.append(f"[{start - shown_up_to:,} characters left out]\n\n")
        parts += quote(text, redact, start, end)
        shown_up_to = end
    return "".join(parts), len(kept) > 1


def _whole_events(text: str, start: int, end: int) -> Span:
    """Widens a span to whole events, where they are of a usual size."""
    before = text.rfind("\n\n", max(0, start - _NEAR), start)
    if before >= 0:
        start = before + 2
    after = text.find("\n\n", end, end + _NEAR)
    if after >= 0:
        end = after + 2
    return start, end
