"""Chat has two members for the token limit, and a server should honour both."""

from __future__ import annotations

from ...common.words import counted
from ...findings.rule import Findings, Topic, openapi
from ...rules.errors import refusal_rules, status
from ...rules.errors.complaints import was_accepted
from ...rules.turn.limits import LIMIT_IGNORED, check_cut_reasoning, check_limit_reached
from ...wire.reply import Reply
from ...wire.text import count_words

TOPIC = Topic("Chat: the other token-limit field", order=7)

FIELD_UNSUPPORTED = TOPIC.rule(
    "token_field_unsupported",
    "warn",
    "rejected",
    "The server takes only one of the two token-limit fields.",
    why="Clients differ in which field they send, so some of them will fail on every request.",
    fix="Accept both fields.",
    bad="400 for max_completion_tokens",
    good="200 for either field",
    source=openapi("CreateChatCompletionRequest.max_completion_tokens"),
    hides=(status.TOKEN_FIELD_REJECTED, refusal_rules.REQUEST_REJECTED),
)


def check_other_field(streamed: Reply, plain: Reply) -> Findings:
    """One prompt and limit: streamed with the other field, and plain with the configured one."""
    if streamed.status in (400, 422) and was_accepted(plain) and not was_accepted(streamed):
        yield FIELD_UNSUPPORTED.at(streamed.ask.limit_member, "HTTP 200", f"HTTP {streamed.status}")
    yield from check_limit_reached(streamed)
    yield from _check_reasoning_counts(streamed, plain)
    yield from check_cut_reasoning(streamed, plain)


def _check_reasoning_counts(streamed: Reply, plain: Reply) -> Findings:
    """max_completion_tokens counts reasoning by definition."""
    limit, member = streamed.ask.limit, streamed.ask.limit_member
    if not limit or member != "max_completion_tokens":
        return
    for streamed_turn, plain_turn in zip(streamed.turns, plain.turns, strict=False):
        # A plain reply with no text shows that the server can cut reasoning off.
        if plain_turn.text or streamed_turn.ending_word:
            continue
        deltas = len(streamed_turn.reasoning_pieces)
        if min(deltas, count_words(streamed_turn.reasoning)) > 2 * limit:
            expected = f"at most {counted(limit, 'token')}"
            yield LIMIT_IGNORED.at(member, expected, f"{deltas} deltas of reasoning")
