"""The group `app`: what an ordinary application does, in at most 16 requests.

Most of its probes belong to other topics. The streamed tool loop is here.
"""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from functools import partial

from ..findings.rule import Findings
from ..rules.errors import features
from ..rules.turn import agent_loop, lost_input, text, tool_choice
from ..wire.ask import Message, user
from ..wire.reply import Reply
from .probe import Probe, Run, Stage, script
from .prompts import ORDER_TOKENS, PRIMED, RECORD_ORDER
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


def probes(suite: Suite) -> list[Probe]:
    # The choice is automatic, because many servers cannot force a call.
    ask = PRIMED._replace(messages=user(RECORD_ORDER), stream=True)
    call = suite.step("tool-auto-stream", ask, tests=features.TOOLS)
    primed = suite.step(
        "tool-auto-stream-primed",
        PRIMED._replace(stream=True),
        tests=features.TOOL_HISTORY,
        completed_from=(call.name,),
        only_if="the model calls no tool when it is simply asked to",
    )
    return [_call_probe(suite, call, primed), _result_probe(suite, call, primed)]


def _call_probe(suite: Suite, call: Step, primed: Step) -> Probe:
    probe = suite.probe(
        call,
        "tools",
        "a call by automatic choice, streamed",
        ("agent",),
        ("chat", "stream"),
        exercises=("streamed-tool-calls",),
        script=script(
            _judge_call,
            call=call,
            primed=primed,
            forced=suite.forced_call,
            short=suite.greeting,
            long=suite.cut_story,
        ),
        unless=suite.names("tools-offered"),
        stage=Stage.LATE,
    )
    return probe._replace(steps=(call, primed))


def _result_probe(suite: Suite, call: Step, primed: Step) -> Probe:
    result = _streamed_result(suite, PLACEHOLDER_CALL)._replace(completed_from=(call.name,))
    return suite.probe(
        result,
        "tools",
        "the second turn, streamed: the streamed call is sent back, with its result",
        ("agent",),
        ("chat", "stream", "tool-auto-stream"),
        exercises=("streamed-tool-loop",),
        script=script(partial(_send_result, suite, primed), call=call),
        unless=suite.names("tool-result"),
        stage=Stage.LATE,
    )


def _best_call(call: Step, primed: Step) -> Generator[Step, Reply, Reply]:
    """A weak model calls a tool only after examples. That call still tests the server's format."""
    reply = yield call
    if reply.turn and not reply.turn.calls:
        reply = yield primed
    return reply


def _judge_call(call: Step, primed: Step, forced: Step, short: Step, long: Step) -> Run:
    first = yield call
    best = yield from _best_call(call, primed)
    forced_reply = yield forced
    short_reply = yield short
    long_reply = yield long
    return [
        *tool_choice.check_unaided(first, best),
        *_check_called(best, forced_reply, short_reply, long_reply),
    ]


def _check_called(streamed: Reply, forced: Reply, short: Reply, long: Reply) -> Findings:
    """With no call at all, token counts can still show that the model never saw the tools."""
    yield from tool_choice.check_called(streamed)
    if tool_choice.calls_in(streamed) or tool_choice.calls_in(forced):
        return
    dropped = lost_input.TOOLS_DROPPED
    for finding in lost_input.check_delivered(dropped, forced, short, short, long, ORDER_TOKENS):
        if finding.rule is dropped:
            yield finding


def _streamed_result(suite: Suite, called: Message) -> Step:
    # An application that joins deltas has an empty string where the call had no text.
    joined = Message("assistant", called.content or "", called.calls)
    prompt = f"{RECORD_ORDER} Then repeat exactly: {agent_loop.SENTENCE}"
    return second_turn(suite, "tool-result-stream", joined, "ok", stream=True, prompt=prompt)


def _send_result(suite: Suite, primed: Step, call: Step) -> Run:
    reply = yield from _best_call(call, primed)
    answered = yield _streamed_result(suite, call_to_send_back(suite, reply))
    damage = agent_loop.check_text(answered)
    return [replace(found, same_as=(text.ALTERED, text.STREAM_DIFFERS)) for found in damage]
