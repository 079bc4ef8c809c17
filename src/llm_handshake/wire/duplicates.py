"""Keys that a JSON object has twice.

Finding them is a second pass, because a hook on every object would slow all parsing.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .reply import Reply

_ALWAYS_READ = 200  # chunks at the start of a stream
# A second parse doubles the memory, which a text with more keys than this cannot afford.
_MAX_KEYS = 100_000


def duplicate_keys(reply: Reply) -> Iterator[tuple[int | None, str]]:
    """A repeated key of the body, or of each chunk that has one, with the event's number."""
    for event, data in _texts(reply):
        key = _duplicate_key(data)
        if key is not None:
            yield event, key


def _texts(reply: Reply) -> Iterator[tuple[int | None, bytes]]:
    """A long stream has few layouts, so a late chunk is read only if its number of keys is new."""
    if reply.value is not None:
        yield None, reply.exchange.body
    events = reply.exchange.events or []
    key_counts = set()
    for position, number in enumerate(sorted(reply.chunks_by_event)):
        data = events[number].data or b""
        keys = data.count(b'":')
        if position < _ALWAYS_READ or keys not in key_counts:
            key_counts.add(keys)
            yield number, data


def _duplicate_key(data: bytes) -> str | None:
    if data.count(b":") > _MAX_KEYS:
        return None
    found: list[str] = []

    def look_at(members: list[tuple[str, Any]]) -> None:
        if not found and len(dict(members)) < len(members):
            [(key, _)] = Counter(key for key, _ in members).most_common(1)
            found.append(key)

    # The numbers are not needed, and converting them is most of the work in a batch of vectors.
    # `len` is only a cheap function to call in its place.
    json.loads(data.decode(), object_pairs_hook=look_at, parse_float=len)
    return found[0] if found else None
