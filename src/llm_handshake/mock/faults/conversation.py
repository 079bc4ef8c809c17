"""Forms of conversation that are refused, or that never reach the model."""

from __future__ import annotations

from itertools import pairwise

from ..generation import Output, tokenize
from ..messages import Json, Request
from . import fault
from .edits import history, objects
from .rows import Rows

_rows = Rows(__name__)
_SMALL_WINDOW = 2048  # tokens


def _repeats_a_role(body: Json) -> bool:
    return any(a.get("role") == b.get("role") == "user" for a, b in pairwise(history(body)))


def _has_empty_answer(body: Json) -> bool:
    return any(
        said.get("content") == "" and not said.get("tool_calls")
        for said in history(body, "assistant")
    )


def _has_parts(body: Json) -> bool:
    return any(isinstance(message.get("content"), list) for message in history(body))


def _too_long(body: Json) -> list[Json]:
    texts = (message for message in history(body) if isinstance(message.get("content"), str))
    return [message for message in texts if len(tokenize(message["content"])) > _SMALL_WINDOW]


_rows.refuses(
    "developer-role-rejected",
    "developer_role_rejected",
    "developer",
    lambda body: history(body, "developer"),
    "Unknown role: developer",
)
_rows.refuses(
    "system-role-rejected",
    "system_role_rejected",
    "system",
    lambda body: history(body, "system"),
    "System role not supported",
)
_rows.refuses(
    "second-system-message-rejected",
    "system_messages_rejected",
    "system-many",
    lambda body: history(body, "system")[1:],
    "A system message must be the first message",
)
_rows.refuses(
    "consecutive-roles-rejected",
    "consecutive_roles_rejected",
    "consecutive-roles",
    _repeats_a_role,
    "Roles must alternate between user and assistant",
)
_rows.refuses(
    "empty-assistant-message-rejected",
    "empty_assistant_rejected",
    "turns",
    _has_empty_answer,
    "An assistant message must not be empty",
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
    "small-context",
    "prompt_too_long",
    "long-prompt",
    _too_long,
    f"This model's maximum context length is {_SMALL_WINDOW} tokens",
)


def _drop(body: Json, lost: list[Json]) -> None:
    if lost:
        body["messages"] = [
            message for message in history(body) if not any(message is other for other in lost)
        ]


@fault("request", "system_message_dropped", "system")
def system_message_dropped(body: Json, request: Request) -> None:
    """System messages never reach the model."""
    _drop(body, history(body, "system"))


@fault("request", "system_message_dropped", "developer")
def developer_message_dropped(body: Json, request: Request) -> None:
    """Developer messages never reach the model."""
    _drop(body, history(body, "developer"))


@fault("request", "system_messages_dropped", "system-many")
def earlier_system_messages_dropped(body: Json, request: Request) -> None:
    """Of several system messages, only the last reaches the model."""
    _drop(body, history(body, "system")[:-1])


@fault("request", "history_dropped", "turns")
def history_dropped(body: Json, request: Request) -> None:
    """Without tools, only the last turn reaches the model."""
    if not body.get("tools"):
        _drop(body, history(body, "user", "assistant")[:-1])


@fault("request", "history_dropped", "turns")
def assistant_turns_dropped(body: Json, request: Request) -> None:
    """Without tools, the assistant's earlier answers never reach the model."""
    if not body.get("tools"):
        _drop(body, history(body, "assistant"))


@fault("request", "content_parts_dropped", "content-parts")
def later_content_parts_dropped(body: Json, request: Request) -> None:
    """Only the first text part of a message reaches the model."""
    for message in history(body):
        parts = objects(message.get("content"))
        for extra in [part for part in parts if part.get("type") == "text"][:0:-1]:
            extra["text"] = ""


@fault("request", "tool_result_dropped", "tool-result")
def tool_results_dropped(body: Json, request: Request) -> None:
    """What a tool returned never reaches the model."""
    for message in history(body, "tool"):
        message["content"] = ""


@fault("request", "prompt_truncated", "long-prompt")
def prompt_silently_truncated(body: Json, request: Request) -> None:
    """A long message is cut to its last 2,048 tokens, and answered."""
    for message in _too_long(body):
        message["content"] = "".join(tokenize(message["content"])[-_SMALL_WINDOW:])


@fault("output", "overflow_answered_empty", "long-prompt")
def overflow_gives_empty_200(output: Output, request: Request) -> None:
    """A message of over 2,048 tokens gets a well-formed reply with no text."""
    if _too_long(request.body):
        output.text, output.tokens, output.finish = [], 0, "length"
