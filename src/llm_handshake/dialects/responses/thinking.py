"""How Responses sends reasoning back: as the item that came, which the server may have signed."""

from __future__ import annotations

from ...probes.thinking import Replay, Replays
from ...wire.ask import Message
from ...wire.reply import Reply
from .features import TOOL_HISTORY


def _forms(thought: Reply, called: Message) -> list[Replay]:
    # A summary is not what the model reads, so its length says nothing of the prompt.
    if not any(item.get("type") == "reasoning" and item.get("content") for item in called.verbatim):
        return []
    return [Replay("input", called, thought.turns[0].reasoning)]


REPLAYS = Replays(_forms, 1, TOOL_HISTORY.rule)
