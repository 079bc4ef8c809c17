"""Faults in embeddings."""

from __future__ import annotations

import base64
from typing import Any

from ...messages import ABSENT, Json, Request
from ...retrieval import pack
from .. import fault
from ..members import objects, put
from ..rows import Rows, always, has_body

_ROUTE = "/embeddings"
_SINGLE = "embeddings-single"
_BATCH = "embeddings-batch"
_BASE64 = "embeddings-base64"
_rows = Rows(__name__, _ROUTE)


def _input_has(body: Json, kinds: type | tuple[type, ...]) -> bool:
    given = body.get("input")
    return isinstance(given, list) and any(isinstance(item, kinds) for item in given)


def _scaled(vector: Any, factor: float) -> Any:
    if not isinstance(vector, list):
        return vector
    return [factor * number for number in vector]


def _as_base64(vector: Any) -> Any:
    if not isinstance(vector, list):
        return vector
    return pack(vector)


def _big_endian(vector: Any) -> Any:
    if not isinstance(vector, str):
        return vector
    data = base64.b64decode(vector)
    # The low byte becomes the exponent, so it is fixed to keep the numbers finite.
    floats = [data[start + 3 : start : -1] + b"\x3d" for start in range(0, len(data), 4)]
    return base64.b64encode(b"".join(floats)).decode()


_rows.refuses(
    "embeddings-route-absent",
    "embeddings_absent route_switched_off",
    "embeddings route-embeddings",
    always,
    "This server was not started for embeddings",
    501,
)
_rows.refuses(
    "embedding-model-unknown",
    "model_rejected",
    _SINGLE,
    has_body,
    "The model does not exist",
    404,
)
_rows.refuses(
    "batch-input-rejected",
    "request_rejected",
    _BATCH,
    lambda body: _input_has(body, str),
    "Expected a string",
)
_rows.refuses(
    "token-array-input-rejected",
    "embeddings_tokens_rejected",
    "embeddings-tokens",
    lambda body: _input_has(body, (int, list)),
    "Expected text",
    422,
)
_rows.refuses(
    "base64-rejected",
    "embeddings_base64_rejected",
    _BASE64,
    lambda body: body.get("encoding_format") == "base64",
    "encoding_format must be float",
)
_rows.refuses(
    "dimensions-refused-by-model",
    "embeddings_dimensions_rejected",
    "embeddings-dimensions",
    lambda body: body.get("dimensions"),
    "This model does not support specifying dimensions",
)
_rows.ignores(
    "base64-ignored",
    "base64_ignored",
    _BASE64,
    "encoding_format",
    "base64 is answered with numbers.",
)
_rows.ignores(
    "dimensions-ignored",
    "dimensions_ignored",
    "embeddings-dimensions",
    "dimensions",
    "dimensions is accepted and ignored.",
)

