"""Makes replies from the objects in a text that people or their tools have changed.

Each object is an event, a whole reply, an error, or none of these, such as a request. Events are
gathered into streams and framed again, so the text's own framing is never judged.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..catalogue.registry import all_apis
from ..catalogue.statuses import status_after, status_before
from ..common.errors import InputError
from ..http.exchange import Event
from ..http.sse import MAX_EVENTS
from ..report.model import Json
from ..wire.jsontext import as_object, as_objects, as_text
from .apis import api_of_sample
from .capture import Capture, Loss
from .scanner import END_MARKER, Piece, pieces_in

# How people say that they left something out.
ELISION = re.compile(
    r"\.\.\.|…|⋮|\b(snip|omit|truncat|skip|elid)\w*|"
    r"\b(more|many|etc|later|lines|chunks|events|so on)\b",
    re.IGNORECASE,
)
_LABEL = re.compile(r"\bdata: *\Z")
_EVENT_NAME = re.compile(r"\bevent: ?([\w.-]+)[ \t]*\n.*\Z")
# Signs, in the text before or after an object, that it is inside another object.
_MEMBER_NAME = re.compile(r"""["']\s?:\s?\Z""")
_LIST_ITEM = re.compile(r"""(\A\s*|[]}]),\s*\Z|["']\s?:\s?\[\s*\Z""")
_MORE_MEMBERS = re.compile(r"""\s*(\}|,\s*["']\w+["']\s?:)""")
_END_OF_OBJECT = re.compile(r"""["\]}]\}""")  # of an event whose start is lost
_WORD = re.compile(r"\b[A-Za-z]{2,}\b")
_OF_A_LOG_RECORD = frozenset({"level", "levelname", "severity", "time", "ts", "@timestamp"})
_OF_A_FAILURE = re.compile(r"error|exception|invalid|exceed|not.?found", re.IGNORECASE)
_MAX_WRAPPERS = 3
_MAX_REPLIES = 1000


@dataclass
class _Stream:
    """The events of one reply, so far."""

    blocks: list[str] = field(default_factory=list)
    losses: set[Loss] = field(default_factory=set)
    id: str = ""
    has_objects: bool = False
    finished: bool = False  # a choice has its finish_reason
    ended: bool = False
    is_typed: bool = False  # its events say their type
    starts_at_its_end: bool = False
    last_object: Json = field(default_factory=dict)
    words_before: Counter[str] = field(default_factory=Counter)  # how many events have each
    words_before_first: set[str] = field(default_factory=set)

    def add(self, piece: Piece) -> None:
        self._note_words(piece)
        self.blocks.append(_as_event(piece))
        if len(self.blocks) > MAX_EVENTS:
            raise InputError(f"has more than {MAX_EVENTS:,} events, which is the limit")
        if piece.value and not _LABEL.search(piece.before):
            self.losses.add("fields")
        if piece.value and _is_from_sdk(piece):
            self.losses.add("nulls")
        self.has_objects |= bool(piece.value)
        self.id = self.id or _id_of(piece.value)
        self.finished |= any(choice.get("finish_reason") for choice in _choices(piece.value))
        self.is_typed |= _is_typed(piece.value)
        self.ended |= _ends_stream(piece)
        self.last_object = piece.value or self.last_object
        if len(self.blocks) <= 2:  # the counts may come after the finish
            self.starts_at_its_end = self.finished or self.ended

    def _note_words(self, piece: Piece) -> None:
        words = set(_WORD.findall(piece.before))
        words -= {"data", "event", *re.split(r"\W", as_text(piece.value.get("type")))}
        self.words_before.update(words)
        if not self.blocks:
            self.words_before_first = words

    def has_notes(self) -> bool:
        """A tool writes the same words before every event. A person writes them once."""
        once = {word for word, count in self.words_before.items() if count == 1}
        return bool(once - self.words_before_first)

    def put_in_order(self) -> None:
        """A proxy may log each event twice, and a log's viewer may show the newest first."""
        if self.blocks[0:-1:2] == self.blocks[1::2]:
            self.blocks = self.blocks[0::2]
        elif self._runs_backwards() and (self.is_typed or _is_opening(self.last_object)):
            self.blocks.reverse()
            self.losses.add("end")  # its marker came first, and was passed over

    def _runs_backwards(self) -> bool:
        return self.starts_at_its_end and len(self.blocks) > 2

    def is_over_at(self, value: Json) -> bool:
        """Whether this event is of another reply."""
        if _id_of(value) in ("", self.id):
            return False
        if not self.id and self._runs_backwards():
            return False  # only a stream's opening event may have its id
        return self.ended or (self.finished and bool(_choices(value)))


def _as_event(piece: Piece) -> str:
    """The lines of an event that has this piece as its data."""
    data = re.sub(r"\n\s*", "", piece.text)  # a JSON string cannot hold a line break
    named = _EVENT_NAME.search(piece.before)
    name = named[1] if named else as_text(piece.value.get("type"))
    if re.fullmatch(r"[\w.-]+", name):
        return f"event: {name}\ndata: {data}"
    return f"data: {data}"


