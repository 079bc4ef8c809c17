"""Tells what the server sent from what people and their tools did to it.

The text is trusted only as far as it proves itself:

1. A body of exactly its Content-Length, or one that curl says was cut, is judged as it is.
2. A `verbatim` body is trusted inside. Its end may still be cut, or have a prompt after it.
3. A stream with nothing but well-formed events in it is trusted in the same way.
4. From any other text, only the JSON is taken. See rebuilding.py.
"""

from __future__ import annotations

import json
import re

from ..catalogue.statuses import status_in
from ..common.errors import InputError
from ..http.exchange import Event
from ..http.sse import SseParser, looks_like_sse
from ..report.model import Json
from ..wire.jsontext import JsonError, as_object, as_objects, loads, loads_or_none
from .apis import api_of_sample
from .body import content_length, decoded
from .capture import WATCH_COMMAND, Capture
from .cleaning import cleaned, unquoted
from .edits import ELISION, OTHER_LINE, has_note_of_omission
from .exceptions import OF_A_REPLY, error_in
from .kinds import is_error, is_event, is_from_server, is_log_record, is_reply, lacks_envelope
from .rebuilding import rebuilt
from .scanner import END_MARKER, Piece, pieces_in

_REFORMATTED = re.compile(r'^data: ?\{\n[ \t]+"', re.MULTILINE)
# A type of Responses or Messages, such as message_stop, with no data on the next line.
_NAME_ALONE = re.compile(r"^event: ?[a-z]+[._].*\n(?!data:|id:)", re.MULTILINE)
_COMMENT_AFTER_JSON = re.compile(r'\}[ \t]{1,80}(?:<-|←|#|//)[^"\n]{0,200}$', re.MULTILINE)
_SDK_OBJECT = re.compile(r"\b[A-Z]\w{1,60}\(\w{1,40}=")
# What PowerShell's ConvertTo-Json writes for a value below its depth. A model's text may be code.
_FLATTENED = re.compile(r'"(?!content|text)\w+": +"(@\{\w+=|System\.Object\[])')
_RENAMED_MEMBER = re.compile(r'"((finish|stop)Reason|(prompt|input)Tokens|outputIndex)" ?:')
_SNAKE_CASE_MEMBER = re.compile(r'"[a-z]+_[a-z_]+" ?:')
_FOREIGN_ERROR = "this error may be another program's; to judge it, save it in a file of its own"
_SAVE_IT = f"save the reply with curl -sSi, or see it live with {WATCH_COMMAND}"


def replies_in(saved: Capture) -> list[Capture]:
    """The replies in one saved body, each as the server sent it, as far as that can be known."""
    capture = decoded(saved)
    length = content_length(capture.headers or {})
    if capture.failure or not capture.body.strip():
        return [capture]
    stripped = capture.body.rstrip()
    if length and len(stripped) <= length <= len(capture.body):
        return [capture._replace(verbatim=True, whole=True)]
    has_wrong_length = length > 0
    may_have_new_line_endings = b"\r" in stripped and not capture.entry
    if has_wrong_length or may_have_new_line_endings:
        capture = capture._replace(verbatim=False)

    text = capture.body.decode(errors="surrogateescape")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not capture.verbatim:
        _check_not_rewritten(text)
    read = _intact_stream if looks_like_sse(capture.body[:4096]) else _intact_body
    intact = read(capture, text)
    replies = [intact] if intact else _from_changed_text(capture, text)
    for reply in replies:
        _check_encoding(reply)
    return replies


def _check_not_rewritten(text: str) -> None:
    if _FLATTENED.search(text):
        raise InputError(f"was flattened by ConvertTo-Json; give that -Depth 20, or {_SAVE_IT}")
    if _RENAMED_MEMBER.search(text) and not _SNAKE_CASE_MEMBER.search(text):
        raise InputError(
            "has its members' names in camelCase, as some SDKs print them; "
            f"if the server sent them so, no client can read it; {_SAVE_IT}"
        )


def _check_encoding(reply: Capture) -> None:
    if reply.verbatim or not reply.body.lstrip().startswith((b"{", b"data:", b"event:")):
        return
    try:
        reply.body.decode()
    except UnicodeDecodeError:
        raise InputError(f"is not valid UTF-8, which an editor can cause; {_SAVE_IT}") from None


def _with_text(capture: Capture, text: str) -> Capture:
    return capture._replace(body=text.encode(errors="surrogateescape"))


