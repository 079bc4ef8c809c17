"""Token counts: that they come, that they add up, and that they can be this answer's."""

from __future__ import annotations

from dataclasses import replace

from ...common.words import counted
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...wire.jsontext import as_count, as_object
from ...wire.reply import Reply
from ...wire.text import count_words
from ...wire.usage import INPUT_PARTS, OUTPUT_PARTS, UsageNames, output_count, part_of, read_usage

TOPIC = Topic("Usage", order=8)

_SOURCE = openapi("CompletionUsage")

MISSING = TOPIC.rule(
    "usage_missing",
    "warn",
    "server",
    "The reply has no token counts.",
    why="Cost tracking and context management get nothing, or fall back on estimates.",
    fix="Send usage. In a chat stream with include_usage, send it in a last chunk of its own.",
    bad='"usage": null',
    good='"usage": {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}',
    source=_SOURCE,
    needs_content=True,
)
TOTAL = TOPIC.rule(
    "usage_total_wrong",
    "warn",
    "server",
    "The total token count is not the sum of its parts.",
    why="Tools that add the parts and tools that read the total disagree about the cost.",
    fix="Make the total the sum of the input and output counts.",
    bad="9 + 3, total 40",
    good="9 + 31, total 40",
    source=_SOURCE,
)
DETAIL_EXCEEDS = TOPIC.rule(
    "usage_detail_exceeds",
    "warn",
    "server",
    "A part of a token count is larger than the count.",
    why="Clients subtract the part, get a negative number and fail validation.",
    fix="Include reasoning in the output count, and cached and audio tokens in the input count.",
    bad="completion_tokens 3, reasoning_tokens 90",
    good="completion_tokens 93, reasoning_tokens 90",
    source=_SOURCE,
)
DETAIL_NULL = TOPIC.rule(
    "usage_detail_null",
    "warn",
    "server",
    "A counter in the usage details is null.",
    why="Typed clients expect a number, and fail on the reply or on a stream's last event.",
    fix="Send 0. Chat Completions also allows leaving the counter out.",
    bad='"cached_tokens": null',
    good='"cached_tokens": 0',
    source=_SOURCE,
)
IMPLAUSIBLE = TOPIC.rule(
    "usage_implausible",
    "warn",
    "server",
    "The token counts cannot be right for this request and answer.",
    why="Placeholder counts make every call look free, or cost the same.",
    fix="Report the real counts, or leave usage out.",
    bad='"prompt_tokens": 0',
    good='"prompt_tokens": 9',
    source=_SOURCE,
    any_client=True,
)

_HIDDEN_REASONING_FIX = (
    "If the extra tokens are hidden reasoning, add them to the output count and list them as "
    "reasoning_tokens."
)
_USE_THE_TOTAL = "Work out cost from the total token count."


def check(reply: Reply) -> Findings:
    if reply.exchange.hung_up:
        return
    if reply.reported_usage is None:
        yield from _check_absence(reply)
        return
    yield from check_counts(reply)
    yield from _check_against_text(reply)


def check_counts(reply: Reply) -> Findings:
    """What the counts alone can show, in any API that has them."""
    usage = as_object(reply.reported_usage)
    names = reply.usage_names
    # An API may count cached input separately, and then a zero can be right.
    if as_count(usage.get(names.input)) == 0 and not reply.usage:
        yield IMPLAUSIBLE.at(names.input_path, "at least 1", "0")
    yield from _check_total(usage, names)
    yield from _check_parts(usage, names.input, INPUT_PARTS)
    if names.output:
        yield from _check_parts(usage, names.output, OUTPUT_PARTS)


def _check_absence(reply: Reply) -> Findings:
    option = reply.api.stream_usage_option
    if not (reply.streamed and option):
        yield MISSING.at("usage", "token counts", "none")
    elif reply.ask.stream_usage:
        yield MISSING.at("usage", "token counts", f"none, despite {option}")


def _check_total(usage: Json, names: UsageNames) -> Findings:
    inputs = as_count(usage.get(names.input))
    outputs = output_count(usage, names)
    total = as_count(usage.get("total_tokens"))
    if inputs is None or outputs is None or total is None or total == inputs + outputs:
        return
    finding = TOTAL.at("usage.total_tokens", f"{inputs} + {outputs}", str(total))
    whole = read_usage(usage, names)
    if whole and whole.output_tokens > outputs:
        seen = f"{total}, of which {whole.output_tokens - outputs} may be hidden reasoning"
        finding = replace(finding, seen=seen, hint=_HIDDEN_REASONING_FIX, workaround=_USE_THE_TOTAL)
    yield finding


def _check_parts(usage: Json, name: str, parts: tuple[str, ...]) -> Findings:
    whole = as_count(usage.get(name))
    for part in parts:
        size = part_of(usage, name, part)
        if whole is not None and size > whole:
            yield DETAIL_EXCEEDS.at(f"usage.{name}_details.{part}", f"at most {whole}", str(size))


def _check_against_text(reply: Reply) -> Findings:
    """Whether the output count could be that of so many words, or of a tool call."""
    tokens = output_count(as_object(reply.reported_usage), reply.usage_names)
    if tokens is None or reply.ask.may_echo:
        return
    # Only the longest turn is compared, because some servers count only one of several.
    words = max((count_words(turn.text) for turn in reply.turns), default=0)
    called = any(turn.calls for turn in reply.turns)
    if tokens < words / 2 or (tokens == 0 and called):
        seen = f"{tokens} for {counted(words, 'word')}"
        yield IMPLAUSIBLE.at(reply.usage_names.output_path, "about a token a word, or more", seen)
