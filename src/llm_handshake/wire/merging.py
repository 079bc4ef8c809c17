"""Merges the chunks of a long stream, so that the rules have few to walk.

Most chunks of a long stream are an earlier chunk with other values in a few members: the text,
padding, running usage, log probabilities. Such a chunk can show no new fault of its own. It is
parsed, and its output is joined as usual (see `Api.new_joiner`), but it is not kept.

Chunks that differ only in this way have one layout. The API says which members may vary. When two
chunks first differ in such a member, both are kept, so the rules see that it varies. From then on,
it may have any value that is not empty and has the same type and the same faults.

Layouts may alternate, as text does with empty deltas. But no chunk is merged into one that came
before something new, so the rules see what follows each new thing.

For speed, chunks are compared as Python compares them. So `false` or `0.0` passes where an earlier
chunk had `0`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

from ..report.model import Json

# The keys and positions that lead to a member of a chunk.
MemberPath = tuple[Any, ...]
# Lists what is wrong with a member's value.
FaultFinder = Callable[[Any], object]
# Gives the check of a member that may vary, and None for any other.
MayVary = Callable[[MemberPath], FaultFinder | None]

MERGE_FROM = 200  # events; a shorter stream is quick to walk whole
_MAX_LAYOUTS = 8
_MAX_VARYING = 40  # members of one layout
# Learning a layout is slow. After the first few, it has to be paid for by merged events.
_FREE_LESSONS = 200
_EVENTS_PER_LESSON = 10


def no_faults(value: Any) -> None:
    """For a member of which no rule reads more than its type, and whether it is empty."""


@dataclass
class Merge:
    """A chunk that was kept, and those that were merged into it."""

    events: list[int]
    latest: Json


class _Member:
    """A member of a layout's template that may vary."""

    def __init__(self, template: Json, path: MemberPath, find_faults: FaultFinder) -> None:
        self.path = path
        self.holder: Any = template
        for key in path[:-1]:
            self.holder = self.holder[key]
        self.key = path[-1]
        self.type = type(self.holder[self.key])
        self.find_faults = find_faults
        self.faults = find_faults(self.holder[self.key])


class _Layout:
    """An event, and the members in which later events may differ from it."""

    def __init__(self, name: str, chunk: Json, varying: dict[MemberPath, FaultFinder]) -> None:
        self._name = name
        self._chunk = chunk
        self._varying = varying
        self._template = _copy_holders(chunk, list(varying))
        self._members = [_Member(self._template, *entry) for entry in varying.items()]
        self._checked = [one for one in self._members if one.find_faults is not no_faults]

    def matches(self, name: str, chunk: Any) -> bool:
        # Give the template the chunk's varying values. Comparing the two is then quick.
        try:
            for member in self._members:
                value = chunk
                for key in member.path:
                    value = value[key]
                if type(value) is not member.type or not value:
                    return False
                member.holder[member.key] = value
        except (LookupError, TypeError):
            return False
        if chunk != self._template or name != self._name:
            return False
        for member in self._checked:
            if member.find_faults(member.holder[member.key]) != member.faults:
                return False
        return True

    def widened(self, may_vary: MayVary, name: str, chunk: Json) -> _Layout | None:
        """This layout with more varying members, if it then matches the event."""
        varying = dict(self._varying)
        for path, find_faults in _differences(may_vary, self._chunk, chunk, ()):
            if find_faults is None or len(varying) > _MAX_VARYING:
                return None
            varying[path] = find_faults
        wider = _Layout(self._name, self._chunk, varying)
        return wider if wider.matches(name, chunk) else None


def _copy_holders(value: Any, paths: list[MemberPath]) -> Any:
    """A copy in which these members can be replaced. It shares the rest, which may be large."""
    copied = copy(value)
    for key in {path[0] for path in paths if len(path) > 1}:
        copied[key] = _copy_holders(value[key], [path[1:] for path in paths if path[0] == key])
    return copied


def _differences(
    may_vary: MayVary, earlier: Any, later: Any, path: MemberPath
) -> Iterator[tuple[MemberPath, FaultFinder | None]]:
    """Each place where two values differ, with its check. None is for one that must not differ."""
    if earlier == later:
        return
    if type(earlier) is not type(later) or not (earlier and later):
        yield path, None
        return
    find_faults = may_vary(path) if path else None
    keys = _common_keys(earlier, later)
    if find_faults or not keys:
        yield path, find_faults
        return
    for key in keys:
        yield from _differences(may_vary, earlier[key], later[key], (*path, key))


def _common_keys(earlier: Any, later: Any) -> list[Any]:
    """The keys of two objects, or the positions of two arrays. Empty unless they are the same."""
    if type(earlier) is dict and earlier.keys() == later.keys():
        return list(earlier)
    if type(earlier) is list and len(earlier) == len(later):
        return list(range(len(earlier)))
    return []


class Merger:
    """Offer each event to `take`. If it is refused, `keep` a chunk, or `close` at anything else."""

    def __init__(self, may_merge: Callable[[Json], bool], may_vary: MayVary) -> None:
        self.merged: dict[int, Merge] = {}  # by the number of the chunk that was kept
        self._may_merge = may_merge
        self._may_vary = may_vary
        self._layouts: list[_Layout] = []  # the newest first
        self._open: dict[_Layout, Merge] = {}
        self._credit = _FREE_LESSONS * _EVENTS_PER_LESSON  # in events

    def take(self, number: int, name: str, value: Any) -> int | None:
        """Merges the event if it can. Returns the number of the chunk that now stands for it."""
        for layout, merge in self._open.items():
            if layout.matches(name, value):
                merge.events.append(number)
                merge.latest = value
                self._credit += 1
                return merge.events[0]
        return None

    def keep(self, number: int, name: str, chunk: Json) -> None:
        """Lets later chunks be merged into this one, if the API allows it."""
        if not self._may_merge(chunk):
            self.close()
            return
        layout = self._known_layout(name, chunk)
        if layout is None:
            self.close()
            layout = self._learn(name, chunk)
        if layout:
            self._open[layout] = Merge([number], chunk)

    def close(self) -> None:
        for merge in self._open.values():
            if len(merge.events) > 1:
                self.merged[merge.events[0]] = merge
        self._open.clear()

    def _known_layout(self, name: str, chunk: Json) -> _Layout | None:
        for layout in self._layouts:
            if layout.matches(name, chunk):
                return layout
        return None

    def _learn(self, name: str, chunk: Json) -> _Layout | None:
        """Widens a layout so that it matches the chunk, or else adds one."""
        if self._credit < _EVENTS_PER_LESSON:
            self._layouts.clear()  # this stream does not merge, so trying them is a waste
            return None
        self._credit -= _EVENTS_PER_LESSON
        for known in self._layouts:
            layout = known.widened(self._may_vary, name, chunk)
            if layout:
                self._layouts.remove(known)
                break
        else:
            layout = _Layout(name, chunk, {})
        self._layouts = [layout, *self._layouts[: _MAX_LAYOUTS - 1]]
        return layout
