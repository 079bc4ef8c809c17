"""The checks that `check` makes only in one probe, though a single exchange can show the fault."""

from __future__ import annotations

from ...apis.media.rules import check_spoken
from ...dialects.chat.api import CHAT
from ...dialects.responses.api import RESPONSES
from ...findings.rule import Findings, Found
from ...findings.settling import settle
from ...rules.errors.envelope import check_envelope
from ...rules.errors.mistakes import key_echoed
from ...rules.errors.overflow import check_recognised
from ...rules.turn.limits import check_small_limit
from ...rules.turn.thinking import check_switches
from ...wire.reply import Reply

_SHORTEST_REAL_KEY = 16


def with_checks_of_probes(reply: Reply, findings: list[Found], key: str) -> list[Found]:
    if not reply.refused:
        return [*findings, *_check_answer(reply)]
    causes = {finding.cause for finding in findings}
    more = [*check_recognised(reply), *check_small_limit(reply)]
    if "setup" in causes:
        more += _check_setup_error(reply, key)
    return settle([*findings, *more]) if more else findings


def _check_answer(reply: Reply) -> Findings:
    turn = reply.turn
    if turn is None:
        return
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
