"""Ways to run the product in a test: through the CLI, through the API, and rule by rule."""

import io
import json
import os
import time
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

from llm_handshake import Config, run_checks
from llm_handshake.catalogue.registry import all_apis
from llm_handshake.cli import main
from llm_handshake.config import MEDIA_KINDS
from llm_handshake.engine import throttle
from llm_handshake.engine.judge import judge
from llm_handshake.http.exchange import Exchange, Request
from llm_handshake.http.sse import fill_body
from llm_handshake.wire.reply import Reply

CLOCK_SPEED = 100


def fast_clock():
    return time.monotonic() * CLOCK_SPEED


# In every test, a run waits for a rate limit this many times faster.
throttle.clock = fast_clock


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def cli(*words, env=None, terminal=False):
    """Runs a command in this process, with no OPENAI_* or proxy variables but those given."""
    kept = {
        name: value for name, value in os.environ.items() if not name.upper().endswith("_PROXY")
    }
    kept = {name: value for name, value in kept.items() if not name.startswith("OPENAI_")}
    out, err = io.StringIO(), Terminal() if terminal else io.StringIO()
    with (
        mock.patch.dict(os.environ, kept | (env or {}), clear=True),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
    return Ran(code, out.getvalue(), err.getvalue())


def check(base_url, probes="core", **settings):
    settings = {"model": "mock-chat", "allow_inference": True, **settings}
    return run_checks(Config(base_url=base_url, probes=probes, **settings))


def config_for(base_url, probes, **settings):
    """With a key and every model of the mock."""
    return Config(
        base_url=base_url,
        model="mock-chat",
        embedding_model="mock-embedding",
        rerank_model="mock-rerank",
        media_models={kind: f"mock-{kind}" for kind in MEDIA_KINDS},
        api_key="sk-mock",
        probes=probes,
        allow_inference=True,
        **settings,
    )


def statuses(report):
    return {result.probe: result.status for result in report.results}


def findings(report):
    return [finding for result in report.results for finding in result.findings]


def codes(report):
    return [finding.code for finding in findings(report)]


def api_named(name):
    return next(api for api in all_apis() if api.name == name)


def reply(body, request=None, status=200, headers=None, api="chat"):
    """A reply from a JSON value, from a list of events, or from bytes."""
    streamed = isinstance(body, list)
    if streamed:
        body = "".join(
            f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in body
        ).encode()
    kind = {"content-type": "text/event-stream" if streamed else "application/json"}
    sent = (
        None
        if request is None
        else Request("POST", "/chat/completions", json.dumps(request).encode())
    )
    exchange = Exchange(sent, status, kind | (headers or {}))
    fill_body(exchange, body if isinstance(body, bytes) else json.dumps(body).encode())
    return Reply(exchange, api_named(api))


def judged(*arguments, **options):
    """The (code, cause) of each finding for one reply."""
    return {(finding.code, finding.cause) for finding in judge(reply(*arguments, **options))}
