"""What is read from every event of a Responses stream, even those that are merged."""

from __future__ import annotations

from collections import defaultdict
from typing import cast

from ...report.model import Json
from ...wire.api import Joiner
from ...wire.jsontext import as_text
from ...wire.reply import Reply

_REASONING = ("response.reasoning_text.delta", "response.reasoning_summary_text.delta")


class Deltas(Joiner):
    def __init__(self) -> None:
        self.pieces: list[str] = []  # of the answer's text
        self.reasoning_pieces: list[str] = []
        # Each has the event, the sequence_number that was expected and the one that was given.
        self.sequence_breaks: list[tuple[int, int, int]] = []
        # By a kept chunk, the merged deltas that follow it. Each has its original, and its piece.
        self.merged_after: dict[int, list[tuple[int, str]]] = defaultdict(list)
        self._latest_kept = 0
        self._item_ids: set[str] = set()
        self._next_in_sequence: int | None = None

    def add(self, event: int, name: str, chunk: Json, original: int | None) -> None:
        kind = chunk.get("type")
        piece = as_text(chunk.get("delta"))
        if piece and kind == "response.output_text.delta":
            self.pieces.append(piece)
        elif piece and kind in _REASONING:
            self.reasoning_pieces.append(piece)

        if original is None:
            self._latest_kept = event
            self._note_item(chunk.get("item"))
        else:
            self.merged_after[self._latest_kept].append((original, piece))

        given, expected = chunk.get("sequence_number"), self._next_in_sequence
        if type(given) is int:
            if expected is not None and given != expected:
                self.sequence_breaks.append((event, expected, given))
            self._next_in_sequence = given + 1
        elif as_text(kind).startswith("response."):
            self._next_in_sequence = None

    def known_item(self, item_id: object) -> str:
        """The id, if an item has it. Deltas with any other id are all placed by their index."""
        text = as_text(item_id)
        return text if text in self._item_ids else ""

    def _note_item(self, item: object) -> None:
        if type(item) is dict:
            self._item_ids.add(as_text(item.get("id")) or as_text(item.get("call_id")))


def deltas_of(reply: Reply) -> Deltas:
    return cast(Deltas, reply.joiner)
