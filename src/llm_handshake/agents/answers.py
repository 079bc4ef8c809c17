"""Whether the second reply gives the agent the whole answer. See `outcome` for the evidence."""

from __future__ import annotations

import re

from ..findings.rule import Found
from ..rules.turn import agent_loop, answer, text
from ..rules.turn.agent_loop import SENTENCE
from ..rules.turn.copying import damage_to, has_additions, lacks_pieces
from ..wire.reply import Reply
from ..wire.turn import Ending
from . import counts
from .calls import damage_to_call, lacks_output, likeliest
from .problems import Problem, met, shown_by, unproven
from .profile import Profile
from .reading import Obstacle
from .task import OTHER_SENTENCE, RESULT, Seen

_ASKED_FOR = "the sentence that the model was asked to repeat"
_DAMAGED = "shows a damaged answer"
_ANSWER_MISSED = Obstacle(
    "does not find the answer in the events that it reads",
    "response_item_unclosed response_item_not_streamed response_event_after_ending "
    "response_deltas_differ messages_block_unclosed messages_event_line message_instead_of_delta",
)
_LEAKS = (text.TEMPLATE_TOKEN, text.THINK_TAGS)
_DEBRIS = re.compile(r"[<>\[\]{}|]|^assistant\b")
_LONG_WORD = re.compile(r"[a-z]{5,}")


def check_answer(profile: Profile, answered: Seen, sample: Seen | None) -> list[Problem]:
    reply, reading = answered
    broken_call = damage_to_call(reply) if reading.calls else None
    if broken_call:
        return [shown_by(broken_call, reply, "gets a call that it cannot run, and asks again")]
    if reading.calls:
        return [unproven(_ASKED_FOR, "another call", reply)]
    if _is_exact(SENTENCE, reading.text):
        return []
    turn = reply.turns[0] if reply.turns else None
    is_missed = turn is not None and SENTENCE in turn.text and SENTENCE not in reading.text
    if reading.skipped and (is_missed or lacks_output(answered)):
        return [met(likeliest(reading.skipped), reply)]
    if is_missed:
        return [met(_ANSWER_MISSED, reply)]
    damage = _damage(answered) or (sample and _damage_to_both(answered, sample))
    if damage:
        return [shown_by(damage, reply, _DAMAGED)._replace(codes="deltas_repeat_text")]
    doubt = _doubt(reading.text, sample.reading.text if sample else "")
    if doubt:
        return [unproven(_ASKED_FOR, doubt, reply)._replace(codes="empty_reply")]
    return []


def _is_exact(sentence: str, given: str) -> bool:
    return given.strip().removesuffix(".") == sentence


def _damage(answered: Seen) -> Found | None:
    """What one answer is enough to show."""
    reply, given = answered.reply, answered.reading.text
    for found in text.check(reply):
        if found.rule in _LEAKS and found.severity == "fail":
            return found
    if not given.strip() and any(_is_exact(SENTENCE, turn.reasoning) for turn in reply.turns):
        return answer.TEXT_LOST.at(_path(reply), "the sentence", "the sentence as reasoning")
    damage = damage_to(SENTENCE, given)
    if damage:
        return _damaged(reply, damage)
    if counts.least_tokens(SENTENCE) <= counts.written_tokens(reply) < len(given.split()):
        return _damaged(reply, "more words than the tokens that were written")
    return None


def _damage_to_both(answered: Seen, sample: Seen) -> Found | None:
    reply = answered.reply
    first_lacks_pieces = lacks_pieces(SENTENCE, answered.reading.text)
    if first_lacks_pieces and lacks_pieces(OTHER_SENTENCE, sample.reading.text):
        return _damaged(reply, "pieces missing from it, and from a second sentence")
    if _DEBRIS.search(_added_to_both(answered.reading.text, sample.reading.text)):
        return _damaged(reply, "the same markup around it, and around a second sentence")
    if _is_lost(SENTENCE, answered) and _is_lost(OTHER_SENTENCE, sample):
        return answer.TEXT_LOST.at(_path(reply), "the sentence", "no text, in two replies")
    return None


def _added_to_both(given: str, sampled: str) -> str:
    """The other text, if it is the same around both sentences."""
    if SENTENCE in given and given.replace(SENTENCE, OTHER_SENTENCE) == sampled:
        return given.replace(SENTENCE, "")
    return ""


def _is_lost(sentence: str, seen: Seen) -> bool:
    """Whether the model wrote an answer, and the agent shows none."""
    if seen.reading.text.strip() or seen.reading.calls:
        return False
    turn, usage = seen.reply.turn, seen.reply.usage
    if turn is None or turn.ending is not Ending.FINISHED:
        return False
    if turn.reasoning:  # a model may also think, and then have nothing to say
        return turn.reasoning.removesuffix(".").endswith(sentence)
    return usage is not None and usage.output_tokens >= counts.least_tokens(sentence)


def _doubt(given: str, sampled: str) -> str:
    """Why an answer in other words does not show that the loop works."""
    if not given.strip():
        return "no text"
    if lacks_pieces(SENTENCE, given) or has_additions(SENTENCE, given):
        return "nearly that sentence"
    if _added_to_both(given, sampled):
        return "the same other text around two sentences"
    words = set(_LONG_WORD.findall(given.lower()))
    if len(words.intersection(_LONG_WORD.findall(f"{SENTENCE} {RESULT}".lower()))) < 2:
        return "text that draws on neither the prompt nor the result"
    return ""


def _damaged(reply: Reply, seen: str) -> Found:
    return agent_loop.TEXT_DAMAGED.at(_path(reply), "the sentence", seen)


def _path(reply: Reply) -> str:
    return reply.turns[0].paths.text if reply.turns else ""
