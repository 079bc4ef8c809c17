"""The probes of the Responses API.

`all` runs a short list of them, since chat has already shown most of what the server does with a
conversation. The rest of the common probes are the group responses-extended.
"""

from __future__ import annotations

from functools import partial

from ...probes import common, comparisons, thinking
from ...probes.probe import Probe, compare
from ...probes.prompts import (
    FEW_TOKENS,
    FILLER,
    GREETING,
    PROSE_QUESTION,
    RECORD,
    RECORD_ORDER,
    STORY,
    TALLY_FORMAT,
)
from ...probes.suite import Suite
from ...rules.turn import limits, lost_input
from ...wire.ask import Ask, Message, user
from ..short_group import instructed_stream, two_streamed_calls
from . import agent_forms, features, rare_forms, stored
from .api import RESPONSES
from .thinking import REPLAYS

SUITE = Suite(
    RESPONSES,
    prefix="responses-",
    names={"chat": "responses-text", "token-limit": "responses-limit"},
    asks={
        "chat": Ask(user(GREETING), limit=64),
        "stream": Ask(user(GREETING), limit=64, stream=True, members={"instructions": FILLER}),
        "tools": Ask(user(RECORD_ORDER), tools=(RECORD,), forced_tool=RECORD.name, limit=48),
        "tool-stream": two_streamed_calls(limit=64),
        "json": Ask(user(PROSE_QUESTION), format=TALLY_FORMAT, limit=48),
        "token-limit": Ask(user(STORY), limit=FEW_TOKENS, stream=True),
    },
    tests={
        "tools": features.TOOLS,
        "tool-stream": features.TOOLS,
        "json": features.FORMAT,
        "tool-result": features.TOOL_HISTORY,
    },
)

# What `all` runs, in order, each with the probes that it needs.
_EVERYDAY = {
    "chat": (),
    "stream": ("chat",),
    "previous": ("chat",),
    "history": ("chat",),
    "json": ("chat",),
    "token-limit": ("chat", "stream"),
    "tools": ("chat",),
    "tool-result": ("chat", "tools"),  # next, while the server still has that prompt cached
    "tool-stream": ("chat", "stream"),
    "agent-items": ("chat", "stream"),
    "tool-kinds": ("chat",),
    "effort": ("chat", "tools"),
    "thinking-off": ("chat",),
    "thinking-replay": ("chat",),
    "thinking-json": ("chat", "json"),
}

_EARLIER = (Message("user", "Wait."), Message("assistant", (FILLER,)))
_HISTORY = SUITE.counted_step(
    "history", Ask((*_EARLIER, *user(STORY))), tests=features.HISTORY, tests_limit=True
)


def _history() -> Probe:
    check = partial(lost_input.check_added, lost_input.HISTORY_DROPPED, FILLER)
    return SUITE.probe(
        _HISTORY,
        "chat",
        "a replayed assistant message reaches the model, and a cut-off response says so",
        (),
        script=compare(check, more=_HISTORY, less=SUITE.greeting, short=SUITE.greeting),
        exercises=("history",),
    )


def _stream() -> Probe:
    summary = "the event stream adds up to its response, and instructions reach the model"
    return instructed_stream(SUITE, summary, lost_input.INSTRUCTIONS_DROPPED, long_prompt=_HISTORY)


def _limit() -> Probe:
    return SUITE.probe(
        SUITE.cut_story,
        "parameters",
        "a stream that max_output_tokens cuts off ends as incomplete",
        (),
        script=compare(limits.check_limit_reached, reply=SUITE.cut_story),
        exercises=("token-limit",),
    )


def _own_probes() -> list[Probe]:
    return [
        _history(),
        _stream(),
        _limit(),
        stored.probe(SUITE),
        *agent_forms.probes(SUITE),
        *comparisons.probes(SUITE),
        *thinking.probes(SUITE, REPLAYS),
    ]


PROBES = [
    *common.in_short_and_extended(SUITE, common.probes(SUITE, _own_probes()), _EVERYDAY),
    *common.in_dialect(SUITE, rare_forms.probes(SUITE)),
]
