"""Whether there is an answer to judge."""

from __future__ import annotations

from ...findings.rule import Findings, Topic, openapi
from ...wire.reply import Reply
from ..errors.complaints import ran_out_of_tokens

TOPIC = Topic("The answer", needs_content=True)

REASONING_BUDGET = TOPIC.rule(
    "reasoning_budget",
    "warn",
    "model",
    "The token limit ran out before the answer began.",
    why="A thinking model spends tokens on reasoning first, which leaves nothing to judge.",
    fix="Raise --max-output-tokens (2048 usually does), or turn thinking off with --extra-body.",
    bad='"content": null, "finish_reason": "length"',
    good='"content": "Hello!", "finish_reason": "stop"',
    source=openapi("CreateChatCompletionRequest.max_completion_tokens"),
    effect="stops_if_plain",
    hides=(
        "reply_truncated",
        "no_tool_call",
        "stop_unproven",
        "parallel_unproven",
        "tool_choice_unproven",
    ),
)


def check_countable(reply: Reply) -> Findings:
    """Choices can be counted without any text in them, but not in an error."""
    if ran_out_of_tokens(reply):
        yield REASONING_BUDGET.at("choices", "choices to count", f"HTTP {reply.status}")
