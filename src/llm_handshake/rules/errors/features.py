"""The features that the common probes test, in any dialect.

Request members have their chat names here. An API gives its own in `member_names`.
"""

from __future__ import annotations

from itertools import pairwise

from ...findings.rule import Topic, openapi
from ...wire.ask import Ask
from ...wire.expectation import Feature
from ...wire.jsontext import as_object
from .refusal_rules import REQUEST_REJECTED, feature, several

TOPIC = Topic("Refused features", order=3)

_TOOL_WORDS = r"(tool|function.call)"
_FORMAT_WORDS = r"(response.format|json.(mode|schema|object)|mime type|structured output)"


def _has_tools_and_format(ask: Ask) -> bool:
    return bool(ask.tools) and ask.format_kind != "text"


def _has_automatic_tools(ask: Ask) -> bool:
    return bool(ask.tools) and ask.tool_choice in ("", "auto") and not ask.forced_tool


def _has_strict_tool(ask: Ask) -> bool:
    return any(tool.strict for tool in ask.tools)


def _repeats_a_role(ask: Ask) -> bool:
    return any(first == second != "tool" for first, second in pairwise(ask.roles))


def _has_content_parts(ask: Ask) -> bool:
    return any(isinstance(message.content, tuple) for message in ask.messages)


def _has_type_list(ask: Ask) -> bool:
    for tool in ask.tools:
        parameters = as_object(as_object(tool.schema).get("properties")).values()
        if any(isinstance(as_object(parameter).get("type"), list) for parameter in parameters):
            return True
    return False


def _has_tool_without_properties(ask: Ask) -> bool:
    return any(tool.schema and "properties" not in tool.schema for tool in ask.tools)


def _has_definitions_in_format(ask: Ask) -> bool:
    """With tools beside it, an error about a reference may be about their schemas."""
    schema = as_object(ask.format.schema if ask.format else None)
    return not ask.tools and ("$defs" in schema or "definitions" in schema)


def _has_empty_answer(ask: Ask) -> bool:
    answers = (message for message in ask.messages if message.role == "assistant")
    return any(message.content == "" and not message.calls for message in answers)


def _unsupported_role(role: str) -> str:
    """A pattern for an error which says that this role is not taken at all."""
    return (
        rf"(unknown|invalid|unsupported|unexpected) (message )?(role|variant|value)"
        rf"\W{{1,4}}{role}\b"
        rf"|(not|n't) support (the )?(role )?\W?{role}(?!\w| (call|use|choice))"
        rf"|\b{role}\W? (role|messages?|prompts?|instructions?) (is |are )?not (supported|enabled)"
    )


TOOLS_WITH_SCHEMA = feature(
    TOPIC,
    "tools_with_schema_rejected",
    "tools together with a response format",
    ("response_format", "tools"),
    wording=rf"{_TOOL_WORDS}.{{0,40}} (with|and) .{{0,40}}{_FORMAT_WORDS}"
    rf"|{_FORMAT_WORDS}.{{0,40}} (with|and) .{{0,40}}{_TOOL_WORDS}",
    is_in=_has_tools_and_format,
    fix="Allow a call or the format, as the model chooses.",
    workaround="Call the tools first, and ask for the format in a request of its own.",
    source=openapi("CreateChatCompletionRequest.response_format"),
)

TOOL_CHOICE = feature(
    TOPIC,
    "tool_choice_rejected",
    'tool_choice "required" or "none"',
    ("tool_choice", "tools"),
    wording=r"tool.choice",
    is_in=lambda ask: ask.tool_choice in ("required", "none"),
    fix='Accept "required" and "none".',
    source=openapi("CreateChatCompletionRequest.tool_choice"),
)

PARALLEL_TOOL_CALLS = feature(
    TOPIC,
    "parallel_tool_calls_rejected",
    "parallel_tool_calls",
    ("parallel_tool_calls",),
    wording=r"parallel.tool.calls",
    is_in=lambda ask: "parallel_tool_calls" in ask.members,
    fix="Accept the parameter, and stop after one call when it is false.",
    workaround="Leave parallel_tool_calls out, and run only the first call of a turn.",
    source=openapi("CreateChatCompletionRequest.parallel_tool_calls"),
)

