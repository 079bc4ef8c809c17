"""Whether the token limit and the number of choices take effect, and whether the ending is true.

We have no tokenizer. The evidence is the server's own count, and the number of words, since a
word takes at least one token.
"""

from __future__ import annotations

import unicodedata

from ...common.words import counted
from ...findings.describe import keyword
from ...findings.rule import Findings, Topic, openapi
from ...wire.ask import Ask
from ...wire.reply import Reply
from ...wire.text import count_words
from ...wire.turn import Ending, Turn
from ..errors import refusal_rules, status
from ..errors.complaints import wants_higher_limit
from . import answer, arguments, structured, tool_choice, tools
from .text import THINK_TAGS
from .thinking import switch_in
from .usage import IMPLAUSIBLE

TOPIC = Topic("Limits", needs_content=True, order=3)

_REQUEST = "CreateChatCompletionRequest"

LIMIT_IGNORED = TOPIC.rule(
    "token_limit_ignored",
    "fail",
    "server",
    "The token limit is accepted and ignored.",
    why="Output, time and cost are unbounded for every caller that relies on this field.",
    fix="Honour both max_tokens and max_completion_tokens.",
    bad='"max_completion_tokens": 5 gets 200 tokens',
    good="5 tokens, and finish_reason length",
    source=openapi(f"{_REQUEST}.max_completion_tokens"),
    any_client=True,
    symptom_of=(THINK_TAGS,),
)
SMALL_LIMIT_REJECTED = TOPIC.rule(
    "small_limit_rejected",
    "warn",
    "rejected",
    "The server refuses a token limit of a few tokens.",
    why="Health checks and classifiers ask for one token or a few, and get an error.",
    fix="Accept any limit from 1.",
    workaround="Ask for 16 tokens or more.",
    bad='400 for "max_tokens": 1',
    good="200 OK",
    source=openapi(f"{_REQUEST}.max_completion_tokens"),
    hides=(status.TOKEN_FIELD_REJECTED, refusal_rules.REQUEST_REJECTED),
)
SMALL_LIMIT_RAISED = TOPIC.rule(
    "small_limit_raised",
    "warn",
    "server",
    "A token limit below 16 is treated as 16.",
    why="Health checks and classifiers that ask for one token or a few get more.",
    fix="Honour any limit from 1.",
    workaround="Below 16 tokens, cut the answer yourself.",
    bad='"max_tokens": 1 gets 16 tokens, and finish_reason length',
    good="1 token",
    source=openapi(f"{_REQUEST}.max_completion_tokens"),
    any_client=True,
)
UNREPORTED = TOPIC.rule(
    "truncation_unreported",
    "fail",
    "server",
    "An answer that the token limit cut off is reported as finished.",
    why="Callers treat half an answer, or half a tool call, as complete.",
    fix="Say that the limit ended it: finish_reason length, status incomplete in Responses, "
    "or max_tokens in Messages.",
    workaround="Treat an answer as cut off when its output tokens reach the limit.",
    bad='the limit reached mid-sentence, "finish_reason": "stop"',
    good='"finish_reason": "length"',
    source=openapi("CreateChatCompletionResponse.finish_reason"),
    any_client=True,
    hides=(
        arguments.ARGUMENTS,
        arguments.ARGUMENTS_EMPTY,
        structured.INVALID,
        tool_choice.IGNORED,
        tools.FINISH,
    ),
)
FALSE_LENGTH = TOPIC.rule(
    "length_without_truncation",
    "fail",
    "server",
    "An answer far below the token limit is reported as cut off.",
    why="Callers discard a whole answer or ask for more; structured-output helpers throw.",
    fix="Send finish_reason length only when a limit ended the answer.",
    bad='9 of 128 tokens, "finish_reason": "length"',
    good='"finish_reason": "stop"',
    source=openapi("CreateChatCompletionResponse.finish_reason"),
    any_client=True,
    hides=(answer.REASONING_BUDGET,),
)
LIMIT_UNPROVEN = TOPIC.rule(
    "limit_unproven",
    "warn",
    "model",
    "The answer ended before the token limit, so the limit was not tested.",
    why="The model was asked for a long answer and gave a short one.",
    fix="Run the probe again.",
    bad="3 tokens under a limit of 5",
    good="5 tokens, and finish_reason length",
    source=openapi(_REQUEST),
    symptom_of=(answer.EMPTY_REPLY, answer.DECLINED, IMPLAUSIBLE),
)
REASONING_AS_CONTENT = TOPIC.rule(
    "reasoning_as_content",
    "fail",
    "server",
    "Reasoning that the token limit cut off is returned as the answer.",
    why="Users see the model's thinking as its answer. "
    "The same request, streamed, labels it as reasoning.",
    fix="Treat an unclosed thinking block as reasoning.",
    bad='"content": "Okay, the user wants"',
    good='"content": null, "reasoning_content": "Okay, the user wants"',
    source="https://github.com/kekzl/imp/pull/509",
    any_client=True,
)
N_IGNORED = TOPIC.rule(
    "n_ignored",
    "fail",
    "server",
    "n is accepted, and fewer choices come back.",
    why="Callers silently get fewer samples than they asked for.",
    fix="Return n choices, or refuse n above 1 with a 400.",
    workaround="Send a request for each choice.",
    bad='"n": 2 gives one choice',
    good="two choices",
    source=openapi(f"{_REQUEST}.n"),
    any_client=True,
)

