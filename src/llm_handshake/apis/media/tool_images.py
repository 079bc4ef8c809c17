"""An image as a tool's result, such as a screenshot. Chat Completions has no form for it."""

from __future__ import annotations

from functools import partial

from ...dialects.messages.suite import SUITE as MESSAGES
from ...dialects.responses.probes import SUITE as RESPONSES
from ...probes.probe import Probe, Run, Stage, script
from ...probes.prompts import FEW_TOKENS, closed_object
from ...probes.rich.limits import GROUP
from ...probes.step import Step
from ...probes.suite import Suite
from ...report.model import Json
from ...wire.ask import Ask, Message, Tool, ToolCall, user
from ...wire.jsontext import dumps
from .rules import check_image_seen
from .samples import GREEN_SQUARE

_SCREENSHOT = Tool("screenshot", "Take a screenshot", closed_object())
_CALL = ToolCall("call00001", _SCREENSHOT.name, "{}")

_BASE64 = GREEN_SQUARE.uri.partition(",")[2]
_SOURCE = {"type": "base64", "media_type": GREEN_SQUARE.media_type, "data": _BASE64}


def _as_block(part: Json) -> Json:
    content = [{"type": "text", "text": "Taken."}, part]
    return {"type": "tool_result", "tool_use_id": _CALL.id, "content": content}


def _as_item(part: Json) -> Json:
    output = [{"type": "input_text", "text": "Taken."}, part]
    return {"type": "function_call_output", "call_id": _CALL.id, "output": output}


def _step(suite: Suite, name: str, result: Json) -> Step:
    messages = (
        *user("What colour is the screen? Answer in one word."),
        Message("assistant", None, (_CALL,)),
        Message("user", None, verbatim=(result,)),
    )
    ask = Ask(messages, tools=(_SCREENSHOT,))
    # Calibration settles the sampling members for the chat model only.
    return suite.counted_step(name, ask, FEW_TOKENS, model="vision", repeatable=False)


def _send_both_ways(with_word: Step, with_image: Step) -> Run:
    image_reply = yield with_image
    # The shrinker may have taken the image out.
    if not image_reply.answered or _BASE64.encode() not in dumps(image_reply.asked):
        return []
    word_reply = yield with_word
    return check_image_seen(image_reply, without=word_reply)


def _probe(suite: Suite, image_result: Json, word_result: Json) -> Probe:
    with_image = _step(suite, "tool-image", image_result)._replace(shrink=True)
    with_word = _step(suite, "tool-image-as-word", word_result)
    with_word = with_word._replace(completed_from=(with_image.name,))
    probe = suite.probe(
        with_image,
        GROUP,
        "an image in a tool's result reaches the model",
        (GROUP,),
        ("chat",),
        script=script(partial(_send_both_ways, with_word), with_image=with_image),
        unless=("vision", *suite.names("tool-result")),
        opt_in=True,
        stage=Stage.LATE,
        exercises=suite.capabilities(("tool-images",)),
    )
    return probe._replace(steps=(with_image, with_word))


PROBES = [
    _probe(
        RESPONSES,
        _as_item({"type": "input_image", "image_url": GREEN_SQUARE.uri, "detail": "auto"}),
        _as_item({"type": "input_text", "text": "Thanks."}),
    ),
    _probe(
        MESSAGES,
        _as_block({"type": "image", "source": _SOURCE}),
        _as_block({"type": "text", "text": "Thanks."}),
    ),
]
