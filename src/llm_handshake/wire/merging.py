"""Merges the deltas of a long stream.

Most chunks of a long stream are the chunk before them with another piece of text. Such a chunk
can show no new fault, so its piece is appended to the earlier chunk's, and it is not kept. Every
chunk is parsed as usual, and the rules then see one delta with a long text.
"""

from __future__ import annotations

from typing import Any

from ..report.model import Json

# The keys and positions that lead to the piece of text in a chunk.
PiecePath = tuple[Any, ...]

MERGE_FROM = 200  # events; in a shorter stream, a finding's count is of every chunk


class Merge:
    """A chunk and those that follow it. The chunk is edited until `close` is called.

    `padding` names a member that holds random text, and `counter` one that rises by one.
    """

    def __init__(self, chunk: Json, path: PiecePath, padding: str, counter: str) -> None:
        self._chunk = chunk
        *self._parents, self._member = path
        self._holder = self._holder_in(chunk)
        self._padding = padding if type(chunk.get(padding)) is str else ""
        self._counter = counter if type(chunk.get(counter)) is int else ""
        self._first_count = chunk.get(counter)
        self._pieces: list[str] = [self._holder[self._member]]

    def _holder_in(self, chunk: Any) -> Any:
        for key in self._parents:
            chunk = chunk[key]
        return chunk

    def take(self, later: Any) -> bool:
        """Adds the later chunk's piece, if that is all that is new in it."""
        try:
            piece = self._holder_in(later)[self._member]
        except (LookupError, TypeError):
            return False
        if type(piece) is not str or not piece:
            return False
        # Make the first chunk into what the later one should be. Comparing the two is then quick.
        self._holder[self._member] = piece
        if self._padding and type(later.get(self._padding)) is str:
            self._chunk[self._padding] = later[self._padding]
        if self._counter:
            self._chunk[self._counter] += 1
        if later != self._chunk:
            return False
        self._pieces.append(piece)
        return True

    def close(self) -> list[str]:
        """Gives the first chunk all the text, and returns the pieces."""
        self._holder[self._member] = "".join(self._pieces)
        if self._counter:
            self._chunk[self._counter] = self._first_count
        return self._pieces
