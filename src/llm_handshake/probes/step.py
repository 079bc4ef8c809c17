"""One request of a plan, and the settings that it is built from."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..config import TOKEN_LIMIT_FIELDS, Config
from ..http.exchange import Request
from ..report.model import Json
from ..wire.api import Api, OffSwitch
from ..wire.expectation import Expectation
from ..wire.jsontext import dumps, merged

# With these, a model gives the same answer on every run, so its luck cannot look like a change.
REPEATABLE_SAMPLING = {"temperature": 0, "seed": 7}


class Tuning(NamedTuple):
    """The user's settings, and what the run has learned about the endpoint so far."""

    config: Config
    omitted: frozenset[str] = frozenset()  # sampling members that the server refuses
    learned_limit_member: str = ""  # set when the server refuses the usual one
    least_limit: int = 0  # the server refuses a smaller one
    thinks: bool = False
    thinking_budget: int = 0  # a token limit that lets the model think, and then answer
    off_switch: OffSwitch | None = None
    forced_choice: str = "named"  # how the only tool is forced; else "required" or "auto"
    lists_prompt: bool = False  # the server refuses a prompt that is only a string
    streams: bool = False  # the server refuses to send a whole reply

    @property
    def limit_member(self) -> str:
        return self.config.token_limit_field or self.learned_limit_member or TOKEN_LIMIT_FIELDS[0]

    @property
    def other_limit_member(self) -> str:
        return next(name for name in TOKEN_LIMIT_FIELDS if name != self.limit_member)

    def token_limit(self, usual: int) -> int:
        return self.config.max_output_tokens or max(usual, self.least_limit, self.thinking_budget)

    def sampling(self, names: tuple[str, ...]) -> Json:
        """Those of the named sampling members that we add. --extra-body may set its own."""
        left_out = self.omitted | self.config.extra_body.keys()
        if self.thinks:
            left_out |= {"temperature"}
        return {name: REPEATABLE_SAMPLING[name] for name in names if name not in left_out}


class Step(NamedTuple):
    """One request. Its name is unique, and it is sent once however many probes use it."""

    name: str
    api: Api
    build: Callable[[Tuning], Request]
    expect: Expectation = Expectation()
    model: str | None = None  # the kind of model that it needs
    inference: bool = False  # it may be billed, so it needs consent
    plain: bool = False  # it uses no feature, so a failure is about the model as a whole
    alone: bool = False  # nothing else may be in flight meanwhile
    sampling: tuple[str, ...] = ()  # the members of REPEATABLE_SAMPLING that it carries
    needs_answer: bool = False  # so a thinking model gets a higher token limit
    tests_limit: bool = False  # its token limit is what it tests
    asks_to_think: bool = False  # so its thinking says nothing about other requests
    forces_tool: bool = False  # its tool_choice names a function
    shrink: bool = False  # if it is refused, smaller forms of it are sent to find the cause
    size_matters: bool = True  # if not, a refusal as too long needs no search for the limit
    least_context: int = 0  # tokens; a refusal that states a smaller context needs no search
    private: bool = False  # the user's own: it is sent as it is, and shown only with evidence
    # Set for a template: the steps whose reply completes it. The plan shows it with
    # <placeholders>, and it is sent only if the probe's script yields it, completed.
    completed_from: tuple[str, ...] = ()
    quotes_reply: bool = True  # of a template; if not, a report can show what was really sent
    # Set for a template that is conditional: when it is sent, such as "the model thinks".
    # The plan shows that in place of the request, which comes out of the plan's spare room.
    only_if: str = ""

    def sending(self, request: Request) -> Step:
        """The same step with this exact request."""
        return self._replace(build=lambda tuning: request)


def fixed_step(name: str, api: Api, request: Request, **options: Any) -> Step:
    """A step whose request does not depend on any setting."""
    return Step(name, api, lambda tuning: request, **options)


def model_step(name: str, api: Api, kind: str, route: str, members: Json, **options: Any) -> Step:
    """A request to the model of that kind. --extra-body is only for the chat model."""

    def build(tuning: Tuning) -> Request:
        body = {"model": tuning.config.models[kind], **members}
        return Request("POST", route, dumps(body))

    return Step(name, api, build, model=kind, inference=True, **options)


def post(
    api: Api, body: Json, tuning: Tuning, sampling: tuple[str, ...] = (), **options: Any
) -> Request:
    """The probe's own members win over --extra-body, and that wins over what the run adds."""
    taken = api.sampling_under(tuning.config.headers)
    added = tuning.sampling(tuple(name for name in sampling if name in taken))
    if tuning.off_switch:
        added[tuning.off_switch.member] = tuning.off_switch.value
    given = api.extra_members(tuning.config.extra_body)
    return api.post(dumps(merged(merged(body, given), added)), **options)
