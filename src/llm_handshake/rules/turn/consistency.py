"""What separate replies must agree on, and what they must not share."""

from __future__ import annotations

from dataclasses import replace

from ...findings.rule import Findings, Found, Topic, openapi
from ...wire.reply import Reply
from ...wire.text import count_words
from .text import ALTERED, STREAM_DIFFERS

TOPIC = Topic("Consistency")

ID_REUSED = TOPIC.rule(
    "completion_id_reused",
    "warn",
    "server",
    "Different completions have the same id.",
    why="Tracing, billing and chat frameworks store replies by id, and merge or overwrite them.",
    fix="Make a new id for each request.",
    bad='"id": "chatcmpl-0" every time',
    good="a new id every time",
    source=openapi("CreateChatCompletionResponse.id"),
)
USAGE_DIFFERS = TOPIC.rule(
    "usage_differs_when_streamed",
    "warn",
    "server",
    "The same text has very different token counts, plain and streamed.",
    why="At least one is an estimate or a placeholder, "
    "so cost tracking depends on how the call was made.",
    fix="Report the model's own counts in both forms: once, and with cached tokens included.",
    bad="35 prompt tokens plain, 1 streamed",
    good="35 in both",
    source=openapi("CompletionUsage.prompt_tokens"),
    any_client=True,
)

_END_TOKENS = 2  # counted as output, and never sent in a delta
_NEARLY_DOUBLE = 1.7
_ENOUGH_DELTAS = 5  # with fewer, their number proves nothing
_SAME_PROMPT = "as in the plain reply"


def check_agreement(plain: Reply, streamed: Reply, other: Reply) -> Findings:
    """`plain` and `streamed` answer one prompt, and `other` a different one."""
    # Three replies are needed. Some servers have only a thousand ids, so two may match by chance.
    yield from check_ids(plain, streamed, other, seen="one id for three replies")
    yield from _check_input_counts(plain, streamed)
    yield from _check_output_counts(plain, streamed)
    yield from _check_nothing_lost(plain, streamed)


def check_ids(*replies: Reply, seen: str = "one id for all") -> Findings:
    ids = {reply.id for reply in replies}
    if len(ids) == 1 and "" not in ids:
        yield ID_REUSED.at("id", "a new id for each reply", seen)


def shows_unreliable_input_count(finding: Found) -> bool:
    """Whether the finding says that one prompt got two counts."""
    return finding.rule is USAGE_DIFFERS and finding.expected.endswith(_SAME_PROMPT)


def _check_input_counts(plain: Reply, streamed: Reply) -> Findings:
    if not (plain.usage and streamed.usage):
        return
    plain_count = plain.usage.input_tokens
    stream_count = streamed.usage.input_tokens
    tolerance = max(3, plain_count / 4)
    if abs(plain_count - stream_count) > tolerance:
        path = streamed.usage_names.input_path
        expected = f"{plain_count}, {_SAME_PROMPT}"
        yield USAGE_DIFFERS.at(path, expected, str(stream_count), step=streamed.step)


def _check_output_counts(plain: Reply, streamed: Reply) -> Findings:
    """Finds a stream that counts its answer twice. The two answers may have different words."""
    plain_count = _tokens_of_text(plain)
    stream_count = _tokens_of_text(streamed)
    if not (plain_count and stream_count):
        return
    plain_turn = plain.turns[0]
    stream_turn = streamed.turns[0]
    at_plain_rate = plain_count * len(stream_turn.text) / len(plain_turn.text)
    if stream_count < max(_NEARLY_DOUBLE * at_plain_rate, at_plain_rate + 2 * _END_TOKENS):
        return
    # Other words may simply take more tokens, so then the deltas must show the doubling too.
    deltas = len(stream_turn.pieces)
    excess = stream_count - 2 * deltas
    twice_the_deltas = deltas >= _ENOUGH_DELTAS and 0 <= excess <= 2 * _END_TOKENS
    if plain_turn.text == stream_turn.text or twice_the_deltas:
        path = streamed.usage_names.output_path
        expected = f"about {at_plain_rate:.0f}, going by the plain reply"
        yield USAGE_DIFFERS.at(path, expected, str(stream_count), step=streamed.step)


def _check_nothing_lost(plain: Reply, streamed: Reply) -> Findings:
    """Finds a stream that has only a part of the plain answer, but the same token count.

    A model may answer in other words. But a shorter answer would have fewer tokens.
    """
    if streamed.unreadable:  # those events are the cause, and have their own finding
        return
    count = _tokens_of_text(plain)
    if not count or count != _tokens_of_text(streamed):
        return
    plain_words = plain.turns[0].text.split()
    stream_words = streamed.turns[0].text.split()
    # Without the spaces, so that lost spaces show as well as lost words.
    if len(stream_words) < len(plain_words) and "".join(stream_words) in "".join(plain_words):
        seen = "only a part of it, with the same token count"
        path = streamed.turns[0].paths.text
        found = STREAM_DIFFERS.at(path, "the text of the plain reply", seen, step=streamed.step)
        yield replace(found, same_as=(ALTERED,))


def _tokens_of_text(reply: Reply) -> int | None:
    """The output count, if it can be that of the answer's text alone."""
    usage = reply.usage
    turn = reply.turn
    if not (usage and turn) or reply.shows_thinking or turn.hidden_work or turn.calls:
        return None
    # A count above one token for each character includes thinking that the server does not list.
    if count_words(turn.text) <= usage.output_tokens <= len(turn.text):
        return usage.output_tokens
    return None
