"""A Responses stream as a state machine.

An item is added, filled and closed. Inside it, a part is added, filled and closed in the same
way, and so is the part's text. Each closing event repeats what it closes, and the terminal event
repeats every item. All those copies must agree with the deltas.

Like a forgiving client, this goes on after each fault with its best guess, so that the fault is
reported once.
"""

from __future__ import annotations

from ...common.words import counted
from ...findings.rule import Findings
from ...report.model import Json
from ...rules.shapes import FIELD_CONTRADICTS
from ...wire.jsontext import as_count, as_object, as_objects, as_text
from .items import (
    AFTER_DONE,
    DELTAS_DIFFER,
    INDEX_WRONG,
    ITEM_ID_CHANGES,
    ITEM_UNANNOUNCED,
    ITEM_UNCLOSED,
    NOT_STREAMED,
    OUTPUT_DIFFERS,
    PART_UNANNOUNCED,
    PART_UNCLOSED,
)

_ARGUMENTS = "function_call_arguments"
# What comes in deltas. For each: the member of its done event that holds the whole text, and the
# member that holds its index.
_STREAMED = {
    "output_text": ("text", "content_index"),
    "refusal": ("refusal", "content_index"),
    "reasoning_text": ("text", "content_index"),
    "reasoning_summary_text": ("text", "summary_index"),
    _ARGUMENTS: ("arguments", ""),
}
# Servers differ too much over reasoning parts for us to insist on their events.
_VISIBLE = ("output_text", "refusal")


class _Text:
    """Text or arguments, as far as their deltas have come."""

    def __init__(self, start: str = "") -> None:
        self.pieces = [start] if start else []
        self.done = False
        self._size = len(start)

    def add(self, piece: str) -> None:
        self.pieces.append(piece)
        self._size += len(piece)

    def check(self, whole: object, path: str, event: int, needs_deltas: bool) -> Findings:
        """Compares the deltas with `whole`, the copy in a closing event.

        Arguments may come with no delta. Text `needs_deltas`, or clients never show it.
        """
        if not isinstance(whole, str):
            return
        if not self.pieces and not needs_deltas:
            return
        if self._size == len(whole):
            # The join is kept, so that many done events cannot make this slow.
            joined = "".join(self.pieces)
            self.pieces = [joined] if joined else []
            if joined == whole:
                return
        expected = f"the deltas, joined: {counted(self._size, 'character')}"
        yield DELTAS_DIFFER.at(path, expected, f"other text, of {len(whole)}", event)


