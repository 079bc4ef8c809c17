"""Optional features that a server may refuse. Which one a request uses is read from the request itself."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from ..report.model import Json
from ..wire import asked
from ..wire.jsontext import as_count, as_object, as_objects
from ..wire.reply import Reply
from .complaints import complaint
from .rule import Rule, openapi, rule

SAMPLING = (
    "temperature",
    "top_p",
    "presence_penalty",
    "frequency_penalty",
    "seed",
    "user",
    "prompt_cache_key",
)


class Feature(NamedTuple):
    api: str
    rule: Rule
    label: str
    path: str  # in the request
    used: Callable[[Json], object]
    words: tuple[str, ...]  # any of them in the server's message points at this feature


FEATURES: list[Feature] = []  # the most specific first


def feature(
    api: str,
    code: str,
    label: str,
    path: str,
    used: Callable[[Json], object],
    *,
    fix: str,
    words: tuple[str, ...] = (),
) -> Rule:
    """Declares an optional feature, and the rule for its refusal."""
    refusal = rule(
        code,
        "warn",
        "rejected",
        f"The server refuses {label}.",
        why=f"OpenAI accepts {label}, so applications written for it get an error. A clear refusal beats silence.",
        fix=fix,
        bad=f"400 for a request with {label}",
        good="200 OK",
        source=openapi(f"the request's {path}"),
        effect="blocks",
    )
    FEATURES.append(Feature(api, refusal, label, path, used, words or (path,) * ("_" in path)))
    return refusal


def feature_in(reply: Reply) -> Feature | None:
    """The optional feature that a refused request most likely tripped over."""
    # Nearly every request has a sampling parameter or two, so those alone are blamed only when they are named.
    few = sum(name in reply.asked for name in SAMPLING) < 3
    return named_in_error(reply) or next(
        (used for used in _used(reply) if not (few and used.words == SAMPLING)), None
    )


def named_in_error(reply: Reply) -> Feature | None:
    said = complaint(reply, ("param", "message"))
    return next((used for used in _used(reply) if any(word in said for word in used.words)), None)


def _used(reply: Reply) -> list[Feature]:
    return [known for known in FEATURES if known.api == reply.api and known.used(reply.asked)]


def _has_message(test: Callable[[Json], object]) -> Callable[[Json], bool]:
    return lambda request: any(map(test, asked.messages(request)))


def _parameters(request: Json) -> list[Json]:
    return [as_object(function.get("parameters")) for function in asked.functions(request).values()]


def _properties(schema: Any) -> list[Json]:
    return as_objects(list(as_object(as_object(schema).get("properties")).values()))


def _has_type_list(request: Json) -> bool:
    return any(
        isinstance(part.get("type"), list)
        for schema in _parameters(request)
        for part in _properties(schema)
    )


def _has_rich_schema(request: Json) -> bool:
    parts = _properties(asked.output_format(request).get("schema"))
    return any(part.get("type") != "integer" for part in parts)


def _is_empty_assistant(message: Json) -> bool:
    return (
        message.get("role") == "assistant"
        and message.get("content") == ""
        and not message.get("tool_calls")
    )


def _chat(
    code: str, label: str, path: str, used: Callable[[Json], object], fix: str, *words: str
) -> Rule:
    return feature("chat", f"{code}_rejected", label, path, used, fix=fix, words=words)


_chat(
    "tools_with_schema",
    "tools together with a response format",
    "response_format",
    lambda r: r.get("tools") and asked.output_format(r).get("type") not in (None, "text"),
    "Call the tools first, and ask for the format in a request of its own.",
)
_chat(
    "tool_choice",
    'tool_choice "required" or "none"',
    "tool_choice",
    lambda r: r.get("tool_choice") in ("required", "none"),
    'Name the function in place of "required", and leave the tools out in place of "none".',
)
_chat(
    "parallel_tool_calls",
    "parallel_tool_calls",
    "parallel_tool_calls",
    lambda r: "parallel_tool_calls" in r,
    "Leave it out, and be ready for several calls in a turn.",
)
_chat(
    "tool_type_list",
    "a tool parameter whose type is a list",
    "tools",
    _has_type_list,
    "Write a nullable parameter with anyOf, or make it optional.",
)
_chat(
    "tool_without_properties",
    "a tool schema with no properties",
    "tools",
    lambda r: any(schema and "properties" not in schema for schema in _parameters(r)),
    'Add "properties": {} to the schema of a tool that takes no arguments.',
)
_chat(
    "tool_history",
    "tool calls and their results in the history",
    "messages",
    lambda r: "tool" in asked.roles(r),
    "Use a chat template with a tool role: without one, no tool loop reaches its second turn.",
)
_chat(
    "strict_tool",
    "a strict tool",
    "tools",
    lambda r: any(f.get("strict") for f in asked.functions(r).values()),
    "Leave strict out, and validate the arguments yourself.",
    "strict",
)
_chat(
    "tools",
    "tools with automatic choice",
    "tools",
    lambda r: r.get("tools") and r.get("tool_choice") in (None, "auto"),
    "Use a model and template that support tools, and turn the server's tool parser on.",
)
_chat(
    "functions",
    "the deprecated functions parameter",
    "functions",
    lambda r: r.get("functions"),
    "Send tools in place of functions.",
    "functions",
)
_chat(
    "json_object",
    "JSON mode",
    "response_format",
    lambda r: asked.output_format(r).get("type") == "json_object",
    "Use a json_schema format, or ask for JSON in the prompt and validate it.",
)
_chat(
    "schema_feature",
    "a schema with nested objects or constant text",
    "response_format",
    _has_rich_schema,
    "Flatten the schema, and avoid $ref and nullable types.",
)
_chat(
    "developer_role",
    "the developer role",
    "messages",
    lambda r: "developer" in asked.roles(r),
    "Send instructions with the system role, or have the server treat the two alike.",
)
_chat(
    "system_messages",
    "a second system message",
    "messages",
    lambda r: asked.roles(r).count("system") > 1,
    "Join the system messages into one.",
)
_chat(
    "system_role",
    "a system message",
    "messages",
    lambda r: "system" in asked.roles(r),
    "Use a template with a system role, or put the instructions in the first user message.",
)
_chat(
    "consecutive_roles",
    "two messages in a row with the same role",
    "messages",
    lambda r: any(a == b for a, b in pairwise(asked.roles(r))),
    "Join neighbouring messages of one role.",
)
_chat(
    "empty_assistant",
    "a history with an empty assistant message",
    "messages",
    _has_message(_is_empty_assistant),
    "Drop empty assistant messages from the history.",
)
_chat(
    "content_parts",
    "content given as an array of parts",
    "messages",
    _has_message(lambda m: isinstance(m.get("content"), list)),
    "Send content as a string, or have the server join the text parts.",
)
_chat(
    "stop",
    "stop sequences",
    "stop",
    asked.stop_strings,
    "Leave stop out, and cut the text yourself.",
)
_chat(
    "n",
    "n above 1",
    "n",
    lambda r: (as_count(r.get("n")) or 0) > 1,
    "Send a request for each sample.",
)
_chat(
    "logprobs",
    "logprobs",
    "logprobs",
    lambda r: r.get("logprobs"),
    "Leave logprobs and top_logprobs out.",
    "logprobs",
)
_chat(
    "sampling",
    "a common sampling parameter",
    "temperature, top_p, penalties, seed or user",
    lambda r: any(name in r for name in SAMPLING),
    "Read which one with --evidence, and leave it out. Reasoning models often take none.",
    *SAMPLING,
)
_chat(
    "text_format",
    'the default response format, "text"',
    "response_format",
    lambda r: asked.output_format(r).get("type") == "text",
    "Leave response_format out for plain text.",
)
