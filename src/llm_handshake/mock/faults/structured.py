"""Faults in structured output."""

from __future__ import annotations

from collections.abc import Callable

from ..generation import Output
from ..messages import Json, Request, to_json
from . import fault
from .edits import format_of, rewrite_text
from .rows import Rows

_rows = Rows(__name__)

_rows.ignores(
    "response-format-ignored",
    "response_format_ignored",
    "json json-object",
    "response_format",
    "response_format is accepted, and the answer is prose.",
)
_rows.refuses(
    "json-schema-rejected",
    "request_rejected",
    "json",
    lambda body: format_of(body) == "json_schema",
    "response_format must be text or json_object",
)
_rows.refuses(
    "json-object-rejected",
    "json_object_rejected",
    "json-object",
    lambda body: format_of(body) == "json_object",
    "response_format must be text or json_schema",
)
_rows.refuses(
    "schema-ref-rejected",
    "schema_feature_rejected",
    "json-nested",
    lambda body: '"$ref"' in to_json(body.get("response_format")),
    "$ref is not supported",
)


def _rewrite_json(output: Output, request: Request, change: Callable[[str], str]) -> None:
    if format_of(request.body) in ("json_object", "json_schema"):
        rewrite_text(output, change)


@fault("output", "json_schema_sample", "json")
def json_schema_mismatch(output: Output, request: Request) -> None:
    """A json_schema reply is valid JSON that does not fit the schema."""
    if format_of(request.body) == "json_schema":
        rewrite_text(output, lambda text: '{"unexpected":"seven"}')


@fault("output", "json_schema_sample", "json")
def json_extra_property(output: Output, request: Request) -> None:
    """The JSON has a member that the schema forbids."""
    _rewrite_json(output, request, lambda text: text[:-1] + ',"note":null}')


@fault("request", "response_format_ignored", "json-object")
def json_object_ignored(body: Json, request: Request) -> None:
    """Schemas are enforced, and JSON mode is not."""
    if format_of(body) == "json_object":
        del body["response_format"]


@fault("output", "json_fenced", "json")
def json_wrapped_in_fence(output: Output, request: Request) -> None:
    """The JSON comes inside a Markdown code fence."""
    _rewrite_json(output, request, lambda text: f"```json\n{text}\n```")


@fault("output", "json_with_extra_text", "json")
def text_before_json(output: Output, request: Request) -> None:
    """Stray text comes before the JSON."""
    _rewrite_json(output, request, lambda text: f"Here it is: {text}")


@fault("output", "json_with_extra_text", "json")
def text_after_json(output: Output, request: Request) -> None:
    """Stray text comes after the JSON."""
    _rewrite_json(output, request, lambda text: f"{text} Anything else?")


@fault("output", "json_invalid", "json")
def json_unclosed(output: Output, request: Request) -> None:
    """The JSON lacks its closing brace, though the answer is finished."""
    _rewrite_json(output, request, lambda text: text[:-1])


@fault("output", "json_in_reasoning", "json")
def json_as_reasoning(output: Output, request: Request) -> None:
    """The JSON comes as reasoning, and the answer is empty."""
    if format_of(request.body) == "json_schema" and output.text:
        output.reasoning, output.text = output.text, []


@fault("output", "reply_truncated", "json")
def model_pads_json_to_limit(output: Output, request: Request) -> None:
    """The model opens the JSON, and then writes whitespace up to the token limit."""
    if output.text[:1] == ["{"]:
        output.text, output.finish = ["{", *output.spend([" "] * 4096)], "length"
