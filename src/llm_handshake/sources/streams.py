"""The events of one reply, gathered from a text, and what the text shows to be lost."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from ..common.errors import InputError
from ..http.sse import MAX_EVENTS
from ..report.model import Json
from ..wire.jsontext import as_text
from .capture import Loss
from .edits import COUNTING_WORD
from .kinds import (
    choices_in,
    ends_stream,
    id_of,
    is_from_sdk,
    is_labelled,
    is_opening,
    is_typed,
    lacks_envelope,
)
from .scanner import Piece

MIXED = "has the events of several replies mixed; keep those of one request"

_EVENT_NAME = re.compile(r"\bevent: ?([\w.-]+)[ \t]*\n.*\Z")
# A word in any script that is no hexadecimal number, or the mark that starts a line in a gap.
_WORD = re.compile(r"\b(?![a-f]+\b)[^\W\d_]{2,}\b|^[-.=~*_/#·`(]", re.MULTILINE)


@dataclass
class Stream:
    """The events of one reply, so far."""

    blocks: list[str] = field(default_factory=list)
    losses: set[Loss] = field(default_factory=set)
    id: str = ""
    finished: bool = False  # a choice has its finish_reason
    ended: bool = False
    is_typed: bool = False  # its events say their type
    starts_at_its_end: bool = False
    first_object: Json = field(default_factory=dict)
    keeps_its_id: bool = False  # its latest event repeats the id of its first
    has_second_start: bool = False  # another reply began before this one ended
    last_object: Json = field(default_factory=dict)
    words_before: Counter[str] = field(default_factory=Counter)  # how many events have each
    words_before_first: set[str] = field(default_factory=set)

    @property
    def has_objects(self) -> bool:
        return bool(self.first_object)

    def add(self, piece: Piece) -> None:
        self._note_words(piece)
        self._note_id(piece.value)
        self.blocks.append(_as_event(piece))
        if len(self.blocks) > MAX_EVENTS:
            raise InputError(f"has more than {MAX_EVENTS:,} events, which is the limit")
        if piece.value and not is_labelled(piece):
            self.losses.add("fields")
        if piece.value and is_from_sdk(piece):
            self.losses.add("nulls")
        if lacks_envelope(piece.value):
            self.losses.add("members")
        self.first_object = self.first_object or piece.value
        self.id = self.id or id_of(piece.value)
        self.finished |= any(choice.get("finish_reason") for choice in choices_in(piece.value))
        self.is_typed |= is_typed(piece.value)
        self.ended |= ends_stream(piece)
        self.last_object = piece.value or self.last_object
        if len(self.blocks) <= 2:  # the counts may come after the finish
            self.starts_at_its_end = self.finished or self.ended

    def _note_words(self, piece: Piece) -> None:
        words = set(_WORD.findall(piece.before))
        words -= {"data", "event", *re.split(r"\W", as_text(piece.value.get("type")))}
        self.words_before.update(words)
        if not self.blocks:
            self.words_before_first = words

    def _note_id(self, value: Json) -> None:
        """Some servers give each chunk a new id, but they never go back to the first."""
        if not (self.id and id_of(value)) or self._runs_backwards():
            return
        is_first_id = id_of(value) == self.id
        if not is_first_id and self._is_start(value):
            self.has_second_start = True
        if self.has_second_start and (is_first_id or self.is_typed):
            raise InputError(MIXED)
        self.keeps_its_id = is_first_id

    def _is_start(self, value: Json) -> bool:
        if self.is_typed:
            return bool(id_of(value)) and value.get("type") == self.first_object.get("type")
        return is_opening(value)

    def losses_in_notes(self) -> set[Loss]:
        """A tool writes the same words before every event. A person writes them here and there."""
        between = self.words_before - Counter(self.words_before_first)
        rare = [word for word in between if self.words_before[word] <= len(self.blocks) / 2]
        if any(map(COUNTING_WORD.fullmatch, rare)):
            return {"events"}
        if any(self.words_before[word] == 1 for word in between):
            return {"notes"}
        return set()

    def put_in_order(self) -> None:
        """A proxy may log each event several times, and a viewer may show the newest first."""
        self.blocks = self.blocks[:: _copies_of_each(self.blocks)]
        if self._runs_backwards() and (self.is_typed or is_opening(self.last_object)):
            self.blocks.reverse()
            self.losses.add("end")  # its marker came first, and was passed over

    def _runs_backwards(self) -> bool:
        return self.starts_at_its_end and len(self.blocks) > 2

    def is_over_at(self, value: Json) -> bool:
        """Whether this event is of another reply, or of another copy of this one."""
        if not self.starts_at_its_end and self._starts_again_at(value):
            return True
        if id_of(value) in ("", self.id):
            return False
        if not self.id and self._runs_backwards():
            return False  # only a stream's opening event may have its id
        if self.keeps_its_id and is_opening(value):
            return True
        return self.ended or (self.finished and bool(choices_in(value)))

    def _starts_again_at(self, value: Json) -> bool:
        if self.ended:
            return self._is_start(value)
        return self.finished and value == self.first_object


def _copies_of_each(blocks: list[str]) -> int:
    """How many times in a row every event is there. The copies may differ in their spaces."""
    texts = [block.replace(" ", "") for block in blocks]
    for copies in (3, 2):
        is_copy = (text == texts[at - at % copies] for at, text in enumerate(texts))
        if len(texts) >= copies and all(is_copy):
            return copies
    return 1


def _as_event(piece: Piece) -> str:
    """The lines of an event that has this piece as its data."""
    data = re.sub(r"\n\s*", "", piece.text)  # a JSON string cannot hold a line break
    named = _EVENT_NAME.search(piece.before)
    name = named[1] if named else as_text(piece.value.get("type"))
    if re.fullmatch(r"[\w.-]+", name):
        return f"event: {name}\ndata: {data}"
    return f"data: {data}"
