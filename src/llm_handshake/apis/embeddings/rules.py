"""Embeddings: one usable vector for each input, in its place, however it is asked for."""

from __future__ import annotations

import base64
import math
import struct
from array import array
from collections.abc import Sequence
from typing import Any

from ...common.words import counted
from ...findings.describe import kind_of
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...rules.shapes import COUNT, NAME, Limited, may, need
from ...rules.turn import usage
from ...wire.jsontext import as_count, as_objects
from ...wire.reply import Reply

TOPIC = Topic("Embeddings")

_SOURCE = openapi("CreateEmbeddingResponse")
_REQUEST = "CreateEmbeddingRequest"
_SAME = 0.98  # cosine; batching and quantisation move a real vector by far less
_RELATED = 0.8  # cosine; looser, because a few numbers are noisier than a whole vector
_COMPARED = ("embedding_differs", "embedding_misplaced", "embeddings_identical")

Vector = Sequence[float]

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
    hides=("embedding_count_wrong",),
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
    hides=("embedding_index_wrong", *_COMPARED),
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
    fix='Encode the vector as asked. Until then, pass encoding_format "float" to the SDK.',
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
DIMENSIONS_UNRELATED = TOPIC.rule(
    "dimensions_unrelated",
    "warn",
    "server",
    "The shortened vector is not the start of the same text's full vector.",
    why="Models made for shortening give the start. This may be a projection, or a wrong vector. "
    "Either way, it cannot be compared with full vectors that you cut yourself.",
    fix="Keep the first numbers and renormalise them. If the model projects instead, "
    "send the same dimensions for documents and queries.",
    bad="a cosine of 0.1 with the first 32 numbers",
    good="a cosine of 0.9999",
    source=openapi(f"{_REQUEST}.dimensions"),
    any_client=True,
)
DIFFERS = TOPIC.rule(
    "embedding_differs",
    "fail",
    "server",
    "The same text gets a different vector when asked for in another way.",
    why="Documents embedded in batches no longer match queries embedded alone.",
    fix="Leave padding out of the pooling, and encode base64 as little-endian 32-bit floats.",
    bad="a cosine of 0.6 between the two",
    good="a cosine of 0.9999",
    source=_SOURCE,
    any_client=True,
)
MISPLACED = TOPIC.rule(
    "embedding_misplaced",
    "fail",
    "server",
    "A text's vector comes back under another input's index.",
    why="Texts are stored with each other's vectors, and nothing reports it.",
    fix="Restore the input order after sorting or splitting a batch.",
    bad="input 1's vector at index 2",
    good="input 1's vector at index 1",
    source=openapi("Embedding.index"),
    any_client=True,
    hides=("embedding_differs",),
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
    hides=("embedding_differs", "embedding_misplaced"),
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
    items, inputs = as_objects(reply.body["data"]), _inputs(reply)
    if inputs and len(items) != len(inputs) or not items:
        yield COUNT_WRONG.at("data", counted(len(inputs) or 1, "vector"), str(len(items)))
    yield from _check_indexes([item.get("index") for item in items])
    vectors = [_decode(item.get("embedding")) for item in items]
    for position, (item, vector) in enumerate(zip(items, vectors, strict=True)):
        yield from _check_vector(
            reply.asked, item.get("embedding"), vector, f"data[{position}].embedding"
        )
    yield from _check_together(inputs, [vector for vector in vectors if vector and any(vector)])
    if reply.body.get("usage") is None:
        yield usage.MISSING.at("usage", "token counts", "none")
    else:
        yield from usage.check_counts(reply)


def _inputs(reply: Reply) -> list[Any]:
    given = reply.asked.get("input")
    if isinstance(given, list):
        return [given] if given and isinstance(given[0], int) else given
    return [given] if isinstance(given, str) else []


def _decode(embedding: Any) -> Vector | None:
    """The numbers, if they are all finite."""
    if isinstance(embedding, str):
        try:
            packed = base64.b64decode(embedding, validate=True)
            numbers = array(
                "f", struct.unpack(f"<{len(packed) // 4}f", packed)
            )  # a list is eight times the size
        except (ValueError, struct.error):
            return None
        return numbers if all(map(math.isfinite, numbers)) else None
    if not isinstance(embedding, list) or not {int, float}.issuperset(map(type, embedding)):
        return None
    return (
        embedding if all(abs(number) < 1e39 for number in embedding) else None
    )  # the range of a 32-bit float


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
        yield EMPTY.at(path, "a vector", counted(len(vector), "zero") if vector else "no numbers")
        return
    packed, size = request.get("encoding_format") == "base64", as_count(request.get("dimensions"))
    if request and packed != isinstance(sent, str):
        yield (BASE64_IGNORED if packed else BASE64_UNASKED).at(
            path, "base64" if packed else "numbers", kind_of(sent)
        )
    if size and len(vector) != size:
        yield DIMENSIONS_IGNORED.at(path, counted(size, "number"), str(len(vector)))
    if abs((length := math.hypot(*vector)) - 1) > 0.02:
        yield NOT_UNIT.at(path, "a length of 1", f"{length:.3g}")


def _check_together(inputs: list[Any], vectors: list[Vector]) -> Findings:
    lengths = sorted({len(vector) for vector in vectors})
    # An uncased model gives one vector for texts that differ only in case or spacing.
    distinct = {"".join(str(given).lower().split()) for given in inputs}
    if len(lengths) > 1:
        yield LENGTHS.at(
            "data[].embedding", "one length", f"from {lengths[0]} to {lengths[-1]} numbers"
        )
    elif len(vectors) > 1 and len(distinct) > 1 and all(vector == vectors[0] for vector in vectors):
        yield IDENTICAL.at(
            "data[].embedding", "different vectors", f"the same {len(vectors)} times"
        )


def _vectors(reply: Reply) -> list[Vector]:
    """A usable vector for each input, in the inputs' order; or none."""
    items = as_objects(reply.body.get("data"))
    if {as_count(item.get("index")) for item in items} == set(range(len(items))):
        items.sort(key=lambda item: item["index"])
    vectors = [
        vector for item in items if (vector := _decode(item.get("embedding"))) and any(vector)
    ]
    return vectors if len(vectors) == len(items) == len(_inputs(reply)) else []


def _cosine(one: Vector, other: Vector) -> float:
    scale, other_scale = math.hypot(*one), math.hypot(*other)
    return sum(a / scale * b / other_scale for a, b in zip(one, other, strict=True))


def _check_batch(batch: Reply, vectors: list[Vector], alone: Reply) -> Findings:
    """A probe's inputs are short and unrelated, so no tokenizer or truncation makes two alike."""
    inputs, distinct = _inputs(batch), len({tuple(vector) for vector in vectors})
    if 1 < distinct < (wanted := len(set(map(str, inputs)))):
        yield IDENTICAL.at("data[].embedding", counted(wanted, "different vector"), str(distinct))
    has_the_text = alone.asked.get("input") in inputs
    if (
        has_the_text
        and batch.usage
        and alone.usage
        and batch.usage.input_tokens <= alone.usage.input_tokens
    ):
        expected = f"more than the {alone.usage.input_tokens} of one of its texts"
        yield usage.IMPLAUSIBLE.at("usage.prompt_tokens", expected, str(batch.usage.input_tokens))


def check_same_as_alone(other: Reply, alone: Reply) -> Findings:
    """Wherever `other` has the text that `alone` embedded, it must have the same vector."""
    vectors, reference = _vectors(other), _vectors(alone)
    if len(vectors) > 1:
        yield from _check_batch(other, vectors, alone)
    if not (vectors and reference) or len({len(vector) for vector in vectors}) > 1:
        return
    if len(vectors[0]) != len(reference[0]):
        expected = f"{counted(len(reference[0]), 'number')}, as for one plain text"
        yield LENGTHS.at("data[].embedding", expected, str(len(vectors[0])))
        return
    cosines = [_cosine(vector, reference[0]) for vector in vectors]
    is_same = [given == alone.asked["input"] for given in _inputs(other)]
    elsewhere = any(
        cosine >= _SAME and not same for cosine, same in zip(cosines, is_same, strict=True)
    )
    for position, (cosine, same) in enumerate(zip(cosines, is_same, strict=True)):
        if same and cosine < _SAME:
            expected = f"a cosine of {_SAME} or more with the text's vector alone"
            yield (MISPLACED if elsewhere else DIFFERS).at(
                f"data[{position}].embedding", expected, f"{cosine:.2f}"
            )


def check_shortened(short: Reply, full: Reply) -> Findings:
    """Both embed one text, and `short` asks for fewer dimensions.

    The API does not say how a vector is shortened, so a mismatch proves no fault and only warns.
    """
    size = as_count(short.asked.get("dimensions"))
    for vector, whole in zip(_vectors(short), _vectors(full), strict=False):
        start = whole[:size]
        if len(vector) != size or len(whole) <= len(vector) or not any(start):
            continue
        cosine = _cosine(vector, start)
        if cosine < _RELATED:
            expected = f"a cosine near 1 with the first {size} numbers of the full vector"
            yield DIMENSIONS_UNRELATED.at("data[0].embedding", expected, f"{cosine:.2f}")
