"""The few characters that show one finding: the marked place, and a little on each side."""

from __future__ import annotations

import re
from dataclasses import replace

from ...common.redact import REDACTED, Redactor, Span
from ...report.model import Excerpt, Finding
from ...wire.jsontext import JsonError, loads
from ...wire.reply import Reply
from .exchanges import safe_headers
from .places import locate, syntax_error
from .pointing import is_http_status, place_of
from .transcript import Transcript, quote

# In characters.
_CONTEXT = 40  # on each side of the marked place
_MARK = 120  # the most that is marked
_SEARCHED_FOR_SECRETS = 120_000

_MARKUP_OR_DAMAGE = re.compile(r"\ufffd+|<\|?/?[\w|\u2581\uff5c]{1,30}>|\[/?[A-Z_]{3,20}]")


def excerpt_of(transcript: Transcript, finding: Finding) -> Excerpt | None:
    request = transcript.reply.exchange.request
    if request and request.status_only:
        return None
    for source in (_in_status, _in_header, _in_joined_deltas, _in_body, _in_request):
        excerpt = source(transcript, finding)
        if excerpt:
            return excerpt
    return None


def _in_status(transcript: Transcript, finding: Finding) -> Excerpt | None:
    reply = transcript.reply
    is_refusal = reply.refused and finding.cause == "rejected"
    if not reply.status or not (is_http_status(finding) or is_refusal):
        return None
    reason = _beginning(transcript, _MARK) if reply.refused else ""
    after = "".join(f" {word}" for word in reason.split())
    return Excerpt("HTTP ", str(reply.status), after)


def _in_header(transcript: Transcript, finding: Finding) -> Excerpt | None:
    name = finding.path.lower()
    value = safe_headers(transcript.reply, transcript.redact).get(name)
    if value is None:
        return None
    return Excerpt(f"{name}: ", value, "")


def _in_joined_deltas(transcript: Transcript, finding: Finding) -> Excerpt | None:
    joined = _joined(transcript.reply, finding)
    # Joining one kind of delta could gather pieces of a key whose other pieces are in another kind.
    if not joined or REDACTED in _beginning(transcript, _SEARCHED_FOR_SECRETS):
        return None
    if "JSON" in finding.expected and not _is_json(joined):
        span = syntax_error(joined, 0, len(joined))
    else:
        span = _flaw_in(joined, (0, len(joined)), transcript.reply)
    return _labelled("deltas joined", joined, span, transcript.redact)


def _in_body(transcript: Transcript, finding: Finding) -> Excerpt | None:
    text, place = transcript.text, place_of(transcript, finding)
    if place is None:
        return None
    if finding.path.endswith(("content", "text")):
        place = _flaw_in(text, place, transcript.reply)
    return _excerpt(text, place, transcript.redact, _event_around(text, place))


def _in_request(transcript: Transcript, finding: Finding) -> Excerpt | None:
    """The parameter that had no effect."""
    request = transcript.reply.exchange.request
    if not request or not request.body or finding.path not in transcript.reply.asked:
        return None
    text = request.body.decode().strip()
    place = locate(text, 0, finding.path)
    if place is None:
        return None
    return _labelled("request", text, place.span, transcript.redact)


def _beginning(transcript: Transcript, length: int) -> str:
    return transcript.quote(0, min(len(transcript.text), length))[0]


def _event_around(text: str, place: Span) -> Span:
    """An excerpt stays within one event, since the text of its neighbours would mislead."""
    before = text.rfind("\n\n", 0, place[0])
    after = text.find("\n\n", place[1])
    start = before + 2 if before >= 0 else 0
    end = after if after >= 0 else len(text)
    return start, end


def _excerpt(text: str, span: Span, redact: Redactor, bounds: Span) -> Excerpt:
    start, end = span
    first = max(bounds[0], start - _CONTEXT)
    last = min(bounds[1], end + _CONTEXT)
    if end > start + _MARK:  # the mark is cut, so nothing follows it
        end = last = start + _MARK
    return Excerpt(*quote(text, redact, first, start, end, last))


def _labelled(source: str, text: str, span: Span, redact: Redactor) -> Excerpt:
    """An excerpt of something other than the body as it came."""
    excerpt = _excerpt(text, span, redact, (0, len(text)))
    return replace(excerpt, before=f"({source}) {excerpt.before}")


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
    """Within a model's output: a stop sequence, markup or a lost character; or else all of it."""
    for stop in reply.ask.stops:
        start = text.find(stop, *output)
        if start >= 0:
            return start, start + len(stop)
    found = _MARKUP_OR_DAMAGE.search(text, *output)
    return found.span() if found else output


def _is_json(text: str) -> bool:
    try:
        loads(text)
    except JsonError:
        return False
    return True