class _Item:
    """One output item: a message, a call or reasoning."""

    def __init__(self, index: int | None, item_id: str, opening: Json) -> None:
        self.index = index
        self.id = item_id
        self.latest = opening  # as added, and then as finished
        self.done = False
        self.parts: dict[int, bool] = {}  # the announced ones, and whether each is done
        self.texts: dict[tuple[str, int], _Text] = {}  # by kind and position
        if as_text(opening.get("arguments")):
            self.texts[_ARGUMENTS, 0] = _Text(opening["arguments"])

    def check_place(self, index: int | None, item_id: str, event: int) -> Findings:
        if self.done:
            yield AFTER_DONE.at("type", "nothing more for a finished item", "another event", event)
        if item_id and self.id and item_id != self.id:
            expected = "the id that the item was added with"
            yield ITEM_ID_CHANGES.at("item_id", expected, "another", event)
        elif index != self.index and None not in (index, self.index):
            yield INDEX_WRONG.at("output_index", str(self.index), str(index), event)

    def take_part(self, stage: str, data: Json, event: int) -> Findings:
        part = as_object(data.get("part"))
        kind = as_text(part.get("type"))
        whole = part.get("refusal" if kind == "refusal" else "text")
        position = as_count(data.get("content_index"))
        if stage == "added":
            if position is None:
                position = len(self.parts)
            elif position != len(self.parts):
                yield INDEX_WRONG.at("content_index", str(len(self.parts)), str(position), event)
            self.parts[position] = False
            if kind in _STREAMED:
                self.texts[kind, position] = _Text(as_text(whole))
        elif stage == "done":
            if position is None:
                position = self._last_part()
            if position in self.parts:
                self.parts[position] = True
            text = self.texts.get((kind, position))
            if text:
                yield from text.check(whole, "part.text", event, kind in _VISIBLE)

    def take_text(
        self, kind: str, stage: str, data: Json, event: int, text_by_delta: dict[int, _Text]
    ) -> Findings:
        member, index_member = _STREAMED[kind]
        position = as_count(data.get(index_member))
        if position is None:
            position = self._last_part() if index_member == "content_index" else 0
        if kind in _VISIBLE and position not in self.parts:
            yield PART_UNANNOUNCED.at("content_index", "a part that was added", "another", event)
            self.parts[position] = False
        text = self.texts.get((kind, position))
        if text is None:
            text = self.texts[kind, position] = _Text()
        if text.done:
            yield AFTER_DONE.at("type", "nothing more for finished text", "another event", event)
        elif stage == "delta":
            text.add(as_text(data.get("delta")))
            text_by_delta[event] = text
        elif stage == "done":
            text.done = True
            yield from text.check(data.get(member), member, event, kind in _VISIBLE)

    def close(self, finished: Json, event: int) -> Findings:
        if self.done:
            return
        self.done = True
        if _differs(self.latest, finished, "call_id"):
            expected = "the call_id that the item was added with"
            yield ITEM_ID_CHANGES.at("item.call_id", expected, "another", event)
        self.latest = finished
        yield from self.check_content(finished, "item", event)
        if finished.get("status") == "incomplete" or finished.get("type") == "reasoning":
            return
        if not all(text.done for text in self.texts.values()):
            yield PART_UNCLOSED.at("type", "a done event for the text or arguments", "none", event)
        elif not all(self.parts.values()):
            yield PART_UNCLOSED.at("type", "response.content_part.done", "none", event)

    def check_content(self, finished: Json, path: str, event: int) -> Findings:
        """Compares a finished copy of the item with the deltas."""
        arguments = self.texts.get((_ARGUMENTS, 0))
        if arguments:
            whole = finished.get("arguments")
            yield from arguments.check(whole, f"{path}.arguments", event, needs_deltas=False)
        if finished.get("type") == "message" and isinstance(finished.get("content"), list):
            visible = [text for (kind, _), text in self.texts.items() if kind in _VISIBLE]
            joined = _Text("".join(piece for text in visible for piece in text.pieces))
            whole = _visible_text(finished)
            yield from joined.check(whole, f"{path}.content", event, needs_deltas=True)

    def _last_part(self) -> int:
        return max(len(self.parts) - 1, 0)


