"""The members of chat's usage, and which chunk of a stream carries it."""

from __future__ import annotations

from ...common.words import counted
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...rules.shapes import COUNT, may, need
from ...rules.turn.usage import DETAIL_NULL
from ...wire.jsontext import as_objects
from ...wire.reply import Reply

TOPIC = Topic("Chat: usage in a stream", order=6)

_OPTIONS = openapi("ChatCompletionStreamOptions.include_usage")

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
    with_usage = [(event, chunk) for event, chunk in reply.chunks if chunk.get("usage")]
    if not with_usage or reply.exchange.hung_up:
        return
    event, chunk = with_usage[-1]
    choices = as_objects(chunk.get("choices"))
    events = reply.events_of(number for number, _ in with_usage)
    if len(events) > 1:
        yield REPEATED.at("usage", "on one chunk", f"on {len(events)}", events[0])
    elif not choices and reply.ask.known and not reply.ask.stream_usage:
        yield UNREQUESTED.at("choices", "a choice in every chunk", "an empty array", event)
    elif any(later > event and other.get("choices") for later, other in reply.chunks):
        yield EARLY.at("usage", "on the last chunk", "on an earlier one", event)
    elif any(choice.get("finish_reason") for choice in choices):
        yield ON_FINISH.at("usage", "in a chunk of its own", "beside the finish_reason", event)
    elif choices:
        yield HAS_CHOICES.at("choices", "an empty array", counted(len(choices), "choice"), event)
