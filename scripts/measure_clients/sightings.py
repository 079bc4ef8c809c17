"""Runs `check` against a fault, to learn which forms it takes and which requests show them."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple
from unittest import mock

from scenarios import KEY, Scenario, scenarios_for
from witness import Traffic, Witness, fingerprint

from llm_handshake import Config, inspect_capture, run_checks
from llm_handshake.common.errors import InputError
from llm_handshake.dialects.messages import contract
from llm_handshake.dialects.messages.probes import PROBES
from llm_handshake.dialects.messages.suite import SUITE
from llm_handshake.mock.faults import EVERY_DIALECT, Fault
from llm_handshake.mock.messages import Request
from llm_handshake.mock.models import MODELS
from llm_handshake.report.model import Finding
from llm_handshake.verdicts import clients
from llm_handshake.verdicts.clients.forms import Form, facts_of, form_of
from llm_handshake.wire.api import STATUS_ONLY
from llm_handshake.wire.reply import Reply

WAITS = {"timeout", "connection_left_open", "down_after_hang_up"}  # `check` finds these by waiting
_TIMEOUTS = (2.0, 5.0, 15.0)  # seconds, for those faults: a longer one for each attempt
_NO_TIMEOUT = 120.0

# Beside a fault's own probes, these put it in each context that a form can have.
_CONTEXT_PROBES = {
    "/models": "models model-lookup",
    "/chat/completions": (
        "app chat stream stream-usage tools tool-stream tool-parallel tool-parallel-stream"
        " tools-offered tool-result json json-object n token-limit token-limit-other"
        " unknown-model invalid-request"
    ),
    "/responses": (
        "responses-text responses-stream responses-tools responses-tool-stream"
        " responses-tool-result responses-json responses-limit"
    ),
    "/messages": (
        "messages-text messages-stream messages-tools messages-tool-stream messages-tool-result"
        " messages-tools-offered messages-json messages-limit messages-stop"
        " messages-thinking messages-invalid-request"
    ),
    "/embeddings": "embeddings-single embeddings-batch",
    "/completions": "completions-text completions-stream",
}


class Sighting(NamedTuple):
    """One reply in which a fault showed."""

    forms: tuple[Form, ...]  # empty for an oddity that is allowed
    findings: tuple[Finding, ...]
    scenarios: tuple[Scenario, ...]
    refused: bool = False


class _Seen(threading.local):
    findings: list[tuple[Finding, Reply]]


_seen = _Seen()


@contextmanager
def watching() -> Iterator[None]:
    """While this is open, `sightings_of` sees each finding and reply that a run would look up."""

    def annotate(finding: Finding, reply: Reply, of_agent: bool = False) -> Finding:
        _seen.findings.append((finding, reply))
        return finding

    with mock.patch.object(clients, "annotate", annotate):
        yield


def sightings_of(fault: Fault) -> list[Sighting] | None:
    """None if the fault does not raise its codes, as may happen on a machine that is very busy."""
    for timeout in _TIMEOUTS:
        own = run_check(fault, fault.probes, timeout if fault.codes & WAITS else _NO_TIMEOUT)
        if {finding.code for one in own for finding in one.findings} >= fault.codes:
            break
    else:
        return None
    if not fault.codes or fault.codes & WAITS:
        return own
    more = in_messages(fault)
    scenarios = {scenario for sighting in own for scenario in sighting.scenarios}
    for route in filter(fault.covers, _CONTEXT_PROBES):
        more += run_check(fault, _CONTEXT_PROBES[route].split())
        scenarios |= _healthy_scenarios(route)
    for scenario in sorted({variant for one in scenarios for variant in _variants(one)}):
        more += _inspect(fault, scenario)
    return own + _only_new(own, more)


def in_messages(fault: Fault) -> list[Sighting]:
    """A fault of every dialect names chat's probes. This runs the same probes in Messages."""
    if fault.route != EVERY_DIALECT:
        return []
    twins = set(SUITE.names(*fault.probes))
    probes = [probe.name for probe in PROBES if probe.name in twins]
    return run_check(fault, probes) if probes else []


@cache
def _healthy_scenarios(route: str) -> set[Scenario]:
    """Those of the context probes. A run with a fault may skip some of them."""
    with Witness([]) as server:
        run_checks(_config(server.base_url, _CONTEXT_PROBES[route].split(), _NO_TIMEOUT))
    answered = [sent for sent in server.traffic if sent.wire.status == 200]
    return {scenario for sent in answered for scenario in scenarios_for(sent, server.traffic)}


