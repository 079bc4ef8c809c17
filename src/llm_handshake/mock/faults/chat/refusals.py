"""Forms of a chat conversation, tool or format that are refused."""

from __future__ import annotations

from ...messages import Json
from ..members import objects
from ..rows import Rows
from .parts import format_of, offered_functions

_rows = Rows(__name__)


def _has_parts(body: Json) -> bool:
    return any(
        isinstance(message.get("content"), list) for message in objects(body.get("messages"))
    )


_rows.refuses(
    "content-parts-rejected",
    "content_parts_rejected request_rejected",
    "content-parts vision",
    _has_parts,
    "content must be a string",
)
_rows.refuses(
    "content-parts-crash",
    "server_error",
    "content-parts",
    _has_parts,
    "can only concatenate str (not list) to str",
    500,
)
_rows.refuses(
    "tiny-context",
    "context_too_small",
    "chat",
    lambda body: body.get("messages"),
    "This model's maximum context length is 16 tokens",
)

_rows.refuses(
    "json-schema-rejected",
    "request_rejected",
    "json",
    lambda body: format_of(body) == "json_schema",
    "response_format must be text or json_object",
)

_rows.refuses(
    "tools-rejected",
    "tools_rejected",
    "tools tools-offered",
    offered_functions,
    "This model does not support tools",
)
_rows.refuses(
    "auto-tool-choice-rejected",
    "tools_rejected",
    "tools-offered",
    lambda body: offered_functions(body) and body.get("tool_choice", "auto") == "auto",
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
    "forced_choice_rejected",
    "tools tool-stream tool-choice-named",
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
    lambda body: any("strict" in function for function in offered_functions(body)),
    "Unknown field: strict",
)
_rows.refuses(
    "legacy-functions-rejected",
    "functions_rejected",
    "legacy-functions",
    lambda body: "functions" in body,
    "Unknown field: functions",
)
_rows.refuses(
    "no-provider-with-tools",
    "tools_rejected",
    "tools tools-offered",
    lambda body: body.get("tools"),
    "No endpoints found that support tool use",
    404,
)
