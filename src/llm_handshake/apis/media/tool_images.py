"""An image as a tool's result, such as a screenshot. Chat Completions has no form for it."""

from __future__ import annotations

from ...dialects.messages.suite import SUITE as MESSAGES
from ...dialects.responses.probes import SUITE as RESPONSES
from ...probes.probe import Probe, Stage
from ...probes.prompts import closed_object
from ...probes.rich.limits import GROUP
from ...probes.suite import Suite
from ...report.model import Json
from ...wire.ask import Ask, Message, Tool, ToolCall, user
from .samples import GREEN_SQUARE

_SCREENSHOT = Tool("screenshot", "Take a screenshot", closed_object())
_CALL = ToolCall("call00001", _SCREENSHOT.name, "{}")

_SOURCE = {
    "type": "base64",
    "media_type": GREEN_SQUARE.media_type,
    "data": GREEN_SQUARE.uri.partition(",")[2],
}
_AS_BLOCK = {
    "type": "tool_result",
    "tool_use_id": _CALL.id,
    "content": [{"type": "text", "text": "Taken."}, {"type": "image", "source": _SOURCE}],
}
_AS_ITEM = {
    "type": "function_call_output",
    "call_id": _CALL.id,
    "output": [
        {"type": "input_text", "text": "Taken."},
        {"type": "input_image", "image_url": GREEN_SQUARE.uri, "detail": "auto"},
    ],
}


def _probe(suite: Suite, result: Json) -> Probe:
    messages = (
        *user("What colour is the screen?"),
        Message("assistant", None, (_CALL,)),
        Message("user", None, verbatim=(result,)),
    )
    ask = Ask(messages, tools=(_SCREENSHOT,))
    return suite.probe(
        # Calibration settles the sampling members for the chat model only.
        suite.counted_step("tool-image", ask, model="vision", shrink=True, repeatable=False),
        GROUP,
        "an image in a tool's result is accepted",
        (GROUP,),
        ("chat",),
        unless=("vision", *suite.names("tool-result")),
        opt_in=True,
        stage=Stage.LATE,
        exercises=suite.capabilities(("tool-images",)),
    )


PROBES = [_probe(RESPONSES, _AS_ITEM), _probe(MESSAGES, _AS_BLOCK)]
