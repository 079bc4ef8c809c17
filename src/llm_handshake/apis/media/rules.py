"""Audio, image, job and analysis routes: what their shapes alone cannot show."""

from __future__ import annotations

from collections.abc import Callable

from ...common.words import counted
from ...dialects.chat import completion as chat
from ...dialects.chat.choices import choices_of
from ...findings.describe import keyword
from ...findings.rule import Findings, Topic, openapi
from ...rules.errors.absence import absent_rule
from ...rules.http.framing import carries_error, error_with_200
from ...rules.turn import answer, usage
from ...wire.jsontext import as_count, as_object, as_objects, as_text
from ...wire.reply import Reply
from ..routes.rules import HT, route_of
from .shapes import BY_ROUTE, RESULT_MISSING, SPOKEN

TOPIC = Topic("Media", order=2)

ABSENT = absent_rule(TOPIC, "media_absent", "this route")
NOT_AUDIO = TOPIC.rule(
    "speech_not_audio",
    "fail",
    "server",
    "Speech does not come back as audio in the format asked for.",
    why="Callers save or play the body as it is.",
    fix="Send the bytes of a WAV file for response_format wav, as audio/wav.",
    bad='{"audio": "UklGR..."}',
    good="RIFF....WAVE",
    source=openapi("createSpeech"),
    any_client=True,
)
SPAN_WRONG = TOPIC.rule(
    "span_wrong",
    "fail",
    "server",
    "An answer's start and end do not mark its text in the context.",
    why="Callers highlight or cut out the wrong words.",
    fix="Count code points, not bytes or UTF-16 units.",
    bad="context[start:end] is not answer",
    good="context[start:end] is answer",
    source=HT,
    any_client=True,
)
ORDER_WRONG = TOPIC.rule(
    "media_order_wrong",
    "fail",
    "server",
    "Answers or classes are not best first, or entities not in document order.",
    why="Callers take the first as the best, and walk the text once.",
    fix="Sort answers and classifications by descending score, and entities by start.",
    bad="0.1, 0.9",
    good="0.9, 0.1",
    source=HT,
    any_client=True,
)
NOT_CANCELLED = TOPIC.rule(
    "upload_not_cancelled",
    "warn",
    "server",
    "An upload cannot be cancelled.",
    why="Abandoned uploads stay until they expire; this probe's is empty.",
    fix="Serve POST /uploads/{id}/cancel.",
    bad="404 for the cancellation",
    good='"status": "cancelled"',
    source=openapi("cancelUpload"),
)


def check(reply: Reply) -> Findings:
    route = route_of(reply)
    if route in BY_ROUTE:
        yield from BY_ROUTE[route].check(reply.value)
    if route in _NEVER_EMPTY:
        yield from _check_not_empty(reply, _NEVER_EMPTY[route])
    if route in _MORE_CHECKS:
        yield from _MORE_CHECKS[route](reply)


def _check_not_empty(reply: Reply, path: str) -> Findings:
    value = reply.value
    for name in path.split("."):
        value = as_object(value).get(name)
    if value == []:
        yield RESULT_MISSING.at(path, "at least one", "an empty array")


def _check_images(reply: Reply) -> Findings:
    for position, image in enumerate(as_objects(reply.body.get("data"))):
        if image.get("b64_json") is None and not image.get("url"):
            yield RESULT_MISSING.at(f"data[{position}]", "b64_json or url", "neither")


def _check_speech(reply: Reply) -> Findings:
    body = reply.exchange.body
    label = reply.media_type
    is_audio_type = label.startswith("audio/") or label == "application/octet-stream"
    wants_wav = reply.asked.get("response_format") == "wav"
    if carries_error(reply):
        yield from error_with_200(reply)
    elif reply.exchange.headers is not None and not is_audio_type:
        yield NOT_AUDIO.at("Content-Type", "audio/* or application/octet-stream", keyword(label))
    elif not body or (wants_wav and body[8:12] != b"WAVE"):
        yield NOT_AUDIO.at("body", "a WAV file", f"{counted(len(body), 'byte')} of something else")


def _check_chat(reply: Reply) -> Findings:
    yield from chat.check(reply)
    yield from answer.check(reply)
    yield from usage.check(reply)
    yield from check_spoken(reply)


def check_spoken(reply: Reply) -> Findings:
    if reply.asked.get("audio"):
        for choice in choices_of(reply)[:1]:
            if choice.message:
                path = f"{choice.paths.message}.audio"
                yield from SPOKEN.check(choice.message.get("audio"), path)


def _check_order(reply: Reply, name: str, member: str, descending: bool) -> Findings:
    items = as_objects(reply.body.get(name))
    values = [item[member] for item in items if type(item.get(member)) in (int, float)]
    if values != sorted(values, reverse=descending):
        expected = "descending order" if descending else "ascending order"
        yield ORDER_WRONG.at(f"{name}[].{member}", expected, "another")


def _check_answers(reply: Reply) -> Findings:
    yield from _check_order(reply, "answers", "score", descending=True)
    context = as_text(as_object(reply.asked.get("input")).get("context"))
    for position, found in enumerate(as_objects(reply.body.get("answers"))):
        start = as_count(found.get("start"))
        end = as_count(found.get("end"))
        text = as_text(found.get("answer"))
        if context and text and None not in (start, end) and context[start:end] != text:
            seen = f"{start} to {end}, other text"
            yield SPAN_WRONG.at(f"answers[{position}].start", "the answer's place", seen)


def _check_entities(reply: Reply) -> Findings:
    return _check_order(reply, "entities", "start", descending=False)


def _check_classes(reply: Reply) -> Findings:
    return _check_order(reply, "classifications", "score", descending=True)


_MORE_CHECKS: dict[str, Callable[[Reply], Findings]] = {
    "/chat/completions": _check_chat,
    "/audio/speech": _check_speech,
    "/images/generations": _check_images,
    "/images/edits": _check_images,
    "/qa": _check_answers,
    "/ner": _check_entities,
    "/classifications": _check_classes,
}
# The other arrays may be empty: a model may rightly find no answer, entity, mask or sound.
_NEVER_EMPTY = {
    "/images/generations": "data",
    "/images/edits": "data",
    "/images/decompositions": "data.layers",
    "/moderations": "results",
    "/responses/compact": "output",
    "/classifications": "classifications",
}


def check_cancelled(cancellation: Reply) -> Findings:
    if cancellation.refused and cancellation.status != 429:
        seen = f"HTTP {cancellation.status}"
        yield NOT_CANCELLED.at("status", "HTTP 200", seen, step=cancellation.step)