_USUAL_MINIMUM = 16  # the Responses API's lowest limit, which gateways to it also have
_LABEL_TOKENS = 4  # a limit this small is for a label, not for a sentence
_SENTENCE_ENDS = tuple(".!?\"')]}`*>…。！？”")
_SAYS_CUT = "an ending that says it was cut off"


def check(reply: Reply) -> Findings:
    ask = reply.ask
    if 0 < len(reply.turns) < ask.choices and not reply.exchange.hung_up:
        yield N_IGNORED.at("choices", counted(ask.choices, "choice"), str(len(reply.turns)))
    if ask.limit is None or ask.may_echo:
        return
    for turn in reply.turns:
        overrun = list(_check_length(reply, turn, ask.limit))
        yield from overrun
        if not overrun:
            yield from _check_ending(reply, turn, ask.limit)
        yield from _check_deltas_at_limit(reply, turn)


def check_small_limit(reply: Reply) -> Findings:
    if wants_higher_limit(reply) and 0 < (reply.ask.limit or 0) < _USUAL_MINIMUM:
        yield SMALL_LIMIT_REJECTED.at("status", "HTTP 200", f"HTTP {reply.status}")


def check_limit_reached(reply: Reply) -> Findings:
    """For a limit that the probe chose, so that a refusal is not the user's mistake."""
    yield from check_small_limit(reply)
    turn = reply.turn
    if turn and turn.ending is not Ending.LIMIT:
        expected = keyword(reply.api.ending_words[Ending.LIMIT])
        unproven = LIMIT_UNPROVEN.at(turn.paths.ending, expected, keyword(turn.ending_word or None))
        yield from reply.api.placed(reply, [unproven])


def check_cut_reasoning(streamed: Reply, plain: Reply) -> Findings:
    """Both have the same prompt and limit. What the stream calls reasoning is not the answer."""
    if switch_in(plain) != switch_in(streamed):
        return  # the run had to turn thinking off for one of them
    for stream_turn, plain_turn in zip(streamed.turns, plain.turns, strict=False):
        both_cut = stream_turn.ending is Ending.LIMIT and plain_turn.ending is Ending.LIMIT
        only_reasoning = stream_turn.reasoning and not stream_turn.text
        only_text = plain_turn.text.strip() and not plain_turn.reasoning
        if both_cut and only_reasoning and only_text:
            path = plain_turn.paths.text
            expected = "reasoning, as in the stream"
            yield REASONING_AS_CONTENT.at(path, expected, "content", step=plain.step)


def _output_of(turn: Turn) -> str:
    return turn.text + "".join(call.arguments for call in turn.calls)