TOOL_TYPE_LIST = feature(
    TOPIC,
    "tool_type_list_rejected",
    "a tool parameter whose type is a list",
    ("tools",),
    wording=r"\btype\W? must be a string|unmarshal array into .{0,80}\.type of type string",
    is_in=_has_type_list,
    fix="Accept a list of types, as JSON Schema does.",
    workaround="Write a nullable parameter with anyOf, or make it optional.",
    source=openapi("CreateChatCompletionRequest.tools"),
)

TOOL_WITHOUT_PROPERTIES = feature(
    TOPIC,
    "tool_without_properties_rejected",
    "a tool schema with no properties",
    ("tools",),
    wording=r"(must have|missing) \W?properties|\bproperties\W? is (required|missing)",
    is_in=_has_tool_without_properties,
    fix="Treat missing properties as empty.",
    workaround='Add "properties": {} to the schema of a tool that takes no arguments.',
    source=openapi("CreateChatCompletionRequest.tools"),
)

TOOL_HISTORY = feature(
    TOPIC,
    "tool_history_rejected",
    "tool calls and their results in the history",
    ("messages",),
    wording=_unsupported_role("tool"),
    is_in=lambda ask: "tool" in ask.roles,
    fix="Use a chat template with a tool role: without one, no tool loop reaches its second turn.",
    source=openapi("CreateChatCompletionRequest.messages"),
    severity="fail",
)

STRICT_TOOL = feature(
    TOPIC,
    "strict_tool_rejected",
    "a strict tool",
    ("tools",),
    wording=r"(\.|: |['\"`])strict\b|\bstrict\b.{0,30}(not |un)(supported|permitted|allowed)",
    is_in=_has_strict_tool,
    fix="Accept strict, and constrain decoding to the schema.",
    workaround="Leave strict out, and validate the arguments yourself.",
    source=openapi("CreateChatCompletionRequest.tools"),
)

TOOLS = feature(
    TOPIC,
    "tools_rejected",
    "tools with automatic choice",
    ("tools", "tool_choice"),
    wording=r"support (tools|tool use|(tool|function).calling)|auto.{0,20}tool.choice|tools param"
    r"|\b(tools|tool use|(tool|function).calling)\W? (is |are )?not (supported|enabled)",
    is_in=_has_automatic_tools,
    fix="Use a model and template that support tools, and turn the server's tool parser on.",
    source=openapi("CreateChatCompletionRequest.tools"),
    severity="fail",
)

JSON_OBJECT = feature(
    TOPIC,
    "json_object_rejected",
    "JSON mode",
    ("response_format",),
    wording=r"response.format\S* must be"
    r"|(response.format|json.(mode|object)).{0,40}not (supported|enabled)"
    r"|(not|n't) support.{0,20}(response.format|json.(mode|object))",
    is_in=lambda ask: ask.format_kind == "json_object",
    fix="Accept json_object, and constrain decoding to a JSON object.",
    workaround="As a stopgap, ask for the JSON in the prompt, validate the answer and retry.",
    source=openapi("CreateChatCompletionRequest.response_format"),
)

SCHEMA_FEATURE = feature(
    TOPIC,
    "schema_feature_rejected",
    "a schema with nested objects or constant text",
    ("response_format",),
    wording=r"\$(ref|defs)\b.{0,30}(not |un)supported|(unsupported|(not|n't) support).{0,30}\$ref",
    is_in=_has_definitions_in_format,
    fix="Accept all of JSON Schema that strict mode allows.",
    workaround="Flatten the schema, and avoid $ref, nullable types and constant text.",
    source=openapi("CreateChatCompletionRequest.response_format"),
)

DEVELOPER_ROLE = feature(
    TOPIC,
    "developer_role_rejected",
    "the developer role",
    ("messages",),
    wording=_unsupported_role("developer"),
    is_in=lambda ask: "developer" in ask.roles,
    fix="Treat the developer role as the system role.",
    workaround="Put the instructions in the first user message.",
    source=openapi("CreateChatCompletionRequest.messages"),
)

