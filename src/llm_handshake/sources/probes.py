"""Recognises the request of one of our probes, so that the probe's expectation applies."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ..common.errors import InputError
from ..config import MEDIA_KINDS, TOKEN_LIMIT_FIELDS, Config
from ..http.exchange import Exchange, Request
from ..probes import catalogue
from ..probes.probe import Probe, Step
from ..report.model import Finding, Json
from ..wire.jsontext import as_object, dumps, loads_or_none
from ..wire.reply import Reply, token_limit

_PLACEHOLDER = re.compile(rb'"<[a-z ]+>"')  # such as "<call id>"


class Match(NamedTuple):
    probe: Probe
    position: int  # of the step, in the probe
    request: Request  # as the step builds it

    @property
    def step(self) -> Step:
        return self.probe.steps[self.position]


def matches(
    request: Request, sent_headers: dict[str, str], model: str, base: Config
) -> list[Match]:
    asked = loads_or_none(request.body or b"")
    for config in _configs(base, model, token_limit(as_object(asked))):
        built = [
            Match(probe, position, step.build(config))
            for probe in catalogue()
            for position, step in enumerate(probe.steps)
        ]
        found = [match for match in built if _is_same(match.request, request, asked, sent_headers)]
        if found:  # a step that only adds a header to another's request is the closer match
            most = max(len(match.request.headers) for match in found)
            return [match for match in found if len(match.request.headers) == most]
        for match in built:
            if _fills_template(match.request, request, as_object(asked)):
                return [match._replace(request=request)]
    return []


def _is_same(built: Request, sent: Request, asked: object, sent_headers: dict[str, str]) -> bool:
    """`asked` is the sent body as JSON, whose layout may differ from ours."""
    if (built.method, built.route, built.key) != (sent.method, sent.route, sent.key):
        return False
    if any(sent_headers.get(name.lower()) != value for name, value in built.headers):
        return False
    if built.body == sent.body:
        return True
    return asked is not None and loads_or_none(built.body or b"") == asked


def _fills_template(template: Request, sent: Request, asked: Json) -> bool:
    """Whether the request differs only in the members that an earlier reply fills in."""
    if template.route != sent.route or not _PLACEHOLDER.search(template.body or b""):
        return False
    members = as_object(loads_or_none(template.body or b""))
    fixed = [name for name, value in members.items() if not _PLACEHOLDER.search(dumps(value))]
    return members.keys() == asked.keys() and all(members[name] == asked[name] for name in fixed)


def findings_of(match: Match, reply: Reply) -> list[Finding]:
    """The probe's other requests count as not sent, so rules that need two replies stay silent."""
    probe = match.probe
    replies = [Reply(Exchange(None), "") for _ in probe.all_steps]
    replies[match.position] = reply
    found = probe.compare(*replies) if probe.compare else ()
    # That a probe was inconclusive would be only because of the replies that are not here.
    kept = (finding for finding in found if finding.cause != "model" or len(replies) == 1)
    return [replace(finding, request=0) for finding in kept if finding.request == match.position]


def _configs(base: Config, model: str, limit: int | None) -> Iterator[Config]:
    """The settings that could have made a request with this model and token limit."""
    for tokens, field in product(
        dict.fromkeys((None, limit)), TOKEN_LIMIT_FIELDS[: 2 if limit else 1]
    ):
        try:
            yield replace(
                base,
                model=model,
                embedding_model=model,
                rerank_model=model,
                media_models=dict.fromkeys(MEDIA_KINDS, model),
                max_output_tokens=tokens,
                token_limit_field=field,
            )
        except InputError:  # check would have refused them
            return