def _visible_tokens(reply: Reply) -> int:
    """Without reasoning, which some servers do not count against the limit. 0 if unknown."""
    if not reply.usage or len(reply.turns) > 1:  # usage covers all the choices together
        return 0
    return reply.usage.output_tokens - reply.usage.reasoning_tokens


def _check_length(reply: Reply, turn: Turn, limit: int) -> Findings:
    """Whether the output is longer than the limit allows."""
    output = _output_of(turn)
    words = count_words(output)
    tokens = _visible_tokens(reply)
    says_cut = turn.ending is Ending.LIMIT
    member = reply.ask.limit_member
    expected = f"at most {counted(limit, 'token')}"
    if says_cut and _was_raised_to_minimum(reply, limit, words):
        yield SMALL_LIMIT_RAISED.at(member, expected, f"cut off at {_USUAL_MINIMUM}")
    elif reply.expected.any_answer and not says_cut and max(words, tokens) <= _USUAL_MINIMUM:
        return  # the server may only have a minimum; the probe of the limit tells which
    elif words > limit * 1.5 + 1:
        yield LIMIT_IGNORED.at(member, expected, counted(words, "word"))
    elif tokens > limit + 1:
        # The count is too high. The text shows whether the limit or the count is wrong.
        if len(output) >= tokens and (not says_cut or words > limit + 1):
            yield LIMIT_IGNORED.at(member, expected, str(tokens))
        elif 0 < len(output) < tokens / 2 and not turn.reasoning:
            yield IMPLAUSIBLE.at("usage", f"at most {counted(limit, 'output token')}", str(tokens))


def _was_raised_to_minimum(reply: Reply, limit: int, words: int) -> bool:
    if reply.api.default_limit == _USUAL_MINIMUM:  # then the limit was ignored
        return False
    tokens = reply.usage.output_tokens if reply.usage else len(reply.delta_times)
    return tokens == _USUAL_MINIMUM and limit + 1 < words <= tokens


def _check_ending(reply: Reply, turn: Turn, limit: int) -> Findings:
    """Whether the reported ending agrees with the token count."""
    if not reply.usage or len(reply.turns) > 1:
        return
    output = _output_of(turn)
    tokens = reply.usage.output_tokens
    seen = f"{keyword(turn.ending_word)} after {tokens} of {counted(limit, 'token')}"
    if turn.ending in (Ending.FINISHED, Ending.CALLS):
        if _visible_tokens(reply) >= limit and not _could_be_whole(reply.ask, output):
            yield UNREPORTED.at(turn.paths.ending, _SAYS_CUT, seen)
    elif turn.ending is Ending.LIMIT and output:
        far_below = min(limit / 2, limit - 4, 100)
        if count_words(output) <= tokens < far_below:
            yield FALSE_LENGTH.at(turn.paths.ending, "a normal ending", seen)


def _check_deltas_at_limit(reply: Reply, turn: Turn) -> Findings:
    """Without usage, a delta for each token allowed shows that a stream reached the limit."""
    limit = reply.ask.limit
    at_limit = reply.streamed and not reply.usage and len(turn.pieces) == limit
    if not at_limit or turn.ending is not Ending.FINISHED:
        return
    if count_words(turn.text) > 1 and not _could_be_whole(reply.ask, turn.text):
        seen = f"{keyword(turn.ending_word)} after {limit} deltas, the limit"
        yield UNREPORTED.at(turn.paths.ending, _SAYS_CUT, seen)


def _could_be_whole(ask: Ask, output: str) -> bool:
    """A model may end on the last token by itself, but then it ends its sentence."""
    text = output.strip()
    if ask.stops:
        return True
    if count_words(text) < (ask.limit or 0) <= _LABEL_TOKENS:
        return True  # a label or nothing at all, and then the end token
    if text.startswith("{"):
        return text.endswith("}")
    # A modifier may follow an emoji.
    ends_in_emoji = any(unicodedata.category(char) == "So" for char in text[-2:])
    return ends_in_emoji or text.endswith(_SENTENCE_ENDS)
