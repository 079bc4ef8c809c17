"""A Responses stream as a state machine: items and parts are announced, filled, closed, and match the final output.

Like a forgiving client, it goes on after each fault with its best guess, so that the fault is reported once.
"""

from __future__ import annotations

from ...common.words import counted
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...rules.shapes import FIELD_CONTRADICTS
from ...wire.jsontext import as_count, as_object, as_objects, as_text

TOPIC = Topic("Responses streamed items")

_SOURCE = openapi("ResponseStreamEvent")
_DIFFERS = ("response_deltas_differ", "response_output_differs")

ITEM_UNANNOUNCED = TOPIC.rule(
    "response_item_unannounced",
    "fail",
    "server",
    "Events arrive for an item that was never added.",
    why="Stream helpers have nowhere to put them, so they drop the text or throw.",
    fix="Send response.output_item.added before any other event of the item.",
    bad="response.output_text.delta first",
    good="response.output_item.added, then its deltas",
    source=_SOURCE,
    hides=(
        "response_part_unannounced",
        "response_item_unclosed",
        "response_part_unclosed",
        "response_index_wrong",
        "response_item_not_streamed",
        *_DIFFERS,
    ),
)
PART_UNANNOUNCED = TOPIC.rule(
    "response_part_unannounced",
    "fail",
    "server",
    "Text arrives for a content part that was never added.",
    why="Stream helpers index the item's content, and throw or lose the text.",
    fix="Send response.content_part.added before the part's first delta.",
    bad="output_item.added, then output_text.delta",
    good="content_part.added between them",
    source=_SOURCE,
    hides=("response_part_unclosed", *_DIFFERS),
)
ITEM_ID_CHANGES = TOPIC.rule(
    "response_item_id_changes",
    "fail",
    "server",
    "An item's id differs between its events.",
    why="Clients that key on item_id or call_id cannot find the item, or answer a call that does not exist.",
    fix="Make each id once, and use it in every event and in the final output.",
    bad='"item_id": "msg_1", then "msg_2"',
    good='"item_id": "msg_1" throughout',
    source=_SOURCE,
)
INDEX_WRONG = TOPIC.rule(
    "response_index_wrong",
    "fail",
    "server",
    "An index is not the position of its item or part.",
    why="Clients attach content to the wrong item, or index past the end of the output.",
    fix="Number the items from 0 in the order that they are added, and each item's parts likewise.",
    bad='"output_index": 0 for two items',
    good='"output_index": 0, then 1',
    source=_SOURCE,
    hides=_DIFFERS,
)
ITEM_UNCLOSED = TOPIC.rule(
    "response_item_unclosed",
    "fail",
    "server",
    "An item is added and never finished.",
    why="Coding agents act on response.output_item.done alone, so they lose the message or never run the call.",
    fix="Send response.output_item.done, with the whole item, before the terminal event.",
    bad="the last delta, then response.completed",
    good="response.output_item.done between them",
    source=_SOURCE,
    hides=("response_part_unclosed",),
)
PART_UNCLOSED = TOPIC.rule(
    "response_part_unclosed",
    "warn",
    "server",
    "Text or arguments are streamed and never marked as done.",
    why="Code that waits for the done event of the text, the part or the arguments never runs.",
    fix="Send output_text.done and content_part.done, or function_call_arguments.done, before the item's done event.",
    bad="the last delta, then output_item.done",
    good="output_text.done and content_part.done first",
    source=_SOURCE,
)
AFTER_DONE = TOPIC.rule(
    "response_event_after_done",
    "fail",
    "server",
    "An item or its text goes on after it was finished.",
    why="Clients have acted on it by then, so they lose the rest or run a call twice.",
    fix="Send each done event once, after all that belongs to it.",
    bad="output_item.done, then a delta",
    good="every delta, then output_item.done",
    source=_SOURCE,
    hides=("response_part_unclosed", *_DIFFERS),
)
DELTAS_DIFFER = TOPIC.rule(
    "response_deltas_differ",
    "fail",
    "server",
    "The deltas do not add up to the finished text or arguments.",
    why="What the user watched arrive is not what the application keeps.",
    fix="Send every piece exactly once as a delta, and their concatenation in the done events.",
    bad='"He", "llo" for "Hello!"',
    good='"He", "llo", "!"',
    source=_SOURCE,
    any_client=True,
    hides=("response_output_differs",),
)
NOT_STREAMED = TOPIC.rule(
    "response_item_not_streamed",
    "fail",
    "server",
    "The final output has an item that had no events.",
    why="Clients that follow item events never see it.",
    fix="Send the added and done events for every item, even one with no deltas.",
    bad="a call only in response.completed",
    good="output_item.added and .done for it",
    source=_SOURCE,
)
OUTPUT_DIFFERS = TOPIC.rule(
    "response_output_differs",
    "fail",
    "server",
    "The final output is not what was streamed.",
    why="Stream helpers return the terminal event's response, so callers lose or change what they saw arrive.",
    fix="Repeat every finished item in the terminal event's output.",
    bad='"output": [] after a streamed message',
    good='"output": [{"type": "message", ...}]',
    source=openapi("ResponseCompletedEvent"),
    hides=("text_lost", "empty_reply", "reasoning_budget", "tool_choice_ignored"),
)

