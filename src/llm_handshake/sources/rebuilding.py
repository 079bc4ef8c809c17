"""Makes replies from the objects in a text that people or their tools have changed.

Each object is an event, a whole reply, an error, or none of these, such as a request. Events are
gathered into streams and framed again, so the text's own framing is never judged.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from ..catalogue.statuses import status_after, status_before
from ..common.errors import InputError
from .capture import Capture, Loss
from .edits import ELISION, OMISSION
from .kinds import (
    choices_in,
    id_of,
    is_error,
    is_event,
    is_from_server,
    is_labelled,
    is_reply,
    is_typed,
    lacks_envelope,
)
from .scanner import END_MARKER, Piece, pieces_in
from .streams import MIXED, Stream

# Signs, in the text before or after an object, that it is inside another object.
_MEMBER_NAME = re.compile(r"""["']\s?:\s?\Z""")
_LIST_ITEM = re.compile(r"""(\A\s*|[]}]),\s*\Z|["']\s?:\s?\[\s*\Z""")
_MORE_MEMBERS = re.compile(r"""\s*(\}|,\s*["']\w+["']\s?:)""")
_END_OF_OBJECT = re.compile(r"""["\]}]\}""")  # of an event whose start is lost
_LINES_BEFORE_START = 4  # a note, a blank line, `event:` and `data:`
_MAX_WRAPPERS = 3
_MAX_REPLIES = 1000


class _Gatherer:
    """Takes the pieces of a text in order, and sorts them into replies."""

    def __init__(self, capture: Capture, text: str) -> None:
        self._capture = capture
        self._text = text
        self._stream = Stream()
        self._seen: set[str] = set()
        self._unfinished_ids: set[str] = set()
        self.replies: list[Capture] = []
        self.saw_damage = False

    def pass_over(self, text: str) -> None:
        """Takes the text between two pieces, which may show that events are missing there."""
        if not self._stream.has_objects:
            # Earlier lines are about something else, as curl's "Trying 127.0.0.1..." is.
            text = "\n".join(text.split("\n")[-_LINES_BEFORE_START:])
        if not self._stream.ended and (OMISSION.search(text) or _END_OF_OBJECT.search(text)):
            self._stream.losses.add("events")

    def take(self, piece: Piece) -> None:
        stream = self._stream
        labelled = is_labelled(piece)
        if piece.kind == "broken" or (piece.kind == "text" and _is_shortened(piece.text)):
            self.saw_damage = True
            if not stream.ended:
                stream.losses.add("events")
        elif not piece.value:
            if stream.has_objects:
                stream.add(piece)
        elif self._is_event(piece, labelled):
            self._add_event(piece)
        elif is_error(piece.value):
            self._add_error(piece)
        elif is_reply(piece) and not self._is_a_part(piece):
            self._add_whole(piece, self._capture)

    def _add_event(self, piece: Piece) -> None:
        stream = self._stream
        if stream.is_over_at(piece.value):
            if stream.id and not (stream.finished or stream.ended):
                self._unfinished_ids.add(stream.id)
            self.end_stream()
        if id_of(piece.value) in self._unfinished_ids:
            raise InputError(MIXED)
        self._stream.add(piece)

    def _is_a_part(self, piece: Piece) -> bool:
        """Whether it is inside an object whose start is lost or broken."""
        is_item = _LIST_ITEM.search(piece.before) and "choices" not in piece.value
        if is_item or _MEMBER_NAME.search(piece.before):
            return True
        return bool(_MORE_MEMBERS.match(self._text, piece.end))

    def _is_event(self, piece: Piece, labelled: bool) -> bool:
        if is_event(piece.value):
            return True
        if not self._stream.has_objects:
            return False
        # The last chunk of a legacy completion looks like a whole reply.
        is_legacy = any("text" in choice for choice in choices_in(piece.value))
        if is_legacy and id_of(piece.value) == self._stream.id:
            return True
        if piece.value.get("choices") == [] and lacks_envelope(piece.value):
            return True  # all that is left of the chunk with the counts
        # `is_event` knows only the types that identify an API. Accept the others within a stream.
        return labelled or (self._stream.is_typed and is_typed(piece.value))

    def _add_error(self, piece: Piece) -> None:
        status = self._capture.status or status_before(piece.before)
        status = status or status_after(self._text[piece.end : piece.end + 80])
        if "error" not in piece.value and self._capture.status is None:
            # An SDK shows the inner object alone, so its place in the body is not known.
            piece = piece._replace(text=f'{{"error": {piece.text}}}')
        self._add_whole(piece, self._capture._replace(status=status))

    def _add_whole(self, piece: Piece, capture: Capture) -> None:
        if piece.text in self._seen:
            return  # a traceback repeats its error
        self._seen.add(piece.text)
        losses: set[Loss] = set()
        if piece.kind == "python":
            losses.add("nulls")
        if lacks_envelope(piece.value):
            losses.add("members")
        self._add(capture, piece.text, losses)

    def end_stream(self, is_cut: bool = False) -> None:
        stream, self._stream = self._stream, Stream()
        if is_cut:
            stream.losses.add("end")
        stream.losses |= stream.losses_in_notes()
        if stream.has_objects:
            stream.put_in_order()
            body = "".join(f"{block}\n\n" for block in stream.blocks)
            self._add(self._capture, body, stream.losses | {"framing"})

    def _add(self, capture: Capture, body: str, losses: set[Loss]) -> None:
        if len(self.replies) == _MAX_REPLIES:
            raise InputError(f"has more than {_MAX_REPLIES:,} replies, which is the limit")
        data = body.encode(errors="surrogateescape")
        self.replies.append(capture._replace(body=data, losses=frozenset(losses), verbatim=False))


def rebuilt(capture: Capture, text: str) -> tuple[list[Capture], bool]:
    """The replies in the text, and whether some JSON in it is broken."""
    gatherer = _Gatherer(capture, text)
    position = 0
    for piece in pieces_in(text):
        gatherer.pass_over(text[position : piece.start])
        position = piece.end
        for inner in _unwrapped(piece, _MAX_WRAPPERS):
            gatherer.take(inner)
    gatherer.end_stream(is_cut=bool(ELISION.search(text, position)))
    return gatherer.replies, gatherer.saw_damage


def _unwrapped(piece: Piece, depth: int) -> Iterator[Piece]:
    """A structured log has the reply in a member, as an object or as text."""
    yield piece
    is_payload = is_from_server(piece) or is_typed(piece.value) or is_labelled(piece)
    if is_payload or not depth:
        return
    for member in piece.value.values():
        if isinstance(member, dict):
            member = json.dumps(member)
        if isinstance(member, str):
            readable = member.encode(errors="replace").decode()
            for inner in pieces_in(readable):
                yield from _unwrapped(inner._replace(end=piece.end), depth - 1)


def _is_shortened(data: str) -> bool:
    return data.startswith("{") or END_MARKER.startswith(data) or bool(ELISION.search(data))
