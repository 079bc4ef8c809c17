"""Faults in the token limit and in stop sequences."""

from __future__ import annotations

from ...generation import Output, tokenize
from ...messages import Request
from ...task import Task
from . import common, pair
from .edits import answer_instead


def _stop_tokens(output: Output) -> list[str]:
    """The tokens of the first stop sequence, if there is one."""
    return tokenize("".join(output.task.stops[:1]))


@common("task", "token_limit_ignored", "token-limit")
def max_tokens_ignored(task: Task, request: Request) -> None:
    """max_tokens is accepted, and caps nothing."""
    task.limit = None


@common("task", "token_limit_ignored", "token-limit")
def max_tokens_overshot(task: Task, request: Request) -> None:
    """Generation runs three tokens past max_tokens."""
    if task.limit:
        task.limit += 3


@common("task", "small_limit_raised", "token-limit token-limit-other")
def small_limit_raised(task: Task, request: Request) -> None:
    """A token limit below 16 is treated as 16."""
    if task.limit:
        task.limit = max(task.limit, 16)
    if task.other_limit:
        task.other_limit = max(task.other_limit, 16)


@pair("output", "truncation_unreported", "token-limit", "token-limit-other")
def truncation_reported_as_stop(output: Output, request: Request) -> None:
    """An answer that was cut off ends with "stop"."""
    if output.finish == "length":
        output.finish = "stop"


@pair("output", "length_without_truncation", "chat", "stream-usage")
def stop_reported_as_length(output: Output, request: Request) -> None:
    """A whole answer ends with "length"."""
    if output.finish == "stop":
        output.finish = "length"


@common("output", "truncation_unreported", "tool-truncated")
def truncated_tool_call_not_length(output: Output, request: Request) -> None:
    """A call that the token limit cut off ends with "tool_calls"."""
    if output.calls:
        output.finish = "tool_calls"


@common("output", "limit_unproven", "token-limit")
def model_ends_before_limit(output: Output, request: Request) -> None:
    """The model answers in a word where the token limit would have cut it off."""
    if output.finish == "length" and not output.calls:
        answer_instead(output, ["No."], "stop")
        output.tokens = 1


@common("task", "stop_ignored", "stop stop-stream")
def stop_ignored(task: Task, request: Request) -> None:
    """Generation runs past a stop sequence."""
    task.stops = []


@common("task", "stop_ignored", "stop-stream", "stream")
def stream_stop_ignored(task: Task, request: Request) -> None:
    """Only a stream runs past a stop sequence."""
    task.stops = []


@common("output", "stop_deleted", "stop stop-stream")
def stop_sequence_deleted(output: Output, request: Request) -> None:
    """The stop sequence is taken out of the answer, and generation goes on."""
    if output.after_stop:
        rest = output.after_stop.replace(output.task.stops[0], "")
        output.text += output.spend(tokenize(rest))


@common("output", "stop_leaked", "stop")
def stop_sequence_included(output: Output, request: Request) -> None:
    """The answer ends with the stop sequence."""
    output.text += _stop_tokens(output)


@common("output", "stop_leaked", "stop-stream", "stream")
def stop_prefix_streamed(output: Output, request: Request) -> None:
    """A stream sends the start of a stop sequence before it sees the rest."""
    output.text += _stop_tokens(output)[:-1]


@common("output", "stop_unproven", "stop")
def model_avoids_stop_sequence(output: Output, request: Request) -> None:
    """The model says something else, and never reaches the stop sequence."""
    if output.task.stops and output.finish != "length":
        output.text = tokenize("I would rather not.")
