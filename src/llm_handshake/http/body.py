"""A reply's body, freed of its framing and Content-Encoding. https://www.rfc-editor.org/rfc/rfc9112#section-6

http.client is silent about a short body and a damaged chunk ending, and trusts a negative chunk size.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator

from .connection import READ_SIZE, Connection, TransportError
from .head import Head

MAX_CHUNK_LINE = 4096  # a chunk's size and extensions, or one trailer

_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\r\n]{0,4096})?\r\n")
_CHUNK_SIZE_SO_FAR = re.compile(rb"(?:[0-9A-Fa-f]{1,16}[ \t]*(?:;[^\r\n]*)?\r?)?")


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TransportError("too_large", f"more than {limit:,} bytes")


class Body:
    """Iterates over the pieces of a body as they arrive. What came before any damage is given first."""

    def __init__(self, connection: Connection, head: Head, method: str, limit: int) -> None:
        self._connection = connection
        self._head = head
        self._limit = limit
        self._received = 0
        self._is_absent = method == "HEAD" or head.status in (101, 204, 304)
        self.ended = (
            False  # true from the last piece on; never for a body that only a close can end
        )

    def __iter__(self) -> Iterator[bytes]:
        codings = [
            coding for coding in self._head.tokens("content-encoding") if coding != "identity"
        ]
        return self._inflate(self._unframe(), codings) if codings else self._unframe()

    def _unframe(self) -> Iterator[bytes]:
        headers = self._head.headers
        if self._is_absent:
            return self._read_counted(0)
        if "transfer-encoding" in headers:
            if set(self._head.tokens("transfer-encoding")) != {"chunked"}:
                raise TransportError("framing", "a Transfer-Encoding other than chunked")
            return self._read_chunked()
        if "content-length" in headers:
            length, *repeats = self._head.tokens("content-length") or [""]
            if not re.fullmatch(r"[0-9]{1,20}", length) or any(
                repeat != length for repeat in repeats
            ):
                raise TransportError("framing", "Content-Length is not one whole number")
            return self._read_counted(int(length))
        return iter(self._receive, b"")

    def _receive(self) -> bytes:
        """The next bytes, up to the limit. Asking for more after those is what raises."""
        check_size(self._received, self._limit)
        room = self._limit - self._received
        data = self._connection.receive("cut")
        self._received += len(data)
        return data[:room] or (data and self._receive())

    def _read_counted(self, length: int) -> Iterator[bytes]:
        check_size(length, self._limit)
        left = length
        while left:
            data = self._receive()
            if not data:
                raise TransportError(
                    "cut", f"the connection closed after {length - left:,} of {length:,} bytes"
                )
            self._connection.unread += data[left:]
            data = data[:left]
            left -= len(data)
            self.ended = not left
            yield data
        self.ended = True

    def _read_chunked(self) -> Iterator[bytes]:
        chunks = _Chunks(self._limit)
        while not self.ended:
            data = self._receive()
            if not data:
                raise TransportError("cut", "the connection closed before the last chunk")
            parts: list[bytes] = []
            try:
                self.ended = chunks.feed(data, parts)
            except TransportError:
                yield b"".join(parts)
                raise
            if self.ended:
                self._connection.unread += chunks.rest
            yield b"".join(parts)

    def _inflate(self, pieces: Iterator[bytes], codings: list[str]) -> Iterator[bytes]:
        stream = None
        size = 0
        for data in pieces:
            inflated = b""
            while data or len(inflated) == READ_SIZE:  # a full piece may have left more inside zlib
                if stream is None or (stream.eof and data):  # gzip allows one member after another
                    stream = zlib.decompressobj(_window_bits(codings, data[0]))
                try:
                    inflated = stream.decompress(data, READ_SIZE)
                except zlib.error:
                    raise TransportError(
                        "encoding", "the compressed body is damaged, or is not compressed"
                    ) from None
                data = stream.unused_data if stream.eof else stream.unconsumed_tail
                yield inflated[: self._limit - size]
                size += len(inflated)
                check_size(size, self._limit)
                self._connection.deadline.remaining()  # one read can inflate a thousandfold
        if stream and not stream.eof:
            raise TransportError("encoding", "the compressed body stops before its end")


def _window_bits(codings: list[str], first_byte: int) -> int:
    if codings in (["gzip"], ["x-gzip"]):
        return 16 + zlib.MAX_WBITS
    if codings == ["deflate"]:  # sent both with and without its zlib header: RFC 9110, 8.4.1.2
        return zlib.MAX_WBITS if first_byte & 0x0F == zlib.DEFLATED else -zlib.MAX_WBITS
    raise TransportError(
        "encoding", "a Content-Encoding other than gzip or deflate, which was not asked for"
    )


class _Chunks:
    """The chunked coding, without I/O. https://www.rfc-editor.org/rfc/rfc9112#section-7.1"""

    def __init__(self, limit: int) -> None:
        self.rest = (
            b""  # the start of a line or of a chunk's ending; at the end, what followed the body
        )
        self._limit = limit
        self._left: int | None = None  # inside a chunk: the bytes before its CRLF
        self._in_trailers = False

    def feed(self, data: bytes, parts: list[bytes]) -> bool:
        """Adds the content among these bytes to `parts`, and says whether the body has ended."""
        self.rest += data
        while not self._in_trailers:
            if not (
                self._read_whole_chunks(parts)
                if self._left is None
                else self._finish_chunk(self._left, parts)
            ):
                return False
        return self._skip_trailers()

    def _read_whole_chunks(self, parts: list[bytes]) -> bool:
        """Stops inside the first chunk that is incomplete, damaged or the last. False when it needs more bytes."""
        data, position, match = self.rest, 0, _CHUNK_SIZE.match
        while line := match(data, position):
            start = line.end()
            end = start + int(line[1], 16)
            position = end + 2
            if end == start or data[end:position] != b"\r\n":
                check_size(end - start, self._limit)
                self.rest, self._left, self._in_trailers = data[start:], end - start, end == start
                return True
            parts.append(data[start:end])
        self.rest = data[position:]
        if len(self.rest) > MAX_CHUNK_LINE or not _CHUNK_SIZE_SO_FAR.fullmatch(self.rest):
            raise TransportError("framing", "a chunk's size is not a hexadecimal number and CRLF")
        return False

    def _finish_chunk(self, left: int, parts: list[bytes]) -> bool:
        content, self.rest = self.rest[:left], self.rest[left:]
        parts.append(content)
        self._left = left - len(content)
        if not b"\r\n".startswith(self.rest[:2]):
            raise TransportError("framing", "a chunk does not end where its size says")
        if len(self.rest) < 2:
            return False
        self.rest, self._left = self.rest[2:], None
        return True

    def _skip_trailers(self) -> bool:
        *lines, self.rest = self.rest.split(b"\r\n")
        if b"" in lines:
            self.rest = b"\r\n".join([*lines[lines.index(b"") + 1 :], self.rest])
            return True
        if len(self.rest) > MAX_CHUNK_LINE or b"\n" in self.rest:
            raise TransportError("framing", "a trailer after the last chunk does not end in CRLF")
        return False
