"""Faults in the members of a chat completion, plain or streamed."""

from __future__ import annotations

from ...messages import ABSENT, Json, Reply, Request
from .. import fault
from ..members import objects, put
from ..rows import Rows

_rows = Rows(__name__)
_BOTH = ("chat", "stream")
_FINISH = "choices.finish_reason"

_rows.plain(
    "completion-id-missing",
    "completion_id_missing",
    "chat",
    "id",
    ABSENT,
    "There is no completion id.",
)
_rows.streamed(
    "stream-completion-id-missing", "chunk_id_missing", "stream", "id", ABSENT, "Chunks have no id."
)
_rows.both(
    "created-missing", "created_missing", _BOTH, "created", ABSENT, "There is no created time."
)
_rows.both(
    "created-in-milliseconds",
    "field_value",
    _BOTH,
    "created",
    lambda seconds: seconds * 1000,
    "The created time is in milliseconds.",
)
_rows.both(
    "created-as-string", "field_type", _BOTH, "created", str, "The created time is a string."
)
_rows.both(
    "created-as-float",
    "field_value",
    _BOTH,
    "created",
    lambda seconds: seconds + 0.5,
    "The created time has a fraction.",
)
_rows.both("created-zero", "field_value", _BOTH, "created", 0, "The created time is 0.")
_rows.both(
    "reasoning-as-object",
    "field_type",
    _BOTH,
    "choices.message.reasoning_content",
    {"text": "Easy."},
    "The reasoning_content is an object.",
)
_rows.both("model-missing", "field_missing", _BOTH, "model", ABSENT, "There is no model member.")
_rows.plain(
    "object-missing", "field_missing", "chat", "object", ABSENT, "There is no object member."
)
_rows.streamed(
    "stream-object-missing",
    "chunk_object_wrong",
    "stream",
    "object",
    ABSENT,
    "Chunks have no object member.",
)
_rows.plain(
    "object-wrong",
    "field_value",
    "chat",
    "object",
    "text_completion",
    "The object member names another API.",
)
_rows.streamed(
    "stream-object-wrong",
    "chunk_object_wrong",
    "stream",
    "object",
    "text_completion",
    "The object member of chunks names another API.",
)
_rows.both(
    "service-tier-unknown-value",
    "service_tier_unknown",
    _BOTH,
    "service_tier",
    "on_demand",
    "The service_tier is a vendor's own word.",
)
_rows.plain(
    "choice-index-missing",
    "field_missing",
    "chat",
    "choices.index",
    ABSENT,
    "Choices have no index.",
)
_rows.streamed(
    "stream-choice-index-missing",
    "chunk_index_missing",
    "stream",
    "choices.index",
    ABSENT,
    "Streamed choices have no index.",
)
_rows.both(
    "choice-index-from-one",
    "choice_index_wrong",
    _BOTH,
    "choices",
    lambda choices: [{**choice, "index": choice["index"] + 1} for choice in choices],
    "Choices are numbered from 1.",
)
_rows.both(
    "role-wrong",
    "role_wrong",
    _BOTH,
    "choices.message.role",
    lambda role: "model",
    'The role is "model".',
)
_rows.both(
    "content-is-array",
    "content_not_string",
    _BOTH,
    "choices.message.content",
    lambda text: [{"type": "text", "text": text}],
    "The content is an array of typed blocks.",
)
_rows.both(
    "finish-reason-unknown-value",
    "finish_reason_unknown",
    _BOTH,
    _FINISH,
    lambda reason: "eos" if reason == "stop" else reason,
    'A normal ending is called "eos".',
)
_rows.plain(
    "finish-reason-null",
    "finish_reason_missing",
    "chat",
    _FINISH,
    None,
    "The finish_reason is null.",
)
_rows.plain(
    "choices-missing", "choices_missing", "chat", "choices", ABSENT, "There is no choices member."
)
_rows.plain(
    "choices-empty", "choices_missing", "chat", "choices", [], "The choices array is empty."
)
_rows.plain(
    "message-missing",
    "message_missing",
    "chat",
    "choices.message",
    ABSENT,
    "A choice has no message.",
)
_rows.plain(
    "role-missing",
    "message_role_missing",
    "chat",
    "choices.message.role",
    ABSENT,
    "The message has no role.",
)
_rows.plain(
    "text-lost",
    "text_lost",
    "chat",
    "choices.message.content",
    lambda text: None,
    "Tokens are counted, but the content is null.",
)
_rows.plain(
    "choice-index-repeated",
    "choice_index_wrong",
    "n",
    "choices.index",
    0,
    "Every choice has index 0.",
)

_rows.both(
    "model-name-differs-from-request",
    "",
    _BOTH,
    "model",
    lambda name: f"{name}-2025-01-01",
    "The reply names a dated snapshot of the model.",
)


@fault("reply", "success_status_not_200", "chat stream")
def status_created(reply: Reply, request: Request) -> None:
    """A completion comes with status 201."""
    if reply.status == 200:
        reply.status = 201


@fault("reply", "completion_id_reused", "consistency")
def completion_id_constant(reply: Reply, request: Request) -> None:
    """Every completion has the same id."""
    for holder in objects(reply.events or [reply.body]):
        put(holder, "id", lambda old: "chatcmpl-123")


@fault("body", "", "chat tools")
@fault("event", "", "stream tool-stream", name="stream-free-form-ids")
def free_form_ids(reply: Json, request: Request) -> None:
    """Completion and tool-call ids lack OpenAI's prefixes."""
    for path in ("id", "choices.message.tool_calls.id", "choices.delta.tool_calls.id"):
        put(reply, path, lambda old: old[-12:])


@fault("body", "", "chat")
@fault("event", "", "stream-usage", name="stream-vendor-extra-fields")
def vendor_extra_fields(reply: Json, request: Request) -> None:
    """There are members that OpenAI does not have."""
    put(reply, "x_vendor", {"id": "req_1"})
    put(reply, "usage.queue_time", 0.02)
    put(reply, "choices.stop_reason", 128009)
