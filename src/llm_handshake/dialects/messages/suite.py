"""How the common probes are named and written in Messages."""

from __future__ import annotations

from ...probes.prompts import (
    CLOCK,
    FEW_TOKENS,
    FILLER,
    GREETING,
    RECORD,
    RECORD_ORDER,
    STORY,
    order,
)
from ...probes.suite import Suite
from ...wire.ask import Ask, Message, user
from .api import MESSAGES

# Agents send the system prompt as blocks. The filler is lost if only the first or last is kept.
_INSTRUCTED = (Message("system", ("Be brief.", FILLER, "Be kind.")), *user(GREETING))
# Two calls, from a model that can make them, show whether the blocks are kept apart.
_TWO_CALLS = Ask(
    user(f"{RECORD_ORDER} {order(CLOCK)}"),
    tools=(RECORD, CLOCK),
    tool_choice="required",
    limit=96,
    stream=True,
)

SUITE = Suite(
    MESSAGES,
    prefix="messages-",
    names={"chat": "messages-text", "token-limit": "messages-limit"},
    asks={
        "chat": Ask(user(GREETING), limit=64),
        "stream": Ask(_INSTRUCTED, limit=64, stream=True),
        "tools": Ask(user(RECORD_ORDER), tools=(RECORD,), forced_tool=RECORD.name, limit=64),
        "tool-stream": _TWO_CALLS,
        "token-limit": Ask(user(STORY), limit=FEW_TOKENS, stream=True),
    },
)
