"""Faults of a model that reasons before it answers."""

from __future__ import annotations

from ...generation import Output, tokenize
from ...messages import Request, refusal
from . import common
from .edits import answer_instead

_THOUGHT = " The user wants an answer."


def _think_to_limit(output: Output) -> None:
    thought = tokenize(_THOUGHT) * 1000
    output.reasoning = thought[: output.tokens] + output.spend(thought)
    answer_instead(output, [], "length")


@common("output", "reasoning_in_content", "chat stream")
def think_block_in_content(output: Output, request: Request) -> None:
    """Tagged reasoning is left in the content."""
    if output.text and output.finish == "stop":
        output.text[:0] = ["<think>", "Easy.", "</think>"]
        output.tokens += 3


@common("output", "reasoning_as_content", "token-limit-other")
def truncated_reasoning_as_content(output: Output, request: Request) -> None:
    """Reasoning that the token limit cuts off is content in a plain reply, but not in a stream."""
    if output.finish != "length" or output.task.tools:
        return
    _think_to_limit(output)
    if not request.wants_stream:
        output.text = output.reasoning
        output.reasoning = []


@common("output", "reasoning_budget", "chat")
def budget_spent_on_reasoning(output: Output, request: Request) -> None:
    """The model reasons until the token limit, and never answers."""
    _think_to_limit(output)


@common("output", "reasoning_budget input_unproven", "system n token-limit hang-up", "plain")
def spent_budget_as_error(output: Output, request: Request) -> None:
    """A plain request with a limit of 128 or less gets 400, because reasoning used it up."""
    if output.task.limit and output.task.limit <= 128:
        raise refusal(
            "Could not finish the message because max_tokens or model output limit was reached."
        )


@common("output", "template_token_leaked", "chat stream")
def template_token_in_reasoning(output: Output, request: Request) -> None:
    """The reasoning ends with a control token of the chat template."""
    if output.finish == "stop" and not request.switches_thinking_off:
        output.reasoning = [*output.reasoning, "Easy.", "<|end|>"]
        output.tokens += 2
