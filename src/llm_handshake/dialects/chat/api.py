"""Chat Completions, as shared code sees it."""

from __future__ import annotations

from itertools import islice

from ...config import TOKEN_LIMIT_FIELDS
from ...findings.rule import MAX_FINDINGS, Findings
from ...http.endings import DONE
from ...http.exchange import Event
from ...report.model import Json
from ...rules.errors import features
from ...rules.http import delivery
from ...rules.turn import limits, lost_input, structured, text, tool_choice, tools, usage
from ...wire.api import Dialect
from ...wire.ask import Ask, Message, ToolCall
from ...wire.reply import Reply
from . import chunks, completion, tool_stream, write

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
    sampling_members = ("temperature", "seed")
    limit_members = TOKEN_LIMIT_FIELDS
    features = features.NAMEABLE
    messages_member = "messages"
    can_ask = ("stops", "choices", "logprobs")

    def check(self, reply: Reply) -> Findings:
        for topic in _TOPICS:
            yield from islice(topic.check(reply), 3 * MAX_FINDINGS)

    def ends_stream(self, event: Event) -> bool:
        return (event.data or b"").strip() == DONE

    def write_body(self, ask: Ask) -> Json:
        return write.write_body(ask)

    def as_message(self, reply: Reply) -> Message | None:
        turn = reply.turn
        if turn is None:
            return None
        calls = tuple(ToolCall(call.id, call.name, call.arguments) for call in turn.calls)
        return Message("assistant", turn.text or None, calls, verbatim=(turn.message,))


CHAT = Chat()
APIS = (CHAT,)