_rows.plain(
    "embeddings-data-missing",
    "embeddings_unreadable",
    _SINGLE,
    "data",
    ABSENT,
    "The reply has no data.",
)
_rows.plain(
    "embedding-usage-missing",
    "usage_missing",
    _SINGLE,
    "usage",
    None,
    "Embeddings have null as their usage.",
)
_rows.plain(
    "embedding-usage-zero",
    "usage_implausible",
    _SINGLE,
    "usage",
    {"prompt_tokens": 0, "total_tokens": 0},
    "Embeddings are counted as no tokens.",
)
_rows.plain(
    "embedding-usage-constant",
    "usage_implausible",
    _BATCH,
    "usage",
    {"prompt_tokens": 4, "total_tokens": 4},
    "One text and a batch are counted alike.",
)
_rows.plain(
    "embedding-index-missing",
    "embedding_index_missing",
    _SINGLE,
    "data.index",
    ABSENT,
    "Items have no index.",
)
_rows.plain(
    "embedding-index-zero",
    "embedding_index_wrong",
    _BATCH,
    "data.index",
    0,
    "Every item has index 0.",
)
_rows.plain(
    "fewer-vectors-than-inputs",
    "embedding_count_wrong",
    _BATCH,
    "data",
    lambda data: data[:1],
    "Only the first input is embedded.",
)
_rows.plain(
    "embeddings-out-of-order",
    "embeddings_out_of_order",
    _BATCH,
    "data",
    lambda data: data[::-1],
    "The items come last first, with the right indexes.",
)
_rows.plain("empty-vector", "embedding_empty", _SINGLE, "data.embedding", [], "Vectors are empty.")
_rows.plain(
    "zero-vector",
    "embedding_empty",
    _SINGLE,
    "data.embedding",
    lambda vector: _scaled(vector, 0),
    "Vectors are zeros.",
)
_rows.plain(
    "embedding-not-pooled",
    "embedding_invalid",
    _SINGLE,
    "data.embedding",
    lambda vector: [vector],
    "Each vector is nested in another array.",
)
_rows.plain(
    "embedding-not-normalised",
    "embedding_not_normalised",
    _SINGLE,
    "data.embedding",
    lambda vector: _scaled(vector, 5),
    "Vectors have length 5.",
)
_rows.plain(
    "base64-unrequested",
    "base64_unrequested",
    _SINGLE,
    "data.embedding",
    _as_base64,
    "Vectors are always base64.",
)
_rows.plain(
    "base64-big-endian",
    "embedding_differs embedding_not_normalised",
    _BASE64,
    "data.embedding",
    _big_endian,
    "The floats in base64 have their bytes reversed.",
)


def _batch(body: Json) -> list[Json]:
    """The reply's items, if there are several and their vectors are arrays."""
    items = objects(body.get("data"))
    if len(items) > 1 and all(isinstance(item.get("embedding"), list) for item in items):
        return items
    return []


@fault("body", "embedding_misplaced", _BATCH, _ROUTE)
def embeddings_misplaced(body: Json, request: Request) -> None:
    """A batch's vectors come last first, under indexes in order."""
    items = _batch(body)
    vectors = [item["embedding"] for item in reversed(items)]
    for item, vector in zip(items, vectors, strict=True):
        item["embedding"] = vector


@fault("body", "embeddings_identical", _BATCH, _ROUTE)
def embeddings_identical(body: Json, request: Request) -> None:
    """Every input of a batch gets the first one's vector."""
    items = _batch(body)
    if items:
        put(body, "data.embedding", items[0]["embedding"])


@fault("body", "embeddings_identical", _BATCH, _ROUTE)
def embedding_buffer_reused(body: Json, request: Request) -> None:
    """The third input of a batch gets the first one's vector."""
    items = _batch(body)
    if len(items) >= 3:
        items[2]["embedding"] = items[0]["embedding"]


@fault("body", "embedding_lengths_differ", _BATCH, _ROUTE)
def embedding_lengths_differ(body: Json, request: Request) -> None:
    """The last vector of a batch has an extra number."""
    items = _batch(body)
    if items:
        items[-1]["embedding"].append(0.0)


@fault("request", "embedding_differs", _BATCH, _ROUTE)
def embedding_padding_pooled(body: Json, request: Request) -> None:
    """In a batch, padding is pooled into the vectors."""
    if _input_has(body, str):
        body["input"] = [f"{text} pad pad" for text in body["input"]]


@fault("body", "", _BATCH, _ROUTE)
def embeddings_vary_slightly(body: Json, request: Request) -> None:
    """A text's vector differs a little in a batch, as on real hardware."""
    for item in _batch(body):
        item["embedding"] = [round(number, 3) for number in item["embedding"]]


@fault("request", "dimensions_unrelated", "embeddings-dimensions", _ROUTE)
def dimensions_unrelated(body: Json, request: Request) -> None:
    """With dimensions, the vector has the right length and is that of another text."""
    if body.get("dimensions") and isinstance(body.get("input"), str):
        body["input"] = "placeholder"
