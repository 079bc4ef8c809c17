"""What shared code may ask of an API. It never looks at an API's name or at its member names."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from ..findings.rule import Findings, Rule
from ..http.exchange import Event, Request
from ..report.model import Json
from .ask import Ask, Message
from .expectation import Feature
from .jsontext import as_count, as_object, loads_or_none

if TYPE_CHECKING:
    from .reply import Reply


class Api:
    """The defaults suit a route that takes and returns plain JSON."""

    name = "status"
    route = ""  # below the base URL
    key_header = "Authorization"
    sampling_members: tuple[str, ...] = ()  # those that it has to make an answer repeat
    limit_members: tuple[str, ...] = ()  # those that can hold the token limit
    features: tuple[Feature, ...] = ()  # those that an error can name, the most specific first
    absent: Rule | None = None  # for an optional API: the rule when a server does not offer it

    def check(self, reply: Reply) -> Findings:
        """Judges a successful reply that could be parsed."""
        return iter(())

    def ends_stream(self, event: Event) -> bool:
        return False

    def post(self, body: bytes, **options: Any) -> Request:
        return Request(
            "POST",
            self.route,
            body,
            ends_stream=self.ends_stream,
            key_header=self.key_header,
            **options,
        )

    def most_output_tokens(self, request: Request) -> int:
        body = as_object(loads_or_none(request.body or b""))
        limits = [as_count(body.get(member)) or 0 for member in self.limit_members]
        return max(limits, default=0) * (as_count(body.get("n")) or 1)


class Dialect(Api, ABC):
    """An API that carries a conversation, so that the common probes can run in it."""

    messages_member = ""  # the request member that holds the conversation
    can_ask: tuple[str, ...] = ()  # which of Ask's stops, choices and logprobs it has

    @abstractmethod
    def write_body(self, ask: Ask) -> Json: ...

    @abstractmethod
    def as_message(self, reply: Reply) -> Message | None:
        """A plain reply's answer, as an application would append it to the conversation."""


STATUS_ONLY = Api()  # for a request that is sent only to see its status
