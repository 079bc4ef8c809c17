"""Running one scenario, or our own check, against a mock with a fault."""

from __future__ import annotations

import copy
import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from outcomes import fingerprint
from real_servers.install import Failure
from scenarios import Scenario, config_for
from sdks import Driver

from llm_handshake.catalogue.registry import all_apis
from llm_handshake.common.redact import Redactor
from llm_handshake.engine.ledger import Ledger
from llm_handshake.engine.plan import build_plan
from llm_handshake.engine.records import Recorder
from llm_handshake.engine.results import results_of
from llm_handshake.engine.schedule import Pass
from llm_handshake.http.client import Client
from llm_handshake.http.exchange import Exchange
from llm_handshake.http.sse import fill_body
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import Fault
from llm_handshake.mock.messages import Request, Wire
from llm_handshake.report.model import Finding, Json
from llm_handshake.verdicts.clients.table import Place, place_of
from llm_handshake.wire.reply import Reply

# A client hangs if it is still waiting this long after the mock has decided to send no more. Only then does the
# clock run, so a slow machine cannot make a hang of a reply that ends.
HANG_SECONDS = 2.0
_STUCK_SECONDS = 120.0
_WAITS = {"timeout", "connection_left_open", "down_after_hang_up"}  # `check` finds these by waiting


class Traffic(NamedTuple):
    request: Request
    wire: Wire

    def reply(self, api: str) -> Reply:
        """The reply as our own forgiving parser reads it."""
        headers = {name.lower(): value for name, value in self.wire.headers.items()}
        exchange = Exchange(None, self.wire.status, headers)
        fill_body(exchange, self.wire.data)
        return Reply(exchange, next(one for one in all_apis() if one.name == api))


class Trial(NamedTuple):
    answer: Json | None  # the driver's; None if it hung
    traffic: list[Traffic]
    fingerprint: bytes


class Witness(MockServer):
    """A mock that keeps what it sent."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(faults)
        self.traffic: list[Traffic] = []
        self.sent: list[bytes] = []
        self.stalled_at: float | None = None

    def answer(self, request: Request) -> tuple[Wire, AbstractContextManager[object]]:
        wire, slot = super().answer(request)
        pauses = [wire.pause, *(piece.pause for piece in wire.pieces)]
        framing = repr((wire.status, wire.headers, wire.chunked, wire.ending, pauses)).encode()
        self.sent.append(request.raw + framing + wire.data)
        self.traffic.append(Traffic(request, _copy_of(wire)))  # sending may compress it
        short = wire.headers.get("Content-Length", "").isdigit() and int(
            wire.headers["Content-Length"]
        ) > len(wire.data)
        if wire.ending == "hang" or short or sum(pauses) > 2 * HANG_SECONDS:
            self.stalled_at = time.monotonic()
        return wire, slot


def _copy_of(wire: Wire) -> Wire:
    twin = copy.copy(wire)
    twin.headers = dict(wire.headers)
    return twin


def run_scenario(driver: Driver, scenario: Scenario, faults: Sequence[Fault]) -> Trial:
    """Each trial has a mock and a port of its own, so no state or connection carries over."""
    with Witness(faults) as mock:
        driver.send(scenario.job(mock.base_url))
        began = time.monotonic()
        while (answer := driver.receive(0.1)) is None:
            if mock.stalled_at and time.monotonic() - mock.stalled_at > HANG_SECONDS:
                break
            if time.monotonic() - began > _STUCK_SECONDS:
                raise Failure(
                    f"{driver.client} is stuck on {[fault.name for fault in faults]} with {scenario}"
                )
    if (
        answer is None and driver.receive(_STUCK_SECONDS) is None
    ):  # the closed connection ends its wait
        raise Failure(f"{driver.client} does not come back from {faults[0].name}")
    return Trial(answer, mock.traffic, fingerprint(mock.sent))


def run_check(fault: Fault, probes: Iterable[str]) -> dict[str, dict[Place, Finding]]:
    """What `check` finds in the reply to each step that it sends."""
    with MockServer([fault]) as mock:
        plan = build_plan(
            config_for(
                mock.base_url, probes, HANG_SECONDS if fault.codes & _WAITS else _STUCK_SECONDS
            )
        )
        redact = Redactor(())
        with Client(plan.config) as client:
            made = Pass(plan, client, Ledger(plan, redact))
            made.run()
    found: dict[str, dict[Place, Finding]] = {step: {} for step in made.judged}
    for result in results_of(made, Recorder(plan.config, redact)):
        for finding in result.findings:
            step = result.requests[finding.request].name
            found[step][place_of(finding, made.judged[step].reply)] = finding
    return {one.step.name: found[one.step.name] for one in plan.planned if one.step.name in found}
