"""Faults about meaning that act on Responses alone, so that chat stays healthy beside them."""

from __future__ import annotations

from ...generation import Output, Usage
from ...messages import Request
from .. import RESPONSES, Edit, Stage, When, add, fault
from ..common import arguments, limits, lost_input, structured, tool_calls


def _only_here(
    name: str,
    codes: str,
    probes: str,
    stage: Stage,
    edit: Edit,
    summary: str,
    when: When = "always",
) -> None:
    """Declares a fault that has the edit of a common one."""
    add(__name__, name, summary, stage, RESPONSES, codes, probes, edit, when)


_only_here(
    "responses-schema-ignored",
    "response_format_ignored",
    "responses-json",
    "task",
    structured.response_format_ignored,
    "text.format is accepted and ignored.",
)
_only_here(
    "responses-limit-ignored",
    "token_limit_ignored",
    "responses-limit",
    "task",
    limits.max_tokens_ignored,
    "max_output_tokens is accepted and ignored.",
)
_only_here(
    "responses-history-dropped",
    "history_dropped",
    "responses-history",
    "task",
    lost_input.history_dropped,
    "Messages before the last never reach the model.",
)
_only_here(
    "responses-tool-result-dropped",
    "tool_result_dropped",
    "responses-tool-result",
    "task",
    lost_input.tool_results_dropped,
    "A function call's output never reaches the model.",
)
_only_here(
    "responses-arguments-incomplete",
    "tool_arguments",
    "responses-tools",
    "output",
    arguments.arguments_incomplete_json,
    "A finished call's arguments lack their last character.",
)
_only_here(
    "responses-truncation-completed",
    "truncation_unreported",
    "responses-history",
    "output",
    limits.truncation_reported_as_stop,
    "A response that the limit cut off says completed.",
    "plain",
)
_only_here(
    "response-call-id-missing",
    "tool_id_missing",
    "responses-tools",
    "output",
    tool_calls.tool_id_missing,
    "Calls have no call_id.",
    "plain",
)


@fault("output", "tool_choice_ignored", "responses-tools", RESPONSES)
def responses_tool_choice_ignored(output: Output, request: Request) -> None:
    """A forced call gets words."""
    if output.calls:
        output.calls = []
        output.text = ["No", "."]


@fault("usage", "usage_total_wrong", "responses-text", RESPONSES, when="plain")
def responses_total_wrong(usage: Usage, request: Request) -> None:
    """The total is always 1."""
    usage.total = 1
