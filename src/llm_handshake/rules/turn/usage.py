"""Token counts: that they come, where they come, and that they add up."""

from __future__ import annotations

from dataclasses import replace

from ...common.words import counted
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...wire.jsontext import as_count, as_object, as_objects
from ...wire.reply import Reply
from ...wire.text import count_words
from ...wire.usage import CHAT, INPUT_PARTS, OUTPUT_PARTS, UsageNames, part_of, read_usage
from ..shapes import COUNT, may, need

TOPIC = Topic("Usage")

_SOURCE = openapi("CompletionUsage")
_OPTIONS = openapi("ChatCompletionStreamOptions.include_usage")

MISSING = TOPIC.rule(
    "usage_missing",
    "warn",
    "server",
    "The reply has no token counts.",
    why="Cost tracking and context management get nothing, or fall back on estimates.",
    fix="Send usage; in a stream with include_usage, in a last chunk whose choices are empty.",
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
    why="Typed clients expect a number or no member, and fail on the last chunk.",
    fix="Leave the counter out, or send 0.",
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
    hides=("input_unproven", "limit_unproven"),
    any_client=True,
)
UNREQUESTED = TOPIC.rule(
    "usage_chunk_unrequested",
    "warn",
    "server",
    "A chunk with no choices carries usage that was not asked for.",
    why="Code that reads the first choice of every chunk crashes on it.",
    fix="Send the usage chunk only when stream_options.include_usage is true.",
    bad='{"choices": [], "usage": {...}} unasked',
    good="no usage chunk",
    source=_OPTIONS,
)
REPEATED = TOPIC.rule(
    "usage_repeated",
    "warn",
    "server",
    "Usage comes on more than one chunk.",
    why="Clients that add usage up overcount, and some take the first as the end of the turn.",
    fix="Send usage once, on the last chunk, and null before it.",
    bad="running totals on every chunk",
    good='"usage": null until the last chunk',
    source=_OPTIONS,
)
EARLY = TOPIC.rule(
    "usage_not_last",
    "warn",
    "server",
    "Usage comes before the stream's last chunk.",
    why="Clients read usage from the last chunk, or let later chunks overwrite it.",
    fix="Send the usage chunk after the finish_reason, just before [DONE].",
    bad="usage, then finish_reason",
    good="finish_reason, then usage",
    source=_OPTIONS,
)
HAS_CHOICES = TOPIC.rule(
    "usage_chunk_has_choices",
    "warn",
    "server",
    "The closing usage chunk has a choice in it.",
    why="Code that recognises the usage chunk by its empty choices never finds it.",
    fix='Send "choices": [] in the usage chunk.',
    bad='{"choices": [{"delta": {}}], "usage": {...}}',
    good='{"choices": [], "usage": {...}}',
    source=_OPTIONS,
)
ON_FINISH = TOPIC.rule(
    "usage_on_finish_chunk",
    "note",
    "server",
    "Usage comes on the finishing chunk, not in a chunk of its own.",
    why="It differs from OpenAI's layout, but SDKs take usage from any chunk.",
    fix="Send usage in one more chunk, with empty choices.",
    bad='{"choices": [{"finish_reason": "stop"}], "usage": {...}}',
    good='{"choices": [], "usage": {...}}',
    source=_OPTIONS,
)

_HIDDEN_REASONING_FIX = (
    "If the extra tokens are hidden reasoning, add them to the output count and list them as "
    "reasoning_tokens. Until then, work out cost from the total."
)


def _details(*names: str) -> Json:
    return {name: may(COUNT, null=DETAIL_NULL) for name in names}


USAGE = may(
    {
        "prompt_tokens": need(COUNT),
        "completion_tokens": need(COUNT),
        "total_tokens": need(COUNT),
        "prompt_tokens_details": may(_details("cached_tokens", "audio_tokens")),
        "completion_tokens_details": may(
            _details(
                "reasoning_tokens",
                "audio_tokens",
                "accepted_prediction_tokens",
                "rejected_prediction_tokens",
            )
        ),
    }
)


