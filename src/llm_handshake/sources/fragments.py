"""Judges a capture only for what it can show, and says what that leaves out.

People paste a part of a stream. A missing event may then be the server's fault or the paste's, and
the server is blamed only when the text proves it. So the exchange is judged once as it is. If it
looks like a fragment, it is judged again as if the client had hung up, and the findings that the
missing part could explain are dropped.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..engine.judge import Judged
from ..findings.rule import Found
from ..http.exchange import Event, Exchange
from ..rules.errors import envelope
from ..rules.http.events import STRAY_LINE
from ..rules.turn import tools, usage
from ..wire.reply import Reply
from ..wire.turn import Ending
from . import edits
from .capture import Capture

Judge = Callable[[Exchange], Judged]

_ONLY_ITS_EVENTS = "Only the events that it has were judged."
_NO_END = f"It is a fragment: the stream stops before its end. {_ONLY_ITS_EVENTS}"
_GAPS = f"It is a fragment: some events are missing or shortened. {_ONLY_ITS_EVENTS}"
_MAY_HAVE_GAPS = f"It may be a fragment. {_ONLY_ITS_EVENTS}"
_NO_BODY = "It is a fragment: its body is cut short or changed. Only its status was judged."
_REFRAMED = "Its events were picked out of the text, so their framing was not judged."
_UNWRAPPED = "The reply was inside another object. If the server added that, no client can read it."
_NO_OBJECT = "It has no error object in JSON. Only its status and its words were judged."
_MAY_BE_CUT = (
    "It may be a fragment: it stops between two events, and does not show whether the server or "
    "the user ended it."
)
_DOUBT = "; or else the text lacks some events"
_SHORTENED = "; or else the text was shortened"
_LOSE_THE_MARKER = {"fields", "end"}  # SDKs and loggers do not pass the end marker on


def judge_shown(exchange: Exchange, capture: Capture, judge: Judge) -> tuple[Judged, str]:
    """The findings that the text proves, and a sentence on what it could not show."""
    judged = judge(exchange)
    remark = ""
    if capture.losses & {"body", "object"}:
        judged = _without(judged, lambda found: found.rule in envelope.TOPIC.rules)
        remark = _NO_BODY if "body" in capture.losses else _NO_OBJECT
    elif judged.reply.chunks and not (exchange.failure or judged.reply.refused):
        judged, remark = _judge_stream(judged, capture, judge)
    elif "wrapper" in capture.losses:
        remark = _UNWRAPPED
    return _allowing_for_edits(judged, capture), remark


def _allowing_for_edits(judged: Judged, capture: Capture) -> Judged:
    """Drops or softens the findings about members that were changed, hidden or left out."""
    if "nulls" in capture.losses:
        judged = _without(judged, _is_only_about_null)
    if not capture.verbatim and "content-type" not in (capture.headers or {}):
        # People keep only the headers that they think matter.
        judged = _without(judged, lambda found: found.path == "Content-Type")
    if not capture.verbatim and capture.body.startswith(b"data:") and b"\nevent:" in capture.body:
        judged = _without(judged, _is_about_first_line)
    if "members" in capture.losses:
        judged = _softened(judged, lambda found: found.seen == "absent")
    if capture.exact or not judged.findings:
        return judged

    text = capture.body.decode(errors="replace")
    hidden = edits.hidden_members(text)
    replaced = edits.replaced_members(text)
    shortened = edits.shortened_members(text)
    judged = _without(judged, lambda found: found.path.endswith(hidden))
    judged = _without(judged, lambda found: found.path.endswith(replaced) and _is_mistyped(found))
    return _softened(judged, lambda found: found.path.endswith(shortened))


def _is_only_about_null(found: Found) -> bool:
    """A member that is needed is missing, whether it was null or absent."""
    return found.seen == "null" and not found.code.endswith("_missing")


def _is_mistyped(found: Found) -> bool:
    return found.seen == "a string"


def _softened(judged: Judged, is_unproven: Callable[[Found], bool]) -> Judged:
    """What a shortened text could explain is at most a warning."""
    unproven = [found for found in judged.findings if is_unproven(found)]
    return _with_doubts(_without(judged, is_unproven), unproven, _SHORTENED)


def is_fragment(judged: Judged) -> bool:
    return judged.reply.exchange.hung_up


def _judge_stream(judged: Judged, capture: Capture, judge: Judge) -> tuple[Judged, str]:
    reply = judged.reply
    signs = _signs_of_gaps(judged)
    has_end = capture.whole or _has_end(reply)
    is_cut = not (has_end or _lacks_only_end_marker(reply))
    may_have_gaps = bool(signs) and not capture.verbatim
    is_surely_a_fragment = is_cut or (len(reply.chunks) == 1 and not has_end)

    is_only_the_counts = bool(reply.usage) and not reply.turns and len(reply.chunks) == 1
    if is_only_the_counts and not capture.verbatim:
        partial = _judge_with_gaps(reply.exchange, judge)
        return _without(partial, lambda found: found.path == "choices"), _GAPS
    if "events" in capture.losses or (may_have_gaps and is_surely_a_fragment):
        return _judge_with_gaps(reply.exchange, judge), _GAPS
    if may_have_gaps:
        return _with_doubts(_judge_with_gaps(reply.exchange, judge), signs), _MAY_HAVE_GAPS
    if is_cut:
        return _judge_without_end(judged, capture, judge, signs)

    remark = _REFRAMED if "framing" in capture.losses else ""
    if not has_end:
        judged = _judge_without_last_events(judged, capture, judge)
        if not capture.losses & _LOSE_THE_MARKER:
            remark = _MAY_BE_CUT
    if "notes" in capture.losses:
        partial = _judge_with_gaps(reply.exchange, judge)
        beyond = _findings_beyond(partial, judged)
        unproven = [one for one in beyond if one.severity == "fail" or one.rule.inconclusive]
        if unproven:
            return _with_doubts(partial, unproven), _MAY_HAVE_GAPS
    return judged, remark


def _signs_of_gaps(judged: Judged) -> list[Found]:
    """The findings that a sound stream gets when an event that opens something is left out."""
    rules = judged.reply.api.signs_of_gaps
    codes = {found.code for found in judged.findings}
    if {tools.ID_MISSING.code, tools.NAME_MISSING.code} <= codes:  # both are in a first delta
        rules += (tools.ID_MISSING, tools.NAME_MISSING)
    return [found for found in judged.findings if found.rule in rules]


def _judge_without_end(
    judged: Judged, capture: Capture, judge: Judge, signs: list[Found]
) -> tuple[Judged, str]:
    cut = judge(replace(judged.reply.exchange, hung_up=True))
    cut = _without(cut, lambda found: _needs_the_rest(found) and found not in signs)
    if "notes" in capture.losses:
        return _judge_with_gaps(judged.reply.exchange, judge), _NO_END
    if capture.may_be_whole:
        # Only the first: what else the stream lacks follows from its end.
        return _with_doubts(cut, _failures_beyond(cut, judged)[:1]), _MAY_BE_CUT
    return cut, _NO_END


def _findings_beyond(proven: Judged, judged: Judged) -> list[Found]:
    codes = {found.code for found in proven.findings}
    return [found for found in judged.findings if found.code not in codes]


def _failures_beyond(proven: Judged, judged: Judged) -> list[Found]:
    return [found for found in _findings_beyond(proven, judged) if found.severity == "fail"]


def _with_doubts(proven: Judged, unproven: list[Found], doubt: str = _DOUBT) -> Judged:
    """Notes are left out, since a note that may be untrue helps nobody."""
    serious = [found for found in unproven if found.severity != "note"]
    doubts = [replace(found, severity="warn", seen=found.seen + doubt) for found in serious]
    return proven._replace(findings=proven.findings + doubts)


def _has_end(reply: Reply) -> bool:
    return bool(reply.error_events) or any(map(reply.api.ends_stream, reply.exchange.events or ()))


def _lacks_only_end_marker(reply: Reply) -> bool:
    """Whether every turn is finished, in an API whose streams then end with a marker."""
    endings = [turn.ending for turn in reply.turns]
    if not endings or Ending.UNSAID in endings:
        return False
    return reply.api.ends_stream(Event(reply.api.end_marker))


def _judge_with_gaps(exchange: Exchange, judge: Judge) -> Judged:
    """Marks the stream as having a stray line, which the rules already treat as a lost event."""
    judged = judge(replace(exchange, hung_up=True, stream_flaws=["stray_line"]))
    api = judged.reply.api
    judged = _without(judged, lambda found: found.rule in api.signs_of_gaps + api.order_rules)
    return _without(judged, _may_come_from_a_gap)


def _may_come_from_a_gap(found: Found) -> bool:
    return found.rule is STRAY_LINE or _is_about_first_line(found) or _needs_the_rest(found)


def _is_about_first_line(found: Found) -> bool:
    """A copy often starts at the first `data:`, and loses the `event:` line above it."""
    return (found.path, found.event) == ("event", 0)


def _judge_without_last_events(judged: Judged, capture: Capture, judge: Judge) -> Judged:
    """The answer is whole. The counts and the end marker may have come after it."""
    exchange = judged.reply.exchange
    events = [*(exchange.events or ()), Event(judged.reply.api.end_marker)]
    completed = judge(replace(exchange, events=events))
    if not capture.losses & _LOSE_THE_MARKER:
        completed = _with_doubts(completed, _findings_beyond(completed, judged))
    return _without(completed, lambda found: found.rule is usage.MISSING)


def _needs_the_rest(found: Found) -> bool:
    return found.rule.needs_content or found.rule.inconclusive


def _without(judged: Judged, is_unproven: Callable[[Found], bool]) -> Judged:
    return judged._replace(findings=[found for found in judged.findings if not is_unproven(found)])
