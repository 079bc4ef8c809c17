"""Faults that only a rich or an agent-sized request meets."""

from __future__ import annotations

from itertools import pairwise

from ..generation import Output, Usage
from ..messages import Json, Request, refusal, to_json
from ..task import Task
from . import RESPONSES, fault
from .common import common
from .common.lost_input import long_messages
from .members import objects
from .rows import Rows

_CACHED_FROM = 1024  # tokens

_chat = Rows(__name__)
_responses = Rows(__name__, RESPONSES)
_embeddings = Rows(__name__, "/embeddings")


@common("task", "request_part_dropped", "role-orders")
def late_system_message_dropped(task: Task, request: Request) -> None:
    """A system message that follows the user's never reaches the model."""
    for before, message in pairwise(task.messages):
        if (before.role, message.role) == ("user", "system"):
            message.texts = []


@common("task", "request_part_dropped", "tool-definitions")
def tool_schema_definitions_dropped(task: Task, request: Request) -> None:
    """The $defs of a tool's schema never reach the model."""
    for tool in task.tools:
        tool.schema.pop("$defs", None)


@fault("task", "request_part_dropped", "responses-tool-kinds", RESPONSES)
def namespaced_tools_dropped(task: Task, request: Request) -> None:
    """Tools of the type namespace never reach the model."""
    task.other_tools = [tool for tool in task.other_tools if tool["type"] != "namespace"]


@common("task", "part_rejected", "agent-history")
def user_after_tool_rejected(task: Task, request: Request) -> None:
    """A user message straight after a tool's result gets a 400."""
    if ("tool", "user") in pairwise(message.role for message in task.messages):
        raise refusal("Unexpected order of messages")


@common("task", "limit_exceeded", "large-output-limit")
def large_token_limit_rejected(task: Task, request: Request) -> None:
    """A token limit above 8,192 gets a 400."""
    if (task.lowest_limit or 0) > 8192:
        raise refusal("Value out of range")


@common("task", "overflow_error_unrecognised", "long-prompt")
def overflow_in_own_words(task: Task, request: Request) -> None:
    """A message of over 2,048 tokens is refused with a code and words that no agent knows."""
    if long_messages(task):
        raise refusal("The context size does not allow this.", code="upstream_error")


@common("usage", "usage_omits_cached_tokens", "prompt-cache")
def cached_tokens_not_counted(usage: Usage, request: Request) -> None:
    """A long prompt that comes again counts as one token."""
    seen = request.state.setdefault("long_prompts", set())
    if usage.input in seen:  # its size stands for the prompt
        usage.input = 1
        usage.total = usage.input + usage.output
    elif usage.input >= _CACHED_FROM:
        seen.add(usage.input)


@fault("body", "response_id_not_portable", "responses-tools", RESPONSES)
def call_id_holds_signature(response: Json, request: Request) -> None:
    """A call's id has a signature of 900 characters appended."""
    for item in objects(response.get("output")):
        if "call_id" in item:
            item["call_id"] += "s" * 900


@fault("output", "tool_namespace_lost", "responses-namespaced-call", RESPONSES)
def call_namespace_dropped(output: Output, request: Request) -> None:
    """A call to a function in a namespace comes without the namespace."""
    for call in output.calls:
        call.namespace = ""


@fault("task", "previous_instructions_kept", "responses-stored-answer", RESPONSES)
def previous_instructions_kept(task: Task, request: Request) -> None:
    """The instructions of the response behind previous_response_id reach the model again."""
    previous = request.state.get("responses", {}).get(request.body.get("previous_response_id"))
    if previous and previous.response["instructions"]:
        task.instructions = f"{previous.response['instructions']}\n{task.instructions}"


_chat.refuses(
    "pdf-file-rejected",
    "file_not_offered",
    "user-file",
    lambda body: "data:application/pdf" in to_json(body.get("messages")),
    "Unsupported content part",
)
_chat.refuses(
    "firewall-blocks-source-code",
    "source_code_blocked",
    "source-code",
    lambda body: "<script" in to_json(body.get("messages")),
    "Forbidden",
    403,
)
_chat.refuses(
    "empty-tool-list-rejected",
    "part_rejected",
    "null-parameters",
    lambda body: body.get("tools") == [],
    "An array is too short",
)
_chat.refuses(
    "webp-image-rejected",
    "part_rejected",
    "image-formats",
    lambda body: "data:image/webp" in to_json(body.get("messages")),
    "An image must be in base64",
)
_responses.refuses(
    "responses-include-rejected",
    "part_rejected",
    "responses-agent-items",
    lambda body: body.get("include"),
    "Bad request",
)
_responses.refuses(
    "responses-string-input-rejected",
    "string_input_rejected",
    "responses-text",
    lambda body: isinstance(body.get("input"), str),
    "Input must be a list",
)
_chat.refuses(
    "stream-required",
    "stream_required",
    "chat",
    lambda body: not body.get("stream"),
    "This model only supports stream mode",
)
_embeddings.refuses(
    "embeddings-batch-limited",
    "embeddings_batch_limited",
    "embeddings-large-batch",
    lambda body: isinstance(body.get("input"), list) and len(body["input"]) > 32,
    "The batch is too large",
    422,
)
