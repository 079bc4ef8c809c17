"""Runs one scenario in one SDK against a mock with a fault, and remembers the result.

An SDK does the same thing when it gets the same bytes. So before an SDK is run, the requests of
its earlier trials are replayed against the mock, with no SDK and no socket. If the replies are as
they were then, so is the result. That makes a second measurement cheap, whatever the rules now say.
"""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from real_servers.install import Failure
from scenarios import Scenario
from sdks import CACHE, Driver, setup_digest
from witness import ID, Traffic, Witness, fingerprint

from llm_handshake.mock.faults import Fault
from llm_handshake.mock.messages import Request
from llm_handshake.report.model import Json

_POLL_SECONDS = 0.1
_POLLS_TO_HANG = 15
_STUCK_SECONDS = 300.0


class Trial(NamedTuple):
    answer: Json | None  # the driver's; None if it hung
    traffic: list[Traffic]

    def fingerprint(self) -> str:
        return fingerprint(sent.as_bytes() for sent in self.traffic)


class Trials:
    """The trials of one SDK. They are kept beside the SDKs, as one line of JSON each."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.sdk_runs = 0
        self._file = CACHE / f"trials-{driver.client}-{setup_digest(driver.client)}.jsonl"
        self._records: dict[Scenario, dict[str, Json]] = {}  # and then by the fault's name
        self._file.touch()
        for line in self._file.read_text().splitlines():
            self._remember(json.loads(line))

    def _remember(self, record: Json) -> None:
        self._records.setdefault(Scenario(*record["scenario"]), {})[record["fault"]] = record

    def run(self, scenario: Scenario, fault: Fault | None = None) -> Trial:
        faults, name = ([fault], fault.name) if fault else ([], "")
        earlier = self._records.get(scenario, {})
        # Many faults change nothing for this SDK, so its trial on the healthy mock may fit too.
        for record in (earlier.get(name), earlier.get("")):
            trial = record and _replay(record, faults)
            if trial:
                return trial
        self.sdk_runs += 1
        trial = _run_sdk(self.driver, scenario, faults)
        record = {"scenario": scenario, "fault": name, **_record_of(trial)}
        self._remember(record)
        with self._file.open("a") as file:
            file.write(json.dumps(record) + "\n")
        return trial


def _record_of(trial: Trial) -> Json:
    exchanges = [
        {
            "head": [request.method, request.path, request.headers],
            "body": request.raw.decode(),
            "ids": _ids_in(wire.data),
        }
        for request, wire in trial.traffic
    ]
    return {"answer": trial.answer, "exchanges": exchanges, "fingerprint": trial.fingerprint()}


def _ids_in(data: bytes) -> list[str]:
    return [identity.decode() for identity in dict.fromkeys(ID.findall(data))]


def _replay(record: Json, faults: Sequence[Fault]) -> Trial | None:
    """The recorded trial with today's ids in it, or None if the mock now answers differently."""
    mock = Witness(faults)
    new_ids: dict[str, str] = {}

    def renewed(text: str) -> str:
        for old, new in new_ids.items():
            text = text.replace(old, new)
        return text

    for exchange in record["exchanges"]:
        wire, _ = mock.answer(Request(*exchange["head"], renewed(exchange["body"]).encode()))
        new_ids.update(zip(exchange["ids"], _ids_in(wire.data), strict=False))
    trial = Trial(json.loads(renewed(json.dumps(record["answer"]))), mock.traffic)
    return trial if trial.fingerprint() == record["fingerprint"] else None


def _run_sdk(driver: Driver, scenario: Scenario, faults: Sequence[Fault]) -> Trial:
    """Each trial has a mock and a port of its own, so no state or connection carries over."""
    with Witness(faults) as mock:
        driver.send(scenario.job(mock.base_url))
        answer = _wait(driver, mock)
    # Closing the mock ends the wait of an SDK that hangs.
    if answer is None and driver.receive(_STUCK_SECONDS) is None:
        raise Failure(f"{driver.client} does not come back from {scenario}")
    return Trial(answer, mock.traffic)


def _wait(driver: Driver, mock: Witness) -> Json | None:
    """None if the SDK hangs: the mock will send no more, and the SDK's process stays asleep.

    A process that only waits for the CPU is not asleep, so a busy machine cannot cause a hang.
    """
    deadline = time.monotonic() + _STUCK_SECONDS
    idle_polls = 0
    while idle_polls < _POLLS_TO_HANG:
        answer = driver.receive(_POLL_SECONDS)
        if answer is not None:
            return answer
        if time.monotonic() > deadline:
            raise Failure(f"{driver.client} is stuck on {[fault.name for fault in mock.faults]}")
        if mock.traffic and mock.traffic[-1].stalls() and driver.is_asleep():
            idle_polls += 1
        else:
            idle_polls = 0
    return None
