"""Chat Completions, as shared code sees it."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from ...config import TOKEN_LIMIT_FIELDS
from ...findings.rule import MAX_FINDINGS, Findings, Found
from ...http.endings import DONE
from ...http.exchange import Event
from ...report.model import Json
from ...rules.http import delivery
from ...rules.turn import limits, lost_input, structured, text, tool_choice, tools, usage
from ...wire.api import Dialect
from ...wire.ask import Ask, Message, ToolCall
from ...wire.marks import Marks, says
from ...wire.reply import Reply
from . import chunks, completion, features, tool_stream, write

if TYPE_CHECKING:
    from ...wire.outline import Outline

_TOPICS = (
    completion,
    chunks,
    usage,
    limits,
    tools,
    tool_stream,
    tool_choice,
    structured,
    text,
    delivery,
    lost_input,
)


class Chat(Dialect):
    name = "chat"
    route = "/chat/completions"
    area = "chat"
    marks = Marks(
        names=says("object", r"chat\.completion[\w.]*"),
        members=rb'(?s:\A(?=.*"choices"\s*:).*"(?:message|delta)"\s*:\s*\{)',
        last_resort=rb'"choices"\s*:',
        request=("messages",),
    )
    required_members = ("messages",)
    sampling_members = ("temperature", "seed")
    limit_members = TOKEN_LIMIT_FIELDS
    features = features.NAMEABLE
    messages_member = "messages"
    can_ask = ("stops", "choices", "logprobs")

    def check(self, reply: Reply) -> Findings:
        for topic in _TOPICS:
            yield from islice(topic.check(reply), 3 * MAX_FINDINGS)

    def area_of(self, reply: Reply) -> str:
        if reply.asked.get("tools") or any(choice.calls for choice in reply.choices):
            return "tools"
        return "streaming" if reply.streamed else self.area

    def explain_refusal(self, reply: Reply) -> Found | None:
        return features.missing_vendor_member(reply)

    def ends_stream(self, event: Event) -> bool:
        return (event.data or b"").strip() == DONE

    def write_body(self, ask: Ask) -> Json:
        return write.write_body(ask)

    def outline(self, body: Json) -> Outline:
        from .outline import outline_request  # most runs shrink nothing

        return outline_request(body)

    def as_message(self, reply: Reply) -> Message | None:
        turn = reply.turn
        if turn is None:
            return None
        calls = tuple(ToolCall(call.id, call.name, call.arguments) for call in turn.calls)
        return Message("assistant", turn.text or None, calls, verbatim=(turn.message,))


CHAT = Chat()
APIS = (CHAT,)