def _intact_body(capture: Capture, text: str) -> Capture | None:
    """A body that is not an event stream. None if its replies have to be looked for."""
    try:
        value = loads(text, constants=True)
    except JsonError as error:
        if error.kind == "limit":
            return capture
        return _verbatim_body(capture, text) if capture.verbatim else None
    has_events = any(map(is_event, as_objects(value) or [as_object(value)]))
    sent_as_json = "json" in (capture.headers or {}).get("content-type", "")
    if has_events and not (capture.verbatim or sent_as_json):
        return None
    if _is_list_of_replies(capture, value):
        return None
    if is_log_record(as_object(value)) and not capture.status:
        return None
    if lacks_envelope(as_object(value)) and not capture.verbatim:
        capture = capture._replace(losses=capture.losses | {"members"})
    return _in_log_record(capture, text, as_object(value)) or capture


def _is_list_of_replies(capture: Capture, value: object) -> bool:
    """Whether a program has collected replies, or the lines of one, in an array."""
    if capture.status or not isinstance(value, list) or not value:
        return False
    return all(isinstance(item, str) or _is_whole_reply(as_object(item)) for item in value)


def _is_whole_reply(value: Json) -> bool:
    if value.get("object") == "model":
        return False  # some servers list their models in a bare array
    return is_reply(Piece("json", json.dumps(value), value))


def _in_log_record(capture: Capture, text: str, value: Json) -> Capture | None:
    """Without a head, an object around a reply is more likely a logger's than the server's."""
    if capture.status or not value or is_from_server(Piece("json", text, value)):
        return None
    replies, _ = rebuilt(capture, cleaned(text))
    if len(replies) != 1:
        return None
    return replies[0]._replace(losses=replies[0].losses | {"wrapper"})


def _verbatim_body(capture: Capture, text: str) -> Capture | None:
    """For a body that is not JSON. The server sent it so, unless only its end is wrong."""
    if _was_edited(text):
        return None
    pieces = pieces_in(text)
    first = next(pieces, None)
    if first is None or first.before.strip():
        return capture
    rest = text[first.end :]
    if first.kind == "broken":
        is_cut = "}" not in rest or ELISION.search(rest[:20])
        return None if is_cut else capture
    if capture.entry:
        return capture
    if any(map(is_from_server, pieces)):
        # Objects with nothing between them are one body. Text between them is from another command.
        return capture if rest.lstrip().startswith("{") else None
    return _with_text(capture, first.text)


def _intact_stream(capture: Capture, text: str) -> Capture | None:
    """None if the stream's framing is not the server's."""
    if _REFORMATTED.search(text):
        return None
    if not capture.verbatim and len(_NAME_ALONE.findall(text)) > 1:
        return None  # the copy has blank lines added, or only the names of some events
    trimmed = _without_tail(capture, text)
    if trimmed is None:
        return None
    if "data:" not in text and not capture.whole:
        return None  # it stops before its first event
    if _was_edited(trimmed.body.decode(errors="replace")):
        return None
    return trimmed if capture.verbatim or _is_well_formed(trimmed.body) else None


def _was_edited(text: str) -> bool:
    """Whether a line says that something was left out there, or a line has a comment."""
    return has_note_of_omission(text) or bool(_COMMENT_AFTER_JSON.search(text))


def _without_tail(capture: Capture, text: str) -> Capture | None:
    """Removes half an event, or any text after the last one. None if the stream is not intact."""
    start = text.rfind("\ndata:") + 1
    pieces = pieces_in(text[start:])
    last = next(pieces, None)
    if last is None:
        if text[start:].strip() == "data:" and not text.endswith("\n\n"):
            return _cut_at(capture, text, start)
        return _with_text(capture, text)
    if any(map(is_from_server, pieces)):
        return _with_text(capture, text) if capture.verbatim else None

    end = start + last.end
    is_half = last.kind == "broken" or (last.kind == "text" and _is_start_of_data(last.text))
    if is_half and not (capture.verbatim and text.endswith("\n\n")):
        return _cut_at(capture, text, start)
    tail = text[end:]
    tail_is_of_stream = tail.endswith("\n\n") and not OTHER_LINE.search(tail)
    if is_half or tail_is_of_stream or not tail.strip():
        return _with_text(capture, text)
    return _with_text(capture, text[:end] + "\n\n")._replace(whole=False, may_be_whole=False)


def _is_start_of_data(data: str) -> bool:
    return data.startswith("{") or END_MARKER.startswith(data) or bool(ELISION.match(data))


