"""Whether there is an answer to judge, and if not, whether the server or the model is the cause."""

from __future__ import annotations

from ...common.words import counted
from ...findings.rule import Findings, Found, Topic, openapi
from ...wire.reply import Reply
from ...wire.turn import Ending, Turn
from ..errors.complaints import ran_out_of_tokens
from . import stop, text, tool_choice
from .structured import TRUNCATED

TOPIC = Topic("The answer", needs_content=True, order=1)

_SOURCE = openapi("CreateChatCompletionResponse")

REASONING_BUDGET = TOPIC.rule(
    "reasoning_budget",
    "warn",
    "model",
    "The token limit ran out before the answer began.",
    why="A thinking model spends tokens on reasoning first, which leaves nothing to judge.",
    fix="Give a higher --max-output-tokens, or turn thinking off with --extra-body.",
    bad='"content": null, "finish_reason": "length"',
    good='"content": "Hello!", "finish_reason": "stop"',
    source=openapi("CreateChatCompletionRequest.max_completion_tokens"),
    effect="stops_if_plain",
    hides=(
        TRUNCATED,
        tool_choice.NO_CALL,
        stop.STOP_UNPROVEN,
        tool_choice.PARALLEL_UNPROVEN,
        tool_choice.CHOICE_UNPROVEN,
    ),
)
TEXT_LOST = TOPIC.rule(
    "text_lost",
    "fail",
    "server",
    "Tokens were generated, and the answer has no text.",
    why="The caller pays for an answer and gets an empty one.",
    fix="Look for a parser or gateway that drops the content.",
    bad='"content": null with "completion_tokens": 12',
    good='"content": "Hello!"',
    source=_SOURCE,
    any_client=True,
    hides=(text.STREAM_DIFFERS,),
)
EMPTY_REPLY = TOPIC.rule(
    "empty_reply",
    "warn",
    "model",
    "The model gave no answer, so there is nothing to judge.",
    why="A model may end its turn at once; that is not the server's fault.",
    fix="Run again. If it is always empty, check the model's chat template.",
    bad='"content": ""',
    good='"content": "Hello!"',
    source=_SOURCE,
    hides=(stop.STOP_UNPROVEN, text.STREAM_DIFFERS),
    symptom_of=(tool_choice.MARKUP_LEAK,),
)
DECLINED = TOPIC.rule(
    "model_declined",
    "warn",
    "model",
    "The model refused, or a content filter blocked the answer.",
    why="Either may happen to any prompt, and leaves nothing to judge.",
    fix="Run again, or relax the filter for these synthetic prompts.",
    bad='"finish_reason": "content_filter"',
    good='"finish_reason": "stop"',
    source=_SOURCE,
    hides=(
        tool_choice.NO_CALL,
        stop.STOP_UNPROVEN,
        tool_choice.PARALLEL_UNPROVEN,
        text.STREAM_DIFFERS,
        tool_choice.CHOICE_UNPROVEN,
        tool_choice.TRUNCATION_UNPROVEN,
        tool_choice.SUPPRESSED,
    ),
)

_FRAMING_DELTAS = 2  # one opens a turn and one ends it, and neither stands for a token
_LOST_TOKENS = 4  # a model that ends its turn at once makes fewer


def check(reply: Reply) -> Findings:
    if reply.exchange.hung_up:
        return
    for turn in reply.turns:
        if turn.declined:
            seen = "a refusal" if turn.refusal else "content_filter"
            yield DECLINED.at(turn.paths.turn, "an answer", seen)
        elif is_silent(turn):
            yield _explain_silence(reply, turn)


def check_countable(reply: Reply) -> Findings:
    """Choices can be counted without any text in them, but not in an error."""
    if ran_out_of_tokens(reply):
        yield REASONING_BUDGET.at("choices", "choices to count", f"HTTP {reply.status}")


def is_silent(turn: Turn) -> bool:
    if turn.ending is Ending.CALLS:  # the tool rules judge calls that went missing
        return False
    return not (turn.text.strip() or turn.calls or turn.other_output)


def _explain_silence(reply: Reply, turn: Turn) -> Found:
    """The finding for a turn with no text and no call."""
    ask = reply.ask
    usage = reply.usage
    path = turn.paths.content
    cut = turn.cut and not turn.pieces
    if turn.reasoning or turn.hidden_work or (usage and usage.reasoning_tokens):
        if cut:
            return REASONING_BUDGET.at(path, "an answer", "only reasoning")
        return EMPTY_REPLY.at(path, "text", "only reasoning")

    generated, unit = _amount_generated(reply, turn)
    if cut and ask.tools:
        seen = "neither, as a parser holds half a call back"
        return TRUNCATED.at(turn.paths.message, "a call or text", seen)
    if cut and (usage or generated < _LOST_TOKENS):
        return REASONING_BUDGET.at(path, "an answer", "no text")
    # A stop sequence or a tool parser may correctly remove all that a weak model wrote.
    explained = turn.pieces or ask.stops or ask.tools or not ask.known
    if generated >= _LOST_TOKENS and not explained:
        return TEXT_LOST.at(path, "text", f"none, from {counted(generated, unit)}")
    return EMPTY_REPLY.at(path, "text", "none")


def _amount_generated(reply: Reply, turn: Turn) -> tuple[int, str]:
    """A number and its unit. Without usage, each empty delta is taken for a token."""
    if reply.usage:
        return reply.usage.output_tokens // len(reply.turns), "token"
    return turn.empty_deltas - _FRAMING_DELTAS, "delta"