class _Gatherer:
    """Takes the pieces of a text in order, and sorts them into replies."""

    def __init__(self, capture: Capture, text: str) -> None:
        self._capture = capture
        self._text = text
        self._stream = _Stream()
        self._seen: set[str] = set()
        self.replies: list[Capture] = []
        self.saw_damage = False

    def pass_over(self, text: str) -> None:
        """Takes the text between two pieces, which may show that events are missing there."""
        if not self._stream.ended and (ELISION.search(text) or _END_OF_OBJECT.search(text)):
            self._stream.losses.add("events")

    def take(self, piece: Piece) -> None:
        stream = self._stream
        labelled = bool(_LABEL.search(piece.before))
        if piece.kind == "broken" or (piece.kind == "text" and _is_shortened(piece.text)):
            self.saw_damage = True
            if not stream.ended:
                stream.losses.add("events")
        elif not piece.value:
            if stream.has_objects:
                stream.add(piece)
        elif self._is_event(piece, labelled):
            if stream.is_over_at(piece.value):
                self.end_stream()
            self._stream.add(piece)
        elif is_error(piece.value):
            self._add_error(piece)
        elif _is_reply(piece) and not self._is_a_part(piece):
            self._add_whole(piece, self._capture)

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
        is_legacy = any("text" in choice for choice in _choices(piece.value))
        if is_legacy and _id_of(piece.value) == self._stream.id:
            return True
        # `is_event` knows only the types that identify an API. Accept the others within a stream.
        return labelled or (self._stream.is_typed and _is_typed(piece.value))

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
        losses: set[Loss] = {"nulls"} if piece.kind == "python" else set()
        self._add(capture, piece.text, losses)

    def end_stream(self, is_cut: bool = False) -> None:
        stream, self._stream = self._stream, _Stream()
        if is_cut:
            stream.losses.add("end")
        if stream.has_notes():
            stream.losses.add("notes")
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
    is_payload = is_from_server(piece) or _is_typed(piece.value) or _LABEL.search(piece.before)
    if is_payload or not depth:
        return
    for member in piece.value.values():
        if isinstance(member, dict):
            member = json.dumps(member)
        if isinstance(member, str):
            readable = member.encode(errors="replace").decode()
            for inner in pieces_in(readable):
                yield from _unwrapped(inner._replace(end=piece.end), depth - 1)


def is_from_server(piece: Piece) -> bool:
    return is_event(piece.value) or is_error(piece.value) or _is_reply(piece)


def is_event(value: Json) -> bool:
    """Whether an object is one event of a stream, and not a whole reply."""
    choices = _choices(value)
    if any("message" in choice for choice in choices):
        return False
    if as_text(value.get("object")).endswith(".chunk"):
        return True
    if "choices" in value:
        return any(map(_is_partial, choices))
    if not _is_typed(value):
        return False
    return api_of_sample(json.dumps({"type": value["type"]}).encode()) is not None


def _is_typed(value: Json) -> bool:
    """Whether it is an event that names its type. Replies, errors and tools have a type too."""
    kind = as_text(value.get("type"))
    if not kind or is_log_record(value):
        return False
    return not value.keys() & {"id", "error", "role", "function", "properties"}


def is_log_record(value: Json) -> bool:
    return "message" in value and bool(value.keys() & _OF_A_LOG_RECORD)


def _is_partial(choice: Json) -> bool:
    return "delta" in choice or ("text" in choice and not choice.get("finish_reason"))


def is_error(value: Json) -> bool:
    if value.keys() & {"choices", "output", "level"}:  # a log record has a level
        return False
    if value.get("error") or value.get("detail"):
        return True
    if "message" not in value or is_log_record(value):
        return False
    code = value.get("code")
    is_error_code = bool(code) and not re.fullmatch(r"(?i)2\d\d|ok|success", str(code))
    return is_error_code or "param" in value or bool(_OF_A_FAILURE.search(str(value.get("type"))))


def _is_opening(value: Json) -> bool:
    """Whether it is the first chunk of a chat stream."""
    unfinished = [choice for choice in _choices(value) if not choice.get("finish_reason")]
    return any(as_object(choice.get("delta")).get("role") for choice in unfinished)


def _is_reply(piece: Piece) -> bool:
    """Marks match at any depth, so the object must also have a reply's members itself."""
    members = piece.value.keys()
    has_reply_members = members & {"object", "choices", "output", "results", "usage"}
    has_list = isinstance(piece.value.get("data"), list)
    is_item_of_list = members & {"embedding", "owned_by"}
    if is_item_of_list or not (has_reply_members or has_list):
        return False
    return api_of_sample(piece.text.encode(errors="replace")) is not None


def _choices(value: Json) -> list[Json]:
    return as_objects(value.get("choices"))


def _id_of(value: Json) -> str:
    holder = value.get("response") or value.get("message") or value
    return as_text(as_object(holder).get("id"))


def _ends_stream(piece: Piece) -> bool:
    kind = as_text(piece.value.get("type"))
    if not kind:
        return piece.kind == "end"
    sample = json.dumps({"type": kind}).encode()
    return any(api.ends_stream(Event(sample, kind)) for api in all_apis())


def _is_from_sdk(piece: Piece) -> bool:
    """An SDK's own dump has a null for each member that the server left out."""
    if piece.kind == "python":
        return True
    deltas = (as_object(choice.get("delta")) for choice in _choices(piece.value))
    return any("function_call" in delta and delta["function_call"] is None for delta in deltas)


def _is_shortened(data: str) -> bool:
    return data.startswith("{") or END_MARKER.startswith(data) or bool(ELISION.search(data))
