"""What an object in a text is: an event, a whole reply, an error, or a log record."""

from __future__ import annotations

import json
import re

from ..catalogue.registry import all_apis
from ..http.exchange import Event
from ..report.model import Json
from ..wire.jsontext import as_object, as_objects, as_text
from .apis import api_of_sample
from .scanner import Piece

_LABEL = re.compile(r"\bdata: *\Z")
_OF_A_LOG_RECORD = frozenset({"level", "levelname", "severity", "time", "ts", "@timestamp"})
_OF_A_FAILURE = re.compile(r"error|exception|invalid|exceed|not.?found", re.IGNORECASE)


def is_labelled(piece: Piece) -> bool:
    """Whether it comes after `data:`."""
    return bool(_LABEL.search(piece.before))


def lacks_envelope(value: Json) -> bool:
    """People often keep only the output, by hand or with jq. The rest is alike in every reply."""
    members = value.keys()
    has_output = members & {"choices", "output", "content"}
    return bool(has_output) and not members & {"object", "created", "type"}


def is_from_server(piece: Piece) -> bool:
    return is_event(piece.value) or is_error(piece.value) or is_reply(piece)


def is_event(value: Json) -> bool:
    """Whether an object is one event of a stream, and not a whole reply."""
    choices = choices_in(value)
    if any("message" in choice for choice in choices):
        return False
    if as_text(value.get("object")).endswith(".chunk"):
        return True
    if "choices" in value:
        return any(map(_is_partial, choices))
    if not is_typed(value):
        return False
    return api_of_sample(json.dumps({"type": value["type"]}).encode()) is not None


def is_typed(value: Json) -> bool:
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
    if isinstance(value.get("path"), list):
        return False  # a client's validator, such as zod, says this of a reply
    code = value.get("code")
    is_error_code = bool(code) and not re.fullmatch(r"(?i)2\d\d|ok|success", str(code))
    return is_error_code or "param" in value or bool(_OF_A_FAILURE.search(str(value.get("type"))))


def is_bare_message(value: Json) -> bool:
    """Whether it is an error as web frameworks write one. A choice has a `message` too."""
    if value.keys() & {"id", "model", "choices"} or "role" in as_object(value.get("message")):
        return False
    return bool(value.keys() & {"detail", "message"})


def is_opening(value: Json) -> bool:
    """Whether it is the first chunk of a chat stream."""
    unfinished = [choice for choice in choices_in(value) if not choice.get("finish_reason")]
    return any(as_object(choice.get("delta")).get("role") for choice in unfinished)


def is_reply(piece: Piece) -> bool:
    """Marks match at any depth, so the object must also have a reply's members itself."""
    members = piece.value.keys()
    has_reply_members = members & {"object", "choices", "output", "results", "usage"}
    has_list = isinstance(piece.value.get("data"), list)
    is_item_of_list = members & {"embedding", "owned_by"}
    if is_item_of_list or not (has_reply_members or has_list):
        return False
    return api_of_sample(piece.text.encode(errors="replace")) is not None


def choices_in(value: Json) -> list[Json]:
    return as_objects(value.get("choices"))


def id_of(value: Json) -> str:
    holder = value.get("response") or value.get("message") or value
    return as_text(as_object(holder).get("id"))


def ends_stream(piece: Piece) -> bool:
    kind = as_text(piece.value.get("type"))
    if not kind:
        return piece.kind == "end"
    sample = json.dumps({"type": kind}).encode()
    return any(api.ends_stream(Event(sample, kind)) for api in all_apis())


def is_from_sdk(piece: Piece) -> bool:
    """An SDK's own dump has a null for each member that the server left out."""
    if piece.kind == "python":
        return True
    deltas = (as_object(choice.get("delta")) for choice in choices_in(piece.value))
    return any("function_call" in delta and delta["function_call"] is None for delta in deltas)
