"""How much memory a reply would take once parsed, which can be a hundred times its size: `{}` is two bytes."""

from __future__ import annotations

from .exchange import Exchange, Failure

MAX_FOOTPRINT = 256 * 1024 * 1024

# In bytes, on CPython.
_EVENT, _CONTAINER, _STRING, _VALUE = 200, 200, 60, 32
_SAMPLE_EVENTS, _SAMPLE_BYTES = 8, 4096  # what is kept of a reply that is too large to parse


def raw_size(exchange: Exchange) -> int:
    """What it takes unparsed."""
    return len(exchange.body) + sum(
        _EVENT + len(data or b"") + len(name) for data, name, _ in exchange.events or ()
    )


def footprint(exchange: Exchange) -> int:
    """An estimate from its brackets, quotes and commas, made without parsing."""
    data = b"".join([exchange.body, *(event.data or b"" for event in exchange.events or ())])
    strings = data.count(b'"') // 2
    values = (
        _CONTAINER * (data.count(b"{") + data.count(b"["))
        + _STRING * strings
        + _VALUE * data.count(b",")
    )
    # Text is held as parsed and as joined, and one wide character makes all of it four bytes a character.
    width = 1 if data.isascii() and b"\\u" not in data else 4
    return raw_size(exchange) + values + 2 * width * max(0, len(data) - 8 * strings)


def cut_down(exchange: Exchange, detail: str) -> None:
    """Makes it a reply that was too large, and keeps only enough of it to show as evidence."""
    exchange.failure = exchange.failure or Failure("too_large", detail)
    exchange.body = exchange.body[:_SAMPLE_BYTES]
    if exchange.events:
        exchange.events = [
            event._replace(
                data=event.data and event.data[:_SAMPLE_BYTES], name=event.name[:_SAMPLE_BYTES]
            )
            for event in exchange.events[:_SAMPLE_EVENTS]
        ]
