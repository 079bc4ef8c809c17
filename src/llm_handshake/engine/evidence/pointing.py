"""Where in a reply's transcript a finding points."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...common.redact import Span
from ...report.model import Finding
from ...wire.reply import Reply
from .places import Place, locate, syntax_error
from .transcript import Transcript

_DATA = "data: "


def place_of(transcript: Transcript, finding: Finding) -> Span | None:
    """None when the finding is about the request, a header or the timing."""
    reply, text = transcript.reply, transcript.text
    if not text.strip() or finding.path == "timing" or is_http_status(finding):
        return None
    if reply.exchange.events:
        return _place_in_stream(transcript, finding, len(reply.exchange.events))
    if reply.exchange.failure:
        return len(text) - 1, len(text)
    is_whole_body = finding.path == "body"
    if reply.json_error or (reply.not_finite and is_whole_body):
        return syntax_error(text, 0, len(text))
    start = len(text) - len(text.lstrip())
    place = locate(text, start, "" if is_whole_body else finding.path)
    return _span_that_shows(place, finding, reply)


def is_http_status(finding: Finding) -> bool:
    """The path `status` is also a member of a Responses body. Then the finding names its value."""
    names_a_value = finding.seen and "HTTP" not in finding.expected + finding.seen
    return finding.path == "status" and not names_a_value


def _place_in_stream(transcript: Transcript, finding: Finding, events: int) -> Span | None:
    if finding.event is not None and finding.event < events:
        return _place_in_event(transcript, finding.event, finding.path)
    if finding.path in ("", "data", "connection"):
        return transcript.event(events - 1)
    if finding.path == "body":
        return None
    places = list(_places_at_the_ends(transcript, finding.path))
    if finding.path.endswith(".role"):  # which belongs in the first chunk
        places.reverse()
    deepest = max(places, key=lambda place: place.depth, default=None)
    return _span_that_shows(deepest, finding, transcript.reply)


def _place_in_event(transcript: Transcript, event: int, path: str) -> Span:
    text, reply = transcript.text, transcript.reply
    start, end = transcript.event(event)
    line = text.find(_DATA, start, end)
    data = line + len(_DATA)
    if line < 0 or data >= end or event in reply.done:
        return start, end
    if event in dict(reply.unreadable):
        return syntax_error(text, data, end)
    place = locate(text, data, path)
    return place.span if place else (data, end)


def _places_at_the_ends(transcript: Transcript, path: str) -> Iterator[Place]:
    """The path in the last chunks, latest first, and then in the first chunk."""
    text, reply = transcript.text, transcript.reply
    for number, chunk in (*reversed(reply.chunks[-3:]), *reply.chunks[:1]):
        start = text.find("{", *transcript.event(number))
        place = locate(text, start, reply.api.path_in_chunk(chunk, path))
        if place:
            yield place


def _span_that_shows(place: Place | None, finding: Finding, reply: Reply) -> Span | None:
    """A missing member is shown by the object that lacks it, if it belongs in the reply."""
    if place is None:
        return None
    first = re.split(r"[.\[]", finding.path)[0]
    belongs_in_reply = re.fullmatch(r"[a-z_]+", first) and first not in reply.asked
    if place.whole or place.depth > 0 or belongs_in_reply:
        return place.span
    return None
