"""The gzip and deflate content codings, without I/O.

https://www.rfc-editor.org/rfc/rfc9110#section-8.4.1

A few bytes can inflate a thousandfold, so the output comes in small pieces and stops at a limit.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator

from .errors import TransportError, check_size
from .head import tokens

GZIP_START = b"\x1f\x8b"
CODINGS = ("gzip", "x-gzip", "deflate")

_PIECE_SIZE = 64 * 1024
_DAMAGED = "the compressed body is damaged, or is not compressed"


def coding_of(headers: dict[str, str]) -> str:
    """A message's Content-Encoding. Empty if its body is not compressed."""
    return ", ".join(name for name in tokens(headers, "content-encoding") if name != "identity")


class Inflater:
    """Gives the same content however the bytes are split. `coding` is the Content-Encoding."""

    def __init__(self, coding: str, limit: int) -> None:
        self.finished_at = 0  # how many bytes of input belong to compressed data that has ended
        self._coding = coding
        self._limit = limit
        self._bytes_in = 0
        self._bytes_out = 0
        self._stream: zlib._Decompress | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Yields the content in these bytes. Then it raises, if it is damaged or too large."""
        # zlib copies the input that is left after each call, so it gets a little at a time.
        for start in range(0, len(data), _PIECE_SIZE):
            for piece in self._inflate(data[start : start + _PIECE_SIZE]):
                allowed = piece[: self._limit - self._bytes_out]
                if allowed:
                    yield allowed
                self._bytes_out += len(piece)
                check_size(self._bytes_out, self._limit)

    def close(self) -> None:
        """Raises if the input stopped in the middle."""
        if self.finished_at < self._bytes_in:
            raise TransportError("encoding", "the compressed body stops before its end")

    def _inflate(self, data: bytes) -> Iterator[bytes]:
        self._bytes_in += len(data)
        has_more = True
        while has_more:
            stream = self._stream_for(data)
            try:
                piece = stream.decompress(data, _PIECE_SIZE)
            except zlib.error:
                raise TransportError("encoding", _DAMAGED) from None
            if stream.eof:
                data = stream.unused_data
                self.finished_at = self._bytes_in - len(data)
                has_more = bool(data)
            else:
                data = stream.unconsumed_tail
                # After a full piece, zlib may hold more output even if it has read all the input.
                has_more = bool(data) or len(piece) == _PIECE_SIZE
            yield piece

    def _stream_for(self, data: bytes) -> zlib._Decompress:
        if self._stream and not self._stream.eof:
            return self._stream
        if self._stream and self._coding == "deflate":  # only gzip may have several members
            raise TransportError("encoding", _DAMAGED)
        self._stream = zlib.decompressobj(_window_bits(self._coding, data[0]))
        return self._stream


def _window_bits(coding: str, first_byte: int) -> int:
    """How zlib is told which header to expect."""
    if coding not in CODINGS:
        detail = "a Content-Encoding other than gzip or deflate, which was not asked for"
        raise TransportError("encoding", detail)
    if coding != "deflate":
        return 16 + zlib.MAX_WBITS
    # Servers send deflate both with and without its zlib header.
    if first_byte & 0x0F == zlib.DEFLATED:
        return zlib.MAX_WBITS
    return -zlib.MAX_WBITS
