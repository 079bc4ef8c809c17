"""The group `app`: what an ordinary application does, in at most 16 requests.

Most of its probes belong to other topics. The streamed tool loop is here.
"""

from __future__ import annotations

from functools import partial

from ..findings.rule import Findings
from ..rules.errors import features
from ..rules.turn import lost_input, tool_choice
from ..wire.ask import Message
from ..wire.reply import Reply
from .probe import Probe, Run, Stage, compare, script
from .prompts import PRIMED
from .step import Step
from .suite import Suite
from .tool_loop import PLACEHOLDER_CALL, call_to_send_back, second_turn

GROUP = "app"
MEMBERS = (
    *("chat", "system", "turns", "token-limit"),
    *("stream", "stream-usage", "consistency"),
    *("tools", "tool-auto", "tool-result", "tool-auto-stream", "tool-result-stream"),
    "json",
)
_ORDER_TOKENS = 12  # the prompt that asks for a call is at most this much longer than the greeting


def probes(suite: Suite) -> list[Probe]:
    # The choice is automatic, because many servers cannot force a call.
    call = suite.step("tool-auto-stream", PRIMED._replace(stream=True), tests=features.TOOL_HISTORY)
    result = _streamed_result(suite, PLACEHOLDER_CALL)._replace(completed_from=(call.name,))
    return [
        suite.probe(
            call,
            "tools",
            "a call by automatic choice, streamed",
            ("agent",),
            ("chat", "stream"),
            exercises=("streamed-tool-calls",),
            script=compare(
                _check_called,
                streamed=call,
                forced=suite.forced_call,
                short=suite.greeting,
                long=suite.cut_story,
            ),
            unless=suite.names("tools-offered"),
            stage=Stage.LATE,
        ),
        suite.probe(
            result,
            "tools",
            "the second turn, streamed: the streamed call is sent back, with its result",
            ("agent",),
            ("chat", "stream", "tool-auto-stream"),
            exercises=("streamed-tool-loop",),
            script=script(partial(_send_result, suite), first=call),
            unless=suite.names("tool-result"),
            stage=Stage.LATE,
        ),
    ]


def _check_called(streamed: Reply, forced: Reply, short: Reply, long: Reply) -> Findings:
    """With no call at all, token counts can still show that the model never saw the tools."""
    yield from tool_choice.check_called(streamed)
    if tool_choice.calls_in(streamed) or tool_choice.calls_in(forced):
        return
    dropped = lost_input.TOOLS_DROPPED
    for finding in lost_input.check_delivered(dropped, forced, short, short, long, _ORDER_TOKENS):
        if finding.rule is dropped:
            yield finding


def _streamed_result(suite: Suite, called: Message) -> Step:
    # An application that joins deltas has an empty string where the call had no text.
    joined = Message("assistant", called.content or "", called.calls)
    return second_turn(suite, "tool-result-stream", joined, "ok", stream=True)


def _send_result(suite: Suite, first: Step) -> Run:
    reply = yield first
    yield _streamed_result(suite, call_to_send_back(suite, reply))
    return []
