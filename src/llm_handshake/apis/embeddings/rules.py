"""Embeddings: one usable vector for each input, in its place."""

from __future__ import annotations

import math
from typing import Any

from ...common.words import counted
from ...findings.describe import kind_of
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...rules.shapes import COUNT, NAME, Limited, may, need
from ...rules.turn import usage
from ...wire.jsontext import as_count, as_objects
from ...wire.reply import Reply
from .vectors import Vector, decode, inputs_of

TOPIC = Topic("Embeddings", order=1)

_SOURCE = openapi("CreateEmbeddingResponse")
_REQUEST = "CreateEmbeddingRequest"
_UNIT_TOLERANCE = 0.02  # how far from 1 the length of a normalised vector may be


INDEX_WRONG = TOPIC.rule(
    "embedding_index_wrong",
    "fail",
    "server",
    "The indexes are not 0, 1, 2 and so on, each once.",
    why="Most SDKs go by position, "
    "but code that files vectors by index overwrites some and leaves others empty.",
    fix="Set index to the input's position in the whole request, "
    "also when it is split into batches.",
    bad='"index": 0 on every item',
    good='"index": 0, 1, 2',
    source=openapi("Embedding.index"),
)
IDENTICAL = TOPIC.rule(
    "embeddings_identical",
    "fail",
    "server",
    "Different inputs get the very same vector.",
    why="Every search result is as near as every other.",
    fix="Embed each input by itself; look for a cache key or a buffer that is shared.",
    bad="one vector, four times",
    good="a vector for each text",
    source=_SOURCE,
    any_client=True,
)
COUNT_WRONG = TOPIC.rule(
    "embedding_count_wrong",
    "fail",
    "server",
    "The number of vectors is not the number of inputs.",
    why="Indexing aborts, or texts are stored with their neighbours' vectors.",
    fix="Return one vector for each input, repeats included.",
    bad="4 inputs, 1 vector",
    good="4 inputs, 4 vectors",
    source=_SOURCE,
    any_client=True,
    hides=(INDEX_WRONG, IDENTICAL),
)
UNREADABLE = TOPIC.rule(
    "embeddings_unreadable",
    "fail",
    "server",
    "The reply is not an object with a data array of embeddings.",
    why="Every client reads data[n].embedding.",
    fix="Wrap each vector in an object, and those in data.",
    bad='{"embeddings": [[0.1, 0.2]]}',
    good='{"data": [{"index": 0, "embedding": [0.1, 0.2]}]}',
    source=_SOURCE,
    effect="blocks",
    hides=(COUNT_WRONG,),
)
INDEX_MISSING = TOPIC.rule(
    "embedding_index_missing",
    "warn",
    "server",
    "An embedding has no index.",
    why="Most SDKs go by position, but code that sorts or files the vectors by index throws.",
    fix="Send index on every item, the first one too: serialisers that omit zeros drop it.",
    bad='{"embedding": [...]}',
    good='{"index": 0, "embedding": [...]}',
    source=openapi("Embedding.index"),
)
OUT_OF_ORDER = TOPIC.rule(
    "embeddings_out_of_order",
    "warn",
    "server",
    "The embeddings have the right indexes, in another order.",
    why="Most applications ignore index and go by position, "
    "so they pair texts with the wrong vectors.",
    fix="Sort data by index.",
    bad='"index": 1, then 0',
    good='"index": 0, then 1',
    source=_SOURCE,
)
INVALID = TOPIC.rule(
    "embedding_invalid",
    "fail",
    "server",
    "An embedding is not a flat array of finite numbers.",
    why="Vector stores refuse it, or every distance to it is NaN.",
    fix="Send one pooled vector for each input; as base64, little-endian 32-bit floats.",
    bad='"embedding": [null, null]',
    good='"embedding": [0.1, 0.2]',
    source=openapi("Embedding.embedding"),
    any_client=True,
    needs_content=True,
)
EMPTY = TOPIC.rule(
    "embedding_empty",
    "fail",
    "server",
    "An embedding is empty, or all zeros.",
    why="It has no direction, so searches with it return nothing or anything.",
    fix="Send the model's vector, or an error status if there is none.",
    bad='"embedding": []',
    good='"embedding": [0.1, 0.2]',
    source=openapi("Embedding.embedding"),
    any_client=True,
)
LENGTHS = TOPIC.rule(
    "embedding_lengths_differ",
    "fail",
    "server",
    "Vectors from one model have different lengths.",
    why="A vector store has one dimension, and refuses the others.",
    fix="Send the same length for every input; as base64, four bytes a number.",
    bad="384 numbers, then 768",
    good="384 each time",
    source=_SOURCE,
    any_client=True,
)
BASE64_IGNORED = TOPIC.rule(
    "base64_ignored",
    "fail",
    "server",
    "encoding_format base64 is accepted, and arrays of numbers come back.",
    why="OpenAI's SDKs ask for base64 by default, "
    "and some versions decode the array into a short vector of zeros.",
    fix="Encode the vector as asked.",
    workaround='Pass encoding_format "float" to the SDK.',
    bad='"embedding": [0.1, 0.2]',
    good='"embedding": "zczMPc3MTD4="',
    source=openapi(f"{_REQUEST}.encoding_format"),
)
BASE64_UNASKED = TOPIC.rule(
    "base64_unrequested",
    "fail",
    "server",
    "An embedding is a string although base64 was not asked for.",
    why="Clients pass the string on as the vector.",
    fix="Default to float. A gateway that asks its upstream for base64 must decode it.",
    bad='"embedding": "zczMPc3MTD4="',
    good='"embedding": [0.1, 0.2]',
    source=openapi(f"{_REQUEST}.encoding_format"),
)
DIMENSIONS_IGNORED = TOPIC.rule(
    "dimensions_ignored",
    "fail",
    "server",
    "dimensions is accepted and ignored.",
    why="The vectors do not fit the column that was made for them.",
    fix="Shorten and renormalise the vector, or refuse dimensions with a 400.",
    bad='"dimensions": 32 gives 384 numbers',
    good="32 numbers",
    source=openapi(f"{_REQUEST}.dimensions"),
    any_client=True,
)
NOT_UNIT = TOPIC.rule(
    "embedding_not_normalised",
    "note",
    "server",
    "A vector does not have length 1.",
    why="OpenAI's do, so code written for them may use the dot product as the cosine.",
    fix="Normalise the vector, after shortening it too; or search by cosine.",
    bad="a length of 5.7",
    good="a length of 1",
    source="https://community.openai.com/t/open-ai-embedding-with-3072-dimensions/651085",
)

