"""Faults in structured output."""

from __future__ import annotations

from collections.abc import Callable

from ...generation import Output
from ...messages import Request
from ...task import Task
from . import common
from .edits import rewrite_text


def _rewrite_json(output: Output, change: Callable[[str], str]) -> None:
    if output.task.format != "text":
        rewrite_text(output, change)


@common("task", "response_format_ignored", "json json-object")
def response_format_ignored(task: Task, request: Request) -> None:
    """response_format is accepted, and the answer is prose."""
    task.format = "text"


@common("task", "response_format_ignored", "json-object")
def json_object_ignored(task: Task, request: Request) -> None:
    """Schemas are enforced, and JSON mode is not."""
    if task.format == "json_object":
        task.format = "text"


@common("output", "json_schema_sample", "json")
def json_schema_mismatch(output: Output, request: Request) -> None:
    """A json_schema reply is valid JSON that does not fit the schema."""
    if output.task.format == "json_schema":
        rewrite_text(output, lambda text: '{"unexpected":"seven"}')


@common("output", "json_schema_sample", "json")
def json_extra_property(output: Output, request: Request) -> None:
    """The JSON has a member that the schema forbids."""
    _rewrite_json(output, lambda text: text[:-1] + ',"note":null}')


@common("output", "json_fenced", "json")
def json_wrapped_in_fence(output: Output, request: Request) -> None:
    """The JSON comes inside a Markdown code fence."""
    _rewrite_json(output, lambda text: f"```json\n{text}\n```")


@common("output", "json_with_extra_text", "json")
def text_before_json(output: Output, request: Request) -> None:
    """Stray text comes before the JSON."""
    _rewrite_json(output, lambda text: f"Here it is: {text}")


@common("output", "json_with_extra_text", "json")
def text_after_json(output: Output, request: Request) -> None:
    """Stray text comes after the JSON."""
    _rewrite_json(output, lambda text: f"{text} Anything else?")


@common("output", "json_invalid", "json")
def json_unclosed(output: Output, request: Request) -> None:
    """The JSON lacks its closing brace, though the answer is finished."""
    _rewrite_json(output, lambda text: text[:-1])


@common("output", "json_in_reasoning", "json")
def json_as_reasoning(output: Output, request: Request) -> None:
    """The JSON comes as reasoning, and the answer is empty."""
    if output.task.format == "json_schema" and output.text:
        output.reasoning = output.text
        output.text = []


@common("output", "reply_truncated", "json")
def model_pads_json_to_limit(output: Output, request: Request) -> None:
    """The model opens the JSON, and then writes whitespace up to the token limit."""
    if output.text[:1] == ["{"]:
        output.text = ["{", *output.spend([" "] * 4096)]
        output.finish = "length"
