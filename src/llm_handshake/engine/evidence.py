"""What --evidence adds to a report: each exchange, redacted and bounded, and the offending place in it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..common.redact import REDACTED, Redactor, Span, merged
from ..report.model import Evidence, Excerpt, Finding
from ..wire.jsontext import JsonError, loads
from ..wire.reply import Reply
from .places import Place, locate, syntax_error
from .transcript import Transcript, is_binary, quote

# In characters.
_START, _END = 6000, 2000  # of a long body
_NEAR = 1000  # on each side of an offending place in a long body
_CONTEXT, _MARK = 40, 120  # of an excerpt
_HEADER = 200

_PLACES = 8  # offending places that one long body keeps
_SAFE_HEADER = re.compile(
    r"content-(type|length|encoding)|transfer-encoding|connection|keep-alive|upgrade|cache-control|vary|allow|date"
    r"|server|via|location|retry-after(-ms)?|x-should-retry|x-ratelimit-(limit|remaining|reset)-(requests|tokens)"
    r"|x-accel-buffering|(x-)?request-id|openai-(version|processing-ms)|x-litellm-version|cf-mitigated"
)
_ODD = re.compile(r"\ufffd+|<\|?/?[\w|\u2581\uff5c]{1,30}>|\[/?[A-Z_]{3,20}]")


def evidence_of(
    said: Transcript, request_headers: dict[str, str], findings: Iterable[Finding]
) -> Evidence | None:
    request, redact = said.reply.exchange.request, said.redact
    if request and request.status_only:
        return None
    sent = request and request.body or b""
    asked = (
        f"[{len(sent):,} bytes with binary data]"
        if _has_binary(sent)
        else sent.decode(errors="backslashreplace")
    )
    places = [span for finding in findings if (span := _place(said, finding))][:_PLACES]
    body, truncated = _bounded(said.text, redact, places)
    return Evidence(
        {name: _header_value(value, redact) for name, value in request_headers.items()},
        _bounded(asked, redact, [])[0],
        _safe_headers(said.reply, redact),
        said.description or body,
        truncated,
    )


def excerpt_of(said: Transcript, finding: Finding) -> Excerpt | None:
    reply = said.reply
    if reply.exchange.request and reply.exchange.request.status_only:
        return None
    if reply.status and (_is_http_status(finding) or reply.refused and finding.cause == "rejected"):
        reason = said.quote(0, min(len(said.text), _MARK))[0] if reply.refused else ""
        return Excerpt("HTTP ", str(reply.status), " ".join(["", *reason.split()]))
    if (value := _safe_headers(reply, said.redact).get(finding.path.lower())) is not None:
        return Excerpt(f"{finding.path.lower()}: ", value, "")
    # Joining one kind of delta could gather pieces of a key whose other pieces are in another kind.
    if (joined := _joined(reply, finding)) and REDACTED not in said.quote(
        0, min(len(said.text), _START * 20)
    )[0]:
        broken = "JSON" in finding.expected and _is_broken(joined)
        span = (
            syntax_error(joined, 0, len(joined))
            if broken
            else _flaw_in(joined, (0, len(joined)), reply)
        )
        return _labelled("deltas joined", joined, span, said.redact)
    if not (place := _place(said, finding)):
        return _in_request(said, finding.path)
    if finding.path.endswith(("content", "text")):
        place = _flaw_in(said.text, place, reply)
    # Within one event, since the text of its neighbours would only mislead.
    opening, closing = said.text.rfind("\n\n", 0, place[0]), said.text.find("\n\n", place[1])
    bounds = (opening + 2 if opening >= 0 else 0, closing if closing >= 0 else len(said.text))
    return _excerpt(said.text, place, said.redact, bounds)


def _is_http_status(finding: Finding) -> bool:
    """The path `status` is also a member of a Responses body. Then the finding names its value."""
    names_a_value = finding.seen and "HTTP" not in finding.expected + finding.seen
    return finding.path == "status" and not names_a_value


def _excerpt(text: str, span: Span, redact: Redactor, bounds: Span) -> Excerpt:
    start, end = span[0], min(span[1], span[0] + _MARK)
    last = end if end < span[1] else min(bounds[1], end + _CONTEXT)
    return Excerpt(*quote(text, redact, max(bounds[0], start - _CONTEXT), start, end, last))


def _labelled(source: str, text: str, span: Span, redact: Redactor) -> Excerpt:
    """An excerpt of something other than the body as it came."""
    excerpt = _excerpt(text, span, redact, (0, len(text)))
    return replace(excerpt, before=f"({source}) {excerpt.before}")


def _in_request(said: Transcript, path: str) -> Excerpt | None:
    """The parameter that had no effect."""
    request = said.reply.exchange.request
    if not request or not request.body or path not in said.reply.asked:
        return None
    text = request.body.decode().strip()
    place = locate(text, 0, path)
    return _labelled("request", text, place.span, said.redact) if place else None


def _joined(reply: Reply, finding: Finding) -> str:
    """The text of a stream that a finding is about, where no single event shows it."""
    if not reply.streamed or finding.code.startswith("field_"):
        return ""
    for turn in reply.turns:
        if _any_index(finding.path) == _any_index(turn.paths.text) and finding.event is None:
            return "".join(turn.pieces)
        for call in turn.calls:
            if finding.path == call.paths.arguments:
                return call.arguments
    return ""


def _any_index(path: str) -> str:
    return re.sub(r"\[\d+]", "[]", path)


def _flaw_in(text: str, output: Span, reply: Reply) -> Span:
    """Within a model's output: a stop string, markup or a lost character; or else all of it."""
    for stop in reply.ask.stops:
        if (at := text.find(stop, *output)) >= 0:
            return at, at + len(stop)
    odd = _ODD.search(text, *output)
    return odd.span() if odd else output


