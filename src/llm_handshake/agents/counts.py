"""What the token counts of a loop show of lost input, and of what the model wrote."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..findings.rule import Findings, Found
from ..rules.turn.lost_input import (
    MOST_PLACEHOLDER,
    PART_DROPPED,
    PROMPT_TRUNCATED,
    SYSTEM_DROPPED,
    TOOL_RESULT_DROPPED,
    TOOLS_DROPPED,
    UNPROVEN,
    is_context_size,
)
from ..wire.ask import Tool
from ..wire.jsontext import as_object, as_text
from ..wire.reply import Reply
from ..wire.turn import Ending
from .task import RESULT

LEAST_OUTPUT = 4  # tokens; a model that ends its turn at once writes fewer

# No tokenizer joins two words, or a word and the mark after it.
_TOKEN = re.compile(r"[A-Za-z0-9]+|[.,] ")
_LEAST_SHARE = 0.88  # of those tokens; a loss within this margin goes unseen
_SMALLEST_CONTEXT = 512
_SMALLEST_USABLE_LIMIT = 64  # tokens of output
_NOISE = 16  # tokens


def least_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def check(called: Reply, answered: Reply | None, sample: Reply | None, has_call: bool) -> Findings:
    """`answered` adds a call and its result to the first request. `sample` has one tool left."""
    counted, with_result = _input_tokens(called), _input_tokens(answered)
    path = called.usage_names.input_path
    doubt = _doubt(called, with_result, _input_tokens(sample), has_call)
    if doubt:
        yield UNPROVEN.at("usage", "token counts", doubt, step=called.step)
        return
    instructions = least_tokens(called.ask.prompt_text)
    if counted < _LEAST_SHARE * instructions:
        expected = f"about {instructions} or more"
        yield PROMPT_TRUNCATED.at(path, expected, _only(counted), step=called.step)
    elif answered and with_result == counted:  # not even the call added a token
        seen = f"{counted} in both turns"
        yield PROMPT_TRUNCATED.at(path, "more in the second turn", seen, step=answered.step)
    elif answered and 0 < with_result < counted + least_tokens(RESULT) / 2:
        expected = f"at least {least_tokens(RESULT)} more than without it"
        seen = f"{with_result - counted} more"
        yield TOOL_RESULT_DROPPED.at(path, expected, seen, step=answered.step, against=called.step)
    elif sample and _input_tokens(sample):
        yield from _check_parts(called, sample, has_call)


def _doubt(called: Reply, with_result: int, of_sample: int, has_call: bool) -> str:
    """Why the counts cannot be those of the prompts, if they cannot."""
    counted = _input_tokens(called)
    whole = least_tokens(called.ask.prompt_text) + _tool_tokens(called.ask.tools)
    if not counted:
        return "none"
    if has_call and counted < _SMALLEST_CONTEXT:
        return f"{counted}, which is less than any context"
    if counted == of_sample and counted > whole:
        return "the same count for a long prompt and a short one"
    if 0 < with_result < counted / 4:
        return "far fewer in the second turn, as when cached tokens are left out"
    share_of_result = (with_result - counted) / least_tokens(RESULT)
    are_all_low = 0.5 <= share_of_result < _LEAST_SHARE and counted < _LEAST_SHARE * whole
    if are_all_low and of_sample > counted / 5:  # and no part is missing altogether
        return "too few for every part of the prompt"
    return ""


def _check_parts(called: Reply, sample: Reply, has_call: bool) -> Findings:
    path = called.usage_names.input_path
    counted = _input_tokens(sample)
    for_other_tools = _tokens_for_other_tools(called, sample)
    counts_tools = for_other_tools > _NOISE
    least = least_tokens(sample.ask.prompt_text)
    if counts_tools:
        least += _tool_tokens(sample.ask.tools)
    least_for_others = _tool_tokens(called.ask.tools) - _tool_tokens(sample.ask.tools)
    if counted < _LEAST_SHARE * least:
        yield PROMPT_TRUNCATED.at(path, f"about {least} or more", _only(counted), step=sample.step)
    elif counted == _input_tokens(called) and is_context_size(counted):
        seen = f"{counted} with all tools and with one"
        yield PROMPT_TRUNCATED.at(path, "more with all tools", seen, step=called.step)
    elif counts_tools and for_other_tools < _LEAST_SHARE * least_for_others:
        expected = f"about {least_for_others} or more"
        seen = f"{for_other_tools} tokens for the other tools"
        yield PART_DROPPED.at(path, expected, seen, step=called.step, against=sample.step)
    # With a call, the tools did arrive: some gateways count only the messages.
    elif not counts_tools and not has_call:
        seen = f"{_input_tokens(called)} tokens with all of them, {counted} with one"
        yield TOOLS_DROPPED.at(path, "more tokens", seen, step=called.step, against=sample.step)


def _tokens_for_other_tools(called: Reply, sample: Reply) -> int:
    """What the first request has more than the sample, without the difference in their text."""
    for_text = least_tokens(called.ask.prompt_text) - least_tokens(sample.ask.prompt_text)
    return _input_tokens(called) - _input_tokens(sample) - for_text


def check_arguments(called: Reply, sample: Reply, arguments: Reply) -> Findings:
    """`arguments` is a short request, with little but one tool's schema."""
    if not _input_tokens(sample) or _tokens_for_other_tools(called, sample) <= _NOISE:
        return  # these counts leave out the tools
    counted, least = _input_tokens(arguments), _tool_tokens(arguments.ask.tools)
    if 0 < counted < _LEAST_SHARE * least:
        path = arguments.usage_names.input_path
        seen = f"{counted} tokens for a tool with a long schema"
        yield PART_DROPPED.at(path, f"about {least} or more", seen, step=arguments.step)


