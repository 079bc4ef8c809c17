"""The probes of the Responses API.

`all` runs a short list of them, since chat has already shown most of what the server does with a
conversation. The rest of the common probes are the group responses-extended.
"""

from __future__ import annotations

from functools import partial

from ...findings.rule import Findings
from ...probes import common, comparisons, thinking
from ...probes.probe import Probe, compare
from ...probes.prompts import (
    CLOCK,
    FEW_TOKENS,
    FILLER,
    GREETING,
    PROSE_QUESTION,
    RECORD,
    RECORD_ORDER,
    STORY,
    TALLY_FORMAT,
    order,
)
from ...probes.suite import Suite
from ...rules.turn import limits, lost_input
from ...wire.ask import Ask, Message, user
from ...wire.reply import Reply
from . import agent_forms, features, stored
from .api import RESPONSES
from .thinking import REPLAYS

# Two calls, from a model that can make them, show whether the items are kept apart.
_TWO_CALLS = Ask(
    user(f"{RECORD_ORDER} {order(CLOCK)}"),
    tools=(RECORD, CLOCK),
    tool_choice="required",
    limit=64,
    stream=True,
)
SUITE = Suite(
    RESPONSES,
    prefix="responses-",
    names={"chat": "responses-text", "token-limit": "responses-limit"},
    asks={
        "chat": Ask(user(GREETING), limit=64),
        "stream": Ask(user(GREETING), limit=64, stream=True, members={"instructions": FILLER}),
        "tools": Ask(user(RECORD_ORDER), tools=(RECORD,), forced_tool=RECORD.name, limit=48),
        "tool-stream": _TWO_CALLS,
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
    "tools": ("chat",),
    "previous": ("chat",),
    "history": ("chat",),
    "json": ("chat",),
    "token-limit": ("chat", "stream"),
    "tool-stream": ("chat", "stream"),
    "tool-result": ("chat", "tools"),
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


def _check_instructions(instructed: Reply, short: Reply, long: Reply) -> Findings:
    if long.answered:  # without it, equal counts could be placeholders
        dropped = lost_input.INSTRUCTIONS_DROPPED
        yield from lost_input.check_delivered(dropped, instructed, short, short, long)


def _own_probes() -> list[Probe]:
    history = SUITE.probe(
        _HISTORY,
        "chat",
        "a replayed assistant message reaches the model, and a cut-off response says so",
        (),
        script=compare(
            partial(lost_input.check_added, lost_input.HISTORY_DROPPED, FILLER),
            more=_HISTORY,
            less=SUITE.greeting,
            short=SUITE.greeting,
        ),
        exercises=("history",),
    )
    stream = SUITE.probe(
        SUITE.stream,
        "streaming",
        "the event stream adds up to its response, and instructions reach the model",
        (),
        script=compare(
            _check_instructions, instructed=SUITE.stream, short=SUITE.greeting, long=_HISTORY
        ),
        exercises=("streaming",),
    )
    limit = SUITE.probe(
        SUITE.cut_story,
        "parameters",
        "a stream that max_output_tokens cuts off ends as incomplete",
        (),
        script=compare(limits.check_limit_reached, reply=SUITE.cut_story),
        exercises=("token-limit",),
    )
    others = [stored.probe(SUITE), *agent_forms.probes(SUITE), *comparisons.probes(SUITE)]
    return [history, stream, limit, *others, *thinking.probes(SUITE, REPLAYS)]


PROBES = common.in_short_and_extended(SUITE, common.probes(SUITE, _own_probes()), _EVERYDAY)
