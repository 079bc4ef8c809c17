"""A message whose head has arrived, and whose body is read piece by piece.

The head says where the body ends: after the last chunk, after Content-Length bytes, or when the
connection closes. https://www.rfc-editor.org/rfc/rfc9112#section-6

http.client is not used for this. It is silent about a short body and a damaged chunk ending, and
it trusts a negative chunk size.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .chunked import ChunkDecoder
from .compression import Inflater, coding_of
from .connection import Connection
from .errors import TransportError, check_size
from .head import Head, tokens

_STATUSES_WITHOUT_BODY = (101, 204, 304)


class IncomingBody:
    """A request's body, and the base class for a reply. It is read once, with `pieces`.

    That method yields what arrived before any damage, and then raises TransportError.
    No piece is empty.
    """

    def __init__(self, connection: Connection, headers: dict[str, str]) -> None:
        self.connection = connection
        # True from the last piece on. It stays false for a body that only a close can end.
        self.ended = False
        self.is_chunked = "transfer-encoding" in headers
        self._headers = headers

    def pieces(self, limit: int) -> Iterator[bytes]:
        """The body as it arrives, without its framing and still in its Content-Encoding."""
        if self.is_chunked:
            if set(tokens(self._headers, "transfer-encoding")) != {"chunked"}:
                raise TransportError("framing", "a Transfer-Encoding other than chunked")
            return self._read_chunked(limit)
        if "content-length" in self._headers:
            return self._read_counted(_content_length(self._headers), limit)
        return self._read_without_length(limit)

    def _read_without_length(self, limit: int) -> Iterator[bytes]:
        return self._read_counted(0, limit)

    def _read_until_closed(self, limit: int) -> Iterator[bytes]:
        received = 0
        while True:
            data = self.connection.receive("cut")
            if not data:
                return
            if received < limit:
                yield data[: limit - received]
            received += len(data)
            check_size(received, limit)

    def _read_counted(self, length: int, limit: int) -> Iterator[bytes]:
        check_size(length, limit)
        left = length
        self.ended = left == 0
        while left:
            data = self.connection.receive("cut")
            if not data:
                detail = f"the connection closed after {length - left:,} of {length:,} bytes"
                raise TransportError("cut", detail)
            self.connection.unread += data[left:]
            piece = data[:left]
            left -= len(piece)
            self.ended = left == 0
            yield piece

    def _read_chunked(self, limit: int) -> Iterator[bytes]:
        decoder = ChunkDecoder(limit)
        for data in self._read_until_closed(limit):
            for piece in decoder.feed(data):
                self.ended = decoder.ended
                yield piece
            if decoder.ended:
                self.ended = True
                self.connection.unread += decoder.unread
                return
        raise TransportError("cut", "the connection closed before the last chunk")


class IncomingReply(IncomingBody):
    """Read its body once, with `pieces` or `decoded_pieces`."""

    def __init__(self, connection: Connection, head: Head, method: str) -> None:
        super().__init__(connection, head.headers)
        self.head = head
        # The pool needs to know this. A caller that looks at the body may correct it.
        self.is_stream = "event-stream" in head.headers.get("content-type", "")
        self._has_body = method != "HEAD" and head.status not in _STATUSES_WITHOUT_BODY

    def pieces(self, limit: int) -> Iterator[bytes]:
        if not self._has_body:
            return self._read_counted(0, limit)
        return super().pieces(limit)

    def decoded_pieces(self, limit: int) -> Iterator[bytes]:
        """The body as it arrives, inflated. The limit holds both before and after inflating."""
        coding = coding_of(self.head.headers)
        if not coding:
            yield from self.pieces(limit)
            return
        inflater = Inflater(coding, limit)
        for piece in self.pieces(limit):
            for inflated in inflater.feed(piece):
                yield inflated
                self.connection.deadline.check()  # one read can inflate a thousandfold
        inflater.close()

    def leaves_connection_usable(self) -> bool:
        return self.ended and self.head.keeps_alive() and not self.connection.unread

    def _read_without_length(self, limit: int) -> Iterator[bytes]:
        return self._read_until_closed(limit)


def _content_length(headers: dict[str, str]) -> int:
    """The header may be repeated, with the same number each time."""
    values = tokens(headers, "content-length")
    if len(set(values)) != 1 or not re.fullmatch(r"[0-9]{1,20}", values[0]):
        raise TransportError("framing", "Content-Length is not one whole number")
    return int(values[0])
