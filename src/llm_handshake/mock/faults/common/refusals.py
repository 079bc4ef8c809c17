"""Conversations, schemas and tools that are refused, however a dialect spells them."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

from ...messages import to_json
from ...task import Task
from .. import EVERY_DIALECT, add
from ..members import objects
from ..rows import answers_with, refuse_if
from .lost_input import SMALL_CONTEXT, long_messages


def _refuses(
    name: str,
    codes: str,
    probes: str,
    test: Callable[[Task], object],
    message: str,
    status: int = 400,
) -> None:
    """Declares a fault that answers with an error when the task meets the test."""
    add(
        __name__,
        name,
        answers_with(status, message),
        "task",
        EVERY_DIALECT,
        codes,
        probes,
        refuse_if(test, message, status),
    )


def _has_two_user_turns_in_a_row(task: Task) -> bool:
    return any(first.role == second.role == "user" for first, second in pairwise(task.messages))


def _has_empty_answer(task: Task) -> bool:
    answers = task.messages_of("assistant")
    return any(answer.texts == [""] and not answer.calls for answer in answers)


def _has_type_list(task: Task) -> bool:
    for tool in task.tools:
        parameters = tool.schema.get("properties", {}).values()
        if any(isinstance(parameter.get("type"), list) for parameter in objects(list(parameters))):
            return True
    return False


def _has_schema_without_properties(task: Task) -> bool:
    return any(tool.schema and "properties" not in tool.schema for tool in task.tools)


_refuses(
    "developer-role-rejected",
    "developer_role_rejected",
    "developer",
    lambda task: task.messages_of("developer"),
    "Unknown role: developer",
)
_refuses(
    "system-role-rejected",
    "system_role_rejected",
    "system",
    lambda task: task.messages_of("system"),
    "System role not supported",
)
_refuses(
    "second-system-message-rejected",
    "system_messages_rejected",
    "system-many",
    lambda task: len(task.messages_of("system")) > 1,
    "A system message must be the first message",
)
_refuses(
    "consecutive-roles-rejected",
    "consecutive_roles_rejected",
    "consecutive-roles",
    _has_two_user_turns_in_a_row,
    "Roles must alternate between user and assistant",
)
_refuses(
    "empty-assistant-message-rejected",
    "empty_assistant_rejected",
    "turns",
    _has_empty_answer,
    "An assistant message must not be empty",
)
_refuses(
    "small-context",
    "prompt_too_long",
    "long-prompt",
    long_messages,
    f"This model's maximum context length is {SMALL_CONTEXT} tokens",
)

_refuses(
    "json-object-rejected",
    "json_object_rejected",
    "json-object",
    lambda task: task.format == "json_object",
    "response_format must be text or json_schema",
)
_refuses(
    "schema-ref-rejected",
    "schema_feature_rejected",
    "json json-nested",
    lambda task: '"$ref"' in to_json(task.schema),
    "$ref is not supported",
)
_refuses(
    "invalid-utf8-aborts-reply",
    "server_error",
    "unicode",
    lambda task: not to_json(task.schema).isascii(),
    "Invalid UTF-8 byte in the model's output",
    500,
)

_refuses(
    "tool-schema-type-array-rejected",
    "tool_type_list_rejected",
    "tools tool-typed",
    _has_type_list,
    "A parameter's type must be a string",
)
_refuses(
    "tool-schema-needs-properties",
    "tool_without_properties_rejected",
    "tools tool-no-arguments",
    _has_schema_without_properties,
    "An object schema must have properties",
)
_refuses(
    "tools-with-schema-rejected",
    "tools_with_schema_rejected",
    "tool-with-schema",
    lambda task: task.tools and task.format != "text",
    "response_format cannot be combined with tools",
)
