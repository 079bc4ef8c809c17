"""One minimal valid request for each route. Most cost real money, so each needs its own model."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from ...dialects.chat.api import CHAT
from ...http.exchange import Request
from ...probes.ids import with_id
from ...probes.probe import Probe, Run, Script, Stage, script
from ...probes.prompts import FEW_TOKENS, GREETING
from ...probes.step import Step, Tuning, fixed_step, model_step, post
from ...report.model import Json
from ...wire.api import STATUS_ONLY
from ...wire.expectation import Expectation
from ...wire.jsontext import dumps
from ...wire.samples import BOUNDARY, GREEN_SQUARE, File, form, silence, square
from ..rerank.api import RERANK
from ..rerank.steps import ANSWER, BEES, QUERY
from . import attachments, image_formats
from .api import MEDIA, MEDIA_CHAT
from .attachment_rules import check_image_seen
from .rules import check_cancelled

_SOUND = silence(1)
_IMAGE = GREEN_SQUARE
_MASK = square(64, (0, 0, 0, 0))
_PROMPT = "A green square."
# The emoji makes offsets in code points differ from those in bytes and in UTF-16.
_SENTENCE = "😀 Zoë lives in Paris."
_POINT = '[{"type":"point","x":0.5,"y":0.5,"label":1}]'

# The kind of model, which also names the probe; the route; and the members besides the model.
# Image sizes and response formats are left out, as no value suits every model.
_ROUTES: tuple[tuple[str, str, Json], ...] = (
    ("speech", "/audio/speech", {"input": "Hello.", "voice": "alloy", "response_format": "wav"}),
    ("transcription", "/audio/transcriptions", {"file": _SOUND, "response_format": "json"}),
    ("translation", "/audio/translations", {"file": _SOUND, "response_format": "json"}),
    ("image", "/images/generations", {"prompt": _PROMPT, "n": 1}),
    ("image-edit", "/images/edits", {"image": _IMAGE, "mask": _MASK, "prompt": _PROMPT, "n": 1}),
    ("moderation", "/moderations", {"input": "Hello."}),
    (
        "compaction",
        "/responses/compact",
        {"input": [{"type": "message", "role": "user", "content": GREETING}]},
    ),
    ("video", "/videos", {"prompt": _PROMPT, "image_url": _IMAGE.uri, "seconds": 1}),
    ("3d", "/3d/generations", {"image_url": _IMAGE.uri, "output_format": "glb", "n": 1}),
    ("reranking", "/reranking", {"query": QUERY, "documents": [BEES, ANSWER]}),
    ("segmentation", "/segmentations", {"image": _IMAGE, "prompts": _POINT}),
    (
        "audio-segmentation",
        "/audio/segmentations",
        {"file": _SOUND, "prompt": '{"type":"text","value":"speech"}'},
    ),
    (
        "decomposition",
        "/images/decompositions",
        {"prompt": _PROMPT, "num_layers": 2, "response_format": "b64_json"},
    ),
    ("qa", "/qa", {"input": {"context": _SENTENCE, "question": "Where does Zoë live?"}}),
    ("ner", "/ner", {"input": _SENTENCE}),
    ("classification", "/classifications", {"input": "What a lovely day."}),
)
_FORM_HEADERS = (("Content-Type", f"multipart/form-data; boundary={BOUNDARY}"),)


def _probe(summary: str, *steps: Step, script: Script | None = None) -> Probe:
    """A probe that needs no model has no option to ask for it, so it runs only by name."""
    first = steps[0]
    probe = Probe(
        first.name,
        "media",
        summary,
        steps,
        script=script,
        stage=Stage.LATE,
        exercises=(first.name,),
    )
    if first.model is None:
        return probe._replace(opt_in=True)
    return probe._replace(groups=("media",))


def _route_probe(kind: str, route: str, members: Json) -> Probe:
    def build_form(tuning: Tuning) -> Request:
        body = form({"model": tuning.config.models[kind], **members})
        return Request("POST", route, body, _FORM_HEADERS)

    api = RERANK if kind == "reranking" else MEDIA
    step = model_step(kind, api, kind, route, members)
    if any(isinstance(value, File) for value in members.values()):
        step = step._replace(build=build_form)
    return _probe(f"one minimal request to {route}", step)


def _chat_step(name: str, kind: str, content: object, **members: Any) -> Step:
    def build(tuning: Tuning) -> Request:
        config = tuning.config
        body = {
            "model": config.models[kind],
            "messages": [{"role": "user", "content": content}],
            tuning.limit_member: tuning.token_limit(FEW_TOKENS),
            **members,
        }
        return post(CHAT, body, tuning)

    return Step(name, MEDIA_CHAT, build, Expectation(any_answer=True), model=kind, inference=True)


def _vision() -> Probe:
    def ask_both_ways(with_image: Step) -> Run:
        image_reply = yield with_image
        if not image_reply.answered:
            return []
        word_reply = yield without
        return check_image_seen(image_reply, without=word_reply)

    question = {"type": "text", "text": "What colour is the image? Answer in one word."}
    image = {"type": "image_url", "image_url": {"url": _IMAGE.uri}}
    word = {"type": "text", "text": "Thanks."}
    with_image = _chat_step("vision", "vision", [question, image])
    without = _chat_step("vision-without-image", "vision", [question, word])
    without = without._replace(completed_from=(with_image.name,))
    both_ways = script(ask_both_ways, with_image=with_image)
    return _probe("an image reaches the model", with_image, without, script=both_ways)


def _omni() -> Probe:
    audio = {"voice": "alloy", "format": "wav"}
    step = _chat_step("omni", "omni", GREETING, modalities=["text", "audio"], audio=audio)
    return _probe("a chat completion that speaks", step)


def _realtime() -> Probe:
    def build(tuning: Tuning) -> Request:
        model = quote(tuning.config.models["realtime"], safe="")
        return Request("GET", f"/realtime?model={model}", websocket=True)

    step = Step("realtime", MEDIA, build, model="realtime", inference=True)
    return _probe("a Realtime session opens with session.created", step)


def _upload() -> Probe:
    def create_and_cancel(create: Step) -> Run:
        created = yield create
        request = with_id(cancel_request, "<upload id>", created.body.get("id"))
        if request is None:
            return []
        cancelled = yield cancel.sending(request)
        return check_cancelled(cancelled)

    upload = {
        "purpose": "batch",
        "bytes": 1,
        "filename": "llm-handshake.jsonl",
        "mime_type": "text/jsonl",
    }
    create = fixed_step("upload", MEDIA, Request("POST", "/uploads", dumps(upload)))
    cancel_request = Request("POST", "/uploads/<upload id>/cancel", b"", status_only=True)
    cancel = fixed_step("upload-cancel", STATUS_ONLY, cancel_request, completed_from=("upload",))
    both = script(create_and_cancel, create=create)
    return _probe("an upload is created, and then cancelled", create, cancel, script=both)


PROBES = [
    _vision(),
    image_formats.PROBE,
    *attachments.PROBES,
    *(_route_probe(*row) for row in _ROUTES),
    _omni(),
    _realtime(),
    _probe("the list of voices", fixed_step("voices", MEDIA, Request("GET", "/audio/voices"))),
    _upload(),
]
