"""How chat sends reasoning back: under either of the two names that servers use."""

from __future__ import annotations

from ...probes import thinking
from ...probes.thinking import Replay, Replays
from ...wire.ask import Message
from ...wire.reply import Reply
from .replay import OWN_REPLY
from .suite import SUITE

_NAMES = ("reasoning_content", "reasoning")  # most clients send the first


def _forms(thought: Reply, called: Message) -> list[Replay]:
    received = called.verbatim[0]
    reasoning = thought.turns[0].reasoning
    if received.get("reasoning_details"):  # the server reads these, and they may be signed
        return [Replay("reasoning_details", called, reasoning)]
    reasoning = thinking.lengthened(reasoning)
    rest = {member: value for member, value in received.items() if member not in _NAMES}
    names = sorted(_NAMES, key=lambda name: not received.get(name))  # the server's own name first
    forms = []
    for name in names:
        message = called._replace(verbatim=({**rest, name: reasoning},))
        is_usual = name in (names[0], _NAMES[0])  # the server's name, or that of most clients
        forms.append(Replay(name, message, reasoning, is_usual=is_usual))
    return forms


PROBES = thinking.probes(SUITE, Replays(_forms, len(_NAMES), OWN_REPLY))