def check(reply: Reply) -> Findings:
    requested = as_object(reply.asked.get("stream_options")).get("include_usage") is True
    if reply.exchange.hung_up:
        return
    if reply.reported_usage is None:
        if requested or not reply.streamed:
            yield MISSING.at(
                "usage", "token counts", "none, despite include_usage" if reply.streamed else "none"
            )
        return
    yield from check_sums(as_object(reply.reported_usage), CHAT)
    yield from _check_against_text(reply)
    if reply.streamed:
        yield from _check_place(reply, requested)


def check_sums(usage: Json, names: UsageNames) -> Findings:
    if as_count(usage.get(names.input)) == 0:
        yield IMPLAUSIBLE.at(f"usage.{names.input}", "at least 1", "0")
    yield from _check_total(usage, names)
    yield from _check_parts(usage, names.input, INPUT_PARTS)
    if names.output:
        yield from _check_parts(usage, names.output, OUTPUT_PARTS)


def _check_total(usage: Json, names: UsageNames) -> Findings:
    sent = as_count(usage.get(names.input))
    made = as_count(usage.get(names.output)) if names.output else 0
    total = as_count(usage.get("total_tokens"))
    if sent is None or made is None or total is None or total == sent + made:
        return
    finding = TOTAL.at("usage.total_tokens", f"{sent} + {made}", str(total))
    whole = read_usage(usage, names)
    if whole and whole.output_tokens > made:
        seen = f"{total}, of which {whole.output_tokens - made} may be hidden reasoning"
        finding = replace(finding, seen=seen, hint=_HIDDEN_REASONING_FIX)
    yield finding


def _check_parts(usage: Json, name: str, parts: tuple[str, ...]) -> Findings:
    whole = as_count(usage.get(name))
    for part in parts:
        size = part_of(usage, name, part)
        if whole is not None and size > whole:
            yield DETAIL_EXCEEDS.at(f"usage.{name}_details.{part}", f"at most {whole}", str(size))


def _check_against_text(reply: Reply) -> Findings:
    may_echo = reply.api.name == "completions" and (not reply.asked or reply.asked.get("echo"))
    if not may_echo:
        # The longest choice alone: some servers count only one of several.
        words = max((count_words(choice.text) for choice in reply.choices), default=0)
        called = any(choice.calls for choice in reply.choices)
        yield from check_output_count(as_object(reply.reported_usage), "completion", words, called)


def check_output_count(usage: Json, outward: str, words: int, called: bool) -> Findings:
    """Whether the count could be that of an answer with so many words, or with a tool call."""
    made = as_count(usage.get(f"{outward}_tokens"))
    if made is not None and (made < words / 2 or made == 0 and called):
        seen = f"{made} for {counted(words, 'word')}"
        yield IMPLAUSIBLE.at(f"usage.{outward}_tokens", "about a token a word, or more", seen)


def _check_place(reply: Reply, requested: bool) -> Findings:
    carriers = [(event, chunk) for event, chunk in reply.chunks if chunk.get("usage")]
    if not carriers:
        return
    event, chunk = carriers[-1]
    choices = as_objects(chunk.get("choices"))
    if len(carriers) > 1:
        yield REPEATED.at("usage", "on one chunk", f"on {len(carriers)}", carriers[0][0])
    elif not choices and reply.asked and not requested:
        yield UNREQUESTED.at("choices", "a choice in every chunk", "an empty array", event)
    elif any(later > event and other.get("choices") for later, other in reply.chunks):
        yield EARLY.at("usage", "on the last chunk", "on an earlier one", event)
    elif any(choice.get("finish_reason") for choice in choices):
        yield ON_FINISH.at("usage", "in a chunk of its own", "beside the finish_reason", event)
    elif choices:
        yield HAS_CHOICES.at("choices", "an empty array", counted(len(choices), "choice"), event)
