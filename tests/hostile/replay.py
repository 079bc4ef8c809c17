"""The healthy mock's replies to every probe, and a way to judge another in the place of one."""

import functools
import json
from dataclasses import replace

from llm_handshake import Config, build_plan
from llm_handshake.common.redact import Redactor
from llm_handshake.config import MEDIA_KINDS
from llm_handshake.engine.judge import judge
from llm_handshake.engine.ledger import Ledger
from llm_handshake.engine.records import Recorder, Sent
from llm_handshake.engine.schedule import Pass
from llm_handshake.findings.settling import settle
from llm_handshake.http.client import Client
from llm_handshake.http.exchange import Exchange
from llm_handshake.http.sse import fill_body
from llm_handshake.mock import MockServer
from llm_handshake.probes.step import Tuning
from llm_handshake.report.model import Report
from llm_handshake.wire.jsontext import loads_or_none
from llm_handshake.wire.reply import Reply

KEY = "sk-canary/7Hq2+Zr9Lw4Xc8Vb1Nm5Kd3Jf6Tg0"


@functools.cache
def recording():
    """A finished pass over every probe."""
    with MockServer(thinking=1) as mock:
        config = Config(
            base_url=mock.base_url,
            model="mock-chat",
            embedding_model="mock-embedding",
            rerank_model="mock-rerank",
            media_models={kind: f"mock-{kind}" for kind in MEDIA_KINDS},
            api_key=KEY,
            probes=("all", "long-prompt"),
            long_prompt_tokens=600,
            allow_inference=True,
            evidence=True,
        )
        plan = build_plan(config)
        with Client(config) as client:
            made = Pass(plan, client, Ledger(plan, Redactor([KEY])))
            made.run()
    return made


@functools.cache
def healthy():
    """Each reply that has a body, by the name of its step."""
    replies = {name: judged.reply for name, judged in sorted(recording().judged.items())}
    return {
        name: reply
        for name, reply in replies.items()
        if reply.exchange.body or reply.exchange.events
    }


def documents(reply):
    """The JSON values of a reply: its body, or each event's data. None for what is not JSON."""
    texts = (
        [event.data for event in reply.exchange.events] if reply.streamed else [reply.exchange.body]
    )
    return [loads_or_none(text) for text in texts]


def as_bytes(reply):
    return reply.exchange.body or reply.exchange.stream_bytes


def with_body(step, body, status=None):
    usual = healthy()[step]
    exchange = Exchange(
        usual.exchange.request, status or usual.status, usual.exchange.headers, duration=0.01
    )
    fill_body(exchange, body)
    return Reply(exchange, usual.api, usual.model)


def with_document(step, number, value):
    """The step's reply with its body, or its event of that number, replaced."""
    usual, data = healthy()[step], json.dumps(value).encode()
    if not usual.streamed:
        return Reply(replace(usual.exchange, body=data), usual.api, usual.model)
    events = list(usual.exchange.events)
    events[number] = events[number]._replace(data=data)
    return Reply(replace(usual.exchange, events=events), usual.api, usual.model)


@functools.cache
def _readers(step):
    """The probes that look at this step's reply."""
    probes = recording().plan.probes
    return [probe for probe in probes if step in (one.name for one in probe.all_steps)]


def findings_with(step, reply):
    """Does all that a run does with the reply, among the healthy replies to the other steps."""

    def reply_to(asked):
        asked.build(Tuning(recording().plan.config))  # a script may have put the reply's text in it
        return reply if asked.name == step else recording().of(asked).reply

    found = judge(reply)
    for probe in _readers(step):
        if probe.script:
            found += probe.script.run_on(reply_to)
        if probe.measure:
            probe.measure([reply_to(one) for one in probe.steps])
    return settle(found)


def report_with(step, reply, evidence=True):
    recorder = Recorder(replace(recording().plan.config, evidence=evidence), Redactor([KEY]))
    findings = [replace(finding, request=0) for finding in findings_with(step, reply)]
    return Report((recorder.result(step, "chat", findings, [Sent(step, reply)]),))
