"""The turn after a tool call, sent four ways, so that a refusal shows its cause.

replay.py describes the four forms, and judges the replies.
"""

from __future__ import annotations

from ...probes.probe import Probe, Run, Stage, script
from ...probes.prompts import FILLER, record_call
from ...probes.step import Step
from ...probes.tool_loop import PLACEHOLDER_CALL, can_be_sent_back, second_turn
from ...report.model import Json
from ...wire.ask import Message
from ...wire.jsontext import as_objects
from ...wire.reply import Reply
from .api import CHAT
from .replay import SecondTurns, check_second_turn
from .suite import SUITE
from .write import write_message


def _edited(message: Message, members: Json, without: str = "") -> Message:
    written = write_message(message) | members
    written.pop(without, None)
    return message._replace(verbatim=(written,))


def _standard(called: Message) -> Step:
    """Only the members that OpenAI's API defines."""
    return second_turn(SUITE, "tool-result-standard", called._replace(verbatim=()), "ok")


def _verbatim(called: Message) -> Step:
    return second_turn(SUITE, "tool-result-verbatim", called, "ok")


def _template(step: Step) -> Step:
    return step._replace(completed_from=SUITE.names("tools", "tool-auto"))


_BARE = second_turn(
    SUITE, "tool-result-bare", _edited(record_call(7, "call00000"), {}, without="content"), "ok"
)
_NARRATED = second_turn(
    SUITE, "tool-result-narrated", record_call(7, "call_8Qd2VxKp4mTn7LwYs3RbHc6J", "OK"), FILLER
)
_STANDARD = _template(_standard(PLACEHOLDER_CALL))
_VERBATIM = _template(_verbatim(_edited(PLACEHOLDER_CALL, {"<other members>": "<as received>"})))


def _call_to_send_back(reply: Reply) -> Message | None:
    """None if the message is malformed, because a server is then right to refuse it."""
    message = CHAT.as_message(reply)
    if message is None or not can_be_sent_back(message):
        return None
    sent = message.verbatim[0]
    if sent.get("role") != "assistant":
        return None
    if any(call.get("type") != "function" for call in as_objects(sent.get("tool_calls"))):
        return None
    return message


def _send_four_ways(
    forced: Step, automatic: Step, bare: Step, narrated: Step, short: Step, long: Step
) -> Run:
    first_turns = [(yield forced), (yield automatic)]
    called = _call_to_send_back(first_turns[0]) or _call_to_send_back(first_turns[1])
    standard = verbatim = None
    if called:
        standard = yield _standard(called)
        verbatim = yield _verbatim(called)
    bare_reply = yield bare
    narrated_reply = yield narrated
    short_reply = yield short
    long_reply = yield long
    sent = SecondTurns(standard, verbatim, bare_reply, narrated_reply)
    return check_second_turn(sent, first_turns, short_reply, long_reply)


PROBE = Probe(
    "tool-result",
    "tools",
    "the second turn: replayed with standard members, verbatim, and in two other forms",
    (_STANDARD, _VERBATIM, _BARE, _NARRATED),
    ("agent", "lost-input"),
    script=script(
        _send_four_ways,
        forced=SUITE.forced_call,
        automatic=SUITE.automatic_call,
        bare=_BARE,
        narrated=_NARRATED,
        short=SUITE.greeting,
        long=SUITE.cut_story,
    ),
    needs=("chat",),
    unless=("tools-offered",),
    stage=Stage.LATE,
    exercises=("tool-loop",),
)
