"""Request parameters that are ignored, refused or misreported."""

from __future__ import annotations

from ..generation import Output, tokenize
from ..messages import Json, Request
from . import fault
from .edits import format_of
from .rows import Rows

_rows = Rows(__name__)
_LIMITS = ("token-limit", "token-limit-other")
_TOKENS = "choices.logprobs.content"

_rows.ignores(
    "max-tokens-ignored",
    "token_limit_ignored",
    "token-limit",
    "max_tokens",
    "max_tokens is accepted, and caps nothing.",
)
_rows.ignores(
    "max-completion-tokens-ignored",
    "token_limit_ignored",
    "token-limit-other",
    "max_completion_tokens",
    "max_completion_tokens is accepted, and caps nothing.",
)
_rows.ignores(
    "stop-ignored",
    "stop_ignored",
    "stop stop-stream",
    "stop",
    "Generation runs past a stop sequence.",
)
_rows.ignores("n-ignored", "n_ignored", "n", "n", "n above 1 gives one choice.")
_rows.ignores(
    "logprobs-ignored",
    "logprobs_ignored",
    "logprobs",
    "logprobs top_logprobs",
    "logprobs is accepted, and none come.",
)
_rows.ignores(
    "top-logprobs-ignored",
    "logprobs_ignored",
    "logprobs",
    "top_logprobs",
    "Tokens come without their alternatives.",
)

_rows.both(
    "truncation-reported-as-stop",
    "truncation_unreported",
    _LIMITS,
    "choices.finish_reason",
    lambda reason: "stop" if reason == "length" else reason,
    'An answer that was cut off ends with "stop".',
)
_rows.both(
    "stop-reported-as-length",
    "length_without_truncation",
    ("chat", "stream-usage"),
    "choices.finish_reason",
    lambda reason: "length" if reason == "stop" else reason,
    'A whole answer ends with "length".',
)
_rows.plain(
    "logprobs-are-probabilities",
    "logprob_positive",
    "logprobs",
    f"{_TOKENS}.logprob",
    0.78,
    "A logprob is a probability.",
)
_rows.plain(
    "logprobs-first-token-only",
    "logprobs_mismatch",
    "logprobs",
    _TOKENS,
    lambda tokens: tokens[:1],
    "Only the first token has a logprob.",
)
_rows.plain(
    "logprobs-of-other-tokens",
    "logprobs_mismatch",
    "logprobs",
    f"{_TOKENS}.token",
    "token_id:5",
    "Tokens are given by number.",
)
_rows.plain(
    "logprobs-bytes-wrong",
    "logprobs_mismatch",
    "logprobs",
    f"{_TOKENS}.bytes",
    [5],
    "A token's bytes hold its number.",
)
_rows.plain(
    "top-logprobs-placeholders",
    "logprobs_mismatch",
    "logprobs",
    f"{_TOKENS}.top_logprobs.logprob",
    0.0,
    "Every alternative is certain.",
)
_rows.plain(
    "top-logprobs-too-many",
    "logprobs_mismatch",
    "logprobs",
    f"{_TOKENS}.top_logprobs",
    lambda top: top * 10,
    "There are more alternatives than were asked for.",
)
_rows.plain(
    "top-logprobs-unsorted",
    "top_logprobs_unsorted",
    "logprobs",
    f"{_TOKENS}.top_logprobs",
    lambda top: top[::-1],
    "The likeliest alternative comes last.",
)

_rows.refuses(
    "max-tokens-rejected",
    "token_field_rejected",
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
    "logprobs-rejected",
    "logprobs_rejected",
    "logprobs",
    lambda body: body.get("logprobs"),
    "logprobs is not supported",
)
_rows.refuses(
    "logprobs-forbidden",
    "logprobs_rejected",
    "logprobs",
    lambda body: body.get("logprobs"),
    "You are not allowed to request logprobs from this model",
    403,
)
_rows.refuses(
    "small-limit-rejected",
    "small_limit_rejected",
    "token-limit hang-up",
    lambda body: body.get("max_tokens") in range(16),
    "max_tokens must be at least 16",
)
_rows.refuses(
    "no-provider-with-tools",
    "request_rejected tools_rejected",
    "tools tools-offered",
    lambda body: body.get("tools"),
    "No endpoints found that support tool use",
    404,
)


@fault("request", "stop_ignored", "stop-stream")
def stream_stop_ignored(body: Json, request: Request) -> None:
    """Only a stream runs past a stop sequence."""
    if body.get("stream"):
        body.pop("stop", None)


@fault("request", "token_limit_ignored", "token-limit")
def max_tokens_overshot(body: Json, request: Request) -> None:
    """Generation runs three tokens past max_tokens."""
    if type(body.get("max_tokens")) is int:
        body["max_tokens"] += 3


@fault("request", "small_limit_raised", "token-limit token-limit-other")
def small_limit_raised(body: Json, request: Request) -> None:
    """A token limit below 16 is treated as 16."""
    for field in ("max_tokens", "max_completion_tokens"):
        if body.get(field) in range(1, 16):
            body[field] = 16


@fault("output", "stop_deleted", "stop stop-stream")
def stop_sequence_deleted(output: Output, request: Request) -> None:
    """The stop sequence is taken out of the answer, and generation goes on."""
    stop = "".join(_stop_sequence(request))
    if stop and output.after_stop:
        output.text += output.spend(tokenize(output.after_stop.replace(stop, "")))


def _stop_sequence(request: Request) -> list[str]:
    stop = request.body.get("stop") or ""
    return tokenize(stop if isinstance(stop, str) else stop[0])


@fault("output", "stop_leaked", "stop")
def stop_sequence_included(output: Output, request: Request) -> None:
    """The answer ends with the stop sequence."""
    output.text += _stop_sequence(request)


@fault("output", "stop_leaked", "stop-stream")
def stop_prefix_streamed(output: Output, request: Request) -> None:
    """A stream sends the start of a stop sequence before it sees the rest."""
    if request.body.get("stream"):
        output.text += _stop_sequence(request)[:-1]


@fault("output", "stop_unproven", "stop")
def model_avoids_stop_sequence(output: Output, request: Request) -> None:
    """The model says something else, and never reaches the stop sequence."""
    if _stop_sequence(request):
        output.text = tokenize("I would rather not.")


@fault("output", "limit_unproven", "token-limit")
def model_ends_before_limit(output: Output, request: Request) -> None:
    """The model answers in a word where the token limit would have cut it off."""
    if output.finish == "length" and not output.calls:
        output.text, output.tokens, output.finish = ["No."], 1, "stop"
