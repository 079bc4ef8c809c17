"""Server-sent events, from bytes in any pieces.

https://html.spec.whatwg.org/multipage/server-sent-events.html#event-stream-interpretation

A stream is made of blocks, each closed by a blank line. The parser drops a byte order mark, turns
every line ending into LF, and reads the lines that are complete.

A diagnosis needs two things that a browser would drop, so these are events too: a block with
fields but no data, and a last block that no blank line closes.
"""

from __future__ import annotations

import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator

from .exchange import Event, Exchange, Failure, Flaw

MAX_EVENTS = 100_000  # about a second of judging; 16 MiB of tiny events would be two million

_OPENINGS = (b"data:", b"event:", b"id:", b"retry:", b":")
_SLICE = 64 * 1024


class SseParser:
    """Gives the same events and flaws however the bytes are split."""

    def __init__(self) -> None:
        self.flaws: list[Flaw] = []
        self._first_bytes: bytes | None = b""  # None once they cannot be a BOM
        self._after_cr = False
        self._line = bytearray()  # the line that has not ended yet
        self._in_block = False
        self._data: bytes | None = None  # the block's first data line
        self._more_data = bytearray()  # any later ones, each after an LF
        self._name = ""
        self._at = 0.0

    def feed(self, data: bytes, at: float = 0.0) -> list[Event]:
        """The events that these bytes complete, stamped with `at`."""
        self._at = at
        *lines, rest = self._with_lf_endings(self._without_bom(data)).split(b"\n")
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        self._line += rest
        return self._read_lines(lines)

    def close(self) -> list[Event]:
        """The last block, if the stream stopped inside one."""
        line = self._first_bytes or bytes(self._line)
        self._first_bytes = None
        self._line.clear()
        events = self._read_lines([line, b""])
        if events:
            self._note("unterminated")
        return events

    def _without_bom(self, data: bytes) -> bytes:
        if self._first_bytes is None:
            return data
        data = self._first_bytes + data
        if len(data) < len(BOM_UTF8) and BOM_UTF8.startswith(data):
            self._first_bytes = data
            return b""
        self._first_bytes = None
        return data.removeprefix(BOM_UTF8)

    def _with_lf_endings(self, data: bytes) -> bytes:
        if not data:
            return data
        completes_crlf = self._after_cr and data.startswith(b"\n")
        self._after_cr = data.endswith(b"\r")
        if completes_crlf:
            data = data[1:]
        if b"\r" not in data:
            return data
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def _read_lines(self, lines: list[bytes]) -> list[Event]:
        events = []
        for line in lines:
            if line:
                self._read_field(line)
            elif self._in_block:
                events.append(self._end_block())
        return events

    def _read_field(self, line: bytes) -> None:
        field, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if field == b"data":
            if self._data is None:
                self._data = value
            else:
                self._more_data += b"\n" + value
        elif field == b"event":
            self._name = value.decode(errors="replace")
        elif field not in (b"id", b"retry"):
            if field and not line.isspace():
                self._note("stray_json" if line.startswith(b"{") else "stray_line")
            return
        self._in_block = True

    def _end_block(self) -> Event:
        data = self._data
        if data is not None and self._more_data:
            data += self._more_data
            self._more_data.clear()
        event = tuple.__new__(Event, (data, self._name, self._at))  # twice as quick as Event(...)
        self._in_block = False
        self._data = None
        self._name = ""
        return event

    def _note(self, flaw: Flaw) -> None:
        if flaw not in self.flaws:
            self.flaws.append(flaw)


def looks_like_sse(start: bytes) -> bool | None:
    """Whether a body with this start is an event stream. None if it is too short to tell."""
    if BOM_UTF8.startswith(start):
        return None
    opening = start.removeprefix(BOM_UTF8).lstrip()[:6]
    if opening.startswith(_OPENINGS):
        return True
    if any(known.startswith(opening) for known in _OPENINGS):
        return None
    return False


class BodyCollector:
    """Fills an exchange with a plain body or an event stream. The first bytes decide which.

    Past MAX_EVENTS it sets the exchange's `failure`, and the caller should stop.
    """

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._parser = SseParser()
        self._is_sse: bool | None = None
        self._opening = b""
        self._body = io.BytesIO()  # unlike a bytearray, it gives its bytes without a copy

    def feed(self, data: bytes, at: float = 0.0) -> list[Event]:
        """Takes the next bytes, and returns the events that they complete."""
        self._body.write(data)
        if self._is_sse is None:
            # Some servers send blank lines while a request waits in a queue. Keep only one.
            self._opening = re.sub(rb"\s+", b" ", self._opening + data)
            self._is_sse = looks_like_sse(self._opening)
            if self._is_sse:
                data = self._body.getvalue()  # the parser has seen none of it yet
        if not self._is_sse:
            return []
        arrived = []
        for piece in _slices(data):  # the parser's list of lines is far larger than their bytes
            arrived += self._parser.feed(piece, at)
        return self._keep(arrived)

    def close(self) -> None:
        if not self._is_sse:
            self._exchange.body = self._body.getvalue()
            return
        self._exchange.stream_bytes = self._body.getvalue()
        # When we chose to stop reading, half an event is our doing and not the server's.
        if not (self._exchange.hung_up or self._exchange.left_open):
            self._keep(self._parser.close())
        self._exchange.stream_flaws = self._parser.flaws

    def _keep(self, arrived: list[Event]) -> list[Event]:
        exchange = self._exchange
        if exchange.events is None:
            exchange.events = []
        exchange.events += arrived
        if len(exchange.events) > MAX_EVENTS:
            del exchange.events[MAX_EVENTS:]
            too_many = Failure("too_large", f"more than {MAX_EVENTS:,} events")
            exchange.failure = exchange.failure or too_many
        return arrived


def fill_body(exchange: Exchange, body: bytes) -> None:
    """Fills an exchange from a whole body, as if it had been received."""
    collector = BodyCollector(exchange)
    earlier_failure = exchange.failure
    for piece in _slices(body):
        collector.feed(piece)
        if exchange.failure is not earlier_failure:
            break
    collector.close()


def _slices(data: bytes) -> Iterator[bytes]:
    for start in range(0, len(data), _SLICE):
        yield data[start : start + _SLICE]