def _cut_at(capture: Capture, text: str, position: int) -> Capture | None:
    """Keeps the whole events before this position. None if there is no clean place to cut."""
    kept, blank_line, rest = text[:position].rpartition("\n\n")
    if "data:" not in kept or "data:" in rest:
        return None
    cut = _with_text(capture, kept + blank_line)
    return cut._replace(whole=False, may_be_whole=False, losses=frozenset({"end"}))


def _is_well_formed(body: bytes) -> bool:
    """Whether it is one stream, with no sign of a terminal, a logger or an editor."""
    parser = SseParser()
    events = parser.feed(body) + parser.close()
    if set(parser.flaws) - {"unterminated"}:
        return False
    api = api_of_sample(body)
    if api and any(map(api.ends_stream, events[:-2])):
        return False
    broken = [event.data or b"" for event in events if _may_be_damaged(event)]
    if len(broken) != 1:
        return not broken
    # A single broken event may be the server's fault. It is more likely the copy's if it is the
    # longest (a screen cut it), has a line break (a screen wrapped it), or has "..." in it.
    (data,) = broken
    is_longest = len(data) >= max(len(event.data or b"") for event in events)
    return not (is_longest or b"\n" in data or ELISION.search(data.decode(errors="replace")))


def _may_be_damaged(event: Event) -> bool:
    if not event.data or event.data.strip() == END_MARKER.encode():
        return False
    try:
        loads(event.data, constants=True)
    except JsonError as error:
        # Copying never puts two objects in one data field, so the server did that.
        has_two_objects = error.kind == "extra" and b"}{" in event.data
        return not has_two_objects or b"\n" in event.data
    return False


def _from_changed_text(capture: Capture, text: str) -> list[Capture]:
    plain = cleaned(text)
    replies, saw_damage = rebuilt(capture, plain)
    if not (replies or saw_damage):
        replies, saw_damage = rebuilt(capture, unquoted(plain))
    if len(replies) == 1 and replies[0].status is None:
        return [_with_distant_status(replies[0], plain)]
    if replies:
        return _with_foreign_errors_marked(replies)
    error = None if capture.status else error_in(capture, plain)
    return [error or _without_json(capture, text, saw_damage)]


def _with_distant_status(reply: Capture, text: str) -> Capture:
    """If a text has only one error, a status anywhere in it is that error's."""
    if is_error(as_object(loads_or_none(reply.body))):
        return reply._replace(status=status_in(text))
    return reply


def _with_foreign_errors_marked(replies: list[Capture]) -> list[Capture]:
    """A log of replies may also have the errors of a tool, or of the application itself."""
    errors = [as_object(loads_or_none(reply.body)).get("error") for reply in replies]
    if all(errors):
        return replies
    marked = []
    for reply, error in zip(replies, errors, strict=True):
        is_foreign = error and not reply.status and "message" not in as_object(error)
        marked.append(reply._replace(missing=_FOREIGN_ERROR) if is_foreign else reply)
    return marked


def _without_json(capture: Capture, text: str, saw_damage: bool) -> Capture:
    """For a text with no whole reply in it. Raises InputError unless its head can be judged."""
    if (capture.status or 0) >= 300:  # an error's status is worth judging alone
        if saw_damage:
            return capture._replace(losses=frozenset({"body"}))
        return capture
    if _SDK_OBJECT.search(text):
        raise InputError(f"is an SDK's view of a reply, not what the server sent; {_SAVE_IT}")
    if saw_damage or ELISION.match(text.lstrip()) or OF_A_REPLY.search(text):
        raise InputError(f"has JSON that is cut short, shortened, wrapped or rewritten; {_SAVE_IT}")
    if capture.status and looks_like_sse(capture.body[:4096]) is not False:
        raise InputError(f"stops before its first whole event; {_SAVE_IT}")
    if capture.status and not re.search(r"\{|data:", text[:200]):
        return _with_other_body(capture, text)
    raise InputError(
        "is not output of curl or a HAR file, and has no reply or error in JSON; "
        f'for a message, try llm-handshake explain "TEXT"; or {_SAVE_IT}'
    )


def _with_other_body(capture: Capture, text: str) -> Capture:
    """A web page or audio is the server's. Other words after an API's head may be the user's."""
    media_type = (capture.headers or {}).get("content-type", "json")
    if re.search("json|event-stream", media_type) and not text.lstrip().startswith("<"):
        raise InputError(f"has headers, and words in the place of the body; {_SAVE_IT}")
    return capture
