"""What shared code may ask of an API. It never looks at an API's name or at its member names."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..findings.rule import Findings, Found, Rule
from ..http.exchange import Event, Request
from ..report.model import Json, Usage
from .ask import UNKNOWN, Ask, Message
from .expectation import Feature
from .jsontext import as_count, as_object, as_text, loads_or_none, merged
from .marks import Marks
from .merging import FaultFinder, MemberPath
from .turn import Ending, Turn
from .usage import PROMPT_AND_COMPLETION, UsageNames, read_usage

if TYPE_CHECKING:
    from .outline import Outline
    from .reply import Reply

_TOKENS_IN_AN_EVENT = 4  # an estimate; most servers send one


class BodyShape(Protocol):
    def check(self, value: Any) -> Findings: ...


class Joiner:
    """Is given every chunk of a stream as it is parsed, even those that are then not kept."""

    def add(self, event: int, name: str, chunk: Json, original: int | None) -> None:
        """`name` is the event's. A merged chunk has an `original`: the one that stands for it."""


class OffSwitch(NamedTuple):
    """A request member that turns a model's thinking off, on the servers that know it."""

    member: str
    value: Any

    @property
    def as_written(self) -> str:
        return f'"{self.member}": {json.dumps(self.value)}'


class Api:
    """The defaults suit a route that takes and returns plain JSON, with OpenAI's usual members."""

    name = "status"
    method = "POST"
    route = ""  # below the base URL; it ends in a slash if an id follows
    other_routes: tuple[str, ...] = ()  # that its rules can judge in someone else's traffic
    area = "errors"  # the part of a report that a saved exchange goes in
    marks = Marks()
    key_headers: tuple[str, ...] = ("Authorization",)
    headers: tuple[tuple[str, str], ...] = ()  # that each of its requests needs
    sampling_members: tuple[str, ...] = ()  # those that it has to make an answer repeat
    limit_members: tuple[str, ...] = ()  # those that can hold the token limit
    off_switches: tuple[OffSwitch, ...] = ()  # the most widely known first
    features: tuple[Feature, ...] = ()  # those that an error can name, the most specific first
    absent: Rule | None = None  # for an optional API: the rule when a server does not offer it
    needs_own_models = False  # a server may offer it for only some of its chat models
    may_be_alone = False  # a server may offer it, and none of OpenAI's APIs
    # For an API that --request can send to: the kind of model that it takes, as Config names it.
    model_kind = ""
    protocol_headers: tuple[str, ...] = ()  # of a saved request, those that are sent with it
    takes_model = True  # its requests name a model
    required_members: tuple[str, ...] = ()  # every server must refuse a request without them
    # Its names for the request members of the common features, where they differ from chat's.
    member_names: Mapping[str, str] = MappingProxyType({})
    error_shape: BodyShape | None = None  # of an error's body, if that differs from OpenAI's
    default_limit: int | None = None  # on the output of a request that sets none
    ending_words: Mapping[Ending, str] = {}
    forced_call_ends_as_call = False  # else a named function's call may end as any answer does
    last_event = "[DONE]"  # of a stream, in words
    end_marker = b"[DONE]"  # event data that is not JSON, and is allowed
    signs_of_gaps: tuple[Rule, ...] = ()  # a sound stream trips these when events are left out
    order_rules: tuple[Rule, ...] = ()  # others that cannot be judged once events are left out
    stream_usage_option = ""  # if a stream has usage only on request: the option that asks for it

    def area_of(self, reply: Reply) -> str:
        return self.area

    def returns_json(self, request: Request) -> bool:
        return True

    def can_judge(self, body: bytes) -> bool:
        """False for a request of someone else's that asks for a form of reply with no rules."""
        return True

    def rule_if_absent(self, reply: Reply) -> Rule | None:
        """For an error about the route as a whole. None if the route has to be there."""
        return self.absent

    def explain_refusal(self, reply: Reply) -> Found | None:
        """A cause that only this API knows. It goes before the common ones."""
        return None

    def check(self, reply: Reply) -> Findings:
        """Judges a successful reply that could be parsed."""
        return iter(())

    def placed(self, reply: Reply, findings: Iterable[Found]) -> Findings:
        """Gives findings about a turn their place in a stream, where its paths are not enough."""
        return iter(findings)

    def path_in_chunk(self, chunk: Json, path: str) -> str:
        """Where a chunk would have the member that a plain reply has at `path`."""
        return path

    def has_result(self, body: Json) -> bool:
        """Whether a plain reply has what was asked for, even if it has an error beside that."""
        return any(body.get(name) for name in ("choices", "data", "results"))

    def read_ask(self, body: Json) -> Ask:
        """`body` may hold anything. It is empty when the request is unknown."""
        return Ask() if body else UNKNOWN

    def read_turns(self, reply: Reply) -> list[Turn]:
        return []

    def envelopes(self, reply: Reply) -> Iterable[Json]:
        """The objects that can hold the reply's id, model and usage, the latest first."""
        if reply.streamed:
            return reply.latest_chunks
        return [reply.body]

    def reply_id(self, reply: Reply) -> str:
        return as_text(self._latest(reply, "id"))

    def answered_model(self, reply: Reply) -> str:
        return as_text(self._latest(reply, "model"))

    def reported_usage(self, reply: Reply) -> Any:
        """The usage member as it was sent, or None."""
        return self._latest(reply, "usage")

    def _latest(self, reply: Reply, member: str) -> Any:
        for envelope in self.envelopes(reply):
            if envelope.get(member) is not None:
                return envelope[member]
        return None

    def usage_names(self, reply: Reply) -> UsageNames:
        return PROMPT_AND_COMPLETION

    def read_usage(self, reply: Reply) -> Usage | None:
        return read_usage(as_object(reply.reported_usage), reply.usage_names)

    def output_events(self, reply: Reply) -> list[int]:
        """The numbers of the events that carried output, in order."""
        return []

    def new_joiner(self) -> Joiner:
        return Joiner()

    def may_merge(self, chunk: Json) -> bool:
        """Whether one more chunk like this can tell only the joiner anything. See merging.py."""
        return False

    def may_vary(self, reply: Reply, path: MemberPath) -> FaultFinder | None:
        """How to check a member that differs among merged chunks. None if it must not differ."""
        return None

    def is_error_event(self, name: str, data: Json) -> bool:
        return name == "error" or data.get("type") == "error" or bool(data.get("error"))

    def check_request(self, body: Json) -> Findings:
        """How a request that someone else made breaks the protocol."""
        return iter(())

    def ends_stream(self, event: Event) -> bool:
        return False

    def post(self, body: bytes, **options: Any) -> Request:
        usual: Json = {"key_headers": self.key_headers, "api_headers": self.headers}
        return Request("POST", self.route, body, ends_stream=self.ends_stream, **usual | options)

    def sampling_under(self, headers: Mapping[str, str]) -> tuple[str, ...]:
        """The sampling members that it takes, given the user's headers."""
        return self.sampling_members

    def extra_members(self, extra_body: Mapping[str, Any]) -> Json:
        """What --extra-body adds to this API's requests."""
        shared = {name: value for name, value in extra_body.items() if not name.startswith("/")}
        return merged(extra_body.get(self.route, {}), self.in_own_form(shared))

    def in_own_form(self, members: Json) -> Json:
        """Members that were given for every API, in the names of Chat Completions."""
        return members

    def most_output_tokens(self, request: Request) -> int:
        body = as_object(loads_or_none(request.body or b""))
        limits = [as_count(body.get(member)) or 0 for member in self.limit_members]
        if request.hang_up_after and not any(limits):
            return request.hang_up_after * _TOKENS_IN_AN_EVENT
        return max(limits, default=0) * (as_count(body.get("n")) or 1)


class Dialect(Api, ABC):
    """An API that carries a conversation, so that the common probes can run in it."""

    model_kind = "chat"
    messages_member = ""  # the request member that holds the conversation
    # Which it has of: stops, choices, logprobs, json_mode, developer and free_names. With the last,
    # a call's id and a schema's property may hold any character.
    can_ask: tuple[str, ...] = ()

    @abstractmethod
    def write_body(self, ask: Ask) -> Json: ...

    @abstractmethod
    def outline(self, body: Json) -> Outline:
        """The pieces of a request, for the shrinker."""

    @abstractmethod
    def as_message(self, reply: Reply) -> Message | None:
        """A plain reply's answer, as an application would append it to the conversation."""


STATUS_ONLY = Api()  # for a request that is sent only to see its status
