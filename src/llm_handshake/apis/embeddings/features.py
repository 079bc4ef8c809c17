"""The features of the embeddings API."""

from __future__ import annotations

from ...findings.rule import Topic, openapi
from ...rules.errors.absence import absent_rule
from ...rules.errors.refusal_rules import refusal_rule
from ...wire.expectation import Feature

TOPIC = Topic("Embeddings: refusals")

ABSENT = absent_rule(TOPIC, "embeddings_absent", "embeddings")

BASE64_REJECTED = refusal_rule(
    TOPIC,
    "embeddings_base64_rejected",
    "base64 embeddings",
    fix="Accept base64: OpenAI's SDKs ask for it by default.",
    workaround='Pass encoding_format "float" to the SDK.',
    source=openapi("CreateEmbeddingRequest.encoding_format"),
)
BASE64 = Feature(
    BASE64_REJECTED,
    "base64 embeddings",
    ("encoding_format",),
    wording=r"encoding.format|base64",
    is_in=lambda ask: ask.members.get("encoding_format") == "base64",
)

TOKENS_REJECTED = refusal_rule(
    TOPIC,
    "embeddings_tokens_rejected",
    "token arrays as input",
    fix="Accept arrays of token ids.",
    workaround="Send text. In LangChain, set check_embedding_ctx_length=False.",
    source=openapi("CreateEmbeddingRequest.input"),
)
TOKENS = Feature(TOKENS_REJECTED, "token arrays as input", ("input",))

DIMENSIONS_REJECTED = refusal_rule(
    TOPIC,
    "embeddings_dimensions_rejected",
    "dimensions for this model",
    fix="Nothing to fix, unless the model can shorten its vectors.",
    workaround="Leave dimensions out for this model.",
    source=openapi("CreateEmbeddingRequest.dimensions"),
    severity="note",
    why="Only some models can shorten their vectors, at OpenAI too. "
    "A clear refusal is the right answer for the others.",
)
DIMENSIONS = Feature(
    DIMENSIONS_REJECTED,
    "dimensions for this model",
    ("dimensions",),
    wording=r"dimensions|matryoshka",
    is_in=lambda ask: ask.members.get("dimensions"),
)


NAMEABLE = (
    BASE64,
    DIMENSIONS,
)
