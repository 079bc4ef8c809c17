"""A text gets the same vector, however it is asked for."""

from __future__ import annotations

from ...common.words import counted
from ...findings.rule import Findings, Topic, openapi
from ...rules.turn import usage
from ...wire.jsontext import as_count
from ...wire.reply import Reply
from .rules import IDENTICAL, LENGTHS
from .vectors import Vector, cosine, inputs_of, usable_vectors

TOPIC = Topic("Embeddings: the same text twice", order=2)

_SAME = 0.98  # cosine; batching and quantisation move a real vector by far less
_RELATED = 0.8  # cosine; looser, because a few numbers are noisier than a whole vector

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
    source=openapi("CreateEmbeddingRequest.dimensions"),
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
    source=openapi("CreateEmbeddingResponse"),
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
    hides=(DIFFERS,),
)


def check_same_as_alone(other: Reply, alone: Reply) -> Findings:
    """Wherever `other` has the text that `alone` embedded, it must have the same vector."""
    vectors = usable_vectors(other)
    reference = usable_vectors(alone)
    if len(vectors) > 1:
        yield from _check_distinct(other, vectors)
        yield from _check_batch_usage(other, alone)
    if not (vectors and reference) or len({len(vector) for vector in vectors}) > 1:
        return
    if len(vectors[0]) != len(reference[0]):
        expected = f"{counted(len(reference[0]), 'number')}, as for one plain text"
        yield LENGTHS.at("data[].embedding", expected, str(len(vectors[0])))
        return
    if len(vectors) > 1 and _has_repeats(other, vectors):
        return  # a vector that several texts share is reported as such
    yield from _check_places(other, vectors, alone.asked["input"], reference[0])


def _check_places(batch: Reply, vectors: list[Vector], text: str, reference: Vector) -> Findings:
    cosines = [cosine(vector, reference) for vector in vectors]
    matching = {place for place, value in enumerate(cosines) if value >= _SAME}
    with_text = {place for place, given in enumerate(inputs_of(batch)) if given == text}
    rule = MISPLACED if matching - with_text else DIFFERS
    expected = f"a cosine of {_SAME} or more with the text's vector alone"
    for place in sorted(with_text - matching):
        yield rule.at(f"data[{place}].embedding", expected, f"{cosines[place]:.2f}")


def _distinct_vectors(vectors: list[Vector]) -> int:
    return len({tuple(vector) for vector in vectors})


def _distinct_inputs(batch: Reply) -> int:
    return len(set(map(str, inputs_of(batch))))


def _has_repeats(batch: Reply, vectors: list[Vector]) -> bool:
    """A probe's inputs are short and unrelated, so no tokenizer or truncation makes two alike."""
    return _distinct_vectors(vectors) < _distinct_inputs(batch)


def _check_distinct(batch: Reply, vectors: list[Vector]) -> Findings:
    distinct = _distinct_vectors(vectors)
    # When all are the same, the rules for a single reply have reported it.
    if distinct > 1 and _has_repeats(batch, vectors):
        expected = counted(_distinct_inputs(batch), "different vector")
        yield IDENTICAL.at("data[].embedding", expected, str(distinct))


def _check_batch_usage(batch: Reply, alone: Reply) -> Findings:
    if not (batch.usage and alone.usage) or alone.asked.get("input") not in inputs_of(batch):
        return
    if batch.usage.input_tokens <= alone.usage.input_tokens:
        expected = f"more than the {alone.usage.input_tokens} of one of its texts"
        yield usage.IMPLAUSIBLE.at("usage.prompt_tokens", expected, str(batch.usage.input_tokens))


def check_shortened(short: Reply, full: Reply) -> Findings:
    """Both embed one text, and `short` asks for fewer dimensions.

    The API does not say how a vector is shortened, so a mismatch proves no fault and only warns.
    """
    size = as_count(short.asked.get("dimensions"))
    for vector, whole in zip(usable_vectors(short), usable_vectors(full), strict=False):
        start = whole[:size]
        if len(vector) != size or len(whole) <= len(vector) or not any(start):
            continue
        similarity = cosine(vector, start)
        if similarity < _RELATED:
            expected = f"a cosine near 1 with the first {size} numbers of the full vector"
            yield DIMENSIONS_UNRELATED.at("data[0].embedding", expected, f"{similarity:.2f}")
