"""Faults in legacy completions."""

from __future__ import annotations

from ...messages import ABSENT, Json, Request, new_id
from .. import fault
from ..members import objects
from ..rows import Rows, always, has_body

_TEXT = "completions-text"
_STREAM = "completions-stream"
_SCORING = "completions-scoring"
_rows = Rows(__name__, "/completions")


def _as_in_chat(logprobs: Json) -> Json:
    pairs = zip(logprobs.get("tokens", ()), logprobs.get("token_logprobs", ()), strict=False)
    entries = [{"token": token, "logprob": logprob, "top_logprobs": []} for token, logprob in pairs]
    return {"content": entries}


_rows.refuses(
    "completions-route-absent",
    "completions_absent extension_route_absent",
    "completions route-completions",
    always,
    "Gone",
    410,
)
_rows.refuses(
    "completions-not-for-chat-model",
    "completions_absent",
    "completions",
    has_body,
    "This is a chat model and not supported in the v1/completions endpoint",
    404,
)
_rows.refuses(
    "legacy-logprobs-rejected",
    "completions_logprobs_rejected",
    _TEXT,
    lambda body: body.get("logprobs"),
    "logprobs is not supported",
    501,
)
_rows.refuses(
    "legacy-stream-options-rejected",
    "completions_usage_rejected",
    _STREAM,
    lambda body: body.get("stream_options"),
    "Unknown field: stream_options",
)
_rows.ignores(
    "legacy-logprobs-ignored", "logprobs_ignored", _TEXT, "logprobs", "Legacy logprobs are ignored."
)
_rows.refuses(
    "prompt-array-rejected",
    "completions_scoring_rejected",
    _SCORING,
    lambda body: isinstance(body.get("prompt"), list),
    "prompt must be a string",
)
_rows.ignores("echo-ignored", "echo_ignored", _SCORING, "echo", "The prompt is not echoed.")
_rows.plain(
    "legacy-logprobs-shape-differs",
    "completion_logprobs_layout",
    _TEXT,
    "choices.logprobs",
    _as_in_chat,
    "Legacy logprobs have chat's layout.",
)
_rows.plain(
    "legacy-logprobs-uneven",
    "completion_logprobs_layout",
    _TEXT,
    "choices.logprobs.tokens",
    lambda tokens: tokens[1:],
    "There are fewer tokens than log probabilities.",
)
_rows.plain(
    "legacy-text-missing",
    "completion_text_missing",
    _TEXT,
    "choices.text",
    ABSENT,
    "A choice has no text.",
)
_rows.plain(
    "legacy-object-wrong",
    "field_value",
    _TEXT,
    "object",
    "chat.completion",
    "The object is chat's.",
)
_rows.streamed(
    "legacy-chunk-id-changes",
    "chunk_id_changes",
    _STREAM,
    "id",
    lambda old: new_id("cmpl-"),
    "Each legacy chunk has a new id.",
)
_rows.streamed(
    "legacy-finish-missing",
    "finish_reason_missing",
    _STREAM,
    "choices.finish_reason",
    None,
    "A legacy stream has no finish_reason.",
)


@fault("body", "echo_ignored", _SCORING, "/completions")
def echo_logprobs_missing(body: Json, request: Request) -> None:
    """The prompt is echoed without log probabilities."""
    if not request.body.get("echo"):
        return
    for choice in objects(body.get("choices")):
        choice["logprobs"] = {name: [] for name in choice["logprobs"] or ()}


@fault("request", "token_limit_ignored", _SCORING, "/completions")
def max_tokens_zero_generates(body: Json, request: Request) -> None:
    """A limit of 0 still gives a token."""
    if body.get("max_tokens") == 0:
        body["max_tokens"] = 1
