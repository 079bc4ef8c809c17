"""The second turn of a tool loop: the model's own call is sent back, with its result."""

from __future__ import annotations

from functools import partial

from ..rules.errors import features
from ..rules.turn.lost_input import TOOL_RESULT_DROPPED, check_added
from ..wire.ask import Ask, Message, ToolCall, user
from ..wire.jsontext import loads_or_none
from ..wire.reply import Reply
from .probe import Probe, Run, Stage, script
from .prompts import FEW_TOKENS, FEWEST_TOKENS, FILLER, RECORD, RECORD_ORDER, record_call
from .step import Step
from .suite import Suite

PLACEHOLDER_CALL = Message(
    "assistant", None, calls=(ToolCall("<call id>", "<function name>", "<arguments>"),)
)


def probes(suite: Suite) -> list[Probe]:
    template = second_turn(suite, "tool-result", PLACEHOLDER_CALL, FILLER)
    template = template._replace(completed_from=(suite.forced_call.name,))
    return [
        suite.probe(
            template,
            "tools",
            "the second turn: the model's call is sent back, with its result",
            ("agent", "lost-input"),
            ("chat", "tools"),
            script=script(
                partial(_send_result, suite), first=suite.forced_call, short=suite.greeting
            ),
            stage=Stage.LATE,
            exercises=("tool-loop",),
        )
    ]


def second_turn(
    suite: Suite,
    name: str,
    called: Message,
    result: str,
    stream: bool = False,
    prompt: str = RECORD_ORDER,
) -> Step:
    """The user's prompt, the turn that called the tool, and a result for each of its calls."""
    results = [Message("tool", result, call_id=call.id) for call in called.calls]
    ask = Ask((*user(prompt), called, *results), tools=(RECORD,), stream=stream)
    limit = FEW_TOKENS if stream else FEWEST_TOKENS  # a stream's words show whether it loses any
    return suite.counted_step(name, ask, limit, tests=features.TOOL_HISTORY)


def can_be_sent_back(message: Message) -> bool:
    """A broken call is reported where it was made, and would only be refused."""
    return bool(message.calls) and all(
        call.id and call.name and isinstance(loads_or_none(call.arguments), dict)
        for call in message.calls
    )


def call_to_send_back(suite: Suite, reply: Reply) -> Message:
    """The model's own turn. If that has no usable call, a made-up one tests the second turn."""
    message = suite.dialect.as_message(reply)
    if message is None or not can_be_sent_back(message):
        return record_call(7, "call00000")
    return message


def _send_result(suite: Suite, first: Step, short: Step) -> Run:
    called = yield first
    message = call_to_send_back(suite, called)
    answered = yield second_turn(suite, "tool-result", message, FILLER)
    plain = yield short
    return check_added(TOOL_RESULT_DROPPED, FILLER, more=answered, less=called, short=plain)
