"""The chunked transfer coding, without I/O. https://www.rfc-editor.org/rfc/rfc9112#section-7.1

    body  = *chunk "0" CRLF *( trailer CRLF ) CRLF
    chunk = size-in-hex [ ";" extensions ] CRLF content CRLF

The decoder is always in one of three places: between chunks, inside a chunk, or in the trailers.
A stream has one chunk for each event, so runs of whole chunks are read in one tight loop. Only a
chunk that is incomplete, damaged or the last takes the slower path.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .errors import TransportError, check_size

LAST_CHUNK = b"0\r\n\r\n"
MAX_LINE = 4096  # a chunk's size and extensions, or one trailer

_CRLF = b"\r\n"
_SIZE_LINE = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\r\n]{0,4096})?\r\n")
_START_OF_SIZE_LINE = re.compile(rb"(?:[0-9A-Fa-f]{1,16}[ \t]*(?:;[^\r\n]*)?\r?)?")


def as_chunk(content: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(content), content)


def starts_with_chunk(data: bytes) -> bool:
    return _SIZE_LINE.match(data) is not None


class ChunkDecoder:
    """Gives the same content however the bytes are split. No chunk may be larger than `limit`."""

    def __init__(self, limit: int) -> None:
        self.saw_last_chunk = False
        self.ended = False  # the trailers have ended too
        self.unread = b""  # once it has ended, the bytes that followed the body
        self._limit = limit
        self._left_in_chunk: int | None = None  # None between chunks

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Yields the content in these bytes, if any. Then it raises, if they are damaged."""
        self.unread += data
        parts: list[bytes] = []
        damage = None
        try:
            self._read(parts)
        except TransportError as error:
            damage = error
        content = b"".join(parts)
        if content:
            yield content
        if damage:
            raise damage

    def _read(self, parts: list[bytes]) -> None:
        while not self.saw_last_chunk:
            if self._left_in_chunk is None:
                can_go_on = self._read_whole_chunks(parts)
            else:
                can_go_on = self._finish_chunk(self._left_in_chunk, parts)
            if not can_go_on:
                return
        if not self.ended:
            self._skip_trailers()

    def _read_whole_chunks(self, parts: list[bytes]) -> bool:
        """Returns True inside the first chunk that is not whole, and False if it needs more."""
        data = self.unread
        position = 0
        size_line = _SIZE_LINE.match(data)
        while size_line:
            start = size_line.end()
            end = start + int(size_line[1], 16)
            position = end + 2
            if end == start or data[end:position] != _CRLF:
                self._enter_chunk(end - start, data[start:])
                return True
            parts.append(data[start:end])
            size_line = _SIZE_LINE.match(data, position)
        self.unread = data[position:]
        if len(self.unread) > MAX_LINE or not _START_OF_SIZE_LINE.fullmatch(self.unread):
            raise TransportError("framing", "a chunk's size is not a hexadecimal number and CRLF")
        return False

    def _enter_chunk(self, size: int, unread: bytes) -> None:
        check_size(size, self._limit)
        self.unread = unread
        self._left_in_chunk = size
        self.saw_last_chunk = size == 0

    def _finish_chunk(self, left: int, parts: list[bytes]) -> bool:
        """Returns True after the chunk's CRLF, and False if it needs more."""
        content = self.unread[:left]
        parts.append(content)
        self.unread = self.unread[left:]
        self._left_in_chunk = left - len(content)
        if not _CRLF.startswith(self.unread[:2]):
            raise TransportError("framing", "a chunk does not end where its size says")
        if len(self.unread) < 2:
            return False
        self.unread = self.unread[2:]
        self._left_in_chunk = None
        return True

    def _skip_trailers(self) -> None:
        *lines, self.unread = self.unread.split(_CRLF)
        if b"" in lines:
            after_body = lines[lines.index(b"") + 1 :]
            self.unread = _CRLF.join([*after_body, self.unread])
            self.ended = True
        elif len(self.unread) > MAX_LINE or b"\n" in self.unread:
            raise TransportError("framing", "a trailer after the last chunk does not end in CRLF")
