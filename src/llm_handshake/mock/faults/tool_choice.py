"""Faults in whether tools are called at all, and in the turn after a call."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..generation import Output, tokenize
from ..messages import Json, Reply, Request, refusal, to_json
from ..schemas import sample
from . import fault
from .edits import format_of, history, messages, objects, openings
from .rows import Rows

_rows = Rows(__name__)


def _functions(body: Json) -> list[Json]:
    return objects([tool.get("function") for tool in objects(body.get("tools"))])


def _schemas(body: Json) -> list[Json]:
    return objects([function.get("parameters") for function in _functions(body)])


def _has_type_list(body: Json) -> bool:
    fields = (field for schema in _schemas(body) for field in schema.get("properties", {}).values())
    return any(isinstance(field.get("type"), list) for field in fields)


def _replayed(test: Callable[[Json], object]) -> Callable[[Json], bool]:
    """Whether a message with tool calls in the history meets the test."""
    return lambda body: any(
        test(message) for message in history(body, "assistant") if message.get("tool_calls")
    )


def _has_foreign_id(message: Json) -> bool:
    return any(
        not re.fullmatch(r"[A-Za-z0-9]{9}", str(call.get("id")))
        for call in objects(message["tool_calls"])
    )


_rows.ignores(
    "tools-silently-dropped",
    "tools_dropped tool_choice_ignored",
    "tools tools-offered",
    "tools tool_choice parallel_tool_calls",
    "Tools are accepted, and never shown to the model.",
)
_rows.ignores(
    "tool-choice-not-enforced",
    "tool_choice_ignored",
    "tool-choice-required tool-choice-named",
    "tool_choice",
    "Every tool_choice is treated as auto.",
)
_rows.ignores(
    "parallel-tool-calls-ignored",
    "parallel_calls_ignored",
    "tool-parallel-off",
    "parallel_tool_calls",
    "parallel_tool_calls: false still allows two calls.",
)
_rows.ignores(
    "legacy-functions-dropped",
    "functions_dropped",
    "legacy-functions",
    "functions function_call",
    "The deprecated functions are accepted, and never shown to the model.",
)

_rows.refuses(
    "legacy-functions-rejected",
    "functions_rejected",
    "legacy-functions",
    lambda body: "functions" in body,
    "Unknown field: functions",
)
_rows.refuses(
    "tools-rejected",
    "request_rejected tools_rejected",
    "tools tools-offered",
    _functions,
    "This model does not support tools",
)
_rows.refuses(
    "auto-tool-choice-rejected",
    "tools_rejected",
    "tools-offered",
    lambda body: _functions(body) and body.get("tool_choice", "auto") == "auto",
    "Automatic tool choice needs a tool parser",
)
_rows.refuses(
    "tool-choice-form-rejected",
    "tool_choice_rejected",
    "tool-choice-required",
    lambda body: body.get("tool_choice") == "required",
    "tool_choice must be auto, none or a function",
)
_rows.refuses(
    "named-tool-choice-rejected",
    "request_rejected",
    "tools",
    lambda body: isinstance(body.get("tool_choice"), dict),
    "tool_choice must be a string",
)
_rows.refuses(
    "parallel-tool-calls-rejected",
    "parallel_tool_calls_rejected",
    "tool-parallel-off",
    lambda body: "parallel_tool_calls" in body,
    "Unknown field: parallel_tool_calls",
)
_rows.refuses(
    "strict-tool-rejected",
    "strict_tool_rejected",
    "tool-parallel-off",
    lambda body: any("strict" in function for function in _functions(body)),
    "Unknown field: strict",
)
_rows.refuses(
    "tool-schema-type-array-rejected",
    "tool_type_list_rejected",
    "tool-typed",
    _has_type_list,
    "A parameter's type must be a string",
)
_rows.refuses(
    "tool-schema-needs-properties",
    "tool_without_properties_rejected",
    "tool-no-arguments",
    lambda body: any("properties" not in schema for schema in _schemas(body)),
    "An object schema must have properties",
)
_rows.refuses(
    "tools-with-schema-rejected",
    "tools_with_schema_rejected",
    "tool-with-schema",
    lambda body: _functions(body) and format_of(body),
    "response_format cannot be combined with tools",
)

_rows.refuses(
    "tool-role-rejected",
    "tool_history_rejected",
    "tool-result",
    lambda body: history(body, "tool"),
    "Unknown role: tool",
)
_rows.refuses(
    "assistant-null-content-rejected",
    "null_content_rejected",
    "tool-result",
    _replayed(lambda message: message.get("content", "") is None),
    "content must be a string, not null",
)
_rows.refuses(
    "assistant-omitted-content-rejected",
    "omitted_content_rejected",
    "tool-result",
    _replayed(lambda message: "content" not in message),
    "Field required: content",
)
_rows.refuses(
    "tool-id-format-enforced",
    "tool_id_format_rejected",
    "tool-result",
    _replayed(_has_foreign_id),
    "A tool call id must be nine letters or digits",
)


@fault("request", "tool_choice_ignored", "tool-choice-none")
def tool_choice_none_ignored(body: Json, request: Request) -> None:
    """tool_choice "none" is treated as auto."""
    if body.get("tool_choice") == "none":
        del body["tool_choice"]


@fault("request", "tools_with_schema_unproven", "tool-with-schema")
def schema_suppresses_tools(body: Json, request: Request) -> None:
    """With a response format, no tool can be called."""
    if format_of(body) and _functions(body):
        body["tool_choice"] = "none"


@fault(
    "request",
    "no_tool_call parallel_unproven tool_choice_unproven",
    "tool-auto tool-parallel tool-choice-none",
)
def model_declines_optional_tool(body: Json, request: Request) -> None:
    """With automatic choice, the model answers in words."""
    if _functions(body):
        body.setdefault("tool_choice", "none")


@fault("request", "parallel_unproven", "tool-parallel")
def model_makes_one_call(body: Json, request: Request) -> None:
    """The model makes one call where two were asked for."""
    body["parallel_tool_calls"] = False


@fault("output", "truncation_unproven", "tool-truncated")
def model_shortens_arguments(output: Output, request: Request) -> None:
    """The model writes short arguments where the token limit would have cut them off."""
    if output.calls and output.finish == "length":
        call = output.calls[-1]
        schema = next(
            offered for offered in _functions(request.body) if offered["name"] == call.name
        )["parameters"]
        call.arguments = tokenize(to_json(sample(schema)))
        output.tokens, output.finish = 1 + len(call.arguments), "tool_calls"


def _write_calls(output: Output, template: str) -> None:
    if output.finish == "tool_calls":
        written = (
            template % {"name": call.name, "arguments": "".join(call.arguments)}
            for call in output.calls
        )
        output.text, output.calls, output.finish = tokenize("\n".join(written)), [], "stop"


@fault("output", "tool_call_in_content", "tools tool-auto")
def tool_call_left_in_content(output: Output, request: Request) -> None:
    """A call arrives as markup in the content."""
    _write_calls(output, '<tool_call>{"name":"%(name)s","arguments":%(arguments)s}</tool_call>')


@fault("output", "tool_call_in_reasoning", "tools tool-stream tool-auto")
def tool_call_left_in_reasoning(output: Output, request: Request) -> None:
    """A call arrives as markup at the end of the reasoning."""
    if output.finish == "tool_calls":
        tool_call_left_in_content(output, request)
        output.reasoning.append("".join(output.text))
        output.text = []


@fault("output", "tool_call_in_content", "tool-stream")
def stream_tool_call_left_in_content(output: Output, request: Request) -> None:
    """Only in a stream, a call arrives as markup in the content."""
    if request.body.get("stream"):
        tool_call_left_in_content(output, request)


@fault("output", "tool_call_in_content", "tool-stream")
def forced_call_streams_as_text(output: Output, request: Request) -> None:
    """A named call's arguments are streamed as content."""
    if request.body.get("stream") and isinstance(request.body.get("tool_choice"), dict):
        _write_calls(output, "%(arguments)s")


