"""What a probe and its requests are. A probe obtains evidence; the rules judge it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..config import Config
from ..http.exchange import Request
from ..report.model import Finding, Json
from ..wire.expectation import NOTHING, Expectation
from ..wire.jsontext import dumps
from ..wire.reply import Reply


class Step(NamedTuple):
    """One request. Its name is unique, and it is sent once however many probes use it."""

    name: str
    api: str  # which rules judge the reply
    build: Callable[[Config], Request]
    model: str | None = None  # the kind of model that it needs
    inference: bool = False  # may be billed, so it needs consent
    plain: bool = (
        False  # asks for no feature, so a failure says something about the model as a whole
    )
    expect: Expectation = NOTHING  # what the rules are told about the request
    alone: bool = False  # nothing else is in flight meanwhile
    # A template: `fill` completes the built request from the reply to the step named `after`, or gives None.
    after: str | None = None
    otherwise: str | None = None  # a second step to fill it from
    fill: Callable[[Request, Reply], Request | None] | None = None

    @property
    def sources(self) -> list[str]:
        return [name for name in (self.after, self.otherwise) if name]


class Probe(NamedTuple):
    name: str
    feature: str
    summary: str
    steps: tuple[Step, ...]
    groups: tuple[str, ...] = ()
    borrows: tuple[Step, ...] = ()  # other probes' steps, whose findings stay with those probes
    # Rules over the replies to `steps` and then `borrows`. A step that was not sent gives an empty reply.
    compare: Callable[..., Iterable[Finding]] | None = None
    needs: tuple[str, ...] = ()  # skipped when one of these, if selected, got no usable reply
    unless: tuple[str, ...] = ()  # the same, but not when one of these was itself skipped
    instead: Step | None = (
        None  # another probe's step; if that is sent anyway, its reply serves in place of `steps`
    )
    opt_in: bool = False  # not part of `all`
    needs_key: bool = False
    measure: Callable[..., dict[str, float]] | None = (
        None  # metrics from the same replies; never gating
    )

    @property
    def all_steps(self) -> tuple[Step, ...]:
        return self.steps + self.borrows


def post(config: Config, route: str, body: Json, **options: Any) -> Request:
    """An inference request, with the user's extra members. The probe's own win, or it would test something else."""
    return Request("POST", route, dumps(_merged(body, dict(config.extra_body))), **options)


def _merged(own: Json, extra: Json) -> Json:
    merged = {**own, **{name: value for name, value in extra.items() if name not in own}}
    for name in own.keys() & extra.keys():
        if isinstance(own[name], dict) and isinstance(extra[name], dict):
            merged[name] = _merged(own[name], extra[name])
    return merged
