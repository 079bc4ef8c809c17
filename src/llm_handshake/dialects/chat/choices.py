"""A completion's choices as turns, whether they came whole or as deltas.

A whole message is read as if it were one delta. Joining goes on after a fault, such as a
missing index, and keeps the deltas as they came. The wire rules report the fault from those.
The rules about meaning see only the joined turn, so they do not report the same fault again.
"""

from __future__ import annotations

from typing import Any, cast

from ...findings.describe import ABSENT
from ...report.model import Json
from ...wire.api import Joiner
from ...wire.jsontext import as_object, as_objects, as_text
from ...wire.reply import Reply
from ...wire.turn import MAX_MEMBERS, CallPaths, Ending, Turn, TurnCall, TurnPaths

ENDING_WORDS = {
    Ending.FINISHED: "stop",
    Ending.CALLS: "tool_calls",
    Ending.LIMIT: "length",
    Ending.FILTERED: "content_filter",
    Ending.UNSAID: "",
}
_ENDINGS = {word: ending for ending, word in ENDING_WORDS.items()}
# Members that hold an answer in place of text or calls. `images` is OpenRouter's.
_OTHER_OUTPUT = ("audio", "function_call", "images")


def called_in(fragment: Json) -> Json:
    """The object that holds a call's name and its arguments or input."""
    return as_object(fragment.get("function") or fragment.get("custom"))


class JoinedCall(TurnCall):
    """A tool call, with the details of the fragments that it was joined from."""

    def __init__(self, path: str, first_event: int | None, first_fragment: Json) -> None:
        super().__init__(
            CallPaths(f"{path}.id", f"{path}.function.name", f"{path}.function.arguments")
        )
        self.path = path
        self.first_event = first_event
        self.first_fragment = first_fragment
        self.index: Any = first_fragment.get("index")
        self.ids: list[str] = []
        self.names: list[str] = []
        self.pieces: list[str] = []
        # Of each fragment: its event, and its id, name and type as they came.
        self.labels: list[tuple[int | None, Any, Any, Any]] = []

    @property
    def kind(self) -> str:
        """Either "function", or "custom" for a tool whose input is free text."""
        if self.first_fragment.get("custom") and not self.first_fragment.get("function"):
            return "custom"
        return "function"

    def add(self, event: int | None, fragment: Json) -> None:
        function = called_in(fragment)
        call_id, name = fragment.get("id"), function.get("name")
        self.labels.append((event, call_id, name, fragment.get("type", ABSENT)))
        self.last_event = event
        if call_id and type(call_id) is str:
            self.ids.append(call_id)
            self.id = self.ids[0]
        if name and type(name) is str:
            self.names.append(name)
        arguments = function.get("arguments", function.get("input"))
        if arguments is not None and type(arguments) is not str:
            self.takes_json = False
        elif arguments:
            self.pieces.append(arguments)

    def close(self) -> None:
        self.arguments = "".join(self.pieces)
        self.name = "".join(self.names)
        if len(set(self.names)) == 1:  # one name, perhaps sent again
            self.name = self.names[0]
        if self.kind == "custom":
            self.takes_json = False

    def is_ended_by(self, fragment: Json) -> bool:
        """Whether a fragment starts a new call, although its index does not say so."""
        name = as_text(called_in(fragment).get("name"))
        if not name or not self.names:
            return False
        call_id = as_text(fragment.get("id"))
        if call_id:
            return call_id != self.id
        return bool(self.pieces) and self.pieces[-1].endswith("}") and name != self.names[-1]


