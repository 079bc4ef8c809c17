"""One request of a plan, and the settings that it is built from."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..config import Config
from ..http.exchange import Request
from ..report.model import Json
from ..wire.api import Api
from ..wire.expectation import Expectation
from ..wire.jsontext import dumps

# With these, a model gives the same answer on every run, so its luck cannot look like a change.
REPEATABLE_SAMPLING = {"temperature": 0, "seed": 7}


class Tuning(NamedTuple):
    """The user's settings, and what the run has learned about the endpoint so far."""

    config: Config
    omitted: frozenset[str] = frozenset()  # sampling members that are no longer sent

    def token_limit(self, usual: int) -> int:
        return self.config.max_output_tokens or usual

    def sampling(self, names: tuple[str, ...]) -> Json:
        """Those of the named sampling members that we add. --extra-body may set its own."""
        left_out = self.omitted | self.config.extra_body.keys()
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
    # Set for a template: the steps whose reply completes it. The plan shows it with
    # <placeholders>, and it is sent only if the probe's script yields it, completed.
    completed_from: tuple[str, ...] = ()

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


def with_extra_body(body: Json, config: Config) -> bytes:
    """The probe's own members win over --extra-body, or it would test something else."""
    return dumps(_merged(body, dict(config.extra_body)))


def _merged(own: Json, extra: Json) -> Json:
    merged = dict(own)
    for name, value in extra.items():
        if name not in own:
            merged[name] = value
        elif isinstance(own[name], dict) and isinstance(value, dict):
            merged[name] = _merged(own[name], value)
    return merged