class Assembly:
    """Give it each event with `take`, and then the terminal event with `finish`."""

    def __init__(self) -> None:
        self._items: list[_Item] = []
        self._by_id: dict[str, _Item] = {}
        self._by_index: dict[int | None, _Item] = {}
        self._text_by_delta: dict[int, _Text] = {}  # what each delta added to, by its event

    def take(self, event: int, kind: str, data: Json) -> Findings:
        """`kind` is the event's type without "response."."""
        subject, _, stage = kind.rpartition(".")
        if subject not in _STREAMED and subject not in ("output_item", "content_part"):
            return
        index = as_count(data.get("output_index"))
        copy = as_object(data.get("item"))
        item_id = as_text(copy.get("id") if subject == "output_item" else data.get("item_id"))
        if kind == "output_item.added":
            yield from self._check_new(index, copy, event)
            self._add(index, item_id, copy)
            return
        item = self._find(index, item_id or as_text(copy.get("call_id")))
        if item is None:
            yield ITEM_UNANNOUNCED.at("output_index", "an item that was added", "another", event)
            item = self._add(index, item_id, {})
        yield from item.check_place(index, item_id, event)
        if subject == "output_item":
            yield from item.close(copy, event)
        elif subject == "content_part":
            yield from item.take_part(stage, data, event)
        else:
            yield from item.take_text(subject, stage, data, event, self._text_by_delta)

    def take_merged(self, deltas: list[tuple[int, str]]) -> None:
        """Adds each piece to the same text as its original's."""
        for original, piece in deltas:
            if original in self._text_by_delta:
                self._text_by_delta[original].add(piece)

    def finish(self, event: int, response: Json, completed: bool) -> Findings:
        """Compares the items with the final response. Unless it `completed`, some may be open."""
        if completed and not all(item.done for item in self._items):
            expected = "response.output_item.done for every item"
            yield ITEM_UNCLOSED.at("type", expected, "none for one", event)
        if not isinstance(response.get("output"), list):
            return
        output = as_objects(response["output"])
        if len(output) != len(self._items):
            rule = NOT_STREAMED if len(output) > len(self._items) else OUTPUT_DIFFERS
            expected = f"{counted(len(self._items), 'item')}, as streamed"
            yield rule.at("response.output", expected, str(len(output)), event)
            return
        for position, (item, final) in enumerate(zip(self._items, output, strict=True)):
            yield from self._check_final(item, final, f"response.output[{position}]", event)

    def _check_new(self, index: int | None, opening: Json, event: int) -> Findings:
        if index not in (None, len(self._items)):
            yield INDEX_WRONG.at("output_index", str(len(self._items)), str(index), event)
        if opening.get("type") == "message" and _visible_text(opening):
            yield FIELD_CONTRADICTS.at("item.content", "no text before its deltas", "text", event)

    def _check_final(self, item: _Item, final: Json, path: str, event: int) -> Findings:
        final_id = as_text(final.get("id"))
        changed = _changed_member(item.latest, final)
        if final_id and item.id and final_id != item.id:
            rule = INDEX_WRONG if final_id in self._by_id else ITEM_ID_CHANGES
            yield rule.at(f"{path}.id", "the id that was streamed at this index", "another", event)
        elif not item.done:
            yield from item.check_content(final, path, event)
        elif changed:
            rule = ITEM_ID_CHANGES if changed == "call_id" else OUTPUT_DIFFERS
            expected = "as in response.output_item.done"
            yield rule.at(f"{path}.{changed}", expected, "something else", event)

    def _add(self, index: int | None, item_id: str, opening: Json) -> _Item:
        item = _Item(index, item_id, opening)
        self._items.append(item)
        self._by_index[index] = item
        self._by_id[item_id or as_text(opening.get("call_id"))] = item  # a call needs no item id
        return item

    def _find(self, index: int | None, item_id: str) -> _Item | None:
        """The id is trusted first, then the index. With no index, it is the latest item."""
        at_index = self._by_index.get(index)
        if at_index and at_index.id == item_id:
            return at_index
        if item_id and item_id in self._by_id:
            return self._by_id[item_id]
        if at_index is None and index is None and self._items:
            return self._items[-1]
        return at_index


def _visible_text(message: Json) -> str:
    parts = as_objects(message.get("content"))
    return "".join(as_text(part.get("text") or part.get("refusal")) for part in parts)


def _differs(earlier: Json, later: Json, member: str) -> bool:
    """Whether both have text there, and not the same."""
    before, after = as_text(earlier.get(member)), as_text(later.get(member))
    return bool(before and after) and before != after


def _changed_member(streamed: Json, final: Json) -> str:
    for member in ("type", "call_id", "name", "arguments"):
        if _differs(streamed, final, member):
            return member
    are_messages = streamed.get("type") == final.get("type") == "message"
    if are_messages and _visible_text(streamed) != _visible_text(final):
        return "content"
    return ""
