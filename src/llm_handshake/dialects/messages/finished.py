"""A finished message: how it says that it ended, and its thinking."""

from __future__ import annotations

from ...findings.describe import ABSENT, keyword, kind_of
from ...findings.rule import Findings, Topic
from ...rules.turn import limits, stop
from ...rules.turn.thinking import is_reasoning_lost
from ...wire.ask import Ask
from ...wire.jsontext import as_text
from ...wire.reply import Reply
from ...wire.text import count_words
from ..chat.completion import FINISH_REASONS as CHAT_FINISH_REASONS
from . import contract, members
from .output import ENDINGS, THINKING_BLOCKS, MessageTurn, turn_of
from .read import thinking_type

TOPIC = Topic("Messages: the finished message", order=2)

FOREIGN_REASON = TOPIC.rule(
    "messages_stop_reason_foreign",
    "fail",
    "server",
    "The stop_reason is one of OpenAI's finish reasons.",
    why="Applications do not run the tool, or take a cut answer for a whole one. "
    "OpenCode retries in an endless loop.",
    fix="Translate stop to end_turn, length to max_tokens, and tool_calls to tool_use.",
    bad='"stop_reason": "stop"',
    good='"stop_reason": "end_turn"',
    source=contract.REFERENCE,
    hides=(limits.LIMIT_UNPROVEN, stop.STOP_UNPROVEN),
)
UNKNOWN_REASON = TOPIC.rule(
    "messages_stop_reason_unknown",
    "warn",
    "server",
    "The stop_reason is not one that Anthropic is known to use.",
    why="The API may gain new reasons, but clients that parse it as an enum throw.",
    fix="Send end_turn, max_tokens, stop_sequence, tool_use or refusal.",
    bad='"stop_reason": "eos"',
    good='"stop_reason": "end_turn"',
    source=contract.VERSIONS,
    hides=(limits.LIMIT_UNPROVEN, stop.STOP_UNPROVEN),
)
SEQUENCE_UNREPORTED = TOPIC.rule(
    "messages_stop_sequence_unreported",
    "warn",
    "server",
    "stop_reason and stop_sequence do not say which stop sequence ended the answer, if any.",
    why="Applications cannot tell a stop sequence from a natural end, or one from another.",
    fix='After a match, send "stop_sequence" as the reason, and the match in stop_sequence. '
    "Otherwise send null there.",
    bad='"stop_reason": "end_turn", "stop_sequence": null',
    good='"stop_reason": "stop_sequence", "stop_sequence": "END"',
    source=contract.REFERENCE,
)
SIGNATURE_MISSING = TOPIC.rule(
    "messages_signature_missing",
    "warn",
    "server",
    "A thinking block has no signature, or an empty one.",
    why="Some clients reject the block, and others leave it out of the next request.",
    fix="Send any opaque string as the signature; in a stream, as a signature_delta.",
    bad='{"type": "thinking", "thinking": "...", "signature": ""}',
    good='{"type": "thinking", "thinking": "...", "signature": "c2ln"}',
    source=contract.THINKING,
    about="thinking",
)
THINKS_THOUGH_DISABLED = TOPIC.rule(
    "messages_thinking_not_disabled",
    "warn",
    "server",
    "A thinking block comes although thinking is disabled.",
    why="Applications that read the answer from the first block throw, and pay for the thinking.",
    fix="Turn the model's thinking off, or refuse the request with a 400.",
    bad='"thinking": {"type": "disabled"}, and a thinking block',
    good="only text and tool_use blocks",
    source=contract.THINKING,
    about="thinking",
)
THINKING_DROPPED = TOPIC.rule(
    "messages_thinking_dropped",
    "warn",
    "server",
    "Thinking that is sent back in a tool loop is accepted, and never shown to the model.",
    why="The model loses its plan at each tool call. Some upstreams then answer 400.",
    fix="Pass replayed thinking on as the assistant's reasoning, to a template that renders it.",
    bad="30 more prompt tokens for a turn with 200 words of thinking",
    good="260 more",
    source=contract.THINKING,
    about="thinking",
)


def check(ask: Ask, turn: MessageTurn) -> Findings:
    yield from _check_reason(turn)
    if turn.ending_word in ENDINGS:
        yield from _check_sequence(ask, turn)
    yield from _check_thinking(ask, turn)


def _check_reason(turn: MessageTurn) -> Findings:
    path, event, word = turn.paths.ending, turn.ending_event, turn.ending_word
    expected = 'a reason such as "end_turn"'
    if not word:
        seen = kind_of(turn.message.get("stop_reason", ABSENT))
        yield members.STOP_REASON_MISSING.at(path, expected, seen, event)
    elif word in CHAT_FINISH_REASONS:
        yield FOREIGN_REASON.at(path, expected, keyword(word), event)
    elif word not in ENDINGS:
        yield UNKNOWN_REASON.at(path, expected, keyword(word), event)


def _check_sequence(ask: Ask, turn: MessageTurn) -> Findings:
    path = turn.paths.ending.replace("stop_reason", "stop_sequence")
    matched = turn.message.get("stop_sequence")
    if turn.ending_word != "stop_sequence":
        if matched:
            seen = f"a sequence, beside {keyword(turn.ending_word)}"
            yield SEQUENCE_UNREPORTED.at(path, "null", seen, turn.ending_event)
    elif not matched or (ask.known and matched not in ask.stops):
        expected = "one of the request's stop sequences"
        seen = "another" if matched else "none"
        yield SEQUENCE_UNREPORTED.at(path, expected, seen, turn.ending_event)


def _check_thinking(ask: Ask, turn: MessageTurn) -> Findings:
    for block in turn.blocks:
        if block.type in THINKING_BLOCKS and thinking_type(ask) == "disabled":
            path = f"{block.path}.type"
            yield THINKS_THOUGH_DISABLED.at(path, "no thinking", keyword(block.type))
        was_cut = turn.cut and block is turn.blocks[-1]
        signature = block.members.get("signature", ABSENT)
        if block.type == "thinking" and not as_text(signature) and not was_cut:
            path = f"{block.path}.signature"
            yield SIGNATURE_MISSING.at(path, "a signature", kind_of(signature), block.event)


def check_stop_reported(reply: Reply) -> Findings:
    """For the probe whose sentence breaks off just before the stop sequence."""
    unproven = list(stop.check_stop_reached(reply))
    yield from unproven
    turn = turn_of(reply)
    if turn is None or unproven or turn.message.get("stop_sequence"):
        return  # a sequence beside the wrong reason has been reported already
    if reply.answered and turn.ending_word == "end_turn":
        expected, seen = '"stop_sequence"', '"end_turn", where the sequence begins'
        yield SEQUENCE_UNREPORTED.at(turn.paths.ending, expected, seen, turn.ending_event)


def check_thinking_arrived(thought: Reply, replayed: Reply) -> Findings:
    """`replayed` adds the whole turn of `thought` to its prompt."""
    if not (thought.turn and thought.usage and replayed.usage):
        return
    words = count_words(thought.turn.reasoning)
    added = replayed.usage.input_tokens - thought.usage.input_tokens
    if is_reasoning_lost(thought.turn.reasoning, thought, replayed):
        expected = f"at least {words} more than in the first turn"
        yield THINKING_DROPPED.at(
            "usage.input_tokens", expected, f"{added} more", step=replayed.step
        )
