"""How the common probes are named and written in Messages."""

from __future__ import annotations

from ...probes.prompts import FEW_TOKENS, FILLER, GREETING, RECORD, RECORD_ORDER, STORY
from ...probes.suite import Suite
from ...wire.ask import Ask, Message, user
from ..short_group import two_streamed_calls
from .api import MESSAGES

# Agents send the system prompt as blocks. The filler is lost if only the first or last is kept.
_INSTRUCTED = (Message("system", ("Be brief.", FILLER, "Be kind.")), *user(GREETING))

SUITE = Suite(
    MESSAGES,
    prefix="messages-",
    names={"chat": "messages-text", "token-limit": "messages-limit"},
    asks={
        "chat": Ask(user(GREETING), limit=64),
        "stream": Ask(_INSTRUCTED, limit=64, stream=True),
        "tools": Ask(user(RECORD_ORDER), tools=(RECORD,), forced_tool=RECORD.name, limit=64),
        "tool-stream": two_streamed_calls(limit=96),
        "token-limit": Ask(user(STORY), limit=FEW_TOKENS, stream=True),
    },
)
