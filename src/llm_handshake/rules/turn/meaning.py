"""Runs the rules about meaning that one reply can show. They are the same in every dialect."""

from __future__ import annotations

from ...findings.rule import Findings, bounded
from ...wire.reply import Reply
from ..http import delivery
from . import (
    answer,
    limits,
    logprobs,
    lost_input,
    stop,
    structured,
    text,
    tool_choice,
    tools,
    usage,
)

_TOPICS = (
    answer,
    usage,
    limits,
    stop,
    logprobs,
    tools,
    tool_choice,
    structured,
    text,
    delivery,
    lost_input,
)


def check(reply: Reply) -> Findings:
    if not reply.turns:  # the dialect's wire rules say why
        return
    for topic in _TOPICS:
        yield from reply.api.placed(reply, bounded(topic.check(reply)))
