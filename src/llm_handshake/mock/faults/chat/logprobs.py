"""Faults in log probabilities."""

from __future__ import annotations

from ..rows import Rows

_rows = Rows(__name__)
_TOKENS = "choices.logprobs.content"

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
