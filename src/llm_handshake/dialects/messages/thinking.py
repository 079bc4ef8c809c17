"""The probe of thinking: a streamed turn with a tool, which is then sent back as agents do."""

from __future__ import annotations

from ...probes.probe import Probe, Run, script
from ...probes.prompts import BOTH_TOOLS, CLOCK
from ...probes.step import Step
from ...probes.tool_loop import PLACEHOLDER_CALL, can_be_sent_back
from ...rules.turn.answer import EMPTY_REPLY
from ...wire.ask import Ask, Message, user
from . import features, finished
from .output import THINKING_BLOCKS
from .suite import SUITE

# With thinking on, the API takes no temperature and no forced call. A weak model that is ordered
# to call then writes broken calls, which can crash llama-server. This one it simply answers.
_QUESTION = f"Check with {CLOCK.name}: is it morning? Say yes or no."
_ASK = Ask(user(_QUESTION), tools=BOTH_TOOLS, members={"thinking": {"type": "adaptive"}})
_FIRST = SUITE.step(
    "thinking",
    _ASK._replace(stream=True, limit=64),
    tests=features.THINKING,
    any_answer=True,
    greedy=False,
    asks_to_think=True,
)._replace(needs_answer=True)  # a model that thinks needs room to reach its call


def _replay(called: Message) -> Step:
    results = [Message("tool", "ok", call_id=call.id) for call in called.calls]
    ask = _ASK._replace(messages=(*_ASK.messages, called, *results))
    return SUITE.counted_step(
        "thinking-replay", ask, tests=features.REPLAY, greedy=False, asks_to_think=True
    )


def _think_and_replay(first: Step) -> Run:
    thought = yield first
    called = SUITE.dialect.as_message(thought)
    if called is None or thought.turn is None:
        return []
    if not called.verbatim and not thought.turn.cut:
        return [EMPTY_REPLY.at(thought.turn.paths.content, "an answer", "no block at all")]
    has_thinking = any(block.get("type") in THINKING_BLOCKS for block in called.verbatim)
    if not (has_thinking and can_be_sent_back(called)):
        return []  # the server accepts the member, and there is nothing to send back
    replayed = yield _replay(called)
    return finished.check_thinking_arrived(thought, replayed)


PROBE = Probe(
    _FIRST.name,
    "chat",
    "adaptive thinking is accepted; any thinking is signed, and can be sent back",
    (_FIRST, _replay(PLACEHOLDER_CALL)._replace(completed_from=(_FIRST.name,))),
    script=script(_think_and_replay, first=_FIRST),
    exercises=("thinking",),
)
