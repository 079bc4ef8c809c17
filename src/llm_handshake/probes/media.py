"""One minimal valid request for each remaining route. Most cost real money, so each needs its own model flag."""

from __future__ import annotations

from functools import partial
from typing import Any
from urllib.parse import quote

from ..config import Config
from ..http.exchange import Request
from ..report.model import Json
from ..rules import media as rules
from ..wire.expectation import Expectation
from ..wire.jsontext import dumps
from .probe import Probe, Step, post
from .prompts import CHAT_ROUTE, FEW_TOKENS, GREETING, chat_body, say
from .retrieval import ANSWER, QUERY
from .samples import BOUNDARY, File, form, silence, square
from .steps import model_step, with_id

_SOUND = silence(1)
_IMAGE = square(64, (0, 160, 0, 255))  # some vision models refuse anything under 28 pixels
_MASK = square(64, (0, 0, 0, 0))
_COLOUR, _WHICH_COLOUR = (
    "green",
    {"type": "text", "text": "What colour is the image? Answer in one word."},
)
_PROMPT = "A green square."
# The emoji makes offsets in code points differ from those in bytes and in UTF-16.
_SENTENCE = "😀 Zoë lives in Paris."

# The kind of model, which also names the probe; the route; and the members besides the model.
# Image sizes and response formats are left out, as no value suits every model.
_ROWS: tuple[tuple[str, str, Json], ...] = (
    ("speech", "/audio/speech", {"input": "Hello.", "voice": "alloy", "response_format": "wav"}),
    ("transcription", "/audio/transcriptions", {"file": _SOUND, "response_format": "json"}),
    ("translation", "/audio/translations", {"file": _SOUND, "response_format": "json"}),
    ("image", "/images/generations", {"prompt": _PROMPT, "n": 1}),
    ("image-edit", "/images/edits", {"image": _IMAGE, "mask": _MASK, "prompt": _PROMPT, "n": 1}),
    ("moderation", "/moderations", {"input": "Hello."}),
    ("compaction", "/responses/compact", {"input": [{"type": "message", **say("user", GREETING)}]}),
    ("video", "/videos", {"prompt": _PROMPT, "image_url": _IMAGE.uri, "seconds": 1}),
    ("3d", "/3d/generations", {"image_url": _IMAGE.uri, "output_format": "glb", "n": 1}),
    ("reranking", "/reranking", {"query": QUERY, "documents": ["Bees make honey.", ANSWER]}),
    (
        "segmentation",
        "/segmentations",
        {"image": _IMAGE, "prompts": '[{"type":"point","x":0.5,"y":0.5,"label":1}]'},
    ),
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
_FORM_TYPE = (("Content-Type", f"multipart/form-data; boundary={BOUNDARY}"),)


def _row(kind: str, route: str, members: Json) -> Probe:
    step = model_step(kind, "rerank" if kind == "reranking" else "media", kind, route, members)
    if any(isinstance(value, File) for value in members.values()):
        step = step._replace(
            build=lambda config: Request(
                "POST", route, form({"model": config.models[kind], **members}), _FORM_TYPE
            )
        )
    return _probe(f"one minimal request to {route}", step)


def _probe(summary: str, *steps: Step, **fields: Any) -> Probe:
    """A row without a model has no flag to ask for it, so it runs only by name."""
    by_name = steps[0].model is None
    return Probe(
        steps[0].name,
        "media",
        summary,
        steps,
        () if by_name else ("media",),
        opt_in=by_name,
        **fields,
    )


def _chat(name: str, kind: str, content: object, **members: Any) -> Step:
    def build(config: Config) -> Request:
        limit, model = config.max_output_tokens or FEW_TOKENS, config.models[kind]
        return post(
            config,
            CHAT_ROUTE,
            chat_body(config, [say("user", content)], limit, model=model, **members),
        )

    return Step(
        name, "media", build, model=kind, inference=True, expect=Expectation(any_answer=True)
    )


def _open_session(config: Config) -> Request:
    return Request(
        "GET", f"/realtime?model={quote(config.models['realtime'], safe='')}", websocket=True
    )


_UPLOAD = {
    "purpose": "batch",
    "bytes": 1,
    "filename": "llm-handshake.jsonl",
    "mime_type": "text/jsonl",
}
_ID = "<upload id>"
_CANCEL = Request("POST", f"/uploads/{_ID}/cancel", b"", status_only=True)

PROBES = (
    _probe(
        "an image reaches the model",
        _chat(
            "vision",
            "vision",
            [_WHICH_COLOUR, {"type": "image_url", "image_url": {"url": _IMAGE.uri}}],
        ),
        _chat(
            "vision-without-image", "vision", [_WHICH_COLOUR, {"type": "text", "text": "Thanks."}]
        )._replace(after="vision", fill=lambda request, first: request if first.answered else None),
        compare=partial(rules.check_image_seen, _COLOUR),
    ),
    *(_row(*row) for row in _ROWS),
    _probe(
        "a chat completion that speaks",
        _chat(
            "omni",
            "omni",
            GREETING,
            modalities=["text", "audio"],
            audio={"voice": "alloy", "format": "wav"},
        ),
    ),
    _probe(
        "a Realtime session opens with session.created",
        Step("realtime", "media", _open_session, model="realtime", inference=True),
    ),
    _probe(
        "the list of voices",
        Step("voices", "media", lambda config: Request("GET", "/audio/voices")),
    ),
    _probe(
        "an upload is created, and then cancelled",
        Step("upload", "media", lambda config: Request("POST", "/uploads", dumps(_UPLOAD))),
        Step(
            "upload-cancel",
            "status",
            lambda config: _CANCEL,
            after="upload",
            fill=lambda template, upload: with_id(template, _ID, upload.body.get("id")),
        ),
        compare=rules.check_cancelled,
    ),
)