def _is_broken(text: str) -> bool:
    try:
        loads(text)
    except JsonError:
        return True
    return False


def _place(said: Transcript, finding: Finding) -> Span | None:
    """Where in the body a finding points; None when that is the request, a header or the timing."""
    reply, text = said.reply, said.text
    if not text.strip() or finding.path == "timing" or _is_http_status(finding):
        return None
    if reply.exchange.events:
        return _place_in_stream(said, finding, len(reply.exchange.events))
    if reply.exchange.failure:
        return len(text) - 1, len(text)
    if reply.json_error or reply.not_finite and finding.path == "body":
        return syntax_error(text, 0, len(text))
    place = locate(
        text, len(text) - len(text.lstrip()), "" if finding.path == "body" else finding.path
    )
    return place.span if place and _shows(place, finding, reply) else None


def _place_in_stream(said: Transcript, finding: Finding, count: int) -> Span | None:
    if finding.event is not None and finding.event < count:
        start, end = said.event(finding.event)
        data = said.text.find("data: ", start, end) + len("data: ")
        if not start + len("data: ") <= data < end or finding.event in said.reply.done:
            return start, end
        if finding.event in dict(said.reply.unreadable):
            return syntax_error(said.text, data, end)
        place = locate(said.text, data, finding.path)
        return place.span if place else (data, end)
    if finding.path in ("", "data", "connection"):
        return said.event(count - 1)
    places = list(_candidates(said, finding.path))
    if finding.path.endswith(".role"):  # which belongs in the first chunk
        places.reverse()
    best = max(places, key=lambda place: place.depth, default=None)
    return (
        best.span if best and finding.path != "body" and _shows(best, finding, said.reply) else None
    )


def _candidates(said: Transcript, path: str) -> Iterator[Place]:
    """The path in the last chunks, latest first, and in the first: where a stream says how it ended and began."""
    for number, chunk in (*reversed(said.reply.chunks[-3:]), *said.reply.chunks[:1]):
        inner = said.reply.api.path_in_chunk(chunk, path)
        if place := locate(said.text, said.text.find("{", *said.event(number)), inner):
            yield place


def _shows(place: Place, finding: Finding, reply: Reply) -> bool:
    """A missing member is shown by the object that lacks it, unless the path is the request's or a header's."""
    first = re.split(r"[.\[]", finding.path)[0]
    return (
        place.whole
        or place.depth > 0
        or bool(re.fullmatch(r"[a-z_]+", first))
        and first not in reply.asked
    )


def _bounded(text: str, redact: Redactor, places: list[Span]) -> tuple[str, bool]:
    """The start, the end and the offending places, and whether anything was left out."""
    size = len(text)
    wanted = [
        (0, _START),
        (size - _END, size),
        *((at - _NEAR, min(end, at + _NEAR) + _NEAR) for at, end in places),
    ]
    parts, shown = [], 0
    kept = merged(_to_events(text, max(start, 0), min(end, size)) for start, end in wanted)
    for start, end in kept:
        if start > shown:
            parts.append(f"[{start - shown:,} characters left out]\n\n")
        parts += quote(text, redact, start, end)
        shown = end
    return "".join(parts), len(kept) > 1


def _to_events(text: str, start: int, end: int) -> Span:
    """Widened to whole events, where they are of a usual size."""
    before, after = (
        text.rfind("\n\n", max(0, start - _NEAR), start),
        text.find("\n\n", end, end + _NEAR),
    )
    return start if before < 0 else before + 2, end if after < 0 else after + 2


def _has_binary(body: bytes) -> bool:
    return is_binary(body) or b"\0" in body  # a form's file comes after its text fields


def _safe_headers(reply: Reply, redact: Redactor) -> dict[str, str]:
    safe = {name: value for name, value in reply.headers.items() if _SAFE_HEADER.fullmatch(name)}
    if "location" in safe:
        host = re.match(r"(https?://)(?:[^/?#]*@)?([\w.:\[\]-]+)(?![^/?#])", safe["location"])
        safe["location"] = (host[1] + host[2] if host else "") + "/[path left out]"
    return {name: _header_value(value, redact) for name, value in safe.items()}


def _header_value(value: str, redact: Redactor) -> str:
    return quote(value, redact, 0, min(len(value), _HEADER))[0]
