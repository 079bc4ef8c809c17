"""The Messages API and its token counter, as shared code sees them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING

from ...findings.rule import Findings, Found
from ...http.exchange import Event
from ...report.model import Json, Usage
from ...rules.shapes import COUNT, need
from ...wire.api import Api, Dialect, Joiner, OffSwitch
from ...wire.ask import Ask, Message
from ...wire.jsontext import as_object
from ...wire.marks import Marks, says
from ...wire.merging import FaultFinder, MemberPath, no_faults
from ...wire.reply import Reply
from ...wire.turn import Turn
from ...wire.usage import INPUT_AND_OUTPUT, UsageNames
from . import assembly, contract, counts, errors, events, features, judging, output, read, write

if TYPE_CHECKING:
    from ...wire.outline import Outline

# Inside a JSON string the quotes would be escaped, so a model's text cannot match.
_STOP_TYPE = re.compile(says("type", "message_stop"))
_WHOLE_MESSAGE = rb'(?s:\A(?=.*"stop_reason"\s*:).*' + says("type", "message") + b")"
# The members that say what a delta is, and which block it adds to.
_PLACE = (("type",), ("index",), ("delta",), ("delta", "type"))
_COUNT = need({"input_tokens": need(COUNT, counts.COUNT_UNREADABLE)}, counts.COUNT_UNREADABLE)


class _AnthropicRoute(Api):
    area = "messages"
    # Servers differ in which one they read. Two probes send each of them alone.
    key_headers = (contract.BEARER, contract.API_KEY)
    headers = ((contract.VERSION_HEADER, contract.FIRST_VERSION),)
    error_shape = errors.ErrorBody()
    needs_own_models = True
    may_be_alone = True


class Messages(_AnthropicRoute, Dialect):
    name = "messages"
    route = "/messages"
    marks = Marks(
        names=says("type", "(?:message|content_block)_(?:start|delta|stop)")
        + b"|"
        + _WHOLE_MESSAGE,
        members=rb'\A\s*\{\s*"content"\s*:\s*\[',
        last_resort=says("type", "message"),
        request=("messages", "system", "stop_sequences"),
        is_common_route=True,
    )
    member_names = MappingProxyType(
        {
            "response_format": "output_config",
            "stop": "stop_sequences",
            "parallel_tool_calls": "tool_choice",
        }
    )
    absent = features.ABSENT
    sampling_members = ("temperature",)
    limit_members = ("max_tokens",)
    off_switches = (OffSwitch("thinking", {"type": "disabled"}),)
    features = features.NAMEABLE
    required_members = ("messages",)
    protocol_headers = (contract.VERSION_HEADER, "anthropic-beta")
    messages_member = "messages"
    can_ask = ("stops",)
    ending_words = output.ENDING_WORDS
    signs_of_gaps = (events.START_MISSING, events.NOT_STARTED)
    order_rules = (
        events.INDEX_WRONG,
        events.DELTA_TYPE,
        events.OVERLAP,
        events.UNCLOSED,
        events.LATE_INPUT_COUNT,
    )
    last_event = "message_stop"
    forced_call_ends_as_call = True

    def check(self, reply: Reply) -> Findings:
        return judging.check(reply)

    def explain_refusal(self, reply: Reply) -> Found | None:
        return features.explain_headers(reply)

    def sampling_under(self, headers: Mapping[str, str]) -> tuple[str, ...]:
        by_name = {name.lower(): value for name, value in headers.items()}
        if by_name.get(contract.VERSION_HEADER, "") >= contract.LATEST_VERSION:
            return ()
        return self.sampling_members

    def path_in_chunk(self, chunk: Json, path: str) -> str:
        if "message" in chunk and not path.startswith(("message", "type", "event")):
            return f"message.{path}"
        return path

    def has_result(self, body: Json) -> bool:
        return bool(body.get("content"))

    def read_ask(self, body: Json) -> Ask:
        return read.read_ask(body)

    def read_turns(self, reply: Reply) -> list[Turn]:
        return output.read_turns(reply)

    def envelopes(self, reply: Reply) -> Iterable[Json]:
        turn = output.turn_of(reply)
        return [turn.message if turn else reply.body]

    def usage_names(self, reply: Reply) -> UsageNames:
        return INPUT_AND_OUTPUT

    def read_usage(self, reply: Reply) -> Usage | None:
        return counts.read_usage(as_object(reply.reported_usage))

    def output_events(self, reply: Reply) -> list[int]:
        return reply.events_of(event for event, chunk in reply.chunks if _carries_output(chunk))

    def new_joiner(self) -> Joiner:
        return assembly.Assembly()

    def may_merge(self, chunk: Json) -> bool:
        return assembly.is_fragment(chunk)

    def may_vary(self, reply: Reply, path: MemberPath) -> FaultFinder | None:
        return None if path in _PLACE else no_faults

    def ends_stream(self, event: Event) -> bool:
        if event.name:
            return event.name == self.last_event
        return _STOP_TYPE.search(event.data or b"") is not None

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
        turn = output.turn_of(reply)
        if turn is None or not reply.answered:
            return None
        calls = turn.calls_to_send_back()
        blocks = tuple(block.whole() for block in turn.blocks)
        return Message("assistant", turn.text or None, calls, verbatim=blocks)


def _carries_output(chunk: Json) -> bool:
    delta = chunk.get("delta")
    if type(delta) is not dict:
        return False
    return bool(delta.get("text") or delta.get("thinking") or delta.get("partial_json"))


class CountTokens(_AnthropicRoute):
    name = "messages-count-tokens"
    route = "/messages/count_tokens"
    marks = Marks(last_resort=rb'\A\s*\{\s*"input_tokens"\s*:', request=("messages",))
    absent = features.COUNT_ABSENT

    def check(self, reply: Reply) -> Findings:
        return _COUNT.check(reply.value)


MESSAGES = Messages()
COUNT_TOKENS = CountTokens()
APIS = (MESSAGES, COUNT_TOKENS)
