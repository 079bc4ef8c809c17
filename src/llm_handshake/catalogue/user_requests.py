"""Makes a probe of each of the user's own requests."""

from __future__ import annotations

from ..common.errors import InputError
from ..common.redact import printable
from ..config import Config, model_flag
from ..config.user_request import UserRequest
from ..http.exchange import Request
from ..probes.probe import Probe
from ..probes.step import Step, Tuning
from ..report.model import Json
from ..wire.api import Api
from ..wire.expectation import Expectation
from ..wire.jsontext import as_count, dumps, merged
from .registry import all_apis

ADDED_LIMIT = 1024  # output tokens, for a request that has no limit and so no known cost


def user_probes(config: Config) -> list[Probe]:
    probes = []
    for number, request in enumerate(config.requests, 1):
        name = "request" if len(config.requests) == 1 else f"request-{number}"
        step = _step(name, request, config)
        summary = "your own request is accepted, and its reply is sound"
        probe = Probe(name, "request", summary, (step,), stands_alone=True)
        changes = _changes(request, config)
        probes.append(probe._replace(file=request.file or "FILE", changes=changes))
    return probes


def _changes(request: UserRequest, config: Config) -> tuple[str, ...]:
    """What we change in the request without being told to, as sentences for the user."""
    api = _api_of(request)
    sentences = []
    lacks_limit = api.limit_members and not _own_limits(request, api)
    if lacks_limit and not config.max_output_tokens:
        sentences.append(f"Added a token limit of {ADDED_LIMIT} to a request that had none.")
    if request.dropped:
        sentences.append(f"Left out as credentials: {printable(', '.join(request.dropped))}.")
    return tuple(sentences)


def _api_of(request: UserRequest) -> Api:
    return next(api for api in all_apis() if api.route == request.route and api.model_kind)


def _step(name: str, request: UserRequest, config: Config) -> Step:
    api = _api_of(request)
    kind = _model_kind(api, config)
    if kind is None and not request.model:
        raise InputError(f"the request names no model; add {model_flag(api.model_kind)}")

    explicit = {name.lower() for name in (*config.headers, *config.header_env)}
    headers = tuple(header for header in request.headers if header[0] not in explicit)

    def build(tuning: Tuning) -> Request:
        model = tuning.config.models[kind] if kind else request.model
        body = request.body | {"model": model} | _limits(request, api, tuning)
        body = merged(body, api.extra_members(tuning.config.extra_body))
        return api.post(dumps(body), headers=headers)

    expect = Expectation(may_be_invalid=True)
    return Step(name, api, build, expect, model=kind, inference=True, shrink=True, private=True)


def _model_kind(api: Api, config: Config) -> str | None:
    """Which of the named models replaces the request's own, if any."""
    if api.model_kind in config.models:
        return api.model_kind
    kinds = {_api_of(request).model_kind for request in config.requests}
    if config.model and len(kinds) == 1:
        return "chat"  # all the requests take one kind of model, so --model must mean that kind
    return None


def _own_limits(request: UserRequest, api: Api) -> list[str]:
    return [name for name in api.limit_members if as_count(request.body.get(name))]


def _limits(request: UserRequest, api: Api, tuning: Tuning) -> Json:
    """The token limit that we set. Some servers take -1 as no limit, so we replace that too."""
    config = tuning.config
    if not api.limit_members:
        return {}
    if _own_limits(request, api) and not config.max_output_tokens:
        return {}
    given = [name for name in api.limit_members if request.body.get(name) is not None]
    usual = tuning.limit_member
    if usual not in api.limit_members:
        usual = api.limit_members[0]
    return dict.fromkeys(given or [usual], config.max_output_tokens or ADDED_LIMIT)
