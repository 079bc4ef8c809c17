"""Input that only Messages has, and that never reaches the model."""

from __future__ import annotations

from ...findings.rule import Topic
from ...rules.turn.lost_input import dropped_rule
from . import contract

TOPIC = Topic("Messages: lost input", order=6)

SYSTEM_DROPPED = dropped_rule(
    "messages_system_dropped",
    "The system prompt, or one of its blocks, is",
    "Join all the blocks of system, in order, and pass them on as a system message.",
    workaround="Put the instructions in the first user message.",
    source=contract.REFERENCE,
    topic=TOPIC,
    about="system-messages",
)
SYSTEM_TURN_DROPPED = dropped_rule(
    "messages_system_turn_dropped",
    "A system turn inside messages is",
    "Render the turn where it stands, or refuse it with a 400: Claude Code then uses a user turn.",
    workaround="Put the text in a user turn.",
    source=contract.REFERENCE,
    topic=TOPIC,
    about="system-messages",
)