def _variants(scenario: Scenario) -> list[Scenario]:
    """The request plain, streamed, and streamed with usage. A probe sends only one of these."""
    if scenario.api not in ("chat", "responses", "messages") or "n" in json.loads(scenario.body):
        return []
    plain = scenario.changed(stream=None, stream_options=None)
    streamed = plain.changed(stream=True)
    if scenario.api != "chat":
        return [plain, streamed]
    return [plain, streamed, streamed.changed(stream_options={"include_usage": True})]


def _answer(scenario: Scenario, faults: list[Fault]) -> Traffic:
    """The mock's reply, without a socket."""
    headers = {"content-type": "application/json", "authorization": f"Bearer {scenario.key}"}
    if scenario.api == "messages":
        headers[contract.VERSION_HEADER] = contract.FIRST_VERSION
    server = Witness(faults)
    server.answer(Request("POST", f"/v1{scenario.route}", headers, scenario.body.encode()))
    return server.traffic[0]


@cache
def _healthy_fingerprint(scenario: Scenario) -> str:
    return fingerprint([_answer(scenario, []).as_bytes()])


def _inspect(fault: Fault, scenario: Scenario) -> list[Sighting]:
    """What `inspect` finds in the faulty reply to one request."""
    sent = _answer(scenario, [fault])
    if fingerprint([sent.as_bytes()]) == _healthy_fingerprint(scenario):
        return []
    wire = sent.wire
    if wire.status != 200 or wire.ending != "complete" or wire.raw or is_about_delivery(fault):
        return []  # a saved reply has no connection and no timing
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {wire.headers.get('Content-Type', '')}\r\n\r\n"
    _seen.findings = []
    try:
        inspect_capture(head.encode() + wire.data, json.loads(scenario.body))
    except InputError:
        return []  # `inspect` takes JSON that is cut short for a bad copy
    return [_sighting(reply, found, [scenario]) for reply, found in _seen_with(fault).items()]


def is_about_delivery(fault: Fault) -> bool:
    return fault.topic.endswith("delivery")


def _only_new(known: list[Sighting], more: list[Sighting]) -> list[Sighting]:
    """One request is enough for a form. A stream with a usage chunk is tried as well."""

    def key(sighting: Sighting) -> object:
        with_usage = any("include_usage" in scenario.body for scenario in sighting.scenarios)
        return sighting.forms, with_usage

    keys = {key(sighting) for sighting in known if sighting.scenarios}
    new = []
    for sighting in more:
        if sighting.forms and sighting.scenarios and key(sighting) not in keys:
            keys.add(key(sighting))
            new.append(sighting)
    return new


def run_check(fault: Fault, probes: Iterable[str], timeout: float = _NO_TIMEOUT) -> list[Sighting]:
    _seen.findings = []
    with Witness([fault]) as server:
        run_checks(_config(server.base_url, probes, timeout))
    if not fault.codes:
        scenarios = {one for sent in server.traffic for one in scenarios_for(sent, server.traffic)}
        return [Sighting((), (), tuple(sorted(scenarios)))]
    return [
        _sighting(reply, findings, _scenarios_of(reply, server.traffic))
        for reply, findings in _seen_with(fault).items()
    ]


def _seen_with(fault: Fault) -> dict[Reply, list[Finding]]:
    by_reply: dict[Reply, list[Finding]] = {}
    for finding, reply in _seen.findings:
        if finding.code in fault.codes:
            by_reply.setdefault(reply, []).append(finding)
    return by_reply


def _scenarios_of(reply: Reply, traffic: list[Traffic]) -> list[Scenario]:
    request = reply.exchange.request
    if reply.api is STATUS_ONLY and request.method != "GET":
        return []  # it only asks whether a route exists
    for sent in traffic:
        if sent.request.route == request.route and sent.request.raw == (request.body or b""):
            return [one._replace(key=request.key or KEY) for one in scenarios_for(sent, traffic)]
    return []


def _sighting(reply: Reply, findings: list[Finding], scenarios: list[Scenario]) -> Sighting:
    facts = facts_of(reply)
    forms = {form_of(found, facts) for found in findings if found.cause in ("server", "rejected")}
    return Sighting(tuple(sorted(forms)), tuple(findings), tuple(scenarios), facts.is_error)


def _config(url: str, probes: Iterable[str], timeout: float) -> Config:
    media = dict(MODELS)
    return Config(
        base_url=url,
        api_key=KEY,
        probes=tuple(probes),
        allow_inference=True,
        timeout=timeout,
        model=media.pop("chat"),
        embedding_model=media.pop("embedding"),
        rerank_model=media.pop("rerank"),
        media_models=media,
    )