ITEM_SYMPTOMS = tuple(
    found.code for found in (ITEM_UNCLOSED, PART_UNCLOSED, NOT_STREAMED, DELTAS_DIFFER)
)

_ARGUMENTS = "function_call_arguments"
# What comes in deltas: the member that has the whole of it in the done event, and the index that places it.
_STREAMED = {
    "output_text": ("text", "content_index"),
    "refusal": ("refusal", "content_index"),
    "reasoning_text": ("text", "content_index"),
    "reasoning_summary_text": ("text", "summary_index"),
    _ARGUMENTS: ("arguments", ""),
}
_VISIBLE = (
    "output_text",
    "refusal",
)  # servers differ too much over reasoning parts to insist on their events


class _Text:
    def __init__(self, start: str = "") -> None:
        self.pieces = [start] if start else []
        self.done = False
        self._size = len(start)

    def add(self, piece: str) -> None:
        self.pieces.append(piece)
        self._size += len(piece)

    def check(self, whole: object, path: str, event: int, needs_deltas: bool) -> Findings:
        # Arguments may come whole, with no delta; text that does so is never shown.
        if isinstance(whole, str) and (self.pieces or needs_deltas):
            if self._size == len(
                whole
            ):  # joined only then, so that a stream cannot have it done again and again
                self.pieces = ["".join(self.pieces)] if whole else []
            if self._size != len(whole) or whole and self.pieces != [whole]:
                expected = f"the deltas, joined: {counted(self._size, 'character')}"
                yield DELTAS_DIFFER.at(path, expected, f"other text, of {len(whole)}", event)


class _Item:
    def __init__(self, index: int | None, identity: str, opening: Json) -> None:
        self.index = index
        self.id = identity
        self.latest = opening  # as added, and then as finished
        self.done = False
        self.parts: dict[int, bool] = {}  # the announced ones, and whether each is done
        self.texts: dict[tuple[str, int], _Text] = {}
        if start := as_text(opening.get("arguments")):
            self.texts[_ARGUMENTS, 0] = _Text(start)


class Assembly:
    def __init__(self) -> None:
        self._items: list[_Item] = []
        self._by_id: dict[str, _Item] = {}
        self._by_index: dict[int | None, _Item] = {}

    def take(self, event: int, kind: str, data: Json) -> Findings:
        """`kind` is the event's type without "response."."""
        subject, _, stage = kind.rpartition(".")
        index = as_count(data.get("output_index"))
        held = as_object(data.get("item"))
        identity = as_text(held.get("id") if subject == "output_item" else data.get("item_id"))
        if kind == "output_item.added":
            if index is not None and index != len(self._items):
                yield INDEX_WRONG.at("output_index", str(len(self._items)), str(index), event)
            if held.get("type") == "message" and _visible_text(held):
                yield FIELD_CONTRADICTS.at(
                    "item.content", "no text before its deltas", "text", event
                )
            self._add(index, identity, held)
        elif subject in ("output_item", "content_part", *_STREAMED):
            item = self._find(index, identity or as_text(held.get("call_id")))
            if item is None:
                yield ITEM_UNANNOUNCED.at(
                    "output_index", "an item that was added", "another", event
                )
                item = self._add(index, identity, {})
            yield from _check_place(item, index, identity, event)
            if subject == "output_item":
                yield from _close(item, held, event)
            elif subject == "content_part":
                yield from _take_part(item, stage, data, event)
            else:
                yield from _take_text(item, subject, stage, data, event)

    def _add(self, index: int | None, identity: str, opening: Json) -> _Item:
        item = self._by_index[index] = _Item(index, identity, opening)
        self._by_id[identity or as_text(opening.get("call_id"))] = (
            item  # a call's own id is optional
        )
        self._items.append(item)
        return item

    def _find(self, index: int | None, identity: str) -> _Item | None:
        placed = self._by_index.get(index)
        if placed and (placed.id == identity or not identity):
            return placed
        latest = self._items[-1] if self._items and index is None else None
        return (self._by_id.get(identity) if identity else None) or placed or latest

    def finish(self, event: int, response: Json, whole: bool) -> Findings:
        """Compares the items with the terminal event's response. One that is not `whole` may leave some open."""
        if whole and not all(item.done for item in self._items):
            yield ITEM_UNCLOSED.at(
                "type", "response.output_item.done for every item", "none for one", event
            )
        if not isinstance(response.get("output"), list):
            return
        output, streamed = as_objects(response["output"]), counted(len(self._items), "item")
        if len(output) != len(self._items):
            found = NOT_STREAMED if len(output) > len(self._items) else OUTPUT_DIFFERS
            yield found.at("response.output", f"{streamed}, as streamed", str(len(output)), event)
            return
        for position, (item, final) in enumerate(zip(self._items, output, strict=True)):
            path, identity = f"response.output[{position}]", as_text(final.get("id"))
            if identity and item.id and identity != item.id:
                found = INDEX_WRONG if identity in self._by_id else ITEM_ID_CHANGES
                yield found.at(
                    f"{path}.id", "the id that was streamed at this index", "another", event
                )
            elif not item.done:
                yield from _check_content(item, final, path, event)
            elif changed := _changed_member(item.latest, final):
                found = ITEM_ID_CHANGES if changed == "call_id" else OUTPUT_DIFFERS
                yield found.at(
                    f"{path}.{changed}", "as in response.output_item.done", "something else", event
                )


