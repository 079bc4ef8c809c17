"""Recognises a saved request as a probe's, so that its reply is judged as `check` would."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ..catalogue.registry import all_apis, all_probes
from ..common.errors import InputError
from ..config import MEDIA_KINDS, TOKEN_LIMIT_FIELDS, Config
from ..engine.judge import Judged, judge_exchange, not_sent
from ..findings.rule import Found
from ..findings.settling import settle
from ..http.exchange import Exchange, Failure, Request
from ..probes.probe import Probe
from ..probes.step import REPEATABLE_SAMPLING, Step, Tuning
from ..report.model import Json
from ..wire.jsontext import as_object, dumps, loads_or_none
from ..wire.reply import Reply

_PLACEHOLDER = re.compile(rb'"<[a-z ]+>"')  # such as "<call id>"


class Match(NamedTuple):
    probe: Probe
    step: Step
    request: Request  # as the step builds it


def matches(
    request: Request, sent_headers: dict[str, str], model: str, base: Config
) -> list[Match]:
    for tuning in _tunings(base, model, request):
        candidates = list(_candidates(tuning))
        found = [one for one in candidates if _is_same(one.request, request, sent_headers)]
        if found:  # a step that only adds a header to another's request is the closer match
            most = max(len(match.request.headers) for match in found)
            return [match for match in found if len(match.request.headers) == most]
        for match in candidates:
            if _completes_template(match.request, request):
                return [match._replace(request=request)]
    return []


def _candidates(tuning: Tuning) -> Iterator[Match]:
    for probe in all_probes():
        for step in probe.steps:
            yield Match(probe, step, step.build(tuning))


def _is_same(built: Request, saved: Request, sent_headers: dict[str, str]) -> bool:
    if (built.method, built.route, built.key) != (saved.method, saved.route, saved.key):
        return False
    if any(sent_headers.get(name.lower()) != value for name, value in built.headers):
        return False
    if built.body == saved.body:
        return True
    value = loads_or_none(built.body or b"")
    return value is not None and value == loads_or_none(saved.body or b"")


def _completes_template(template: Request, saved: Request) -> bool:
    """Whether the request differs only in the members that an earlier reply fills in."""
    if template.route != saved.route or not _PLACEHOLDER.search(template.body or b""):
        return False
    members = as_object(loads_or_none(template.body or b""))
    sent = as_object(loads_or_none(saved.body or b""))
    fixed = [name for name, value in members.items() if not _PLACEHOLDER.search(dumps(value))]
    return members.keys() == sent.keys() and all(members[name] == sent[name] for name in fixed)


def within_limit(exchange: Exchange, size: int, config: Config) -> Exchange:
    """The answer to a probe is known to be small, so the limit on its size applies."""
    limit = config.max_response_bytes
    if size <= limit:
        return exchange
    return replace(exchange, failure=Failure("too_large", f"more than {limit:,} bytes"))


def judge_as_probe(exchange: Exchange, found: list[Match], model: str) -> Judged:
    """`found` has every step that sends this request."""
    step = found[0].step
    request = found[0].request._replace(hang_up_after=None)  # a capture cannot show a hang-up
    any_answer = all(match.step.expect.any_answer for match in found)
    expected = step.expect._replace(any_answer=any_answer)
    exchange = replace(exchange, request=request)
    judged = judge_exchange(exchange, step.api, expected, model, step.name)
    reply, findings = judged.reply, judged.findings
    for match in found:
        findings += _findings_of_script(match, reply)
    if expected.may_be_refused and not findings:
        # The script may need its other replies to judge a refusal. An error must not pass.
        expected = expected._replace(may_be_refused=False)
        findings = judge_exchange(exchange, step.api, expected, model, step.name).findings
    return Judged(reply, settle(findings))


def _findings_of_script(match: Match, reply: Reply) -> list[Found]:
    """The probe's other requests count as not sent, so rules that need two replies stay silent."""
    probe = match.probe
    if probe.script is None:
        return []

    def reply_to(step: Step) -> Reply:
        return reply if step.name == match.step.name else not_sent(step.api).reply

    first_step = probe.all_steps[0].name  # a finding that names no step is about this one
    findings = probe.script.run_on(reply_to)
    found = [one for one in findings if (one.step or first_step) == match.step.name]
    if len(probe.all_steps) == 1:
        return found
    # The probe would be inconclusive only because its other replies are not here.
    return [finding for finding in found if finding.cause != "model"]


def _token_limit(body: Json) -> int | None:
    limits = (api.read_ask(body).limit for api in all_apis())
    return next((limit for limit in limits if limit is not None), None)


def _tunings(base: Config, model: str, request: Request) -> Iterator[Tuning]:
    """The settings that could have made this request."""
    body = as_object(loads_or_none(request.body or b""))
    omitted = frozenset(REPEATABLE_SAMPLING.keys() - body.keys())
    limit = _token_limit(body)
    token_limits = [None] if limit is None else [None, limit]  # None is each step's own limit
    limit_fields = TOKEN_LIMIT_FIELDS if limit else TOKEN_LIMIT_FIELDS[:1]
    for tokens, limit_field in product(token_limits, limit_fields):
        try:
            config = replace(
                base,
                model=model,
                embedding_model=model,
                rerank_model=model,
                media_models=dict.fromkeys(MEDIA_KINDS, model),
                max_output_tokens=tokens,
                token_limit_field=limit_field,
            )
        except InputError:  # check would have refused them
            return
        yield Tuning(config, omitted)