_ITEM = {
    "object": need({"embedding"}),
    "index": need(int, missing=INDEX_MISSING),
    "embedding": need(Limited((list, str), "an array of numbers", lambda _: True), INVALID),
}
_REPLY = need(
    {
        "object": need({"list"}),
        "model": need(NAME),
        "data": need([need(_ITEM, UNREADABLE)], UNREADABLE),
        "usage": may({"prompt_tokens": need(COUNT), "total_tokens": need(COUNT)}),
    },
    UNREADABLE,
)


def check(reply: Reply) -> Findings:
    yield from _REPLY.check(reply.value)
    if not isinstance(reply.body.get("data"), list):
        return
    items = as_objects(reply.body["data"])
    inputs = inputs_of(reply)
    if not items or (inputs and len(items) != len(inputs)):
        yield COUNT_WRONG.at("data", counted(len(inputs) or 1, "vector"), str(len(items)))
    yield from _check_indexes([item.get("index") for item in items])
    usable = []
    for position, item in enumerate(items):
        sent = item.get("embedding")
        vector = decode(sent)
        yield from _check_vector(reply.asked, sent, vector, f"data[{position}].embedding")
        if vector and any(vector):
            usable.append(vector)
    yield from _check_together(inputs, usable)
    if reply.body.get("usage") is None:
        yield usage.MISSING.at("usage", "token counts", "none")
    else:
        yield from usage.check_counts(reply)


def _check_indexes(indexes: list[Any]) -> Findings:
    if all(type(index) is int for index in indexes):
        if sorted(indexes) != list(range(len(indexes))):
            yield INDEX_WRONG.at("data[].index", "distinct numbers from 0", "a gap or a repeat")
        elif sorted(indexes) != indexes:
            yield OUT_OF_ORDER.at("data[].index", "ascending order", "another order")


def _check_vector(request: Json, sent: Any, vector: Vector | None, path: str) -> Findings:
    if not isinstance(sent, (list, str)):
        return
    if vector is None:
        yield INVALID.at(path, "finite numbers", f"{kind_of(sent)} that holds something else")
        return
    if not any(vector):
        seen = counted(len(vector), "zero") if vector else "no numbers"
        yield EMPTY.at(path, "a vector", seen)
        return
    if request:
        yield from _check_encoding(request, sent, path)
    size = as_count(request.get("dimensions"))
    if size and len(vector) != size:
        yield DIMENSIONS_IGNORED.at(path, counted(size, "number"), str(len(vector)))
    length = math.hypot(*vector)
    if abs(length - 1) > _UNIT_TOLERANCE:
        yield NOT_UNIT.at(path, "a length of 1", f"{length:.3g}")


def _check_encoding(request: Json, sent: Any, path: str) -> Findings:
    wants_base64 = request.get("encoding_format") == "base64"
    is_base64 = isinstance(sent, str)
    if wants_base64 and not is_base64:
        yield BASE64_IGNORED.at(path, "base64", kind_of(sent))
    elif is_base64 and not wants_base64:
        yield BASE64_UNASKED.at(path, "numbers", kind_of(sent))


def _check_together(inputs: list[Any], vectors: list[Vector]) -> Findings:
    lengths = sorted({len(vector) for vector in vectors})
    # An uncased model gives one vector for texts that differ only in case or spacing.
    texts = {"".join(str(given).lower().split()) for given in inputs}
    if len(lengths) > 1:
        seen = f"from {lengths[0]} to {lengths[-1]} numbers"
        yield LENGTHS.at("data[].embedding", "one length", seen)
    elif len(vectors) > 1 and len(texts) > 1 and all(vector == vectors[0] for vector in vectors):
        seen = f"the same {len(vectors)} times"
        yield IDENTICAL.at("data[].embedding", "different vectors", seen)
