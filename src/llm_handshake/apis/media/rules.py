"""Audio, image, job and analysis routes. Strict about the one member that each exists to return, and little else."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import pairwise

from ...common.words import counted
from ...dialects.chat import completion as chat
from ...dialects.chat.choices import choices_of
from ...dialects.responses.members import USAGE
from ...findings.describe import keyword
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...rules.errors.absence import absent_rule
from ...rules.http.framing import carries_error, error_with_200
from ...rules.shapes import COUNT, NAME, Limited, MapOf, Shape, may, need
from ...rules.turn import answer, usage
from ...rules.turn.lost_input import UNPROVEN
from ...wire.jsontext import as_count, as_object, as_objects, as_text
from ...wire.reply import Reply
from ..routes.rules import HT, route_of

TOPIC = Topic("Media")

ABSENT = absent_rule(TOPIC, "media_absent", "this route")
RESULT_MISSING = TOPIC.rule(
    "media_result_missing",
    "fail",
    "server",
    "The reply lacks what the route exists to return.",
    why="Callers read the member at the path shown, and find nothing that they can use.",
    fix="Send the expected value at that path.",
    bad='{"data": []} for an image',
    good='{"data": [{"b64_json": "iVBOR..."}]}',
    source=openapi("the reply's schema"),
)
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
IMAGE_DROPPED = TOPIC.rule(
    "image_dropped",
    "fail",
    "server",
    "An image is accepted, and never shown to the model.",
    why="The answer is to a different question. The prompt's token count does not change with the image.",
    fix="Pass image parts to the model, or refuse them with a 400.",
    bad="20 prompt tokens with it, and 20 without",
    good="105 with it, and 20 without",
    source=openapi("ChatCompletionRequestMessageContentPartImage"),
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


def _vital(kind: object) -> Shape:
    return need(kind, RESULT_MISSING)


_BASE64 = Limited(
    (str,), "base64", lambda text: bool(re.fullmatch(r"[A-Za-z0-9+/\r\n]+={0,2}\s*", text))
)
_SCORE = Limited((int, float), "a number from 0 to 1", lambda score: 0 <= score <= 1 + 1e-6)
_SPAN = {"score": need(_SCORE), "start": need(COUNT), "end": need(COUNT)}
_TRANSCRIPT = {
    "text": _vital(str),
    "language": may(str),
    "usage": may(dict),
}  # silence may have no words
_IMAGE = {"b64_json": may(_BASE64, RESULT_MISSING), "url": may(str), "revised_prompt": may(str)}
_IMAGES = {"created": need(chat.SECONDS), "data": _vital([_vital(_IMAGE)]), "usage": may(dict)}
_JOB = {"id": _vital(NAME), "status": _vital(NAME)}
_VIDEO = {
    **dict.fromkeys(("object", "model", "prompt", "size", "remixed_from_video_id"), may(str)),
    **dict.fromkeys(("progress", "created_at", "completed_at", "expires_at"), may(float)),
    "seconds": may(Limited((str, int, float), "a length in seconds", lambda _: True)),
}
_MODERATED = {
    "flagged": _vital(bool),
    "categories": need(MapOf(may(bool))),
    "category_scores": need(MapOf(may(float))),
    "category_applied_input_types": may(MapOf(may([str]))),
}
_UPLOAD = {
    "id": _vital(NAME),
    "object": _vital({"upload"}),
    "status": need({"pending", "completed", "cancelled", "expired"}),
    **dict.fromkeys(("bytes", "created_at", "expires_at"), need(COUNT)),
    **dict.fromkeys(("filename", "purpose"), need(str)),
}
_TABLES: dict[str, Json] = {
    "/audio/transcriptions": _TRANSCRIPT,
    "/audio/translations": _TRANSCRIPT,
    "/audio/voices": {"voices": _vital(list)},
    "/images/generations": _IMAGES,
    "/images/edits": _IMAGES,
    "/moderations": {
        "id": need(NAME),
        "model": need(NAME),
        "results": _vital([_vital(_MODERATED)]),
    },
    "/responses/compact": {
        "id": need(NAME),
        "object": need({"response.compaction"}),
        "created_at": need(chat.SECONDS),
        "output": _vital(
            [_vital({"type": need(str), "id": may(str), "encrypted_content": may(str)})]
        ),
        "usage": may(USAGE),
    },
    "/realtime": {"type": _vital({"session.created"}), "event_id": may(str), "session": may(dict)},
    "/uploads": _UPLOAD,
    "/videos": {**_JOB, **_VIDEO},
    "/3d/generations": {**_JOB, "status": need({"queued", "processing"}, missing=RESULT_MISSING)},
    "/segmentations": {"masks": _vital([_vital({"mask": _vital(NAME)})])},
    "/audio/segmentations": {"sources": _vital([_vital({"audio": _vital(_BASE64)})])},
    "/images/decompositions": {
        "data": _vital({"layers": _vital([_vital({"b64_json": _vital(_BASE64)})])})
    },
    "/qa": {"answers": _vital([{"answer": _vital(str), **_SPAN}])},
    "/ner": {"entities": _vital([{"entity_group": _vital(NAME), "word": _vital(str), **_SPAN}])},
    "/classifications": {
        "classifications": _vital([{"label": _vital(NAME), "score": need(_SCORE)}])
    },
}
_SHAPES = {route: _vital(table) for route, table in _TABLES.items()}
_SPOKEN = _vital(
    {"data": _vital(_BASE64), "id": need(NAME), "expires_at": need(COUNT), "transcript": may(str)}
)


def check(reply: Reply) -> Findings:
    route = route_of(reply)
    if shape := _SHAPES.get(route):
        yield from shape.check(reply.value)
    if further := _FURTHER.get(route):
        yield from further(reply)


def _has_one(*path: str) -> Callable[[Reply], Findings]:
    def check_filled(reply: Reply) -> Findings:
        value = reply.value
        for name in path:
            value = as_object(value).get(name)
        if value == []:
            yield RESULT_MISSING.at(".".join(path), "at least one", "an empty array")

    return check_filled


def _check_images(reply: Reply) -> Findings:
    yield from _has_one("data")(reply)
    for position, image in enumerate(as_objects(reply.body.get("data"))):
        if image.get("b64_json") is None and not image.get("url"):
            yield RESULT_MISSING.at(f"data[{position}]", "b64_json or url", "neither")


def _check_speech(reply: Reply) -> Findings:
    body, label = reply.exchange.body, reply.media_type
    labelled = (
        reply.exchange.headers is None
        or label.startswith("audio/")
        or label == "application/octet-stream"
    )
    if carries_error(reply):
        yield from error_with_200(reply)
    elif not labelled:
        yield NOT_AUDIO.at("Content-Type", "audio/* or application/octet-stream", keyword(label))
    elif not body or reply.asked.get("response_format") == "wav" and body[8:12] != b"WAVE":
        yield NOT_AUDIO.at("body", "a WAV file", f"{counted(len(body), 'byte')} of something else")


def _check_chat(reply: Reply) -> Findings:
    yield from chat.check(reply)
    yield from answer.check(reply)
    yield from usage.check(reply)
    if reply.asked.get("audio"):
        for choice in filter(lambda choice: choice.message, choices_of(reply)[:1]):
            yield from _SPOKEN.check(choice.message.get("audio"), f"{choice.paths.message}.audio")


def _check_order(reply: Reply, name: str, member: str, descending: bool) -> Findings:
    values = [
        item[member]
        for item in as_objects(reply.body.get(name))
        if type(item.get(member)) in (int, float)
    ]
    if any(
        later > earlier if descending else later < earlier for earlier, later in pairwise(values)
    ):
        yield ORDER_WRONG.at(
            f"{name}[].{member}", "descending order" if descending else "ascending order", "another"
        )


def _check_answers(reply: Reply) -> Findings:
    yield from _check_order(reply, "answers", "score", True)
    context = as_text(as_object(reply.asked.get("input")).get("context"))
    for position, found in enumerate(as_objects(reply.body.get("answers"))):
        start, end, answer = (
            as_count(found.get("start")),
            as_count(found.get("end")),
            as_text(found.get("answer")),
        )
        if context and answer and None not in (start, end) and context[start:end] != answer:
            yield SPAN_WRONG.at(
                f"answers[{position}].start", "the answer's place", f"{start} to {end}, other text"
            )


def _check_classes(reply: Reply) -> Findings:
    yield from _has_one("classifications")(reply)
    yield from _check_order(reply, "classifications", "score", True)


# A model may rightly find no answer, entity, mask or sound in these tiny inputs, so those arrays may be empty.
_FURTHER: dict[str, Callable[[Reply], Findings]] = {
    "/chat/completions": _check_chat,
    "/audio/speech": _check_speech,
    "/images/generations": _check_images,
    "/images/edits": _check_images,
    "/images/decompositions": _has_one("data", "layers"),
    "/moderations": _has_one("results"),
    "/responses/compact": _has_one("output"),
    "/qa": _check_answers,
    "/ner": lambda reply: _check_order(reply, "entities", "start", False),
    "/classifications": _check_classes,
}


def check_image_seen(colour: str, with_image: Reply, without: Reply) -> Findings:
    """Naming the image's colour is better evidence than counts, which some gateways estimate from the text."""
    named = any(
        re.search(rf"\b{colour}\b", choice.text, re.IGNORECASE) for choice in with_image.turns
    )
    if named or not (with_image.answered and without.answered):
        return
    # `without` has one word in the image's place, so equal counts mean that they follow neither.
    pictured, worded = (
        reply.usage.input_tokens if reply.usage else 0 for reply in (with_image, without)
    )
    if not (pictured and worded) or pictured == worded:
        yield UNPROVEN.at("usage", "token counts that follow the prompt", "none")
    elif pictured < worded:
        seen = f"{pictured} with the image, {worded} with a word in its place"
        yield IMAGE_DROPPED.at("usage.prompt_tokens", "more tokens with the image", seen)


def check_cancelled(cancellation: Reply) -> Findings:
    if cancellation.refused and cancellation.status != 429:
        yield NOT_CANCELLED.at(
            "status", "HTTP 200", f"HTTP {cancellation.status}", step=cancellation.step
        )
