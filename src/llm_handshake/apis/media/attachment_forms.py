"""How each dialect writes an image or a file, in a user's message and in a tool's result."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ...dialects.chat.suite import SUITE as CHAT_SUITE
from ...dialects.messages.suite import SUITE as MESSAGES_SUITE
from ...dialects.responses.probes import SUITE as RESPONSES_SUITE
from ...probes.prompts import closed_object
from ...probes.suite import Suite
from ...report.model import Json
from ...wire.ask import Ask, Message, Tool, ToolCall, user
from ...wire.samples import GREEN_NOTE, GREEN_SQUARE, File

_FETCH = Tool("fetch_attachment", "Fetch the attachment", closed_object())
_CALL = ToolCall("call00001", _FETCH.name, "{}")
_QUESTION = "What colour does the attachment show? Answer in one word."


class Forms(NamedTuple):
    suite: Suite
    text_type: str
    image: Json
    file: Json
    write_user: Callable[[list[Json]], tuple[Json, ...]]
    write_result: Callable[[list[Json]], Json] | None = None  # chat's results hold only text

    @property
    def word(self) -> Json:
        """What a control request has in an attachment's place."""
        return self._text("Thanks.")

    def question(self, *attached: Json) -> Message:
        return Message("user", None, verbatim=self.write_user([self._text(_QUESTION), *attached]))

    def in_message(self, attached: Json) -> Ask:
        return Ask((self.question(attached),))

    def in_result(self, attached: Json) -> Ask:
        assert self.write_result
        result = self.write_result([self._text("Fetched."), attached])
        messages = (
            *user(_QUESTION),
            Message("assistant", None, (_CALL,)),
            Message("user", None, verbatim=(result,)),
        )
        return Ask(messages, tools=(_FETCH,))

    def _text(self, text: str) -> Json:
        return {"type": self.text_type, "text": text}


def _user_message(parts: list[Json]) -> tuple[Json, ...]:
    return ({"role": "user", "content": parts},)


def _result_item(parts: list[Json]) -> Json:
    return {"type": "function_call_output", "call_id": _CALL.id, "output": parts}


def _result_block(parts: list[Json]) -> Json:
    return {"type": "tool_result", "tool_use_id": _CALL.id, "content": parts}


def _source(file: File) -> Json:
    return {"type": "base64", "media_type": file.media_type, "data": file.encoded}


_INLINE_FILE = {"filename": GREEN_NOTE.name, "file_data": GREEN_NOTE.uri}

CHAT = Forms(
    CHAT_SUITE,
    "text",
    image={"type": "image_url", "image_url": {"url": GREEN_SQUARE.uri}},
    file={"type": "file", "file": _INLINE_FILE},
    write_user=_user_message,
)
RESPONSES = Forms(
    RESPONSES_SUITE,
    "input_text",
    image={"type": "input_image", "image_url": GREEN_SQUARE.uri, "detail": "auto"},
    file={"type": "input_file", **_INLINE_FILE},
    write_user=_user_message,
    write_result=_result_item,
)
MESSAGES = Forms(
    MESSAGES_SUITE,
    "text",
    image={"type": "image", "source": _source(GREEN_SQUARE)},
    file={"type": "document", "source": _source(GREEN_NOTE)},
    write_user=tuple,
    write_result=_result_block,
)
