"""A completion's choices in one form, whether they came whole or as deltas.

Assembly is forgiving, and keeps what it forgave, so that a fault is reported once and not again as its effects.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from ..report.model import Json
from .jsontext import as_object, as_objects, as_text
from .runs import Run

MAX_MEMBERS = 256  # choices in a reply, and calls in a choice; any more are not assembled
# Members that hold an answer in place of text or calls. `images` is OpenRouter's.
_OTHER_OUTPUT = ("audio", "function_call", "images")


def called_in(fragment: Json) -> Json:
    """The object that holds a call's name and its arguments or input."""
    return as_object(fragment.get("function") or fragment.get("custom"))


class Call:
    """A tool call. `fragments` holds each (event number, object) that it was joined from."""

    def __init__(self, path: str, index: Any) -> None:
        self.path = path
        self.index = index
        self.ids: list[str] = []
        self.names: list[str] = []
        self.pieces: list[str] = []
        self.fragments: list[tuple[int | None, Json]] = []
        self.arguments_are_text = True

    def add(self, event: int | None, fragment: Json) -> None:
        self.fragments.append((event, fragment))
        function = called_in(fragment)
        arguments = function.get("arguments", function.get("input"))
        self.arguments_are_text &= arguments is None or type(arguments) is str
        for values, value in ((self.ids, fragment.get("id")), (self.names, function.get("name"))):
            if text := as_text(value):
                values.append(text)
        if piece := as_text(arguments):
            self.pieces.append(piece)

    @property
    def kind(self) -> str:
        """Either "function", or "custom" for a tool whose input is free text."""
        first = self.fragments[0][1]
        return "custom" if first.get("custom") and not first.get("function") else "function"

    @property
    def id(self) -> str:
        return self.ids[0] if self.ids else ""

    @property
    def name(self) -> str:
        return self.names[0] if len(set(self.names)) == 1 else "".join(self.names)

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)

    @property
    def event(self) -> int | None:
        return self.fragments[0][0]


class Choice:
    def __init__(self, position: int, index: Any, holder: str) -> None:
        self.index = index
        self.path = f"choices[{position}]"
        self.message_path = f"{self.path}.{holder}"
        self.message: Json = {}  # as sent, when it came whole
        self.pieces: list[str] = []
        self.reasoning_pieces: list[str] = []
        self.refusal = False
        self.has_other_output = False
        self.calls: list[Call] = []
        self._latest_calls: dict[Any, Call] = {}  # by index; under None, the latest of all
        self.logprobs: list[Json] = []
        self.role_events: list[int | None] = []
        self.output_events: list[int] = []
        self.empty_deltas = 0
        self.finishes: list[tuple[int | None, Any]] = []

    @cached_property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def reasoning(self) -> str:
        return "".join(self.reasoning_pieces).strip()

    @property
    def finish(self) -> str:
        return as_text(self.finishes[0][1]) if self.finishes else ""

    @property
    def declined(self) -> bool:
        return self.refusal or self.finish == "content_filter"

    @property
    def text_path(self) -> str:
        return f"{self.message_path}.content"

    def add(self, event: int | None, choice: Json, message: Json) -> bool:
        """Takes in a delta or a whole message, and says whether it carried output."""
        content = message.get("content") or choice.get("text")
        carried = bool(content)
        if carried:
            self.pieces.append(content if type(content) is str else _text_of_parts(content))
        if len(message) > carried:
            carried |= self._add_other_members(event, message)
        if finish := choice.get("finish_reason"):
            self.finishes.append((event, finish))
        if logprobs := choice.get("logprobs"):
            self.logprobs += as_objects(as_object(logprobs).get("content"))
        return carried

    def _add_other_members(self, event: int | None, message: Json) -> bool:
        if message.get("role"):
            self.role_events.append(event)
        if reasoning := as_text(message.get("reasoning_content") or message.get("reasoning")):
            self.reasoning_pieces.append(reasoning)
        refusal, fragments = message.get("refusal"), as_objects(message.get("tool_calls"))
        self.refusal |= bool(refusal)
        self.has_other_output |= any(map(message.get, _OTHER_OUTPUT))
        for fragment in fragments[:MAX_MEMBERS]:
            if call := self._call_for(fragment, whole=event is None):
                call.add(event, fragment)
        return bool(reasoning or refusal or fragments)

    def _call_for(self, fragment: Json, whole: bool) -> Call | None:
        index = fragment.get("index")
        key = type(index) if type(index) in (list, dict) else index
        call = None if whole else self._latest_calls.get(key)
        if call is None or _opens_another(call, fragment):
            if len(self.calls) == MAX_MEMBERS:
                return None
            call = Call(f"{self.message_path}.tool_calls[{len(self.calls)}]", index)
            self.calls.append(call)
            self._latest_calls[key] = self._latest_calls[None] = call
        return call


def _opens_another(call: Call, fragment: Json) -> bool:
    """Whether a fragment starts a new call although its index does not say so."""
    name = as_text(called_in(fragment).get("name"))
    identity = as_text(fragment.get("id"))
    if not name or not call.names:
        return False
    if identity:
        return identity != call.id
    return bool(call.pieces) and call.pieces[-1].endswith("}") and name != call.names[-1]


def _text_of_parts(content: Any) -> str:
    return "".join(as_text(part.get("text")) for part in as_objects(content))


def read_message(position: int, choice: Json) -> Choice:
    result = Choice(position, choice.get("index"), "message")
    result.message = as_object(choice.get("message"))
    result.add(None, choice, result.message)
    return result


def assemble(chunks: Iterable[tuple[int, Json]], runs: Mapping[int, Run]) -> list[Choice]:
    choices: dict[int, Choice] = {}
    for event, chunk in chunks:
        entries = chunk.get("choices")
        for entry in entries if type(entries) is list else ():
            if type(entry) is not dict:
                continue
            index = entry.get("index")
            if type(index) is not int:
                index = 0
            choice = choices.get(index)
            if choice is None:
                if len(choices) == MAX_MEMBERS:
                    continue
                choice = choices[index] = Choice(0, index, "delta")
            delta = entry.get("delta") or entry.get("message")
            if choice.add(event, entry, delta if type(delta) is dict else {}):
                choice.output_events.append(event)
            else:
                choice.empty_deltas += 1
            if event in runs:
                choice.pieces += runs[event].pieces
                choice.output_events += runs[event].events
    return list(choices.values())
