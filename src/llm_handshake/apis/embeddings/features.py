"""The features of the embeddings API."""

from __future__ import annotations

from ...findings.rule import Topic, openapi
from ...rules.errors.absence import absent_rule
from ...rules.errors.refusal_rules import feature

TOPIC = Topic("Embeddings: refusals")

ABSENT = absent_rule(TOPIC, "embeddings_absent", "embeddings")

BASE64 = feature(
    TOPIC,
    "embeddings_base64_rejected",
    "base64 embeddings",
    ("encoding_format",),
    wording=r"encoding.format|base64",
    is_in=lambda ask: ask.members.get("encoding_format") == "base64",
    fix="Accept base64: OpenAI's SDKs ask for it by default.",
    workaround='Pass encoding_format "float" to the SDK.',
    source=openapi("CreateEmbeddingRequest.encoding_format"),
)

TOKENS = feature(
    TOPIC,
    "embeddings_tokens_rejected",
    "token arrays as input",
    ("input",),
    fix="Accept arrays of token ids.",
    workaround="Send text. In LangChain, set check_embedding_ctx_length=False.",
    source=openapi("CreateEmbeddingRequest.input"),
)

DIMENSIONS = feature(
    TOPIC,
    "embeddings_dimensions_rejected",
    "dimensions for this model",
    ("dimensions",),
    wording=r"dimensions|matryoshka",
    is_in=lambda ask: ask.members.get("dimensions"),
    fix="Nothing to fix, unless the model can shorten its vectors.",
    workaround="Leave dimensions out for this model.",
    source=openapi("CreateEmbeddingRequest.dimensions"),
    severity="note",
    why="Only some models can shorten their vectors, at OpenAI too. "
    "A clear refusal is the right answer for the others.",
)


NAMEABLE = (
    BASE64,
    DIMENSIONS,
)
