"""The checks that `check` makes only in one probe, though a single exchange can show the fault."""

from __future__ import annotations

import re

from ...apis.media.rules import NOT_CANCELLED, check_spoken
from ...apis.models.api import MODEL
from ...apis.models.rules import LOOKUP_MISSING
from ...catalogue.named_forms import named_form
from ...dialects.chat.api import CHAT
from ...dialects.responses.api import RESPONSES
from ...dialects.responses.stored import NOT_DELETED
from ...findings.rule import Findings, Found
from ...findings.settling import settle
from ...rules.errors.envelope import check_envelope
from ...rules.errors.features import TOOL_CHOICE
from ...rules.errors.mistakes import WRONG_KEY_STATUS, key_echoed
from ...rules.errors.overflow import check_recognised
from ...rules.errors.refusal_rules import REQUEST_REJECTED
from ...rules.errors.status import KEY_REJECTED
from ...rules.turn.limits import check_small_limit
from ...rules.turn.thinking import check_switches
from ...rules.turn.tools import check_ids_are_new
from ...wire.reply import Reply

_SHORTEST_REAL_KEY = 16
_LESS_EXACT = (REQUEST_REJECTED, TOOL_CHOICE.rule)
_METHOD_NOT_SERVED = (405, 501)  # a 404 may be about the id
_CLEAN_UPS = {r"DELETE /responses/[^/]+": NOT_DELETED, r"POST /uploads/[^/]+/cancel": NOT_CANCELLED}


def refused_clean_up(method: str, route: str, status: int | None) -> Found | None:
    """For two routes that have no other rules."""
    for call, rule in _CLEAN_UPS.items():
        if status in _METHOD_NOT_SERVED and re.fullmatch(call, f"{method} {route}"):
            return rule.at("status", "HTTP 200", f"HTTP {status}")
    return None


def with_checks_of_probes(reply: Reply, findings: list[Found], key: str) -> list[Found]:
    if not reply.refused:
        return [*findings, *_check_answer(reply)]
    form = named_form(reply)
    if form:
        findings = [form if found.rule in _LESS_EXACT else found for found in findings]
    more = [*check_recognised(reply), *check_small_limit(reply), *_check_status(reply, findings)]
    if any(finding.cause == "setup" for finding in findings):
        more += _check_setup_error(reply, key)
    return settle([*findings, *more]) if more else findings


def _check_status(reply: Reply, findings: list[Found]) -> Findings:
    seen = f"HTTP {reply.status}"
    if reply.api is MODEL and reply.status in _METHOD_NOT_SERVED:
        yield LOOKUP_MISSING.at("status", "HTTP 200", seen)
    if reply.status == 400 and any(finding.rule is KEY_REJECTED for finding in findings):
        yield WRONG_KEY_STATUS.at("status", "HTTP 401", f"{seen} for a wrong key")


def _check_answer(reply: Reply) -> Findings:
    turn = reply.turn
    if turn is None:
        return
    yield from check_ids_are_new(reply)
    if reply.api is CHAT and turn.text and not (turn.calls or reply.streamed):
        yield from check_spoken(reply)
    if reply.api in (CHAT, RESPONSES):  # Messages has a rule of its own
        usual = reply.api.off_switches[0]
        if reply.asked.get(usual.member) == usual.value:
            yield from check_switches([(usual, reply)], reply)


def _check_setup_error(reply: Reply, key: str) -> Findings:
    """`check` judges such an error when it sends a wrong key or model on purpose."""
    if len(key) >= _SHORTEST_REAL_KEY and key.encode("latin-1") in reply.exchange.body:
        yield key_echoed()
    # An error that is not JSON may come from a web server, and not from the API.
    if not reply.json_error and 400 <= (reply.status or 0) < 500:
        yield from check_envelope(reply)
