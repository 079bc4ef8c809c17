"""What an assistant said beside its call, in a dialect that a server may translate to chat.

Some chat templates leave that text out on purpose. So its loss is a fault only if the same
history keeps it in Chat Completions. The probe is in the group limits.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..findings.rule import Findings
from ..probes.probe import Probe, Run, Stage, script
from ..probes.prompts import CLOCK, FILLER
from ..probes.rich.limits import in_group
from ..probes.step import Step
from ..probes.suite import Suite
from ..rules.turn.lost_input import PART_DROPPED, UNPROVEN, check_delivered
from ..wire.ask import Ask, Message, ToolCall, user
from ..wire.reply import Reply
from .chat.suite import SUITE as CHAT

_CALL = ToolCall("call00001", CLOCK.name, "{}")


def _step(suite: Suite, name: str, text: str) -> Step:
    messages = (
        *user("What time is it?"),
        Message("assistant", text, (_CALL,)),
        Message("tool", "Noon.", call_id=_CALL.id),
    )
    return suite.counted_step(name, Ask(messages, tools=(CLOCK,)))


def _check_text(more: Reply, less: Reply, short: Reply) -> Findings:
    return check_delivered(PART_DROPPED, more, less, short, long=less)


def _send(chat_more: Step, chat_less: Step, more: Step, less: Step, short: Step) -> Run:
    with_text = yield more
    without = yield less
    greeting = yield short
    found = list(_check_text(with_text, without, greeting))
    lost = next((finding for finding in found if finding.rule is PART_DROPPED), None)
    if lost is None:
        return found
    chat_with_text = yield chat_more
    chat_without = yield chat_less
    if not _has_more_tokens(chat_with_text, chat_without):
        seen = f"{lost.seen}; chat does not count it either"
        return [UNPROVEN.at(lost.path, lost.expected, seen)]
    seen = f"an assistant's text beside its call: {lost.seen}; chat keeps it"
    return [replace(lost, seen=seen, workaround="Use Chat Completions on this server.")]


def _has_more_tokens(more: Reply, less: Reply) -> bool:
    if not (more.usage and less.usage):
        return False
    return more.usage.input_tokens - less.usage.input_tokens >= len(FILLER.split())


def probe(suite: Suite) -> Probe:
    more = _step(suite, "call-text", FILLER)
    less = _step(suite, "call-text-short", "Wait.")
    in_chat = [
        _step(CHAT, f"{step.name}-in-chat", text)._replace(completed_from=(step.name,))
        for step, text in ((more, FILLER), (less, "Wait."))
    ]
    declared = suite.probe(
        more,
        "tools",
        "an assistant's text beside its call reaches the model, if it does in chat",
        (),
        ("chat",),
        script=script(partial(_send, *in_chat), more=more, less=less, short=suite.greeting),
        unless=("chat", "tool-result", *suite.names("tool-result")),
        stage=Stage.LATE,
        exercises=("call-text",),
    )
    return in_group(declared._replace(steps=(more, less, *in_chat)))
