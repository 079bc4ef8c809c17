"""Faults in token counts."""

from __future__ import annotations

from typing import Any

from ..messages import Json, Request, copied
from . import fault
from .edits import chunk_like, finishing, objects
from .rows import ABSENT, Rows

_rows = Rows(__name__)
_BOTH = ("chat", "stream-usage")
_ZEROS = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


def _with_counts(**counts: int) -> Any:
    """A change of some counts that keeps the total right."""

    def change(usage: Json) -> Json:
        usage = {**usage, **counts}
        return {**usage, "total_tokens": usage["prompt_tokens"] + usage["completion_tokens"]}

    return change


_rows.ignores(
    "include-usage-ignored",
    "usage_missing",
    "stream-usage",
    "stream_options",
    "stream_options.include_usage is accepted, but no usage chunk arrives.",
)
_rows.plain(
    "usage-absent",
    "usage_missing input_unproven",
    "chat system",
    "usage",
    ABSENT,
    "A plain reply has no usage.",
)
_rows.plain("usage-all-zero", "usage_implausible", "chat", "usage", _ZEROS, "Every count is 0.")
_rows.plain(
    "prompt-tokens-constant",
    "usage_implausible",
    "system",
    "usage",
    _with_counts(prompt_tokens=10),
    "The prompt is always counted as 10 tokens.",
)
_rows.streamed(
    "stream-prompt-tokens-wrong",
    "usage_differs_when_streamed",
    "consistency",
    "usage",
    _with_counts(prompt_tokens=1),
    "A stream counts its prompt as 1 token.",
)
_rows.both(
    "completion-tokens-zero",
    "usage_implausible",
    _BOTH,
    "usage",
    _with_counts(completion_tokens=0),
    "The answer is counted as 0 tokens.",
)
_rows.both(
    "usage-total-missing",
    "field_missing",
    _BOTH,
    "usage.total_tokens",
    ABSENT,
    "There is no total_tokens.",
)
_rows.both(
    "usage-total-as-string",
    "field_type",
    _BOTH,
    "usage.total_tokens",
    str,
    "The total is a string.",
)
_rows.both(
    "total-not-sum",
    "usage_total_wrong",
    _BOTH,
    "usage.total_tokens",
    lambda total: total + 40,
    "The total is more than the prompt and the answer together.",
)
_rows.both(
    "usage-detail-null",
    "usage_detail_null",
    _BOTH,
    "usage.prompt_tokens_details.cached_tokens",
    None,
    "The count of cached tokens is null.",
)
_rows.both(
    "reasoning-exceeds-completion",
    "usage_detail_exceeds",
    _BOTH,
    "usage.completion_tokens_details.reasoning_tokens",
    500,
    "There are more reasoning tokens than completion tokens.",
)


def _take_usage_chunk(events: list[Any]) -> Json | None:
    chunk = next((chunk for chunk in objects(events) if chunk.get("usage")), None)
    if chunk:
        events.remove(chunk)
    return chunk


@fault("request", "usage_chunk_unrequested", "stream")
def unrequested_empty_choices_usage_chunk(body: Json, request: Request) -> None:
    """Every stream ends with a usage chunk, asked for or not."""
    if body.get("stream"):
        body["stream_options"] = {"include_usage": True}


@fault("events", "usage_repeated", "stream-usage")
def usage_on_every_chunk(events: list[Any], request: Request) -> None:
    """Every chunk has the running counts."""
    *chunks, last = objects(events)
    for number, chunk in enumerate(chunks if last.get("usage") else ()):
        made = min(number, last["usage"]["completion_tokens"])
        chunk["usage"] = _with_counts(completion_tokens=made)(copied(last["usage"]))


@fault("events", "usage_not_last", "stream-usage")
def usage_before_finish(events: list[Any], request: Request) -> None:
    """The usage chunk comes before the finishing chunk."""
    if chunk := _take_usage_chunk(events):
        events.insert(finishing(events), chunk)


@fault("events", "usage_chunk_has_choices", "stream-usage")
def usage_chunk_has_choice(events: list[Any], request: Request) -> None:
    """The usage chunk has a choice with an empty delta."""
    if chunk := _take_usage_chunk(events):
        events.insert(-1, {**chunk_like(events, {}), "usage": chunk["usage"]})


@fault("events", "usage_on_finish_chunk", "stream-usage")
def usage_on_finish_chunk(events: list[Any], request: Request) -> None:
    """Usage comes on the finishing chunk."""
    if chunk := _take_usage_chunk(events):
        events[finishing(events)]["usage"] = chunk["usage"]


@fault("event", "", "stream")
def usage_null_on_other_chunks(chunk: Json, request: Request) -> None:
    """Chunks have a null usage, even when none was asked for."""
    chunk.setdefault("usage", None)


@fault("body", "", "chat system")
def usage_with_zeros_of_other_api(body: Json, request: Request) -> None:
    """Chat usage also has input_tokens and output_tokens, both 0."""
    for usage in objects([body.get("usage")]):
        usage.update(input_tokens=0, output_tokens=0)


@fault("event", "usage_differs_when_streamed", "consistency")
def stream_completion_tokens_doubled(chunk: Json, request: Request) -> None:
    """A stream counts each token of its answer twice."""
    if usage := chunk.get("usage"):
        chunk["usage"] = _with_counts(completion_tokens=2 * usage["completion_tokens"])(usage)
