"""The Responses API, as shared code sees it."""

from __future__ import annotations

from itertools import islice
from types import MappingProxyType
from typing import TYPE_CHECKING

from ...findings.rule import MAX_FINDINGS, Findings, Rule
from ...http.endings import ends_stream
from ...http.exchange import Event
from ...report.model import Json
from ...wire.api import Dialect
from ...wire.ask import Ask, Message, ToolCall
from ...wire.jsontext import as_objects, as_text
from ...wire.marks import Marks, says
from ...wire.reply import Reply
from . import events, features, finished, write

if TYPE_CHECKING:
    from ...wire.outline import Outline


class Responses(Dialect):
    name = "responses"
    route = "/responses"
    area = "responses"
    marks = Marks(
        names=says("object", "response") + b"|" + says("type", r"response\.[\w.]+"),
        members=rb'"output"\s*:\s*\[\s*\{',
        request=("max_output_tokens", "instructions"),
    )
    member_names = MappingProxyType({"messages": "input", "response_format": "text"})
    absent = features.ABSENT
    needs_own_models = True
    sampling_members = ("temperature",)
    limit_members = ("max_output_tokens",)
    features = features.NAMEABLE
    messages_member = "input"

    def check(self, reply: Reply) -> Findings:
        for topic in (finished, events):
            yield from islice(topic.check(reply), 3 * MAX_FINDINGS)

    def rule_if_absent(self, reply: Reply) -> Rule | None:
        if reply.expected.tests is features.PREVIOUS:
            return None  # the route has just stored the response
        return self.absent

    def ends_stream(self, event: Event) -> bool:
        return ends_stream(event)

    def write_body(self, ask: Ask) -> Json:
        return write.write_body(ask)

    def outline(self, body: Json) -> Outline:
        from .outline import outline_request  # most runs shrink nothing

        return outline_request(body)

    def as_message(self, reply: Reply) -> Message | None:
        items = as_objects(reply.body.get("output"))
        calls = tuple(_call(item) for item in finished.calls_of(reply.body))
        if any(map(_refers_to_stored_reasoning, items)):
            # Nothing was stored, and OpenAI ties the ids of the calls' items to that reasoning.
            return Message("assistant", None, calls)
        return Message("assistant", None, calls, verbatim=tuple(items))


def _call(item: Json) -> ToolCall:
    return ToolCall(*(as_text(item.get(member)) for member in ("call_id", "name", "arguments")))


def _refers_to_stored_reasoning(item: Json) -> bool:
    has_text = item.get("content") or item.get("encrypted_content")
    return item.get("type") == "reasoning" and not has_text


RESPONSES = Responses()
APIS = (RESPONSES,)
