"""The exception that an SDK raises for each error status, in each kind of call."""

from __future__ import annotations

import json
from collections import Counter

from messages import describe_exception
from real_servers.install import Failure
from scenarios import Scenario, speaks
from sdks import Driver

from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import ANY, Fault
from llm_handshake.mock.messages import Request, refusal
from llm_handshake.mock.models import MODELS
from llm_handshake.report.model import Json
from llm_handshake.verdicts.clients.refusals import STATUS, call_name

_MESSAGE = "Not this time."
_SECONDS = 300.0
_CHAT = {"model": MODELS["chat"], "messages": [{"role": "user", "content": "Hi"}]}
_RESPONSE = {"model": MODELS["chat"], "input": "Hi"}
_COMPLETION = {"model": MODELS["chat"], "prompt": "Hi"}
_MESSAGES = {**_CHAT, "max_tokens": 16}
_CALLS: list[tuple[str, str, Json]] = [
    ("chat", "/chat/completions", _CHAT),
    ("chat", "/chat/completions", {**_CHAT, "stream": True}),
    ("responses", "/responses", _RESPONSE),
    ("responses", "/responses", {**_RESPONSE, "stream": True}),
    ("completions", "/completions", _COMPLETION),
    ("completions", "/completions", {**_COMPLETION, "stream": True}),
    ("embeddings", "/embeddings", {"model": MODELS["embedding"], "input": "Hi"}),
    ("models", "/models", {}),
    ("model", f"/models/{MODELS['chat']}", {}),
    ("messages", "/messages", _MESSAGES),
    ("messages", "/messages", {**_MESSAGES, "stream": True}),
    ("messages-count-tokens", "/messages/count_tokens", _CHAT),
]


class _Refuser(MockServer):
    """Refuses every request with `status`. Only some servers give their error a type."""

    def __init__(self) -> None:
        super().__init__([Fault("refuse", "", "", "request", ANY, frozenset(), (), self._refuse)])
        self.status = 400
        self.with_type = True

    def _refuse(self, body: Json, request: Request) -> None:
        error = refusal(_MESSAGE, self.status)
        if not self.with_type:
            error.reply.body = {"error": {"message": _MESSAGE}}
        raise error


def measure_statuses(driver: Driver) -> list[Json]:
    """As `verdicts.clients.refusals` reads it. Calls that raise alike share an entry."""
    calls_by_table: dict[str, list[str]] = {}
    with _Refuser() as mock:
        for api, route, body in _CALLS:
            scenario = Scenario(api, route, json.dumps(body))
            job = scenario.job(mock.base_url)
            if not speaks(driver.client, scenario) or _ask(driver, job).get("unsupported"):
                continue
            texts = {status: _exception(driver, job, mock, status) for status in range(400, 600)}
            table = json.dumps(_shortened(texts))
            calls_by_table.setdefault(table, []).append(call_name(api, "stream" in body))
    return [{"calls": calls, **json.loads(table)} for table, calls in calls_by_table.items()]


def _ask(driver: Driver, job: Json) -> Json:
    driver.send(job)
    answer = driver.receive(_SECONDS)
    if answer is None:
        raise Failure(f"{driver.client} does not come back from a refusal")
    return answer


def _exception(driver: Driver, job: Json, mock: _Refuser, status: int) -> str:
    """LiteLLM goes by the error's type as well as its status, so both classes may be named."""
    mock.status = status
    classes = []
    for with_type in (False, True):
        mock.with_type = with_type
        error = _ask(driver, job)["error"]
        classes.append(error["type"])
    message = describe_exception(error, [_MESSAGE]).removeprefix(error["type"])
    return " or ".join(dict.fromkeys(classes)) + message.replace(str(status), STATUS)


def _shortened(texts: dict[int, str]) -> dict[str, str]:
    """The usual text of each hundred under "4xx" and "5xx", and the statuses that differ."""
    table = {}
    for hundred in (4, 5):
        own = {status: text for status, text in texts.items() if status // 100 == hundred}
        usual = Counter(own.values()).most_common(1)[0][0]
        table[f"{hundred}xx"] = usual
        table |= {str(status): text for status, text in own.items() if text != usual}
    return table
