"""Chat Completions, as shared code sees it."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from ...config import TOKEN_LIMIT_FIELDS
from ...findings.rule import MAX_TOPIC_FINDINGS, Findings, Found
from ...report.model import Json
from ...rules.turn import meaning
from ...wire.api import Dialect, OffSwitch
from ...wire.ask import Ask, Message
from ...wire.marks import Marks, says
from ...wire.reply import Reply
from . import calls, chunks, completion, features, order, tool_stream, usage_chunk, write
from .choices import choices_of
from .parsing import ChatParsing

if TYPE_CHECKING:
    from ...wire.outline import Outline

_WIRE_TOPICS = (completion, chunks, order, usage_chunk, calls, tool_stream)


class Chat(ChatParsing, Dialect):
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
    off_switches = (
        OffSwitch("reasoning_effort", "none"),
        OffSwitch("thinking", {"type": "disabled"}),
        OffSwitch("enable_thinking", False),
        OffSwitch("chat_template_kwargs", {"enable_thinking": False}),
        OffSwitch("reasoning", {"effort": "none"}),
    )
    features = features.NAMEABLE
    signs_of_gaps = (order.ROLE_MISSING,)
    order_rules = (tool_stream.ARGUMENTS_RESENT,)
    protocol_headers = ("openai-beta",)
    messages_member = "messages"
    can_ask = ("stops", "choices", "logprobs", "json_mode", "developer", "free_names")

    def check(self, reply: Reply) -> Findings:
        for topic in _WIRE_TOPICS:
            yield from islice(topic.check(reply), MAX_TOPIC_FINDINGS)
        yield from meaning.check(reply)

    def area_of(self, reply: Reply) -> str:
        if reply.ask.tools or any(turn.calls for turn in reply.turns):
            return "tools"
        return "streaming" if reply.streamed else self.area

    def explain_refusal(self, reply: Reply) -> Found | None:
        return features.missing_vendor_member(reply) or features.refused_form_of_call(reply)

    def write_body(self, ask: Ask) -> Json:
        return write.write_body(ask)

    def check_request(self, body: Json) -> Findings:
        from .validity import check_request  # our own requests need no check

        return check_request(body)

    def outline(self, body: Json) -> Outline:
        from .outline import outline_request  # most runs shrink nothing

        return outline_request(body)

    def as_message(self, reply: Reply) -> Message | None:
        if reply.turn is None:
            return None
        choice = choices_of(reply)[0]
        made_calls = choice.calls_to_send_back()
        message = Message("assistant", choice.text or None, made_calls)
        received = choice.message
        if reply.streamed:  # as a client joins it
            received = write.write_message(message)
            if choice.reasoning:
                received[choice.reasoning_member] = choice.reasoning
        return message._replace(verbatim=(received,))


CHAT = Chat()
APIS = (CHAT,)