def _check_place(item: _Item, index: int | None, identity: str, event: int) -> Findings:
    if item.done:
        yield AFTER_DONE.at("type", "nothing more for a finished item", "another event", event)
    if identity and item.id and identity != item.id:
        yield ITEM_ID_CHANGES.at("item_id", "the id that the item was added with", "another", event)
    elif None not in (index, item.index) and index != item.index:
        yield INDEX_WRONG.at("output_index", str(item.index), str(index), event)


def _take_part(item: _Item, stage: str, data: Json, event: int) -> Findings:
    part, given = as_object(data.get("part")), as_count(data.get("content_index"))
    kind = as_text(part.get("type"))
    whole = part.get("refusal" if kind == "refusal" else "text")
    if stage == "added":
        if given is not None and given != len(item.parts):
            yield INDEX_WRONG.at("content_index", str(len(item.parts)), str(given), event)
        position = len(item.parts) if given is None else given
        item.parts[position] = False
        if kind in _STREAMED:
            item.texts[kind, position] = _Text(as_text(whole))
    elif stage == "done":
        position = _position(item, given)
        if position in item.parts:
            item.parts[position] = True
        if text := item.texts.get((kind, position)):
            yield from text.check(whole, "part.text", event, kind in _VISIBLE)


def _position(item: _Item, given: int | None) -> int:
    return max(len(item.parts) - 1, 0) if given is None else given


def _take_text(item: _Item, kind: str, stage: str, data: Json, event: int) -> Findings:
    member, index = _STREAMED[kind]
    given = as_count(data.get(index))
    position = _position(item, given) if index == "content_index" else given or 0
    if kind in _VISIBLE and position not in item.parts:
        yield PART_UNANNOUNCED.at("content_index", "a part that was added", "another", event)
        item.parts[position] = False
    text = item.texts.get((kind, position)) or item.texts.setdefault((kind, position), _Text())
    if text.done:
        yield AFTER_DONE.at("type", "nothing more for finished text", "another event", event)
    elif stage == "delta":
        text.add(as_text(data.get("delta")))
    elif stage == "done":
        text.done = True
        yield from text.check(data.get(member), member, event, kind in _VISIBLE)


def _close(item: _Item, finished: Json, event: int) -> Findings:
    if item.done:
        return
    item.done = True
    before, after = as_text(item.latest.get("call_id")), as_text(finished.get("call_id"))
    if before and after and before != after:
        yield ITEM_ID_CHANGES.at(
            "item.call_id", "the call_id that the item was added with", "another", event
        )
    item.latest = finished
    yield from _check_content(item, finished, "item", event)
    if finished.get("status") != "incomplete" and finished.get("type") != "reasoning":
        if not all(text.done for text in item.texts.values()):
            yield PART_UNCLOSED.at("type", "a done event for the text or arguments", "none", event)
        elif not all(item.parts.values()):
            yield PART_UNCLOSED.at("type", "response.content_part.done", "none", event)


def _check_content(item: _Item, finished: Json, path: str, event: int) -> Findings:
    if arguments := item.texts.get((_ARGUMENTS, 0)):
        yield from arguments.check(finished.get("arguments"), f"{path}.arguments", event, False)
    if finished.get("type") == "message" and isinstance(finished.get("content"), list):
        deltas = (
            piece
            for (kind, _), text in item.texts.items()
            if kind in _VISIBLE
            for piece in text.pieces
        )
        yield from _Text("".join(deltas)).check(
            _visible_text(finished), f"{path}.content", event, True
        )


def _visible_text(message: Json) -> str:
    return "".join(
        as_text(part.get("text") or part.get("refusal"))
        for part in as_objects(message.get("content"))
    )


def _changed_member(streamed: Json, final: Json) -> str:
    for name in ("type", "call_id", "name", "arguments"):
        if (
            as_text(streamed.get(name))
            and as_text(final.get(name))
            and streamed[name] != final[name]
        ):
            return name
    messages = streamed.get("type") == final.get("type") == "message"
    return "content" if messages and _visible_text(streamed) != _visible_text(final) else ""
