"""Messages requests that are refused or partly ignored, their errors, and their token counts."""

from __future__ import annotations

from ...anthropic.request import LATEST_VERSION
from ...fields import optional
from ...generation import Usage
from ...messages import Json, Reply, Request, refusal
from .. import MESSAGES, fault
from ..members import objects
from ..rows import Rows, always

COUNT = "/messages/count_tokens"
_rows = Rows(__name__, MESSAGES)
_counts = Rows(__name__, COUNT)


def _has_system_turn(body: Json) -> bool:
    return any(turn.get("role") == "system" for turn in objects(body.get("messages")))


def _has_thinking_block(body: Json) -> bool:
    for turn in objects(body.get("messages")):
        if any(block.get("type") == "thinking" for block in objects(turn.get("content"))):
            return True
    return False


def _thinking_type(body: Json) -> object:
    return optional(body, "thinking", dict, default={}).get("type")


def _drop_blocks(body: Json, block_type: str) -> None:
    for turn in objects(body.get("messages")):
        if isinstance(turn["content"], list):
            turn["content"] = [block for block in turn["content"] if block["type"] != block_type]


_rows.refuses("messages-route-absent", "messages_absent", "messages", always, "Not found", 404)
Rows(__name__).refuses(
    "only-messages", "chat_absent", "chat messages-text", always, "Not found", 404
)
_rows.refuses(
    "messages-system-turn-rejected",
    "messages_system_turn_rejected",
    "messages-system-turn",
    _has_system_turn,
    "messages.1.role: Input should be 'user' or 'assistant'",
)
_rows.refuses(
    "messages-system-turn-crash",
    "server_error",
    "messages-system-turn",
    _has_system_turn,
    "Template error: system message must be at the beginning",
    500,
)
_rows.refuses(
    "messages-adaptive-thinking-rejected",
    "messages_thinking_rejected",
    "messages-thinking",
    lambda body: _thinking_type(body) == "adaptive",
    "thinking.type: Input should be 'enabled' or 'disabled'",
)
_rows.refuses(
    "messages-disabled-thinking-rejected",
    "messages_thinking_off_rejected",
    "messages-bearer",
    lambda body: _thinking_type(body) == "disabled",
    "thinking.type: this model always thinks",
)
_rows.refuses(
    "messages-thinking-replay-rejected",
    "messages_thinking_replay_rejected",
    "messages-thinking",
    _has_thinking_block,
    "Unknown content block",
)
_rows.refuses(
    "messages-context-management-rejected",
    "messages_context_management_rejected",
    "messages-x-api-key",
    lambda body: "context_management" in body,
    "context_management: Extra inputs are not permitted",
)
_rows.refuses(
    "messages-overflow-in-other-words",
    "prompt_too_long messages_overflow_wording",
    "messages-long-prompt",
    lambda body: len(str(body)) > 5000,
    "This model's maximum context length is 1024 tokens",
)
_rows.ignores(
    "messages-system-dropped",
    "messages_system_dropped",
    "messages-stream",
    "system",
    "The system prompt never reaches the model.",
)


@fault("request", "messages_system_dropped", "messages-stream", MESSAGES)
def messages_first_system_block_only(body: Json, request: Request) -> None:
    """Only the first block of the system prompt reaches the model."""
    if isinstance(body.get("system"), list):
        del body["system"][1:]


@fault("request", "messages_system_turn_dropped", "messages-system-turn", MESSAGES)
def messages_system_turn_dropped(body: Json, request: Request) -> None:
    """A system turn inside messages never reaches the model."""
    body["messages"] = [turn for turn in objects(body.get("messages")) if turn["role"] != "system"]


@fault("request", "messages_thinking_dropped", "messages-thinking", MESSAGES)
def messages_thinking_history_dropped(body: Json, request: Request) -> None:
    """Thinking that is sent back never reaches the model."""
    _drop_blocks(body, "thinking")


@fault("request", "messages_thinking_not_disabled", "messages-bearer", MESSAGES)
def messages_thinks_though_disabled(body: Json, request: Request) -> None:
    """The model thinks when the request disables that."""
    if _thinking_type(body) == "disabled":
        request.thinking = 3


@fault("request", "messages_x_api_key_rejected", "messages-text messages-x-api-key", MESSAGES)
def messages_x_api_key_refused(body: Json, request: Request) -> None:
    """Only a bearer token is read."""
    if "authorization" not in request.headers:
        raise refusal("Unauthorized", 401)


@fault("request", "messages_bearer_rejected", "messages-text messages-bearer", MESSAGES)
def messages_bearer_refused(body: Json, request: Request) -> None:
    """Only x-api-key is read."""
    if "x-api-key" not in request.headers:
        raise refusal("header.x-api-key: Field required", 422)


@fault("request", "messages_version_rejected", "messages-text messages-bearer", MESSAGES)
def messages_new_version_refused(body: Json, request: Request) -> None:
    """Only the first version of the API is accepted."""
    if request.headers.get("anthropic-version") == LATEST_VERSION:
        raise refusal("Unsupported API version")


@fault("reply", "messages_error_envelope", "messages-invalid-request", MESSAGES)
def messages_openai_error_envelope(reply: Reply, request: Request) -> None:
    """Errors have OpenAI's shape, with no type at the top."""
    if reply.status >= 400:
        reply.body = {"error": {**reply.body["error"], "param": None, "code": None}}


@fault("reply", "messages_error_is_printed_object", "messages-invalid-request", MESSAGES)
def messages_error_is_repr(reply: Reply, request: Request) -> None:
    """An error's message is a printed Python object."""
    if reply.status >= 400:
        reply.body["error"]["message"] = repr(reply.body["error"])


def _cache_from_second_request(usage: Usage, request: Request) -> None:
    seen = request.state.setdefault("cached prompts", set())
    if usage.input in seen:
        usage.cached = usage.input - 1
    seen.add(usage.input)


@fault("usage", "", "messages", MESSAGES)
def messages_prompt_cached(usage: Usage, request: Request) -> None:
    """A repeated prompt comes from the cache, and input_tokens counts only the rest."""
    _cache_from_second_request(usage, request)


@fault("usage", "messages_input_counts_overlap", "messages-text messages-x-api-key", MESSAGES)
def messages_cache_counted_twice(usage: Usage, request: Request) -> None:
    """input_tokens includes the cached tokens."""
    _cache_from_second_request(usage, request)
    usage.input += usage.cached


_counts.refuses(
    "messages-count-absent",
    "messages_count_absent",
    "messages-count-tokens",
    always,
    "Not found",
    404,
)
_counts.plain(
    "messages-count-as-string",
    "messages_count_unreadable",
    "messages-count-tokens",
    "input_tokens",
    str,
    "The count is a string.",
)
_counts.ignores(
    "messages-count-omits-system-and-tools",
    "messages_count_too_low",
    "messages-count-tokens",
    "system tools",
    "Only the messages are counted.",
)


@fault("request", "messages_count_too_low", "messages-count-tokens", COUNT)
def messages_count_omits_tool_blocks(body: Json, request: Request) -> None:
    """Tool calls and their results count as nothing."""
    _drop_blocks(body, "tool_use")
    _drop_blocks(body, "tool_result")
    body["messages"] = [turn for turn in body["messages"] if turn["content"]]


@fault("request", "invalid_request_accepted", "messages-invalid-request", MESSAGES)
def messages_empty_list_accepted(body: Json, request: Request) -> None:
    """A request with no messages gets an answer."""
    if body.get("messages") == []:
        body["messages"] = [{"role": "user", "content": "Hello"}]
