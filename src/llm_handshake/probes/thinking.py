"""Thinking: the effort setting, the off switch, and reasoning that is sent back in a tool loop.

Only the effort setting goes to every model, because some models think only when they are asked.
It asks for only a few tokens, and the other probes are conditional. If the model thinks by default,
the ordinary probes have already tried tools and schemas while it thinks.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..findings.rule import Rule
from ..report.model import Json
from ..rules.errors import features
from ..rules.errors.complaints import ran_out_of_tokens
from ..rules.errors.variants import is_left_to_the_script
from ..rules.turn import thinking
from ..rules.turn.answer import is_silent
from ..rules.turn.thinking import Replayed, thinks
from ..wire.api import OffSwitch
from ..wire.ask import Ask, Message, user
from ..wire.reply import Reply
from .probe import Probe, Run, Stage, compare, script
from .prompts import (
    FEW_TOKENS,
    FILLER,
    GREETING,
    PROSE_QUESTION,
    RECORD,
    RECORD_ORDER,
    TALLY_FORMAT,
)
from .step import Step
from .suite import Suite
from .tool_loop import PLACEHOLDER_CALL, can_be_sent_back

GROUP = "thinking"
_GROUPS = (GROUP,)
_THINKS = "the model thinks"
# Requests that ask the model to think have no temperature, so a weak model can run on to the limit.
# These show in a few tokens whether the request is accepted, and whether the model thinks.
_GREETING = Ask(user(GREETING), limit=8)
_TOOL_OFFERED = _GREETING._replace(tools=(RECORD,))
# The call is not forced, because many servers refuse that while the model thinks.
_CALL = Ask(user(RECORD_ORDER), tools=(RECORD,))


class Replay(NamedTuple):
    """One form of an assistant's turn that has a call and its reasoning."""

    name: str  # of what holds the reasoning
    message: Message
    reasoning: str
    is_usual: bool = True


class Replays(NamedTuple):
    """How a dialect sends reasoning back."""

    forms_of: Callable[[Reply, Message], list[Replay]]  # the server's own form first
    most_forms: int
    rejected: Rule  # for a refusal of the server's own form


def probes(suite: Suite, replays: Replays) -> list[Probe]:
    effort = effort_probe(suite)
    alone, with_tools = effort.steps
    return [
        effort,
        _off_probe(suite),
        _replay_probe(suite, replays, with_tools),
        _schema_probe(suite, alone),
    ]


def _low_effort(suite: Suite) -> Json:
    return suite.dialect.in_own_form({"reasoning_effort": "low"})


def _step(suite: Suite, name: str, ask: Ask) -> Step:
    """With no temperature, which a model may refuse as soon as it thinks."""
    return suite.step(
        name, ask, any_answer=True, may_be_refused=True, greedy=False, asks_to_think=True
    )


def _if_thinking(step: Step, after: Step) -> Step:
    return step._replace(only_if=_THINKS, completed_from=(after.name,))


def effort_probe(suite: Suite) -> Probe:
    members = _low_effort(suite)
    effort_member = next(iter(members))  # each dialect has its own name for it
    alone = _step(suite, "effort", _GREETING._replace(members=members))
    with_tools = _step(suite, "effort-tools", _TOOL_OFFERED._replace(members=members))
    return Probe(
        alone.name,
        "parameters",
        "a low effort of thinking is accepted, alone and with tools",
        (alone, with_tools),
        _GROUPS,
        compare(
            partial(thinking.check_effort, effort_member),
            alone=alone,
            with_tools=with_tools,
            plain=suite.greeting,
            tools=suite.forced_call,
        ),
        needs=suite.names("chat"),
        unless=suite.names("tools-offered"),
        stage=Stage.LATE,
        exercises=("effort-setting",),
    )


def _off_probe(suite: Suite) -> Probe:
    steps: list[Step] = []
    for number, switch in enumerate(suite.dialect.off_switches, 1):
        ask = Ask(user(GREETING), limit=64, members={switch.member: switch.value})
        name = f"thinking-off-{number}" if steps else "thinking-off"
        steps.append(_if_thinking(_step(suite, name, ask), suite.greeting))
    switches = list(zip(suite.dialect.off_switches, steps, strict=True))
    return Probe(
        steps[0].name,
        "parameters",
        "if the model thinks: the usual switch turns that off, or else which one does",
        tuple(steps),
        _GROUPS,
        script(partial(_find_switch, switches), plain=suite.greeting),
        needs=suite.names("chat"),
        exercises=("thinking",),
    )


