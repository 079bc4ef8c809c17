"""Fixed names and defaults that a Config, its checks and the options share."""

from __future__ import annotations

from typing import NamedTuple

DEFAULT_OUTPUT_TOKENS = 128
DEFAULT_TIMEOUT = 20.0  # seconds; a slow model gets more
MOST_CONCURRENCY = 16  # without --concurrency
TOKEN_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
# In --extra-body, a member with one of these names holds the members for that route alone.
BODY_ROUTES = ("/chat/completions", "/responses", "/completions", "/messages")

# Kinds of model beyond chat, embedding and rerank. Each is named with --KIND-model.
MEDIA_KINDS = (
    "vision",
    "speech",
    "transcription",
    "translation",
    "image",
    "image-edit",
    "moderation",
    "compaction",
    "realtime",
    "video",
    "3d",
    "reranking",
    "segmentation",
    "audio-segmentation",
    "omni",
    "decomposition",
    "qa",
    "ner",
    "classification",
)


class Prices(NamedTuple):
    """The price of a million tokens, in the user's currency."""

    input: float
    output: float
    cached: float | None = None  # the input price when not given


def model_flag(kind: str) -> str:
    """The option that names the model of this kind."""
    if kind == "chat":
        return "--model"
    return f"--{kind}-model"
