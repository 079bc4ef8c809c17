"""Fixed names and defaults that a Config, its checks and the options share."""

from __future__ import annotations

from typing import NamedTuple

DEFAULT_OUTPUT_TOKENS = 128
TOKEN_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")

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
