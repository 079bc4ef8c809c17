"""Merges the deltas of a long stream.

Most chunks of a long stream are an earlier chunk with another piece of text. Such a chunk can show
no new fault, so its piece is appended to the earlier chunk's, and it is not kept. Every chunk is
parsed as usual, and the rules then see one delta with a long text.

Many servers change other members too: padding, running usage, log probabilities. When two deltas
differ in a member that the API allows to vary, both are kept, so the rules see that it varies.
From then on, that member may have any value with the same type and the same faults.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ..report.model import Json
from .logprobs import Logprobs

if TYPE_CHECKING:
    from .api import Api

# The keys and positions that lead to a member of a chunk.
MemberPath = tuple[Any, ...]
# Lists what is wrong with a member's value.
FaultFinder = Callable[[Any], object]

MERGE_FROM = 200  # events; in a shorter stream, a finding's count is of every chunk
_MAX_SEARCHES = 1000  # for members that vary; a stream that never merges should not pay for more
_MAX_VARYING = 20  # members


def no_faults(value: Any) -> None:
    """For a member of which no rule reads more than its type, and whether it is empty."""


def _value_at(chunk: Any, path: MemberPath) -> Any:
    try:
        for key in path:
            chunk = chunk[key]
    except (LookupError, TypeError):
        return None
    return chunk


class _Varying:
    """A member of a merge's first chunk, for which later chunks may have another value."""

    def __init__(self, chunk: Json, path: MemberPath, find_faults: FaultFinder) -> None:
        self._path = path
        self._holder = _value_at(chunk, path[:-1])
        self._name = path[-1]
        self._find_faults = find_faults
        self.kept = self._holder[self._name]  # of the latest chunk that was merged
        self.offered = self.kept  # of a chunk that may still be refused
        self._type = type(self.kept)
        self._faults = find_faults(self.kept)

    def copy_from(self, later: Any) -> bool:
        """Gives the first chunk the later one's value, unless that shows something new."""
        value = _value_at(later, self._path)
        if type(value) is not self._type or not value:
            return False
        if self._find_faults is not no_faults and self._find_faults(value) != self._faults:
            return False
        self._holder[self._name] = self.offered = value
        return True

    def put(self, value: Any) -> None:
        self._holder[self._name] = value


class Merge:
    """A chunk and those that are merged into it. The chunk is edited until `close` is called."""

    def __init__(
        self,
        api: Api,
        number: int,
        chunk: Json,
        piece_path: MemberPath,
        varying: dict[MemberPath, FaultFinder],
    ) -> None:
        self.chunk = chunk
        self.piece_path = piece_path
        by_path = {
            path: _Varying(chunk, path, find_faults)
            for path, find_faults in {**varying, piece_path: no_faults}.items()
            if _value_at(chunk, path)
        }
        self._varying = list(by_path.values())
        self._piece = by_path[piece_path]
        self._api = api
        self._counter = api.counter_member if type(chunk.get(api.counter_member)) is int else ""
        self._first_count = chunk.get(self._counter)

        # What is kept of each chunk.
        self.events = [number]
        self.pieces: list[str] = [self._piece.kept]
        self.logprobs = Logprobs()
        self.logprobs.add(api.logprobs_in(chunk))

    def take(self, number: int, later: Any) -> bool:
        """Adds the later chunk, if only its varying members are new."""
        # Make the first chunk into what the later one should be. Comparing the two is then quick.
        for member in self._varying:
            if not member.copy_from(later):
                return False
        if self._counter:
            self.chunk[self._counter] += 1
        if later != self.chunk:
            return False
        for member in self._varying:
            member.kept = member.offered
        self.events.append(number)
        self.pieces.append(self._piece.kept)
        entries = self._api.logprobs_in(later)
        if entries:
            self.logprobs.add(entries)
        return True

    def close(self) -> None:
        """Gives the first chunk all the text, and the latest value of each other varying member."""
        for member in self._varying:
            member.put(member.kept)
        self._piece.put("".join(self.pieces))
        if self._counter:
            self.chunk[self._counter] = self._first_count


class Merger:
    """Offer each event to `take`. Then `start` at a chunk that it refuses, or else `close`."""

    def __init__(self, api: Api) -> None:
        self.merged: dict[int, Merge] = {}  # by the number of the chunk that was kept
        self._api = api
        self._open: dict[int, Merge] = {}  # one for each turn, since their deltas may alternate
        self._event_name = ""  # only events of one name are merged
        self._varying: dict[MemberPath, FaultFinder] = {}
        self._searches = 0

    def take(self, number: int, name: str, value: Any) -> bool:
        merge = self._open.get(self._api.turn_index(value))
        return merge is not None and name == self._event_name and merge.take(number, value)

    def start(self, number: int, name: str, chunk: Json) -> None:
        """Lets later chunks be merged into this one, if it is a delta."""
        path = self._api.piece_path(chunk)
        if not path or name != self._event_name:
            self.close()
            self._event_name = name
        if not path:
            return
        turn = self._api.turn_index(chunk)
        earlier = self._open.pop(turn, None)
        if earlier:
            self._close(earlier)
            if earlier.piece_path == path and self._finds_varying(earlier.chunk, chunk, path):
                return  # this chunk stays as it came, to show the difference
        self._open[turn] = Merge(self._api, number, chunk, path, self._varying)

    def close(self) -> None:
        """No delta is merged across another kind of event, so the rules see their order."""
        for merge in self._open.values():
            self._close(merge)
        self._open.clear()

    def _close(self, merge: Merge) -> None:
        merge.close()
        if len(merge.events) > 1:
            self.merged[merge.events[0]] = merge

    def _finds_varying(self, earlier: Json, later: Json, piece_path: MemberPath) -> bool:
        """Notes the members that may vary and do. Says whether any of them is new."""
        self._searches += 1
        if self._searches > _MAX_SEARCHES:
            return False
        known = len(self._varying)
        for path in _differences(earlier, later, piece_path):
            find_faults = self._api.may_vary(path)
            if find_faults and len(self._varying) < _MAX_VARYING:
                self._varying[path] = find_faults
        return len(self._varying) > known


def _differences(earlier: Any, later: Any, piece_path: MemberPath) -> Iterator[MemberPath]:
    """The members along the way to the piece that both chunks fill, with different values."""
    for depth, key in enumerate(piece_path):
        if type(later) is dict:
            for name, value in later.items():
                if name != key and value and earlier.get(name) and value != earlier[name]:
                    yield (*piece_path[:depth], name)
        earlier, later = earlier[key], later[key]