SYSTEM_MESSAGES = feature(
    TOPIC,
    "system_messages_rejected",
    "a second system message",
    ("messages",),
    wording=r"(one|single|multiple) system|system message must be (the first|at the beginning)",
    is_in=lambda ask: ask.roles.count("system") > 1,
    fix="Join the system messages, in order.",
    workaround="Send one system message.",
    source=openapi("CreateChatCompletionRequest.messages"),
)

SYSTEM_ROLE = feature(
    TOPIC,
    "system_role_rejected",
    "a system message",
    ("messages",),
    wording=_unsupported_role("system"),
    is_in=lambda ask: "system" in ask.roles,
    fix="Use a chat template with a system role.",
    workaround="Put the instructions in the first user message.",
    source=openapi("CreateChatCompletionRequest.messages"),
)

CONSECUTIVE_ROLES = feature(
    TOPIC,
    "consecutive_roles_rejected",
    "two messages in a row with the same role",
    ("messages",),
    wording=r"(must|should) alternate|(successive|consecutive) (user|assistant)",
    is_in=_repeats_a_role,
    fix="Accept them, or join them before the chat template.",
    workaround="Join neighbouring messages of one role.",
    source=openapi("CreateChatCompletionRequest.messages"),
)

EMPTY_ASSISTANT = feature(
    TOPIC,
    "empty_assistant_rejected",
    "a history with an empty assistant message",
    ("messages",),
    wording=r"assistant.{0,40}((not|n't) be empty|must have (either|non-empty) content)",
    is_in=_has_empty_answer,
    fix="Accept the message, or leave it out of the prompt.",
    workaround="Drop empty assistant messages from the history.",
    source=openapi("CreateChatCompletionRequest.messages"),
)

CONTENT_PARTS = feature(
    TOPIC,
    "content_parts_rejected",
    "content given as an array of parts",
    ("messages",),
    wording=r"content\W? must be a string",
    is_in=_has_content_parts,
    fix="Join the text parts.",
    workaround="Send content as one string.",
    source=openapi("CreateChatCompletionRequest.messages"),
)

STOP = feature(
    TOPIC,
    "stop_rejected",
    "stop sequences",
    ("stop",),
    wording=r"\bstop\b",
    is_in=lambda ask: ask.stops,
    fix="Accept stop, and end the answer at the sequence.",
    workaround="Leave stop out, and cut the text yourself.",
    source=openapi("CreateChatCompletionRequest.stop"),
)

N = feature(
    TOPIC,
    "n_rejected",
    "n above 1",
    ("n",),
    wording=r"(?<!\\)\bn\b",
    is_in=lambda ask: ask.choices > 1,
    fix="Accept n, and return that many choices.",
    workaround="Send a request for each choice.",
    source=openapi("CreateChatCompletionRequest.n"),
)

LOGPROBS = feature(
    TOPIC,
    "logprobs_rejected",
    "logprobs",
    ("logprobs", "top_logprobs"),
    wording="logprobs",
    is_in=lambda ask: ask.members.get("logprobs"),
    fix="Accept logprobs and top_logprobs.",
    source=openapi("CreateChatCompletionRequest.logprobs"),
)

# Nearly every application needs these, so their refusal is a failure.
STREAM_USAGE = Feature(REQUEST_REJECTED, "stream_options", ("stream_options",))
FORCED_TOOL = Feature(REQUEST_REJECTED, "a forced tool call", ("tools", "tool_choice"))
JSON_SCHEMA = Feature(REQUEST_REJECTED, "a strict JSON schema", ("response_format",))

ONE_STRICT_CALL = several("parallel_tool_calls and a strict tool", "parallel_tool_calls", "tools")

# The features that an error's wording can name, the most specific first.
NAMEABLE = (
    TOOLS_WITH_SCHEMA,
    TOOL_CHOICE,
    PARALLEL_TOOL_CALLS,
    TOOL_HISTORY,
    TOOL_TYPE_LIST,
    TOOL_WITHOUT_PROPERTIES,
    STRICT_TOOL,
    TOOLS,
    JSON_OBJECT,
    SCHEMA_FEATURE,
    DEVELOPER_ROLE,
    SYSTEM_MESSAGES,
    SYSTEM_ROLE,
    CONSECUTIVE_ROLES,
    EMPTY_ASSISTANT,
    CONTENT_PARTS,
    STOP,
    N,
    LOGPROBS,
)