def _find_switch(switches: list[tuple[OffSwitch, Step]], plain: Step) -> Run:
    usual = yield plain
    is_set_by_user = any(switch.member in usual.ask.members for switch, _ in switches)
    if is_set_by_user or not thinks(usual):
        return []
    tried = []
    for switch, step in switches:
        reply = yield step
        tried.append((switch, reply))
        needs_another_switch = thinks(reply) or is_left_to_the_script(reply)
        if not needs_another_switch:
            break
    return thinking.check_switches(tried, usual)


def _replay_step(suite: Suite, number: int, called: Message) -> Step:
    results = [Message("tool", "ok", call_id=call.id) for call in called.calls]
    messages = (*_CALL.messages, called, *results)
    ask = _CALL._replace(messages=messages, limit=FEW_TOKENS, members=_low_effort(suite))
    name = f"thinking-replay-{number + 1}" if number else "thinking-replay"
    return _step(suite, name, ask)


def _call_step(suite: Suite) -> Step:
    """Its form has been accepted already, so a refusal is judged as usual."""
    ask = _CALL._replace(members=_low_effort(suite))
    step = suite.step("thinking-call", ask, any_answer=True, greedy=False, asks_to_think=True)
    return step._replace(needs_answer=True)  # so that it has room to make the call


def _replay_probe(suite: Suite, replays: Replays, offered: Step) -> Probe:
    call = _if_thinking(_call_step(suite), offered)
    placeholder = PLACEHOLDER_CALL._replace(content="<reasoning>")
    steps = [_replay_step(suite, number, placeholder) for number in range(replays.most_forms)]
    run = partial(_call_and_send_back, suite, replays, call)
    return Probe(
        steps[0].name,
        "tools",
        "if the model thinks: a call, whose reasoning reaches the model when it is sent back",
        (call, *(_if_thinking(step, call) for step in steps)),
        _GROUPS,
        script(run, offered=offered, plain=suite.greeting),
        needs=suite.names("chat"),
        stage=Stage.LATE,
        exercises=("thinking",),
    )


def _may_think_with_tools(offered: Reply, usual: Reply) -> bool:
    """Hidden thinking shows only as a limit that ran out before any text."""
    if offered.turn is None:
        return ran_out_of_tokens(offered)
    return is_silent(offered.turn) or thinks(offered) or thinks(usual)


def _call_and_send_back(
    suite: Suite, replays: Replays, call: Step, offered: Step, plain: Step
) -> Run:
    """Inside a tool loop, because a template may rightly drop the reasoning of earlier turns."""
    usual = yield plain
    with_tools = yield offered
    if not _may_think_with_tools(with_tools, usual):
        return []
    thought = yield call
    if not (thought.turn and thought.turn.reasoning):
        return []
    called = suite.dialect.as_message(thought)
    if not (called and can_be_sent_back(called)):
        return []
    sent = {}
    for number, form in enumerate(replays.forms_of(thought, called)):
        reply = yield _replay_step(suite, number, form.message)
        sent[form.name] = Replayed(reply, form.reasoning, form.is_usual)
    if not sent:
        return []
    return thinking.check_replays(sent, thought, replays.rejected)


def lengthened(reasoning: str) -> str:
    """Far longer than a call and its result, so that its loss shows in the token count."""
    return " ".join([reasoning, FILLER, FILLER, FILLER])


def _schema_probe(suite: Suite, asked: Step) -> Probe:
    ask = Ask(user(PROSE_QUESTION), format=TALLY_FORMAT, limit=1024, members=_low_effort(suite))
    step = suite.step(
        "thinking-json", ask, tests=features.JSON_SCHEMA, greedy=False, asks_to_think=True
    )
    step = step._replace(only_if="the model thinks only when asked", completed_from=(asked.name,))
    return suite.probe(
        step,
        "structured output",
        "if the model thinks only when asked: a strict schema while it thinks",
        _GROUPS,
        ("chat", "json"),
        script=script(partial(_send_schema, step), asked=asked, plain=suite.greeting),
        stage=Stage.LATE,
        exercises=("thinking",),
    )


def _send_schema(schema: Step, asked: Step, plain: Step) -> Run:
    usual = yield plain
    with_effort = yield asked
    if thinks(with_effort) and not thinks(usual):
        yield schema
    return []