def lacks_text(reply: Reply) -> bool:
    return 0 < _input_tokens(reply) < _LEAST_SHARE * least_tokens(reply.ask.prompt_text)


def check_short(short: Reply | None) -> Found | None:
    """For a request that fits any context, and has little but instructions."""
    if short is None or not lacks_text(short):
        return None
    expected = f"about {least_tokens(short.ask.prompt_text)} or more"
    seen = f"{_only(_input_tokens(short))}, also for short {short.ask.roles[0]} messages"
    return SYSTEM_DROPPED.at(short.usage_names.input_path, expected, seen, step=short.step)


def check_forced(forced: Reply) -> Findings:
    """For a reply with no call to a short request, whose one tool has a long description."""
    counted, least = _input_tokens(forced), _tool_tokens(forced.ask.tools)
    if 0 < counted < least / 2:
        path = forced.usage_names.input_path
        yield TOOLS_DROPPED.at(path, f"about {least} or more", _only(counted), step=forced.step)


def _only(counted: int) -> str:
    return f"only {counted} tokens"


def _tool_tokens(tools: Iterable[Tool]) -> int:
    """Templates write a tool in many ways, and all keep what describes it and its arguments."""
    texts = []
    for tool in tools:
        arguments = as_object(as_object(tool.schema).get("properties")).values()
        texts += [
            tool.description,
            *(as_text(as_object(one).get("description")) for one in arguments),
        ]
    return sum(map(least_tokens, texts))


def _input_tokens(reply: Reply | None) -> int:
    """Zero when it is not known."""
    if reply is None or reply.usage is None or reply.usage.input_tokens <= MOST_PLACEHOLDER:
        return 0
    return reply.usage.input_tokens


def written_tokens(reply: Reply) -> int:
    """How many tokens the model wrote besides its thinking. Zero when it is not known."""
    if reply.usage is None:
        return 0
    return max(reply.usage.output_tokens - reply.usage.reasoning_tokens, 0)


def wrote_nothing(reply: Reply) -> bool:
    """Whether the counts show that the model ended its turn at once."""
    return reply.usage is not None and written_tokens(reply) < LEAST_OUTPUT


def reached_limit(reply: Reply) -> bool:
    turn = reply.turn
    return turn is not None and turn.ending is Ending.LIMIT and not _is_far_below_limit(reply)


def _is_far_below_limit(reply: Reply) -> bool:
    """Whether a reply that is said to be cut is too short for any limit that was asked for."""
    if reply.usage is None:
        return False
    most = min(reply.ask.limit or _SMALLEST_USABLE_LIMIT, _SMALLEST_USABLE_LIMIT)
    return 0 < reply.usage.output_tokens < most / 2