class Choice(Turn):
    """A turn, with the details that chat's wire rules need."""

    def __init__(self, position: int, index: Any, holder: str) -> None:
        super().__init__(_paths(f"choices[{position}]", holder))
        self.index = index
        self.message: Json = {}  # as sent, when it came whole
        self.reasoning_member = ""  # servers have two names for it
        self.joined_calls: list[JoinedCall] = []
        self.role_events: list[int | None] = []
        self.output_events: list[int] = []
        self.finishes: list[tuple[int | None, Any]] = []  # each reason with its event
        self._latest_calls: dict[Any, JoinedCall] = {}  # by index; under None, the latest of all

    def add(self, event: int | None, entry: Json, message: Json) -> bool:
        """Takes in a delta or a whole message, and says whether it carried output."""
        content = message.get("content") or entry.get("text")
        has_output = bool(content)
        if has_output:
            self.pieces.append(_text_of(content))
        only_content = has_output and len(message) == 1  # as in most deltas
        if not only_content:
            has_output |= self._add_other_members(event, message)
        if entry.get("finish_reason"):
            self.finishes.append((event, entry["finish_reason"]))
        logprobs = entry.get("logprobs")
        if type(logprobs) is dict:
            self.logprobs.add(as_objects(logprobs.get("content")))
        return has_output

    def close(self) -> None:
        """Fills in the turn, after the last delta."""
        self.join_pieces()
        for call in self.joined_calls:
            call.close()
            self.calls.append(call)
        if self.finishes:
            self.ending_event, reason = self.finishes[0]
            self.ending_word = as_text(reason)
        self.ending = _ENDINGS.get(self.ending_word, Ending.OTHER)
        self.cut = self.ending is Ending.LIMIT
        self.empty_call_list = self.message.get("tool_calls") == []
        if self.ending_word == "function_call" or self.message.get("function_call"):
            self.misplaced_call = "function_call"
            self.other_output = True

    def _add_other_members(self, event: int | None, message: Json) -> bool:
        if message.get("role"):
            self.role_events.append(event)
        reasoning = as_text(message.get("reasoning_content") or message.get("reasoning"))
        if reasoning:
            self.reasoning_pieces.append(reasoning)
            is_usual = message.get("reasoning_content")
            self.reasoning_member = "reasoning_content" if is_usual else "reasoning"
        refusal = message.get("refusal")
        self.refusal |= bool(refusal)
        self.other_output |= any(map(message.get, _OTHER_OUTPUT))
        fragments = as_objects(message.get("tool_calls"))
        for fragment in fragments[:MAX_MEMBERS]:
            self._add_fragment(event, fragment)
        return bool(reasoning or refusal or fragments)

    def _add_fragment(self, event: int | None, fragment: Json) -> None:
        key = fragment.get("index")
        if type(key) in (list, dict):  # these cannot be keys
            key = type(key)
        call = self._latest_calls.get(key)
        if event is None or call is None or call.is_ended_by(fragment):
            if len(self.joined_calls) == MAX_MEMBERS:
                return
            call = JoinedCall(f"{self.paths.calls}[{len(self.joined_calls)}]", event, fragment)
            self.joined_calls.append(call)
            self._latest_calls[key] = self._latest_calls[None] = call
        call.add(event, fragment)


class ChoiceJoiner(Joiner):
    def __init__(self) -> None:
        self.by_index: dict[int, Choice] = {}

    def add(self, event: int, name: str, chunk: Json, original: int | None) -> None:
        for entry in as_objects(chunk.get("choices")):
            index = entry.get("index")
            if type(index) is not int:
                index = 0
            if index not in self.by_index:
                if len(self.by_index) == MAX_MEMBERS:
                    continue
                self.by_index[index] = Choice(0, index, "delta")  # a chunk usually holds one choice
            choice = self.by_index[index]
            delta = as_object(entry.get("delta") or entry.get("message"))
            if choice.add(event, entry, delta):
                choice.output_events.append(event)
            else:
                choice.empty_deltas += 1


def read_turns(reply: Reply) -> list[Turn]:
    if reply.streamed:
        choices = list(cast(ChoiceJoiner, reply.joiner).by_index.values())
    else:
        choices = _read_messages(reply.body)
    # Chat does not show a hosted tool's calls.
    has_hosted_tools = any(tool.kind == "hosted" for tool in reply.ask.tools)
    for choice in choices:
        choice.close()
        choice.hosted_call = has_hosted_tools
    return list(choices)


def choices_of(reply: Reply) -> list[Choice]:
    """The reply's turns, for a rule that needs chat's details."""
    return [turn for turn in reply.turns if isinstance(turn, Choice)]


def _read_messages(body: Json) -> list[Choice]:
    choices = []
    for position, entry in enumerate(as_objects(body.get("choices"))[:MAX_MEMBERS]):
        choice = Choice(position, entry.get("index"), "message")
        choice.message = as_object(entry.get("message"))
        choice.add(None, entry, choice.message)
        choices.append(choice)
    return choices


def _paths(choice: str, holder: str) -> TurnPaths:
    message = f"{choice}.{holder}"
    return TurnPaths(
        turn=choice,
        message=message,
        content=f"{message}.content",
        text=f"{message}.content",
        calls=f"{message}.tool_calls",
        call_ids=f"{message}.tool_calls[].id",
        ending=f"{choice}.finish_reason",
        logprobs=f"{choice}.logprobs.content",
    )


def _text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(as_text(part.get("text")) for part in as_objects(content))
