"""What a judged reply means to the shrinker."""

from __future__ import annotations

import re

from ...findings.rule import Found
from ...rules.errors.complaints import complaint, was_accepted
from ...rules.errors.status import SERVER_ERROR, TOKEN_FIELD_REJECTED
from ...wire.reply import Reply
from ..judge import Judged
from .trials import ACCEPTED, Answer

_OWN_ERRORS = (500, 501)  # any other 5xx is an outage
_SAME_REFUSAL_LENGTH = 80
# Positions, counts and quoted values change as a request gets smaller.
_VARYING = re.compile(r"""\d+|'[^']*'|"[^"]*\"""")


def answer_of(judged: Judged) -> Answer | None:
    """None if the reply says nothing about the request, as with a rate limit or a wrong key."""
    reply = judged.reply
    if not refusals_in(judged):
        has_begun = reply.status == 200 and not reply.body.get("error")
        return ACCEPTED if was_accepted(reply) or has_begun else None
    text = complaint(reply)
    fixed_text = _VARYING.sub("", text)[:_SAME_REFUSAL_LENGTH]
    numbers = {int(digits) for digits in re.findall(r"\b\d{1,18}\b", text.replace(",", ""))}
    return Answer(
        refusal=f"{reply.status} {fixed_text}",
        words=frozenset(re.findall(r"[\w$]+", text)),
        numbers=tuple(sorted(numbers - {reply.status})),
    )


def refusals_in(judged: Judged) -> list[Found]:
    """The findings that say that something in the request may have been refused."""
    reply = judged.reply
    if was_accepted(reply):
        return []
    return [finding for finding in judged.findings if _is_refusal(finding, reply)]


def _is_refusal(finding: Found, reply: Reply) -> bool:
    if finding.rule.effect == "absent":
        return False
    if finding.rule is SERVER_ERROR:
        return reply.status in _OWN_ERRORS
    if reply.refused:
        return finding.cause == "rejected" or finding.rule is TOKEN_FIELD_REJECTED
    # Some servers refuse with a 200 that holds an error and no output.
    has_error = bool(reply.error_events or reply.body.get("error"))
    is_about_error = finding.cause != "setup" and finding.rule.effect != "none"
    return has_error and not reply.delta_times and is_about_error


def may_be_chance(reply: Reply) -> bool:
    """Whether the error could have nothing to do with the request."""
    return not 400 <= (reply.status or 0) < 500
