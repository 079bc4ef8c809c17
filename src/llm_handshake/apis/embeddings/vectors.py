"""The inputs and the vectors of an embeddings exchange, read from bodies that may hold anything."""

from __future__ import annotations

import base64
import math
import struct
from array import array
from collections.abc import Sequence
from typing import Any

from ...wire.jsontext import as_count, as_objects
from ...wire.reply import Reply

Vector = Sequence[float]

_FLOAT32_LIMIT = 1e39  # a round number above the largest 32-bit float


def inputs_of(reply: Reply) -> list[Any]:
    """Each is a text or a list of token ids."""
    given = reply.asked.get("input")
    if isinstance(given, str):
        return [given]
    if not isinstance(given, list):
        return []
    if given and isinstance(given[0], int):
        return [given]
    return given


def decode(embedding: Any) -> Vector | None:
    """The numbers, if they are all finite."""
    if isinstance(embedding, str):
        return _decode_base64(embedding)
    if not isinstance(embedding, list) or not {int, float}.issuperset(map(type, embedding)):
        return None
    if all(abs(number) < _FLOAT32_LIMIT for number in embedding):
        return embedding
    return None


def _decode_base64(text: str) -> Vector | None:
    try:
        packed = base64.b64decode(text, validate=True)
        numbers = struct.unpack(f"<{len(packed) // 4}f", packed)
    except (ValueError, struct.error):
        return None
    if not all(map(math.isfinite, numbers)):
        return None
    return array("f", numbers)  # a list is eight times the size


def usable_vectors(reply: Reply) -> list[Vector]:
    """A vector for each input, in the inputs' order. Empty if any is missing or unusable."""
    items = as_objects(reply.body.get("data"))
    indexes = {as_count(item.get("index")) for item in items}
    if indexes == set(range(len(items))):
        items.sort(key=lambda item: item["index"])
    decoded = (decode(item.get("embedding")) for item in items)
    vectors = [vector for vector in decoded if vector and any(vector)]
    if len(vectors) == len(items) == len(inputs_of(reply)):
        return vectors
    return []


def cosine(one: Vector, other: Vector) -> float:
    length = math.hypot(*one)
    other_length = math.hypot(*other)
    return sum(a / length * b / other_length for a, b in zip(one, other, strict=True))
