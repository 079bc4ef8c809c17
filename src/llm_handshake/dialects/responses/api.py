"""The Responses API, as shared code sees it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice
from types import MappingProxyType
from typing import TYPE_CHECKING

from ...findings.rule import MAX_TOPIC_FINDINGS, Findings, Found, Rule
from ...http.exchange import Event
from ...report.model import Json
from ...rules.turn import meaning
from ...wire.api import Dialect, Joiner, OffSwitch
from ...wire.ask import Ask, Message
from ...wire.jsontext import as_object, as_text
from ...wire.marks import Marks, says
from ...wire.merging import FaultFinder, MemberPath, no_faults
from ...wire.reply import Reply
from ...wire.turn import Turn
from ...wire.usage import INPUT_AND_OUTPUT, UsageNames
from . import events, features, finished, output, portable_ids, read, write
from .deltas import Deltas, deltas_of
from .members import LOGPROBS

if TYPE_CHECKING:
    from ...wire.outline import Outline

# Inside a JSON string the quotes would be escaped, so a model's text cannot match.
_TERMINAL_TYPE = re.compile(says("type", r"response\.(?:completed|incomplete|failed)"))
# The members that say what an event is, and which text it adds to.
_PLACE = ("type", "item", "item_id", "output_index", "content_index", "summary_index")
_CHECKED = {"logprobs": LOGPROBS, "sequence_number": events.SEQUENCE}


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
    off_switches = (OffSwitch("reasoning", {"effort": "none"}),)
    features = features.NAMEABLE
    signs_of_gaps = (events.CREATED_MISSING, events.SEQUENCE_BROKEN)
    protocol_headers = ("openai-beta",)
    messages_member = "input"
    can_ask = ("json_mode", "developer", "free_names")
    last_event = "a terminal event"
    ending_words = output.ENDING_WORDS

    def check(self, reply: Reply) -> Findings:
        for topic in (finished, events, portable_ids):
            yield from islice(topic.check(reply), MAX_TOPIC_FINDINGS)
        # Without its terminal event, a stream lacks the calls, the ending and the counts.
        _, response = output.final_response(reply)
        if response or reply.exchange.hung_up:
            yield from meaning.check(reply)

    def placed(self, reply: Reply, findings: Iterable[Found]) -> Findings:
        return finished.in_terminal_event(reply, findings)

    def path_in_chunk(self, chunk: Json, path: str) -> str:
        if "response" in chunk and not path.startswith("response"):
            return f"response.{path}"
        return path

    def has_result(self, body: Json) -> bool:
        return "output" in body

    def read_ask(self, body: Json) -> Ask:
        return read.read_ask(body)

    def read_turns(self, reply: Reply) -> list[Turn]:
        return output.read_turns(reply)

    def envelopes(self, reply: Reply) -> Iterable[Json]:
        return (as_object(outer.get("response", outer)) for outer in super().envelopes(reply))

    def usage_names(self, reply: Reply) -> UsageNames:
        return INPUT_AND_OUTPUT

    def output_events(self, reply: Reply) -> list[int]:
        return reply.events_of(event for event, chunk in reply.chunks if _is_delta(chunk))

    def new_joiner(self) -> Joiner:
        return Deltas()

    def may_merge(self, chunk: Json) -> bool:
        # The rules pass over a vendor's own events, and would miss what is merged after one.
        return _is_delta(chunk) and chunk["type"].startswith("response.")

    def may_vary(self, reply: Reply, path: MemberPath) -> FaultFinder | None:
        member = path[0]
        if path == ("item_id",):  # some gateways make up a new one for each delta
            return deltas_of(reply).known_item
        if member in _PLACE:
            return None
        return _CHECKED[member].problems if member in _CHECKED else no_faults

    def is_error_event(self, name: str, data: Json) -> bool:
        if "response" in data:  # the wire rules judge an error that stands beside a response
            return "error" in (name, data.get("type"))
        return super().is_error_event(name, data)

    def rule_if_absent(self, reply: Reply) -> Rule | None:
        if reply.expected.tests is features.PREVIOUS:
            return None  # the route has just stored the response
        return self.absent

    def ends_stream(self, event: Event) -> bool:
        data = event.data or b""
        if event.name in output.TERMINAL_EVENTS or data.strip() == self.end_marker:
            return True
        return _TERMINAL_TYPE.search(data) is not None

    def write_body(self, ask: Ask) -> Json:
        return write.write_body(ask)

    def check_request(self, body: Json) -> Findings:
        from .validity import check_request  # our own requests need no check

        return check_request(body)

    def outline(self, body: Json) -> Outline:
        from .outline import outline_request  # most runs shrink nothing

        return outline_request(body)

    def in_own_form(self, members: Json) -> Json:
        return write.from_chat_members(members)

    def as_message(self, reply: Reply) -> Message | None:
        if reply.turn is None:
            return None
        items = output.items_of(reply.body)
        calls = reply.turn.calls_to_send_back()
        if any(map(_refers_to_stored_reasoning, items)):
            # We send "store": false, so the server cannot look this reasoning up. OpenAI also
            # refuses the calls' own items without it, so the calls are written again with no ids.
            return Message("assistant", None, calls)
        return Message("assistant", None, calls, verbatim=tuple(items))


def _is_delta(chunk: Json) -> bool:
    return as_text(chunk.get("type")).endswith(".delta")


def _refers_to_stored_reasoning(item: Json) -> bool:
    has_text = item.get("content") or item.get("encrypted_content")
    return item.get("type") == "reasoning" and not has_text


RESPONSES = Responses()
APIS = (RESPONSES,)
