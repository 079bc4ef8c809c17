"""Ways to send traffic through `watch` in a test."""

import http.client
import json
import queue
import socket
from contextlib import closing, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

from llm_handshake import Config, run_checks
from llm_handshake.catalogue.registry import all_apis
from llm_handshake.engine.judge import judge_exchange
from llm_handshake.http.client import Client
from llm_handshake.http.listener import Listener
from llm_handshake.mock import MockServer
from llm_handshake.sources.watch.judging import verdict_on
from llm_handshake.sources.watch.relay import Relay
from llm_handshake.wire.jsontext import as_object, loads_or_none
from tests.support import config_for
from tests.watch_gaps import APPLICATIONS_LIMITS, GAPS

CHAT = {"model": "mock-chat", "messages": [{"role": "user", "content": "Say hello."}]}
PATIENCE = 30


class Relayed:
    """The relay alone. Its calls are judged in this process, which is quicker to start."""

    def __init__(self, base_url, **settings):
        self.config = Config(base_url=base_url, **settings)
        self.recordings = queue.SimpleQueue()
        self.relay = Relay(self.config, self.recordings.put)
        self._listener = Listener(0, self.relay.serve)
        self.port = self._listener.port
        self.base_url = f"http://127.0.0.1:{self.port}{urlsplit(base_url).path}"

    def __enter__(self):
        self._listener.start()
        return self

    def __exit__(self, *exception):
        self._listener.stop()
        self.relay.stop()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)

    def call(self):
        return self.recordings.get(timeout=PATIENCE).call

    def verdict(self):
        return verdict_on(self.call(), self.config, saving=False)

    def verdicts(self):
        return [self.verdict() for _ in range(self.recordings.qsize())]


@contextmanager
def relayed_to(server, **settings):
    """The relay in front of one of tests.servers, and a connection to it."""
    with server, Relayed(server.url, **settings) as relayed, relayed.connect() as sock:
        yield relayed, sock


def request_head(*headers, line="POST /v1/chat/completions", host="127.0.0.1"):
    return "\r\n".join([f"{line} HTTP/1.1", f"Host: {host}", *headers, "", ""]).encode("latin-1")


def request(*headers, body=CHAT, **options):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return request_head(f"Content-Length: {len(data)}", *headers, **options) + data


def receive(sock, count=-1):
    """So many bytes, or all until the other side closes."""
    data = bytearray()
    while len(data) != count:
        piece = sock.recv(count - len(data) if count > 0 else 65536)
        if not piece:
            break
        data += piece
    return bytes(data)


def post(base_url, body=CHAT, route="/chat/completions", headers=None):
    parts = urlsplit(base_url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)) as connection:
        headers = {"Content-Type": "application/json", **(headers or {})}
        connection.request("POST", parts.path + route, json.dumps(body), headers)
        reply = connection.getresponse()
        return reply.status, reply.read()


def codes_of(verdict):
    return [finding.code for finding in verdict.result.findings]


class FaultRun:
    """`check` as the application, on a faulty mock, through the relay."""

    def __init__(self, fault, timeout):
        exchanges = []

        class Recorded(Client):
            def send(self, *arguments, **options):
                exchanges.append(super().send(*arguments, **options))
                return exchanges[-1]

        with MockServer([fault]) as mock, Relayed(mock.base_url) as relayed:
            config = config_for(relayed.base_url, fault.probes, timeout=timeout)
            with _client_of_runs(Recorded):
                report = run_checks(config)
        self.by_check = {one.code for result in report.results for one in result.findings}
        judged = [verdict for verdict in relayed.verdicts() if verdict.result]
        self.by_watch = {code for verdict in judged for code in codes_of(verdict)}
        by_one_exchange = {code for exchange in exchanges for code in _shown_by(exchange)}
        excused = (GAPS - by_one_exchange) | APPLICATIONS_LIMITS
        self.unexplained = fault.codes - self.by_watch - excused


def _client_of_runs(client):
    return patch("llm_handshake.engine.run.Client", client)


def _shown_by(exchange):
    """What the rules find in an exchange of check's, when told nothing of its probe."""
    sent = exchange.request
    apis = [api for api in all_apis() if (api.method, api.route) == (sent.method, sent.route)]
    if not apis or sent.status_only:
        return []
    model = as_object(loads_or_none(sent.body or b"")).get("model") or ""
    return [finding.code for finding in judge_exchange(exchange, apis[0], model=model).findings]
