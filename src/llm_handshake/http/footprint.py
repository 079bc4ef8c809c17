"""Estimates how much memory a reply would take once parsed, without parsing it.

That can be a hundred times its size: `{}` is two bytes of JSON, and a dict of about 200.
"""

from __future__ import annotations

from collections.abc import Iterator

from .exchange import Event, Exchange, Failure

MAX_FOOTPRINT = 256 * 1024 * 1024

# The size of each object in bytes, on CPython.
_EVENT_SIZE = 200
_CONTAINER_SIZE = 200
_STRING_SIZE = 60
_VALUE_SIZE = 32
_FREE_CHARACTERS = 8  # so many of each string fit in _STRING_SIZE

_NOT_MARKS = bytes(set(range(256)) - set(b'{[",\\'))
_BATCH = 100  # events

# What is kept of a reply that is too large to parse.
_SAMPLE_EVENTS = 8
_SAMPLE_BYTES = 4096


def raw_size(exchange: Exchange) -> int:
    """The memory that the reply takes before its JSON is parsed."""
    events = exchange.events or ()
    size_of_events = sum(_EVENT_SIZE + len(data or b"") + len(name) for data, name, _ in events)
    return len(exchange.body) + len(exchange.stream_bytes) + size_of_events


def footprint(exchange: Exchange) -> int:
    """The memory that the reply takes once parsed, from its brackets, quotes and commas."""
    length = containers = quotes = values = 0
    character_size = 1
    for data in _json_texts(exchange):
        marks = data.translate(None, _NOT_MARKS)  # counting in what is left is quicker
        length += len(data)
        containers += marks.count(b"{") + marks.count(b"[")
        quotes += marks.count(b'"')
        values += marks.count(b",")
        # One wide character makes every character of its string take four bytes.
        if not data.isascii() or (b"\\" in marks and b"\\u" in data):
            character_size = 4
    strings = quotes // 2
    objects = _CONTAINER_SIZE * containers + _STRING_SIZE * strings + _VALUE_SIZE * values
    characters = max(0, length - _FREE_CHARACTERS * strings)
    text = 2 * characters * character_size  # held twice: as parsed, and as joined
    return raw_size(exchange) + objects + text


def _json_texts(exchange: Exchange) -> Iterator[bytes]:
    """The body, and then the events' data in batches that fit the processor's cache."""
    yield exchange.body
    events = exchange.events or []
    for start in range(0, len(events), _BATCH):
        yield b"".join([event.data or b"" for event in events[start : start + _BATCH]])


def cut_down(exchange: Exchange, detail: str) -> None:
    """Marks the reply as too large, and keeps only enough of it to show as evidence."""
    exchange.failure = exchange.failure or Failure("too_large", detail)
    exchange.body = exchange.body[:_SAMPLE_BYTES]
    exchange.stream_bytes = exchange.stream_bytes[:_SAMPLE_BYTES]
    if exchange.events:
        exchange.events = [_shortened(event) for event in exchange.events[:_SAMPLE_EVENTS]]


def _shortened(event: Event) -> Event:
    data = event.data and event.data[:_SAMPLE_BYTES]
    return Event(data, event.name[:_SAMPLE_BYTES], event.at)
