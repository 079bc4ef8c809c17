"""Chat's own request parameters, ignored or refused."""

from __future__ import annotations

from ..rows import Rows
from .parts import format_of

_rows = Rows(__name__)

_rows.ignores(
    "max-completion-tokens-ignored",
    "token_limit_ignored",
    "token-limit-other",
    "max_completion_tokens",
    "max_completion_tokens is accepted, and caps nothing.",
)
_rows.ignores(
    "legacy-functions-dropped",
    "functions_dropped",
    "legacy-functions",
    "functions function_call",
    "The deprecated functions are accepted, and never shown to the model.",
)
_rows.ignores("n-ignored", "n_ignored", "n", "n", "n above 1 gives one choice.")


_rows.refuses(
    "max-tokens-rejected",
    "token_field_unsupported",
    "chat",
    lambda body: "max_tokens" in body,
    "'max_tokens' is not supported with this model; use 'max_completion_tokens'",
)
_rows.refuses(
    "max-completion-tokens-rejected",
    "token_field_unsupported",
    "token-limit-other",
    lambda body: "max_completion_tokens" in body,
    "Unknown field: max_completion_tokens",
)
_rows.refuses(
    "stream-options-rejected",
    "request_rejected",
    "stream-usage",
    lambda body: "stream_options" in body,
    "Unknown field: stream_options",
)
_rows.refuses(
    "stream-rejected",
    "request_rejected",
    "stream",
    lambda body: body.get("stream"),
    "Streaming is not supported",
)
_rows.refuses(
    "standard-parameter-rejected",
    "sampling_rejected",
    "sampling",
    lambda body: "prompt_cache_key" in body,
    "Unknown field: prompt_cache_key",
)
_rows.refuses(
    "top-p-bounds-rejected",
    "sampling_rejected",
    "sampling",
    lambda body: body.get("top_p") in (0, 1),
    "top_p must be above 0 and below 1",
)
_rows.refuses(
    "text-format-rejected",
    "text_format_rejected",
    "sampling",
    lambda body: format_of(body) == "text",
    "response_format must be json_object or json_schema",
)
_rows.refuses(
    "stop-rejected", "stop_rejected", "stop", lambda body: body.get("stop"), "stop is not supported"
)
_rows.refuses(
    "n-rejected", "n_rejected", "n", lambda body: body.get("n") not in (None, 1), "n must be 1"
)
_rows.refuses(
    "small-limit-rejected",
    "small_limit_rejected",
    "token-limit hang-up",
    lambda body: body.get("max_tokens") in range(16),
    "max_tokens must be at least 16",
)


_rows.refuses(
    "refusal-names-nothing",
    "feature_rejected",
    "chat sampling",
    lambda body: "prompt_cache_key" in body,
    "Bad request",
)