def _refuse_if(request: Request, test: Callable[[Json], object], message: str) -> None:
    if _replayed(test)(request.body):
        raise refusal(message)


def _add_reasoning(reply: Reply) -> None:
    for message in messages(reply.events or reply.body)[:1]:
        message["reasoning_content"] = "A tool will help here."


def _is_current(request: Request) -> bool:
    """Servers that want their own members back check only the turn that is under way."""
    return [message.get("role") for message in history(request.body)[-1:]] == ["tool"]


@fault("reply", "vendor_fields_required", "tool-result")
def thought_signature_required(reply: Reply, request: Request) -> None:
    """The turn after a call is refused unless the call's signature is sent back."""
    for call in openings(reply.events or reply.body):
        call["extra_content"] = {"vendor": {"thought_signature": "c2lnbmVk"}}
    if _is_current(request):
        _refuse_if(
            request,
            lambda said: "extra_content" not in said["tool_calls"][0],
            "No thought_signature.",
        )


@fault("reply", "vendor_fields_required", "tool-result")
def reasoning_replay_required(reply: Reply, request: Request) -> None:
    """The turn after a call is refused unless its reasoning_content is sent back."""
    _add_reasoning(reply)
    if _is_current(request):
        _refuse_if(request, lambda said: "reasoning_content" not in said, "No reasoning_content.")


@fault("reply", "own_reply_rejected", "tool-result")
def reasoning_replay_rejected(reply: Reply, request: Request) -> None:
    """Replies have reasoning_content, and a history that has it is refused."""
    _add_reasoning(reply)
    _refuse_if(
        request, lambda said: "reasoning_content" in said, "Unknown field: reasoning_content."
    )
