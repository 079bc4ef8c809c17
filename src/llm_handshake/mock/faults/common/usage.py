"""Faults in token counts."""

from __future__ import annotations

from ...generation import Usage
from ...messages import ABSENT, Request
from . import common, pair


def _add_up(usage: Usage) -> None:
    usage.total = usage.input + usage.output


@common("usage", "usage_missing input_unproven", "chat system", "plain")
def usage_absent(usage: Usage, request: Request) -> None:
    """A plain reply has no usage."""
    usage.is_reported = False


@common("usage", "usage_implausible", "chat", "plain")
def usage_all_zero(usage: Usage, request: Request) -> None:
    """Every count is 0."""
    usage.input = usage.output = usage.total = usage.reasoning = 0


@common("usage", "usage_implausible", "system", "plain")
def prompt_tokens_constant(usage: Usage, request: Request) -> None:
    """The prompt is always counted as 10 tokens."""
    usage.input = 10
    _add_up(usage)


@common("usage", "usage_differs_when_streamed", "consistency", "stream")
def stream_prompt_tokens_wrong(usage: Usage, request: Request) -> None:
    """A stream counts its prompt as 1 token."""
    usage.input = 1
    _add_up(usage)


@common("usage", "usage_differs_when_streamed", "consistency", "stream")
def stream_completion_tokens_doubled(usage: Usage, request: Request) -> None:
    """A stream counts each token of its answer twice."""
    usage.output *= 2
    _add_up(usage)


@pair("usage", "usage_implausible", "chat", "stream-usage")
def completion_tokens_zero(usage: Usage, request: Request) -> None:
    """The answer is counted as 0 tokens."""
    usage.output = 0
    _add_up(usage)


@pair("usage", "field_missing", "chat", "stream-usage")
def usage_total_missing(usage: Usage, request: Request) -> None:
    """There is no total_tokens."""
    usage.total = ABSENT


@pair("usage", "field_type", "chat", "stream-usage")
def usage_total_as_string(usage: Usage, request: Request) -> None:
    """The total is a string."""
    usage.total = str(usage.total)


@pair("usage", "usage_total_wrong", "chat", "stream-usage")
def total_not_sum(usage: Usage, request: Request) -> None:
    """The total is more than the prompt and the answer together."""
    usage.total += 40


@pair("usage", "usage_detail_null", "chat", "stream-usage")
def usage_detail_null(usage: Usage, request: Request) -> None:
    """The count of cached tokens is null."""
    usage.cached = None


@pair("usage", "usage_detail_exceeds", "chat", "stream-usage")
def reasoning_exceeds_completion(usage: Usage, request: Request) -> None:
    """There are more reasoning tokens than completion tokens."""
    usage.reasoning = 500
