"""One tool loop of a real agent against the mock, and which faults such a loop can meet."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

from programs import ANSWER, OUTPUT, SHELL_TOOLS, Ending, Start
from witness import Witness, fingerprint

from llm_handshake.mock.faults import EVERY_DIALECT, Fault
from llm_handshake.mock.generation import prompt_tokens
from llm_handshake.mock.messages import Request
from llm_handshake.mock.task import Task

_MOST_REQUESTS = 10
_MOST_REPEATS = 4  # of one request; the waits between them grow to minutes
_MOST_SILENCE = 45  # seconds after the latest request
_MOST_START_UP = 180


class Loop(NamedTuple):
    # "fine", "fallback" (fine, by sending unstreamed), "error", "wrong" or "stuck"
    outcome: str
    said: str
    requests: list[Request]
    tokens: int = 0  # that the model was given in the last turn


def run_loop(start: Start, port: int, faults: Sequence[Fault], healthy: Loop | None = None) -> Loop:
    tasks: list[Task] = []  # what the model was given, after the faults

    def watch(task: Task, request: Request) -> None:
        # The mock calls any tool that a prompt names, and an agent's own text names many.
        task.tools = [tool for tool in task.tools if tool.name in SHELL_TOOLS]
        tasks.append(task)

    spy = Fault("spy", "", "", "task", EVERY_DIALECT, frozenset(), (), watch)
    mock = Witness([*faults, spy])
    mock.port = port
    with mock, ThreadPoolExecutor(1) as pool:
        agent = start(port)
        ending = pool.submit(agent.wait)
        deadline = time.monotonic() + _MOST_START_UP
        seen = 0
        while not wait([ending], 0.1).done:
            requests = _posts(mock)
            if len(requests) > seen:
                seen, deadline = len(requests), time.monotonic() + _MOST_SILENCE
            if time.monotonic() > deadline or _goes_round(requests):
                agent.stop()
                return Loop("stuck", f"after {len(requests)} requests", requests)
    requests = _posts(mock)
    outcome = _outcome(ending.result(), requests, tasks)
    tokens = prompt_tokens(tasks[-1]) if tasks else 0
    if outcome == "fine" and healthy and tokens < 0.9 * healthy.tokens:
        outcome = "wrong"  # the model never saw a part of the agent's instructions
    return Loop(outcome, ending.result().text, requests, tokens)


def _posts(mock: Witness) -> list[Request]:
    return [request for request in list(mock.requests) if request.method == "POST"]


def _goes_round(requests: list[Request]) -> bool:
    repeats = Counter(len(request.raw) for request in requests)
    return len(requests) >= _MOST_REQUESTS or max(repeats.values(), default=0) >= _MOST_REPEATS


def _outcome(ending: Ending, requests: list[Request], tasks: list[Task]) -> str:
    """It is fine if the command ran once, the model saw its output, and the answer is whole."""
    if not ending.succeeded or not tasks:
        return "error"
    results = [" ".join(one.texts) for one in tasks[-1].conversation if one.role == "tool"]
    if len(results) != 1 or OUTPUT not in results[0] or ending.text != ANSWER:
        return "wrong"
    if not any(tool.schema.get("properties") for tool in tasks[-1].tools):
        return "wrong"  # only the mock can call a tool whose arguments it was not shown
    if not all(request.sent.get("stream") for request in requests):
        return "fallback"
    return "fine"


def reaching(faults: Sequence[Fault], healthy: Sequence[Request]) -> list[Fault]:
    """The faults that change a reply to these requests."""

    def replies(own: list[Fault]) -> str:
        mock = Witness(own)
        for request in healthy:
            headers = dict(request.headers)  # a fault may edit them
            mock.answer(Request(request.method, request.path, headers, request.raw))
        return fingerprint(traffic.as_bytes() for traffic in mock.traffic)

    usual = replies([])
    on_route = [fault for fault in faults if fault.covers(healthy[0].route)]
    return [fault for fault in on_route if replies([fault]) != usual]
